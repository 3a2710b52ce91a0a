"""`reid.score` beside `np.argsort` on the same matrices, and a gallery of 500,000 through `reid.score_embeddings`.

python benchmarks/scoring.py [--peer FOLDER]

FOLDER holds fast-reid's compiled evaluator: `cythonize -i rank_cy.pyx`, from its fastreid/evaluation/rank_cylib.
"""

import argparse
import resource
import sys
import time

import numpy as np

import reid

# Queries, gallery, identities, and how far true matches stand out from the rest, in standard deviations.
CASES = {
    "Market's size, a good model": (3368, 15913, 751, 3.5),
    "Market's size, random distances": (3368, 15913, 751, 0.0),
    "MSMT17's gallery, a weak model": (1000, 82161, 3060, 2.0),
    "The demo's far orbit": (12000, 800, 200, 3.5),
    "The ten-person orbit": (3720, 120, 10, 3.5),
    "Ten people with 1,000 crops each": (1000, 10000, 10, 2.0),
}


def best_ms(work, *arguments, rounds=3):
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - started)
    return 1000 * min(times)


def make_case(queries, gallery, identities, separation, random):
    query_ids, gallery_ids = (random.integers(0, identities, size) for size in (queries, gallery))
    cameras = (random.integers(0, 6, size) for size in (queries, gallery))
    distances = random.standard_normal((queries, gallery), np.float32)
    distances[query_ids[:, None] == gallery_ids] -= separation
    return distances, query_ids, gallery_ids, *cameras


def large_gallery(random, size=500_000, width=512, queries=1000):
    gallery, ids = random.standard_normal((size, width), np.float32), np.arange(size) // 10
    query = gallery[:queries] + random.standard_normal((queries, width), np.float32)
    labels = ids[:queries], ids, np.zeros(queries, int), np.ones(size, int)
    seconds = best_ms(reid.score_embeddings, query, gallery, *labels, rounds=1) / 1000
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"{queries:,} queries against {size:,} x {width} embeddings: {seconds:.1f} s, "
        f"peak memory {peak_gb:.2f} GB, of which the gallery itself is {gallery.nbytes / 1e9:.2f} GB\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    peer_folder = parser.parse_args().peer
    if peer_folder:
        sys.path.append(peer_folder)
        from rank_cy import evaluate_cy

    random = np.random.default_rng(0)
    reid.score(*make_case(10, 100, 2, 0, random))
    large_gallery(random)
    print("| Case | Matrix | `reid.score` | `np.argsort` | Share | fast-reid |\n|---|---|---|---|---|---|")
    for name, shape in CASES.items():
        case = make_case(*shape, random)
        ours, sorting, peer = best_ms(reid.score, *case), best_ms(np.argsort, case[0]), "not run"
        if peer_folder:
            assert abs(np.mean(evaluate_cy(*case, 10)[1]) - reid.score(*case).map) < 1e-4
            peer = f"{best_ms(evaluate_cy, *case, 10, rounds=2):,.1f} ms"
        size = f"{shape[0]:,} x {shape[1]:,}"
        print(f"| {name} | {size} | {ours:,.1f} ms | {sorting:,.1f} ms | {ours / sorting:.2f} | {peer} |")


if __name__ == "__main__":
    main()
