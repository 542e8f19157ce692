"""The arms of an experiment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import chdtrc

from recaudit.datasets.ledger import Reason
from recaudit.errors import InputError
from recaudit.groups.accounting import Remark, unsearched
from recaudit.groups.groupings import Grouping
from recaudit.groups.people import People
from recaudit.reading.words import word_key
from recaudit.statistics.arrays import Bools, Ints, divide
from recaudit.statistics.sample_ratio import design_effect

_MOVED_BY_THE_TEST = 0.005  # the p-value under which a column is not searched


def same_arm(names: list[str], name: str) -> Bools:
    keys = pl.select(word_key(pl.lit(pl.Series([name, *names])))).to_series()
    return np.asarray((keys[1:] == keys[0]).to_numpy())


def arm_named(people: People, name: str) -> Bools:
    """Its users."""
    arms = people.arms
    assert arms
    named = same_arm(list(arms.groups), name) & arms.named & (arms.sizes > 0)
    if not named.any():
        raise InputError(
            f"no user's {arms.name!r} is {name!r}; its values include "
            f"{', '.join(arms.groups[:8])}. "
            f"Mend the name, or say which value stands for it: `values: {{{arms.name}: {{{name}: "
            f"[{arms.groups[0]}]}}}}`."
        )
    return np.asarray(arms.codes == named.argmax())


def armless(people: People, kept: Ints, sides: Sequence[str]) -> list[Remark]:
    """The users of neither side: those with no arm, and those of another or a misspelt one."""
    arms = people.arms
    assert arms
    compared = np.logical_or.reduce([same_arm(list(arms.groups), name) for name in sides])
    sizes = np.bincount(arms.codes[kept], minlength=len(arms.groups))
    left_out = {Reason.NO_KNOWN_ARM: ~arms.named, Reason.OTHER_ARM: arms.named & ~compared}
    return [
        Remark("noted", str(reason), users)
        for reason, of_arms in left_out.items()
        if (users := int(sizes[of_arms].sum()))
    ]


def without_later_traits(people: People, kept: Ints) -> tuple[People, list[Remark]]:
    """A column that the test itself moved, such as another outcome, would bias any segment."""
    moved = [trait for trait in people.traits if _differs(people, trait.grouping, kept)]
    why = "differs between the arms, so it may have been set after the test began"
    remarks = unsearched({one.grouping.name: why for one in moved}, len(kept))
    return replace(people, traits=[one for one in people.traits if one not in moved]), remarks


def _differs(people: People, trait: Grouping, kept: Ints) -> bool:
    arms = people.arms
    assert arms
    cells = (trait.codes.astype(np.intp) * len(arms.groups) + arms.codes)[kept]
    counts = np.bincount(cells, minlength=len(trait.groups) * len(arms.groups))
    table = counts.reshape(len(trait.groups), -1)[:, arms.named]
    expected = np.outer(table.sum(1), table.sum(0)) / max(table.sum(), 1)
    freedom = (np.count_nonzero(table.sum(1)) - 1) * (np.count_nonzero(table.sum(0)) - 1)
    statistic = divide((table - expected) ** 2, expected, 0).sum() / design_effect(people.clusters)
    return bool(freedom > 0 and chdtrc(freedom, statistic) < _MOVED_BY_THE_TEST)
