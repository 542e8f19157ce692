"""The parts that a gap is split into, and the reasons for which a verdict is withheld."""

CAUSES = (
    "no list or a short one",
    "no history",
    "new items",
    "held-out count",
    "profile size",
    "taste",
    "unexplained",
)
LISTS, HISTORY, NEW_ITEMS, HELD_OUT, SIZE, TASTE, UNEXPLAINED = CAUSES
ONE_ITEM, STALE_LISTS, USERS_WHO_LEFT = "one item", "stale lists", "users who left"
MORE_TO_LIKE = "more to like"
EXPOSURE = "exposure"  # the log favours one side of a release
ONE_PERIOD, SEASONS = "one period", "seasons"
SAMPLE_RATIO = "sample ratio"
