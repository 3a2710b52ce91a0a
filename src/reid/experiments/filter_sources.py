"""The sources of colours that `reid filter` compares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from reid.data.degradation import UNCHANGED
from reid.experiments.evaluation import Ranking
from reid.experiments.sweeps import Stage
from reid.features.decomposition import features_on_disk
from reid.features.extraction import Extractor
from reid.results.filtering import Source
from reid.search.color_rules import Rule, gallery_among_querys, labelled_colors, predicted_colors, query_among_gallerys
from reid.search.share_rules import COLOR_COLUMNS, ShareRules

PREDICTED = Source(
    name="predicted",
    oracle=False,
    title="Predicted colours",
    description="A gallery crop is kept if its likeliest upper colour is among the query's n likeliest, and its "
    "likeliest lower colour among the query's m.",
)
QUERY_LABELS = Source(
    name="query_labels",
    oracle=True,
    title="The query's labelled colours",
    description="A gallery crop is kept if the query's true colours are among the crop's n and m likeliest.",
)
GALLERY_LABELS = Source(
    name="gallery_labels",
    oracle=True,
    title="The gallery's labelled colours",
    description="A gallery crop is kept if its true colours are among the query's n and m likeliest. Unlabelled crops "
    "pass.",
)
SHARES = Source(
    name="shares",
    oracle=False,
    title="AMD's shares",
    description="A pair is kept if the query's likeliest colours are among the n upper and m lower colours with the "
    "largest shares of the pair's distance.",
)
SHARES_QUERY_LABELS = Source(
    name="shares_query_labels",
    oracle=True,
    title="AMD's shares and the query's labelled colours",
    description="A pair is kept if the query's true colours are among the n and m with the largest shares.",
)


@dataclass(frozen=True)
class ColorSource:
    source: Source
    rule_at: Callable[[Stage], Rule]


def classifier_sources(ranking: Ranking) -> list[ColorSource]:
    """The label-free one, then the oracles if the data has labels."""
    gallery = ranking.gallery.attributes
    predicted, labelled = predicted_colors(gallery), labelled_colors(ranking.trial.gallery.attributes)
    sources = [
        ColorSource(PREDICTED, lambda stage: gallery_among_querys(stage.features.attributes, predicted)),
        ColorSource(
            QUERY_LABELS, lambda stage: query_among_gallerys(labelled_colors(stage.queries.attributes), gallery)
        ),
        ColorSource(GALLERY_LABELS, lambda stage: gallery_among_querys(stage.features.attributes, labelled)),
    ]
    return sources if (labelled >= 0).any() else sources[:1]


def share_sources(ranking: Ranking, extractor: Extractor) -> list[ColorSource]:
    """The label-free one, then the oracle if the data has labels."""
    gallery = features_on_disk(extractor, ranking.trial.gallery, UNCHANGED, COLOR_COLUMNS)

    @lru_cache(maxsize=1)
    def rules_at(stage: Stage) -> ShareRules:
        colors = predicted_colors(stage.features.attributes), labelled_colors(stage.queries.attributes)
        return ShareRules(features_on_disk(extractor, stage.queries, stage.degradation, COLOR_COLUMNS), gallery, colors)

    sources = [
        ColorSource(SHARES, lambda stage: rules_at(stage).rule(0)),
        ColorSource(SHARES_QUERY_LABELS, lambda stage: rules_at(stage).rule(1)),
    ]
    return sources if (labelled_colors(ranking.trial.query.attributes) >= 0).any() else sources[:1]
