"""Filtered search over a million crops, beside FAISS's exact search and its IVF index at equal recall.

    python -m venv .peers/faiss && .peers/faiss/bin/pip install faiss-cpu
    python benchmarks/search.py MARKET --model MODEL

The index holds the data set's real gallery, and synthetic strangers with the same spread: each is a blend of two of the
gallery's people, seen with the view-to-view changes of real crops. Queries are real, at 16% of their area.
A million crops need 3 GB of disk and 10 GB of memory.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.special import softmax

import reid
from reid.data.degradation import Shrink
from reid.data.opening import open_data
from reid.experiments.evaluation import Ranking
from reid.features.cache import FeatureCache
from reid.features.extraction import Extractor
from reid.search.calibration import contrasts, log_odds
from reid.search.fields import COLUMNS
from reid.search.scan import nearest
from reid.search.sketches import to_fixed
from reid.search.store import Entry, Store

TOP, BATCH, SINGLES, ROUNDS = 10, 256, 12, 3
VIEWS_EACH, CHUNK = 20, 10_000
QUERY = Shrink(0.16)
PEER = Path(__file__).parents[1] / ".peers" / "faiss" / "bin" / "python"


def strangers(real, persons, count, random):
    """Chunks of synthetic predictions, in random order."""
    values = np.hstack([real.embeddings, log_odds(real.attributes)])
    people, owners = np.unique(persons, return_inverse=True)
    means = np.stack([values[owners == person].mean(axis=0) for person in range(len(people))])
    changes, centre = values - means[owners], means.mean(axis=0)
    parents = random.integers(0, len(people), (2, count // VIEWS_EACH + 1))
    signs = random.choice(np.array([-1, 1], np.float32), (2, parents.shape[1], 1))
    for start in range(0, count, CHUNK):
        who = random.integers(0, parents.shape[1], min(CHUNK, count - start))
        blend = sum(signs[side, who] * (means - centre)[parents[side, who]] for side in (0, 1)) / np.float32(2**0.5)
        crops = centre + blend + changes[random.integers(0, len(changes), len(who))]
        fields = [softmax(crops[:, -26:][:, it] @ contrasts(len(it) + 1), axis=1)[:, :-1] for it in COLUMNS.values()]
        yield reid.Prediction(crops[:, :-26], np.hstack(fields))


def build(folder, ranking, crops):
    gallery, real = ranking.trial.gallery, ranking.gallery
    is_person = gallery.persons != gallery.people.distractor
    made_up = strangers(real.of(is_person), gallery.persons[is_person], crops - len(gallery), np.random.default_rng(0))
    seconds = 0.0
    with reid.write_index(folder, ranking.model) as writer:
        for chunk in (it for chunks in ([real], made_up) for it in chunks):
            count, started = len(chunk.embeddings), time.perf_counter()
            writer.add_predicted([Entry("crop")] * count, chunk, np.full(count, np.median(gallery.pixel_heights)))
            seconds += time.perf_counter() - started
    return seconds


def milliseconds_each(call, count):
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started) / count


def time_ours(index, queries, heights, keep):
    """Through `Index.match`, which also fetches each hit's name and attributes."""

    def singly():
        for query in range(SINGLES):
            index.match(queries.of([query]), heights[[query]], TOP, keep)

    def together():
        index.match(queries, heights, TOP, keep)

    found = index.nearest(queries, heights, TOP, keep)
    single, batch = ([milliseconds_each(*it) for _ in range(ROUNDS)] for it in ((singly, SINGLES), (together, BATCH)))
    return found, statistics.median(single), statistics.median(batch)


def overlap(rows, exact):
    return float(np.mean([np.isin(own, true).mean() for own, true in zip(rows, exact, strict=True)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--crops", type=int, default=1_000_000)
    options = parser.parse_args()
    extractor = Extractor(reid.load_model(options.model), FeatureCache.default())
    ranking = Ranking(open_data(options.data), extractor)
    chosen = np.random.default_rng(0).choice(len(ranking.trial.query), BATCH, replace=False)
    queries = extractor.features(ranking.trial.query, QUERY).of(chosen)
    heights = QUERY.sides(ranking.trial.query.pixel_heights[chosen])

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "index")
        build_s = build(folder, ranking, options.crops)
        index = reid.open_index(folder)
        first_ms = milliseconds_each(lambda: index.match(queries.of([0]), heights[:1]), 1)
        unfiltered, *exact_ms = time_ours(index, queries, heights, 1)
        filtered, *filtered_ms = time_ours(index, queries, heights, 0.98)
        stored = Store(folder).arrays(index.header).embeddings
        exact = nearest(to_fixed(queries.embeddings), stored, TOP)
        recall = overlap(filtered.rows, exact.rows)
        np.savez(Path(scratch, "job.npz"), queries=queries.embeddings, exact=exact.rows, recall=recall, singles=SINGLES)
        command = [
            PEER,
            Path(__file__).with_name("search_faiss.py"),
            folder / "embeddings.bin",
            Path(scratch, "job.npz"),
        ]
        peers = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    print(f"{len(index):,} crops of {queries.embeddings.shape[1]} numbers; top {TOP}; {BATCH} queries")
    print(f"The filter passes {filtered.compared.mean() / len(index):.1%}. The first search takes {first_ms:.0f} ms.")
    print(f"{'':40}{'ms alone':>10}{'ms in batch':>13}{'recall':>8}{'build, s':>10}")
    rows = [
        ("ours, filtered", *filtered_ms, recall, build_s),
        ("ours, --keep 1", *exact_ms, overlap(unfiltered.rows, exact.rows), build_s),
        *peers,
    ]
    for name, single, batch, found, built in rows:
        print(f"{name:40}{single:10.2f}{batch:13.2f}{found:8.3f}{built:10.1f}")
    print(
        f"FAISS exact / ours: {peers[0][1] / filtered_ms[0]:.1f} alone, {peers[0][2] / filtered_ms[1]:.1f} in a batch"
    )


if __name__ == "__main__":
    main()
