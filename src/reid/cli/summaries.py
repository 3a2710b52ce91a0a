"""Results as text for the terminal."""

from itertools import groupby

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
    return "\n".join([*lines, f"{result.queries:,} queries. {_setting_text(result)}"])


def robustness_text(results: Robustness) -> str:
    axis = "area" if results.sweep == "area" else "distance"
    table = [f"{axis:>9} {'height':>8} {'Rank-1':>7} {'mAP':>7}"] + [
        f"{level.label:>9} {level.pixel_height:5.0f} px {level.rank1:7.1%} {level.map:7.1%}" for level in results.levels
    ]
    verdicts = [f"Identity: {results.identity_verdict.text}"]
    by_reach = sorted(results.verdicts.items(), key=lambda item: -item[1].levels_held)
    for levels_held, group in groupby(by_reach, key=lambda item: item[1].levels_held):
        names, alike = zip(*group, strict=True)
        verdicts.append(f"{alike[0].headline if levels_held else 'Cannot tell'}: {', '.join(names)}")
    return "\n".join([_setting_text(results), "", *table, "", *verdicts])


def _setting_text(setting: Setting) -> str:
    return (
        f"{setting.identities:,} people, a gallery of {setting.gallery:,}; "
        f"chance is Rank-1 {setting.chance_rank1:.1%}, mAP {setting.chance_map:.1%}.\n"
    ) + "\n".join([f"Protocol: {setting.protocol_description}", *setting.notes])
