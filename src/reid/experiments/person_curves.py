"""Each person's scores along a sweep."""

from collections.abc import Sequence

import numpy as np

from reid.experiments.sweeps import Stage
from reid.results.robustness import PersonCurve


def person_curves(stages: Sequence[Stage]) -> list[PersonCurve]:
    people = stages[0].queries.people
    # (people, figure, level): the number of queries, then the sums of three scores.
    sums = np.zeros((len(people.names), 4, len(stages)))
    for level, stage in enumerate(stages):
        scores, persons = stage.scores.of(stage.scores.scored), stage.queries.persons[stage.scores.scored]
        figures = np.ones(len(persons)), scores.first_ranks == 1, scores.average_precisions, scores.precisions_at_50
        np.add.at(sums[:, :, level], persons, np.column_stack(figures))
    return [_curve(name, *own.tolist()) for name, own in zip(people.names, sums, strict=True) if own[0].any()]


def _curve(name: str, queries: list[float], *sums: list[float]) -> PersonCurve:
    rank1, mean_ap, at_50 = ([it / n if n else None for it, n in zip(own, queries, strict=True)] for own in sums)
    return PersonCurve(person=name, queries=list(map(int, queries)), rank1=rank1, map=mean_ap, map_at_50=at_50)
