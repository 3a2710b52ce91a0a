"""Verdicts on a measured sweep, in plain words."""

from collections.abc import Sequence

from reid.results.robustness import Level, Verdict
from reid.scoring.attributes import CHANCE
from reid.scoring.verdicts import HoldRule, Judgement, judge


def identity_verdict(levels: Sequence[Level], chance: float, people: int, rule: HoldRule) -> Verdict:
    """On Rank-1."""
    judgement = judge(levels[0].rank1, [level.rank1_interval for level in levels], chance, people // 2, rule)
    return _verdict(judgement, levels, f"{people} people are too few; it takes {2 * rule.fewest_people}")


def attribute_verdict(name: str, levels: Sequence[Level], people: tuple[int, int], rule: HoldRule) -> Verdict:
    """On balanced accuracy. `people` counts those with the attribute and those without."""
    scores = [level.attributes.get(name) for level in levels]
    intervals = [score.balanced_accuracy_interval if score else None for score in scores]
    if scores[0] is None:
        judgement = Judgement("unlabelled")
    else:
        judgement = judge(scores[0].balanced_accuracy or CHANCE, intervals, CHANCE, min(people), rule)
    shortage = f"{people[0]} with it and {people[1]} without; it takes {rule.fewest_people} people on each side"
    verdict = _verdict(judgement, levels, shortage)
    return verdict.model_copy(update={"people_with": people[0], "people_without": people[1]})


def _verdict(judgement: Judgement, levels: Sequence[Level], shortage: str) -> Verdict:
    last = levels[judgement.levels_held - 1] if judgement.levels_held else None
    lost = None if judgement.first_lost is None else levels[judgement.first_lost]
    nearest, reach = _place(levels[0]), _place(last or levels[0])
    by_size = levels[0].bin is None or levels[0].bin.endswith(" px")
    holds = f"Holds down to {reach}" if by_size else f"Holds as far as {reach}"
    text = {
        "holds_throughout": f"{holds}, the {'smallest size' if by_size else 'last bin'} tested.",
        "holds": f"{holds}.",
        "unlabelled": "Cannot tell: the data or the model's training had no labels for it.",
        "too_few_people": f"Cannot tell: {shortage}.",
        "no_margin": f"Cannot tell: not clearly above chance even at {nearest}.",
        "too_uncertain": f"Cannot tell: above chance, but its interval is too wide even at {nearest}.",
    }[judgement.outcome]
    if lost:
        text += f" It is clearly under the bar from {_place(lost)}."
    elif judgement.outcome == "holds":
        text += " Beyond that it is undecided."
    return Verdict(
        pixel_height=last and last.pixel_height,
        distance_m=last and last.distance_m,
        area=last and last.area,
        lost_pixel_height=lost and lost.pixel_height,
        outcome=judgement.outcome,
        text=text,
        levels_held=judgement.levels_held,
        first_lost_level=judgement.first_lost,
        bar=judgement.bar,
    )


def _place(level: Level) -> str:
    return f"{level.pixel_height:.0f} px ({level.label}{'' if level.area is None else ' of the area'})"
