"""`reid evaluate`: one score for a model on a data set, and the queries it did worst on."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from airsim_capture import write_atomically
from reid.data.samples import Data
from reid.experiments.measuring import describe_setting, measure
from reid.features.extraction import Extractor
from reid.report.match_sheet import draw_match_sheet
from reid.results.matches import Answer, RankedQuery
from reid.results.scores import Evaluation
from reid.scoring.distances import distance_blocks
from reid.scoring.intervals import Resampler
from reid.scoring.protocols import GridOptions, choose_trial

ANSWERS_SHOWN = 10
QUERIES_PER_SHEET = 50


class Ranking:
    """A data set's queries, ranked against its gallery under its protocol."""

    def __init__(self, data: Data, extractor: Extractor, grid: GridOptions | None = None) -> None:
        self.data, self.model = data, extractor.model
        self.trial = choose_trial(data, self.model.seen_uids, grid or GridOptions())
        features = extractor.features(self.trial.crops)
        self.query = features.of(self.trial.is_query)
        self.gallery = features.of(self.trial.is_gallery)
        self.scores = self.trial.score(self.query.embeddings, self.gallery.embeddings)

    def evaluation(self) -> Evaluation:
        queries = self.trial.query
        measured = measure(queries, self.scores, self.query.attributes, self.model, Resampler(queries.persons))
        return Evaluation(**dict(measured), **dict(describe_setting(self.data, self.model, self.trial, self.scores)))

    def worst_first(self, most: int) -> Iterator[RankedQuery]:
        """By how far down the first true match is, then by average precision."""
        order = np.lexsort((self.scores.average_precisions, -self.scores.first_ranks))
        chosen = order[self.scores.scored[order]][:most]
        rows = chain.from_iterable(distance_blocks(self.query.embeddings[chosen], self.gallery.embeddings))
        return map(self._ranked, chosen.tolist(), rows)

    def _ranked(self, query: int, distances: NDArray[np.floating]) -> RankedQuery:
        queries, gallery = self.trial.query, self.trial.gallery
        allowed = np.flatnonzero(self.trial.allowed(query))
        order = allowed[np.argsort(distances[allowed], kind="stable")]
        is_match = gallery.persons[order] == queries.persons[query]
        shown = sorted({*range(min(ANSWERS_SHOWN, len(order))), int(is_match.argmax())})
        return RankedQuery(
            image=queries.image(query),
            person=queries.people.names[queries.persons[query]],
            pixel_height=int(queries.pixel_heights[query]),
            average_precision=float(self.scores.average_precisions[query]),
            answers=[Answer(gallery.image(order[place]), place + 1, bool(is_match[place])) for place in shown],
        )


def write_match_sheets(ranking: Ranking, path: Path, most: int) -> list[Path]:
    """Draws the worst `most` queries as PNG. Further sheets are named <stem>-2, <stem>-3 and so on."""
    queries, written = ranking.worst_first(most), list[Path]()
    while sheet := list(islice(queries, QUERIES_PER_SHEET)):
        written.append(path.with_stem(f"{path.stem}-{len(written) + 1}") if written else path)
        write_atomically(written[-1], draw_match_sheet(sheet))
    return written
