"""One release, judged on ratings that users chose to give and on ratings of random items.

python benchmarks/coat.py FOLDER [--studies 100]

FOLDER holds Coat (Schnabel et al., ICML 2016). A rating of 4 or 5 is a hit. The baseline is EASE,
fitted to which items were rated. The candidate lists the items rated highest, among the kind (men's
or women's) that the user rated most. Each study holds out another 30% of the chosen ratings.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from logs import as_lists, decisions, pairs, top
from rates import print_table

import recaudit

PENALTY = 50
PRIOR = 5  # average ratings added to each item's own


def study(rng, folder, way, live):
    chosen, at_random, users, items = (
        np.loadtxt(folder / f"{name}.ascii")
        for name in ("train", "test", "user_features", "item_features")
    )
    held = (rng.random(chosen.shape) < 0.3) & (chosen > 0)
    train = chosen * ~held
    rated, mean = train > 0, train[train > 0].mean()
    usual_kind = (rated @ items[:, :2]).argmax(axis=1)
    liking = (train.sum(0) + PRIOR * mean) / (rated.sum(0) + PRIOR)
    inverse = np.linalg.inv(rated.T @ rated.astype(float) + PENALTY * np.eye(len(items)))
    scores = rated @ (-inverse / inverse.diagonal()), liking + 5 * items[:, usual_kind].T
    hits = {"own": held & (chosen >= 4), "random": (at_random >= 4) & ~rated}[way]
    check = recaudit.check(
        *(as_lists(top(np.where(rated, -np.inf, one))) for one in scores),
        pairs(hits, via=pl.lit(way)),
        pl.DataFrame({"gender": np.where(users[:, 0], "M", "F")}).with_row_index("user_id"),
        groups="gender",
        live=live,
    )
    overall = check.changes.filter(metric="ndcg", group="all")
    return {"change in NDCG@10": overall["relative_change"].item()} | decisions(check)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--studies", type=int, default=100)
    given = parser.parse_args()
    cases = {
        f"{name}, `live: {live}`": partial(study, folder=given.folder, way=way, live=live)
        for name, way, live in [
            ("chosen ratings", "own", "none"),
            ("chosen ratings", "own", "other"),
            ("random items", "random", "other"),
        ]
    }
    print_table("test rows", cases, given.studies)
