"""How well a user's group can be told from their items: model-based fairness."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from recaudit.auditing.arrays import Bools, Floats, Ints, divide

FOLDS = 5
MOST_USERS = 10_000
_GROUPS_AT_ONCE = 32


def leakage_auc(items: sparse.csr_array, member: Bools, seed: int = 0) -> Floats:
    """Cross-validated AUC for each column of `member`, from a users-by-items matrix.

    Beyond `MOST_USERS`, a seeded sample stands for all. The sample and folds depend only on the
    seed and the number of users, so the AUCs of two models' lists are paired.
    """
    chosen = np.random.default_rng(seed).permutation(len(member))[:MOST_USERS]
    folds = np.arange(len(chosen)) % FOLDS
    items, member = items[chosen], member[chosen]
    blocks = np.array_split(member, -(-member.shape[1] // _GROUPS_AT_ONCE), axis=1)
    scores = np.hstack([held_out_scores(items, block, folds) for block in blocks])
    return auc_within_folds(scores, member, folds)


def held_out_scores(items: sparse.csr_array, member: Bools, folds: Ints) -> Floats:
    """Each user's score from a ridge classifier on unit-length rows that never saw their fold."""
    lengths = np.sqrt(items.multiply(items).sum(axis=1))
    rows = sparse.csr_array(sparse.diags_array(divide(1, lengths, 0)) @ items, dtype=np.float32)
    rows = rows[:, np.unique(rows.indices)]
    columns = rows.T
    # All folds and groups are one linear system, in its dual form: one unknown per user.
    fitted = (folds[:, None] != np.arange(FOLDS))[:, :, None].astype(np.float32)
    shape = (len(member), FOLDS, member.shape[1])
    share = fitted / np.maximum(fitted.sum(axis=0), 1)

    def centred(weights: Floats) -> Floats:
        return (weights - (weights * share).sum(axis=0)) * fitted

    def predict(weights: Floats) -> Floats:
        return np.asarray(rows @ (columns @ weights.reshape(len(member), -1))).reshape(shape)

    def system(weights: Floats) -> Floats:
        return centred(predict(weights)).ravel() + weights

    target = centred(member[:, None, :].astype(np.float32))
    target = divide(target, np.linalg.norm(target, axis=0), 0).astype(np.float32).ravel()
    operator = LinearOperator((target.size, target.size), system, dtype=np.float32)
    weights, _ = cg(operator, target, rtol=1e-2)
    return predict(weights)[np.arange(len(member)), folds]


def auc_within_folds(scores: Floats, member: Bools, folds: Ints) -> Floats:
    """The chance that a member outscores a non-member of the same fold, ties counting half.

    Pairs across folds would compare two classifiers, which biases a small group's AUC down.
    """
    wins, pairs = np.zeros((2, member.shape[1]))
    for fold in range(FOLDS):
        here = folds == fold
        for column, (score, inside) in enumerate(zip(scores[here].T, member[here].T, strict=True)):
            outside = np.sort(score[~inside])
            below = [np.searchsorted(outside, score[inside], side) for side in ("left", "right")]
            wins[column] += np.sum(below) / 2
            pairs[column] += len(outside) * inside.sum()
    return divide(wins, pairs)
