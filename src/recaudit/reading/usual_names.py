"""The names that a column, or a field of a record, tends to have."""

import re
from collections.abc import Iterable

from recaudit.reading.settings import bare_name, column_key

_ID = r"(_?(id|ids|no|key))?"
USUAL_NAMES = {
    "user": rf"(user|customer|member|client|account|visitor|person|profile|u){_ID}",
    "item": rf"(item|product|sku|article|movie|book|track|video|content|asin|isbn|i)s?{_ID}"
    r"|recommendations|recs|top_.*",
    "rating": r"rating|stars",
    "time": r"(.*_)?(at|ts|dt|time|timestamp|date|datetime|day)(_(s|ms|us|utc))?|t|bought",
    "part": r"part|split|set",
    "rank": r"rank|position|pos",
    "score": r"score|prediction",
    "categories": r"categor(y|ies)|genres?|tags?",
    "provider": r"(provider|brand|studio|seller|publisher|artist|author|creator|vendor|supplier)"
    + _ID,
    "birth_date": r"((date|year)_?of_?)?birth(_?date|day|_?year)?|dob|yob|born",
}


def named_like(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, column_key(name))]


def words_of(name: str) -> list[str]:
    """`isClick`, `Is Click` and `is_click` have the same ones. A number is a word."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare_name(name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def snake_case(name: str) -> str:
    return "_".join(words_of(name))


def mentions(pattern: str, name: str) -> bool:
    """Does the pattern match some whole words of the name, joined by `_`?"""
    return bool(re.search(rf"(^|_)({pattern})(_|$)", snake_case(name)))
