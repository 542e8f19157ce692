"""The names that a column, or a field of a record, tends to have."""

import re
from collections.abc import Iterable

from recaudit.reading.settings import column_key

_ID = r"(_?(id|ids|no|key))?"
USUAL_NAMES = {
    "user": rf"(user|customer|member|client|account|visitor|person|profile|u){_ID}",
    "item": rf"(item|product|sku|article|movie|book|track|video|content|asin|isbn|i)s?{_ID}"
    r"|recommendations|recs|top_.*",
    "rating": r"rating|stars",
    "time": r"at|ts|t|time|timestamp|date|datetime|bought|.*_(at|time|date|ts)",
    "part": r"part|split|set",
    "rank": r"rank|position|pos",
    "score": r"score|prediction",
    "categories": r"categor(y|ies)|genres?|tags?",
    "provider": r"provider|brand|studio|seller|publisher|artist|author|vendor|supplier",
    "birth_date": r"(date_of_)?birth(_?date|day|_year)?|dob|born",
}


def named_like(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, column_key(name))]
