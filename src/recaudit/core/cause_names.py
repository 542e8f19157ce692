"""The parts that a gap is split into."""

CAUSES = (
    "no list or a short one",
    "no history",
    "held-out count",
    "profile size",
    "taste",
    "unexplained",
)
LISTS, HISTORY, HELD_OUT, SIZE, TASTE, UNEXPLAINED = CAUSES
