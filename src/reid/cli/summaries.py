"""Results as text for the terminal."""

from itertools import groupby

from reid.results.comparison import Comparison
from reid.results.filtering import Filtered, Filtering
from reid.results.robustness import Robustness
from reid.results.scores import Evaluation, Setting


def evaluation_text(result: Evaluation) -> str:
    low, high = result.rank1_interval
    lines = [
        f"Rank-1 {result.rank1:.1%} ({low:.1%} to {high:.1%})   Rank-5 {result.rank5:.1%}   "
        f"Rank-10 {result.rank10:.1%}   mAP {result.map:.1%}   mINP {result.minp:.1%}"
    ]
    if mean := result.groups.get("all"):
        balanced = "" if mean.balanced_accuracy is None else f", balanced {mean.balanced_accuracy:.1%}"
        lines.append(
            f"Attributes {mean.accuracy:.1%} (always guessing the majority {mean.majority_accuracy:.1%}){balanced}"
        )
    colors = {"upper": result.upper_color_accuracy, "lower": result.lower_color_accuracy}
    if named := [f"{garment} {share:.1%}" for garment, share in colors.items() if share is not None]:
        lines.append(f"Colour named rightly, of those who wear a listed one: {', '.join(named)}")
    if amd := result.explanations:
        lines.append(
            f"AMD X-mAP_e {amd.x_map_e:.1%} (blind {amd.blind_x_map_e:.1%})   X-mAP_c {amd.x_map_c:.1%} "
            f"(blind {amd.blind_x_map_c:.1%})   ADRE {amd.adre:.1%}, on a sample of {amd.queries} x {amd.gallery} crops"
        )
    return "\n".join([*lines, f"{result.queries:,} queries. {_setting_text(result)}"])


def robustness_text(results: Robustness) -> str:
    width = max(len(results.axis_name), *(len(level.label) for level in results.levels))
    table = [f"{results.axis_name:>{width}} {'height':>8} {'Rank-1':>7} {'mAP':>7}"] + [
        f"{it.label:>{width}} {it.pixel_height:5.0f} px {it.rank1:7.1%} {it.map:7.1%}" for it in results.levels
    ]
    verdicts = [f"Identity: {results.identity_verdict.text}"]
    if degraded := results.degraded:
        cells = [f"{'degraded':>11} {'mAP':>7}", *(f"{it.rank1:11.1%} {it.map:7.1%}" for it in degraded.levels)]
        table = [row + cell for row, cell in zip(table, cells, strict=True)]
        verdicts.append(f"Identity, degraded by {degraded.profile}: {degraded.identity_verdict.text}")
    by_reach = sorted(results.verdicts.items(), key=lambda item: -item[1].levels_held)
    for levels_held, group in groupby(by_reach, key=lambda item: item[1].levels_held):
        names, alike = zip(*group, strict=True)
        verdicts.append(f"{alike[0].headline if levels_held else 'Cannot tell'}: {', '.join(names)}")
    return "\n".join([_setting_text(results), "", *table, "", *verdicts])


def comparison_text(comparison: Comparison) -> str:
    table = [f"{'Rank-1, mAP':25}" + "".join(f"{it.name[-17:]:>18}" for it in comparison.models)]
    for levels in zip(*(it.results.levels for it in comparison.models), strict=True):
        scores = "".join(f"{level.rank1:11.1%}{level.map:7.1%}" for level in levels)
        table.append(f"{levels[0].label[:16]:>16} {levels[0].pixel_height:5.0f} px{scores}")
    return "\n".join([_setting_text(comparison.setting), "", *table])


def filtering_text(results: Filtering) -> str:
    def cells(row: Filtered) -> str:
        return f"{row.kept:10.1%}{row.match_recall:8.1%}{row.rank1:7.1%}"

    titles = ["Top(3,3)", *([f"calibrated to {results.keep:.1%}"] if results.calibrated else [])]
    axis = "area" if results.sweep == "area" else "distance"
    table = [
        f"{'no filter':>28}" + "".join(f"{title:>25}" for title in titles),
        f"{axis:>9} {'height':>8} {'Rank-1':>9}" + f"{'kept':>10}{'matches':>8}{'Rank-1':>7}" * len(titles),
    ]
    for index, level in enumerate(results.levels):
        rows: list[Filtered] = [level.loosest(results.sources[0]), *results.calibrated[index : index + 1]]
        start = f"{level.label:>9} {level.pixel_height:5.0f} px {level.unfiltered.rank1:9.1%}"
        table.append(start + "".join(map(cells, rows)))
    return "\n".join([_setting_text(results), "", *table])


def _setting_text(setting: Setting) -> str:
    return (
        f"{setting.identities:,} people, a gallery of {setting.gallery:,}; "
        f"chance is Rank-1 {setting.chance_rank1:.1%}, mAP {setting.chance_map:.1%}.\n"
    ) + "\n".join([f"Protocol: {setting.protocol_description}", *setting.notes])
