"""Which columns say what users did, which of those count a harm, and which came before."""

import re
from collections.abc import Iterable

from recaudit.guessing.excerpt import Excerpt
from recaudit.reading.usual_names import USUAL_NAMES, mentions, named_like, snake_case, words_of

_ENDING = r"(s|e?d|ing|[a-z]ed)?"
CLICK = (
    r"click|tap|convert|conversion|purchase|bought|play|watch|open|engage|chosen|select|accept"
    r"|label|target|reward"
)
_GAIN = (
    rf"{CLICK}|ctr|cvr|like|save|share|comment|follow|view|read|listen|dwell|scroll|stream"
    r"|complete|completion|cart|order|revenue|spend|spent|sale|gmv|retention|retain|renew|upgrade"
    r"|session|visit|minute|engagement|interest|satisfaction|success|response|outcome|result"
)
_HARM = (
    r"hate|dislike|skip|hide|hidden|block|report|complaint|complain|unsubscribe|unfollow|uninstall"
    r"|churn|cancel|cancellation|refund|bounce|abandon|error|crash|crashes|fail|failure|latency"
    r"|load_time|time_to|wait|dismiss"
)
_TOTAL = r"sum|total|num|n|count|avg|mean|rate"
_TRAIT = (
    r"gender|sex|age|country|region|state|city|language|locale|plan|tier|segment|device|platform"
    r"|os|type|channel|tenure|income|[a-z]*size|subscriber|premium|member|new"
)
_NO_QUANTITY = r"[a-z]*ids?|key|code|zip|postcode|index|unnamed|item|sku|rank|position|prob[a-z]*"
_PREDICTED = r"pred[a-z]*|expected"
_EARLIER = (
    r"(before|pre|prior|prev|previous|baseline|past|lag|last|covariate)"
    r"(_(\d+|d|days?|weeks?|months?|year|period|test|experiment))*"
)
_FILLER = r"is|was|has|did|flag|post|after"
_YEAR = r"(19|20)\d\d"


def is_trait(name: str) -> bool:
    born = named_like(USUAL_NAMES["birth_date"], [name])
    return bool(born) or (mentions(_TRAIT, name) and not is_outcome(name))


def is_outcome(name: str) -> bool:
    return mentions(f"({_GAIN}|{_HARM}){_ENDING}", name)


def is_harm(name: str) -> bool:
    return mentions(f"({_HARM}){_ENDING}", name) != mentions("not|no|non|free", name)


def is_earlier(name: str) -> bool:
    return mentions(_EARLIER, name)


def click_flag(excerpt: Excerpt) -> str | None:
    """The column that tells the rows that were chosen from those that were only shown."""
    for name in excerpt.filled:
        if re.fullmatch(f"({CLICK}){_ENDING}", _stem(name)) and not is_earlier(name):
            numbers = excerpt.numbers(name)
            if numbers is not None and (numbers <= 0).any():
                return name
    return None


def quantities(excerpt: Excerpt) -> list[str]:
    """The columns of numbers or flags that are not ids, times, predictions or traits."""
    times = named_like(USUAL_NAMES["time"], excerpt.filled)
    predicted = f"{_PREDICTED}|score" if excerpt.repeats() else _PREDICTED
    return [
        name
        for name in excerpt.filled
        if not (is_trait(name) or mentions(f"{_NO_QUANTITY}|{predicted}", name))
        if (numbers := excerpt.numbers(name)) is not None and numbers.n_unique() > 1
        if name not in times or excerpt.seconds(name) is None
    ]


def named_measures(excerpt: Excerpt) -> list[str]:
    """Those that their name, or an earlier value beside them, shows to be outcomes."""
    numeric = quantities(excerpt)
    earlier = {name: earlier_values(name, numeric) for name in numeric}
    superseded = {one for names in earlier.values() for one in names}
    return [
        name
        for name in numeric
        if earlier[name] or is_outcome(name) or mentions(_TOTAL, name)
        if name not in superseded and not is_earlier(name)
    ]


def earlier_values(measure: str, names: Iterable[str]) -> list[str]:
    """Such as `clicks_before` for `click`, or `spend2025` for `spend2026`. The latest is first."""
    alike = [name for name in names if _stem(name).rstrip("s") == _stem(measure).rstrip("s")]
    found = [
        name
        for name in alike
        if is_earlier(name) or 0 < _year(name) < _year(measure)
        if name != measure and not is_earlier(measure)
    ]
    return sorted(found, key=_year, reverse=True)


def _stem(name: str) -> str:
    affix = rf"(^|_)({_EARLIER}|{_FILLER}|{_YEAR})(?=_|$)"
    return re.sub(affix, "", snake_case(name)).strip("_")


def _year(name: str) -> int:
    return next((int(word) for word in words_of(name) if re.fullmatch(_YEAR, word)), 0)
