"""The group names that recaudit gives, where all others come from users' data."""

ALL = "all"
UNKNOWN = "unknown"
POOLED = "(small groups)"
