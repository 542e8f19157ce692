"""How well a user's group can be told from their items: model-based fairness."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from recaudit.statistics.arrays import Bools, Floats, Ints, divide
from recaudit.statistics.intervals import Z95

FOLDS = 5
MOST_USERS = 10_000
_GROUPS_AT_ONCE = 32
# The system's condition number is at most the number of users, which bounds the steps near 500.
_MOST_STEPS = 600


def leakage_auc(items: sparse.csr_array, users: Ints, member: Bools, seed: int = 0) -> Floats:
    """Cross-validated AUC for each column of `member`, from the rows `users` of `items`.

    Beyond `MOST_USERS`, a seeded sample stands for all. The sample and folds depend only on the
    seed and the number of users, so the AUCs of two models' lists are paired. An AUC is NaN if its
    classifier did not converge.
    """
    return auc_within_folds(*_cross_validated(items, users, member, seed))


def leakage_change(
    before: sparse.csr_array, after: sparse.csr_array, users: Ints, member: Bools, seed: int = 0
) -> Floats:
    """Rows: both AUCs, their difference, and its paired 95% interval (DeLong et al. 1988)."""
    first, second = (_cross_validated(items, users, member, seed) for items in (before, after))
    (wins, rivals), (later_wins, _) = _wins(*first), _wins(*second)
    inside = first[1]
    aucs = _auc(wins, rivals, inside), _auc(later_wins, rivals, inside)
    change = aucs[1] - aucs[0]
    influence = divide(later_wins - wins - change * rivals, (rivals * inside).sum(axis=0))
    reach = Z95 * np.linalg.norm(influence, axis=0)
    return np.stack([*aucs, change, change - reach, change + reach])


def _cross_validated(
    items: sparse.csr_array, users: Ints, member: Bools, seed: int
) -> tuple[Floats, Bools, Ints]:
    chosen = np.random.default_rng(seed).permutation(len(member))[:MOST_USERS]
    folds = np.arange(len(chosen)) % FOLDS
    items, member = items[users[chosen]], member[chosen]
    blocks = np.array_split(member, -(-member.shape[1] // _GROUPS_AT_ONCE), axis=1)
    scores = np.hstack([held_out_scores(items, block, folds) for block in blocks])
    return scores, member, folds


def held_out_scores(items: sparse.csr_array, member: Bools, folds: Ints) -> Floats:
    """Each user's score from a ridge classifier on unit-length rows that never saw their fold."""
    lengths = np.sqrt(items.multiply(items).sum(axis=1))
    rows = sparse.csr_array(sparse.diags_array(divide(1, lengths, 0)) @ items, dtype=float)
    rows = rows[:, np.unique(rows.indices)]
    columns = rows.T
    # All folds and groups are one linear system, in its dual form: one unknown per user.
    fitted = (folds[:, None] != np.arange(FOLDS))[:, :, None].astype(float)
    shape = (len(member), FOLDS, member.shape[1])
    share = fitted / np.maximum(fitted.sum(axis=0), 1)

    def centred(weights: Floats) -> Floats:
        return (weights - (weights * share).sum(axis=0)) * fitted

    def predict(weights: Floats) -> Floats:
        return np.asarray(rows @ (columns @ weights.reshape(len(member), -1))).reshape(shape)

    def system(weights: Floats) -> Floats:
        # Centred on both sides, or it would not be symmetric: where most lists are alike, rounding
        # leaves the weights a mean, which those lists then multiply by the number of users.
        return centred(predict(centred(weights.reshape(shape)))).ravel() + weights

    target = centred(member[:, None, :].astype(float))
    target = divide(target, np.linalg.norm(target, axis=0), 0).ravel()
    operator = LinearOperator((target.size, target.size), system, dtype=float)
    weights, unconverged = cg(operator, target, rtol=1e-2, maxiter=_MOST_STEPS)
    if unconverged:
        return np.full(member.shape, np.nan)
    return predict(weights)[np.arange(len(member)), folds]


def auc_within_folds(scores: Floats, member: Bools, folds: Ints) -> Floats:
    """The chance that a member outscores a non-member of the same fold, ties counting half.

    Pairs across folds would compare two classifiers, which biases a small group's AUC down.
    """
    return _auc(*_wins(scores, member, folds), member)


def _auc(wins: Floats, rivals: Floats, member: Bools) -> Floats:
    return divide((wins * member).sum(axis=0), (rivals * member).sum(axis=0))


def _wins(scores: Floats, member: Bools, folds: Ints) -> tuple[Floats, Floats]:
    """For each user, how many of their pairs the member wins, and how many pairs they are in."""
    wins, rivals = np.zeros((2, *member.shape))
    for fold, column, side in product(range(FOLDS), range(member.shape[1]), (True, False)):
        here, signed = folds == fold, scores[:, column] * (1 if side else -1)
        own = here & (member[:, column] == side)
        others = np.sort(signed[here & ~own])
        below = [np.searchsorted(others, signed[own], end) for end in ("left", "right")]
        wins[own, column], rivals[own, column] = np.mean(below, axis=0), len(others)
    return np.where(np.isnan(scores), np.nan, wins), rivals
