"""Verdicts on a measured sweep, in plain words."""

from collections.abc import Sequence

from reid.results.robustness import Level, Verdict
from reid.scoring.attributes import CHANCE
from reid.scoring.verdicts import HoldRule, Judgement, judge


def identity_verdict(levels: Sequence[Level], chance: float, people: int, rule: HoldRule) -> Verdict:
    """On Rank-1."""
    judgement = judge(levels[0].rank1, [level.rank1_interval[0] for level in levels], chance, people // 2, rule)
    return _verdict(judgement, levels, f"{people} people are too few; it takes {2 * rule.fewest_people}")


def attribute_verdict(name: str, levels: Sequence[Level], people: tuple[int, int], rule: HoldRule) -> Verdict:
    """On balanced accuracy. `people` counts those with the attribute and those without."""
    scores = [level.attributes.get(name) for level in levels]
    intervals = [score and score.balanced_accuracy_interval for score in scores]
    if scores[0] is None:
        judgement = Judgement("unlabelled")
    else:
        lower_ends = [interval[0] if interval else None for interval in intervals]
        judgement = judge(scores[0].balanced_accuracy or CHANCE, lower_ends, CHANCE, min(people), rule)
    shortage = f"{people[0]} with it and {people[1]} without; it takes {rule.fewest_people} people on each side"
    verdict = _verdict(judgement, levels, shortage)
    return verdict.model_copy(update={"people_with": people[0], "people_without": people[1]})


def _verdict(judgement: Judgement, levels: Sequence[Level], shortage: str) -> Verdict:
    last = levels[judgement.levels_held - 1] if judgement.levels_held else None
    if last is None:
        reasons = {
            "unlabelled": "the data or the model's training had no labels for it",
            "too_few_people": shortage,
            "no_margin": f"not clearly above chance even at {_place(levels[0])}",
            "too_uncertain": f"above chance, but its interval is too wide even at {_place(levels[0])}",
        }
        text = f"Cannot tell: {reasons[judgement.outcome]}."
    elif judgement.outcome == "holds_throughout":
        text = f"Holds down to {_place(last)}, the smallest size tested."
    else:
        text = f"Holds down to {_place(last)}."
    return Verdict(
        pixel_height=last and last.pixel_height,
        distance_m=last and last.distance_m,
        area=last and last.area,
        outcome=judgement.outcome,
        text=text,
        levels_held=judgement.levels_held,
        bar=judgement.bar,
    )


def _place(level: Level) -> str:
    return f"{level.pixel_height:.0f} px ({level.label}{'' if level.area is None else ' of the area'})"
