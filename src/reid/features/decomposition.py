"""The interpreter's features of samples. At 26 embeddings a crop they are too large to cache, or to hold in bulk."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from airsim_capture import ATTRIBUTE_NAMES
from reid.data.degradation import UNCHANGED, Degradation
from reid.data.samples import Samples
from reid.features.extraction import Extractor, content_digest, degraded_images
from reid.scoring.explanations import attribute_distances

CROPS_PER_STEP = 256
_ALL = range(len(ATTRIBUTE_NAMES))

Floats = NDArray[np.float32]


def features_on_disk(
    extractor: Extractor, samples: Samples, degradation: Degradation, columns: Sequence[int]
) -> Floats:
    """(N, columns, D), mapped from a temporary file that goes when the array does."""
    with tempfile.TemporaryFile() as file, extractor.progress("Decomposing", len(samples)) as advance:
        for part in _parts(extractor, samples, degradation, columns):
            file.write(part.tobytes())
            advance(len(part))
        file.flush()
        return np.asarray(np.memmap(file, np.float32, "r", shape=(len(samples), *part.shape[1:])))


def pair_distances(
    extractor: Extractor, queries: Sequence[tuple[Samples, Degradation]], gallery: Samples
) -> Iterator[NDArray[np.floating]]:
    """For each set of queries in turn, (Q, G, 26) distances to a small `gallery`. These are cached."""
    cache, gallery_features = extractor.cache, None
    common = ["pairs", extractor.model.fingerprint, content_digest(gallery)]
    for samples, degradation in queries:
        key = hashlib.sha256("\0".join([*common, content_digest(samples), degradation.key]).encode()).hexdigest()
        if cache and (cached := cache.read(key, ["distances"])):
            yield cached[0]
            continue
        if gallery_features is None:
            gallery_features = np.concatenate(list(_parts(extractor, gallery, UNCHANGED, _ALL)))
        parts = _parts(extractor, samples, degradation, _ALL)
        distances = np.concatenate([attribute_distances(part, gallery_features) for part in parts])
        if cache:
            cache.write(key, distances=distances)
        yield distances


def _parts(
    extractor: Extractor, samples: Samples, degradation: Degradation, columns: Sequence[int]
) -> Iterator[Floats]:
    for start in range(0, len(samples), CROPS_PER_STEP):
        some = samples[start : start + CROPS_PER_STEP]
        extractor.computed += len(some)
        yield extractor.model.decompose(degraded_images(some, degradation)).features.take(columns, axis=1)
