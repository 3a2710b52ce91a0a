"""`reid robustness`: how identity and each attribute fare as people get smaller."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, pstdev

from airsim_capture import ATTRIBUTE_NAMES, package_version, sole_writer
from reid.data.samples import Data
from reid.experiments import strips
from reid.experiments.evaluation import Ranking
from reid.experiments.explanation_scores import explain_stages, unexplained_notes
from reid.experiments.measuring import describe_setting, measure
from reid.experiments.outputs import check_out, write_results
from reid.experiments.person_curves import person_curves
from reid.experiments.sweeps import Stage, plan_sweep, sweep
from reid.experiments.verdicts import attribute_verdict, identity_verdict
from reid.experiments.view_maps import view_maps
from reid.features.extraction import Extractor
from reid.report.robustness_page import write_robustness_page
from reid.report.robustness_tables import write_robustness_tables
from reid.results.robustness import GroupSpread, Level, Robustness, Rule
from reid.results.scores import Explained
from reid.scoring.attributes import GROUPS, count_people
from reid.scoring.intervals import CONFIDENCE, RESAMPLES, Resampler
from reid.scoring.protocols import GridOptions
from reid.scoring.verdicts import HoldRule


@dataclass(frozen=True)
class RobustnessOptions:
    grid: GridOptions = field(default_factory=GridOptions)
    rule: HoldRule = field(default_factory=HoldRule)
    areas: Sequence[float] | None = None
    """For data that is not a grid orbit. By default, sides of 1.0 to 0.1."""
    distractors: Data | None = None


def run_robustness(data: Data, extractor: Extractor, out: Path, options: RobustnessOptions) -> Robustness:
    """Writes results.json, the CSV tables and report.html into `out`."""
    return sweep_and_report(data, extractor, out, options)[0]


def sweep_and_report(
    data: Data, extractor: Extractor, out: Path, options: RobustnessOptions, also_seen: Collection[str] = ()
) -> tuple[Robustness, list[Stage]]:
    check_out(out, "robustness")
    shrinks = plan_sweep(data, options.areas)
    ranking = Ranking(data, extractor, options.grid, also_seen=also_seen, distractors=options.distractors)
    with sole_writer(out):
        stages = sweep(ranking, extractor, shrinks)
        results, pictures = _summarise(ranking, stages, explain_stages(ranking, extractor, stages), options.rule)
        write_results(out, results, pictures)
        write_robustness_tables(results, out)
        write_robustness_page(results, out)
    return results, stages


def _summarise(
    ranking: Ranking, stages: Sequence[Stage], explained: Sequence[Explained | None], rule: HoldRule
) -> tuple[Robustness, dict[str, bytes]]:
    data, model, queries = ranking.data, ranking.model, ranking.trial.query
    resampler = Resampler(queries.persons)
    measured = (measure(it.queries, it.scores, it.features.attributes, model, resampler) for it in stages)
    levels = [
        Level(**dict(stage.station), **dict(scores) | {"explanations": own})
        for stage, scores, own in zip(stages, measured, explained, strict=True)
    ]
    setting = describe_setting(data, model, ranking.trial, ranking.scores)
    people = count_people(stages[0].queries.attributes, stages[0].queries.persons)
    accuracies = _accuracy_curves(levels)
    shown, pictures = strips.pick_strips(stages)
    results = Robustness(
        **dict(setting) | {"notes": [*setting.notes, *unexplained_notes(model, explained)]},
        package_version=package_version(),
        sweep="distance_m" if data.layout == "grid" else "area",
        nominal_heights=data.nominal_heights,
        levels=levels,
        rule=Rule(**vars(rule), confidence=CONFIDENCE, resamples=RESAMPLES),
        identity_verdict=identity_verdict(levels, stages[0].scores.chance_rank1, setting.identities, rule),
        verdicts={name: attribute_verdict(name, levels, people[name], rule) for name in ATTRIBUTE_NAMES},
        accuracy_std={name: pstdev(curve) for name, curve in accuracies.items()},
        group_accuracy_std=_group_spreads(accuracies),
        maps=view_maps(stages) if data.layout == "grid" else [],
        people=person_curves(stages),
        strips=shown,
    )
    return results, pictures


def _accuracy_curves(levels: Sequence[Level]) -> dict[str, list[float]]:
    return {
        name: curve
        for name in ATTRIBUTE_NAMES
        if (curve := [level.attributes[name].accuracy for level in levels if name in level.attributes])
    }


def _group_spreads(accuracies: dict[str, list[float]]) -> dict[str, GroupSpread]:
    return {
        group: GroupSpread(
            pooled=pstdev([value for curve in curves for value in curve]), across_levels=fmean(map(pstdev, curves))
        )
        for group, names in GROUPS.items()
        if (curves := [accuracies[name] for name in names if name in accuracies])
    }
