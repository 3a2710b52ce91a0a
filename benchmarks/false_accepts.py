"""The false-accept rate that an edge keeps on Market-1501's test people, whom its threshold has never seen.

python benchmarks/false_accepts.py MARKET MODEL INDEX

INDEX holds Market's gallery. Each of 20 draws keeps the crops of some people, and the queries of all others are
strangers. Market's rule applies, and the attribute filter is off, which can only add false accepts.
"""

import sys
from pathlib import Path

import numpy as np

import reid
from reid.data.degradation import Shrink
from reid.data.opening import open_data
from reid.data.samples import Role
from reid.search.acceptance import load_acceptance
from reid.search.sketches import UNIT
from reid.search.store import Store

DRAWS, RATES = 20, (0.01, 0.1)


def main(market, model_path, index):
    model, samples = reid.load_model(model_path), open_data(Path(market)).samples
    acceptance, store = load_acceptance(model), Store(Path(index))
    queries, gallery = samples.with_role(Role.QUERY), samples.with_role(Role.GALLERY)
    stored = store.arrays(store.header()).embeddings.astype(np.float32) / UNIT
    assert len(stored) == len(gallery), "The index must hold Market's gallery and nothing else."
    itself = (queries.persons[:, None] == gallery.persons) & (queries.cameras[:, None] == gallery.cameras)
    for height_px in (128, 22):
        shrink = Shrink((height_px / 128) ** 2)
        cosines = model.embed(shrink(queries.image(row)) for row in range(len(queries))) @ stored.T
        cosines[itself] = -1
        for people in (10, 100, 375):
            random, shares = np.random.default_rng(0), []
            for _ in range(DRAWS):
                known = random.choice(np.unique(queries.persons), people, replace=False)
                columns, is_known = np.flatnonzero(np.isin(gallery.persons, known)), np.isin(queries.persons, known)
                persons, among = gallery.persons[columns], cosines[:, columns]
                best, is_right = among.max(axis=1), persons[among.argmax(axis=1)] == queries.persons
                for rate in RATES:
                    thresholds = acceptance.thresholds(rate, persons.astype(str).tolist(), [128] * len(columns))
                    accepted = best >= thresholds.at([height_px])
                    shares.append((accepted[~is_known].mean(), (accepted & is_right)[is_known].mean()))
            means = np.reshape(shares, (DRAWS, len(RATES), 2)).mean(axis=0)
            cells = [
                f"at {rate:.0%}: {far:.2%} accepted, {right:.1%} identified"
                for rate, (far, right) in zip(RATES, means, strict=True)
            ]
            print(f"{height_px:3} px, {people:3} people;", "; ".join(cells), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
