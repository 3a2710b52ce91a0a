"""Turns a trial's features into the scores that every experiment reports."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsim_capture import ATTRIBUTE_NAMES, UNKNOWN
from reid.data.samples import Data, Samples
from reid.models.interface import Model
from reid.results.scores import AttributeScore, GroupScore, QueryScores, Setting
from reid.scoring.attributes import Recognition, score_attributes
from reid.scoring.intervals import Estimate, Resampler
from reid.scoring.ranking import Scores
from reid.scoring.trials import Trial


def scorable_labels(queries: Samples, model: Model) -> NDArray[np.int8]:
    """(N, 26), unknown wherever the model was never taught the attribute."""
    learned = [name in model.learned_attributes for name in ATTRIBUTE_NAMES]
    return np.where(learned, queries.attributes, np.int8(UNKNOWN))


def measure(
    queries: Samples, scores: Scores, probabilities: NDArray[np.float32], model: Model, resampler: Resampler
) -> QueryScores:
    persons = queries.persons[scores.scored]
    attributes, groups = score_attributes(probabilities, scorable_labels(queries, model), queries.persons, resampler)
    return QueryScores(
        rank1=scores.rank1,
        rank5=scores.rank5,
        rank10=scores.rank10,
        map=scores.map,
        map_at_50=scores.map_at_50,
        minp=scores.minp,
        queries=scores.queries,
        rank1_interval=resampler.mean(persons, scores.first_ranks[scores.scored] == 1).interval,
        map_interval=resampler.mean(persons, scores.average_precisions[scores.scored]).interval,
        attributes={name: AttributeScore(**_fields(it)) for name, it in attributes.items()},
        groups={
            name: GroupScore(**_fields(it), **_with_interval("color_accuracy", it.colour_accuracy))
            for name, it in groups.items()
        },
    )


def describe_setting(data: Data, model: Model, trial: Trial, scores: Scores) -> Setting:
    unmatched = len(trial.query) - scores.queries
    remarks = {
        "This is a control, rendered without the people: every score should be at chance.": data.control,
        f"Left out {trial.seen_people:,} people that a model was trained or validated on.": trial.seen_people,
        f"Left out {trial.flagged_crops:,} flagged crops (cut off, hidden, dark or blown out).": trial.flagged_crops,
        "Nobody recorded whom the model was trained on. If these people were among them, the scores flatter it.": (
            not model.knows_its_people
        ),
        f"Skipped {unmatched:,} queries that have no true match in the gallery.": unmatched,
        "Attributes are not scored: the model was trained without their labels. See --attribute-model.": (
            not model.learned_attributes
        ),
        "Attributes are not scored: the data has no labels. For Market-1501, pass --attributes market_attribute.mat.": (
            trial.query.attributes == UNKNOWN
        ).all(),
    }
    return Setting(
        data=data.name,
        synthetic=data.synthetic,
        control=data.control,
        model=model.name,
        model_fingerprint=model.fingerprint,
        protocol=trial.protocol,
        protocol_description=trial.description,
        identities=len(trial.query[scores.scored].uids),
        gallery=len(trial.gallery),
        distractors=trial.distractors,
        chance_rank1=scores.chance_rank1,
        chance_map=scores.chance_map,
        seen_people_left_out=trial.seen_people,
        flagged_crops_left_out=trial.flagged_crops,
        queries_without_match=unmatched,
        notes=[*data.notes, *(remark for remark, applies in remarks.items() if applies)],
        upper_bound=trial.upper_bound,
        gallery_data=trial.gallery_data,
    )


def _fields(recognition: Recognition) -> dict[str, Any]:
    return {
        **_with_interval("accuracy", recognition.accuracy),
        "majority_accuracy": recognition.majority_accuracy,
        **_with_interval("balanced_accuracy", recognition.balanced_accuracy),
    }


def _with_interval(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return {name: estimate and estimate.value, f"{name}_interval": estimate and estimate.interval}
