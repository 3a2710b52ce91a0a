"""FAISS's side of search.py, which runs it in an environment of its own."""

import json
import statistics
import sys
import time

import faiss
import numpy as np

LISTS, TRAINING_CROPS, CHUNK, ROUNDS = 1024, 50_000, 50_000, 3
RECALL_ALLOWANCE = 0.005


def median_ms(call, count):
    def once():
        started = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - started) / count

    return statistics.median(once() for _ in range(ROUNDS))


def main():
    job = np.load(sys.argv[2])
    queries, exact, singles = job["queries"], job["exact"], int(job["singles"])
    stored = np.memmap(sys.argv[1], "<i2", "r").reshape(-1, queries.shape[1])
    size, top = queries.shape[1], exact.shape[1]

    def as_floats(rows):
        return stored[rows] / np.float32(32767)

    def fill(index):
        started = time.perf_counter()
        if not index.is_trained:
            index.train(as_floats(slice(None, None, max(1, len(stored) // TRAINING_CROPS))))
        for start in range(0, len(stored), CHUNK):
            index.add(as_floats(slice(start, start + CHUNK)))
        return time.perf_counter() - started

    def recall(index):
        rows = index.search(queries, top)[1]
        return float(np.mean([np.isin(own, true).mean() for own, true in zip(rows, exact, strict=True)]))

    def measured(name, index, build_s):
        single = median_ms(lambda: [index.search(query[None], top) for query in queries[:singles]], singles)
        batch = median_ms(lambda: index.search(queries, top), len(queries))
        return f"FAISS {faiss.__version__} {name}", single, batch, recall(index), build_s

    index = faiss.IndexFlatIP(size)
    index.codes.resize(len(stored) * size * 4)  # Reserves the memory, which would otherwise double as it grows.
    index.codes.resize(0)
    rows = [measured("flat", index, fill(index))]

    index = faiss.index_factory(size, f"IVF{LISTS},SQfp16", faiss.METRIC_INNER_PRODUCT)
    build_s = fill(index)
    while recall(index) < job["recall"] - RECALL_ALLOWANCE and index.nprobe < LISTS:
        index.nprobe += max(1, index.nprobe // 3)
    rows.append(measured(f"IVF{LISTS},SQfp16 nprobe {index.nprobe}", index, build_s))
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
