"""A config that tests lists, supplied or trained here, on a log of interactions."""

import re
from datetime import UTC, datetime
from math import ceil
from pathlib import Path

from recaudit.errors import InputError
from recaudit.guessing.draft import SURFACE, Draft, entry, written
from recaudit.guessing.file_roles import FileLook
from recaudit.guessing.user_columns import cluster_in, groupings
from recaudit.reading.usual_names import mentions, named_like

_TESTED_SHARE, _MOST_WAYS = 0.2, 50
_BY_LISTS = (
    r"home|homepage|feed|lists|recs?|reco|recommend[a-z]*|for_?you|up_?next|similar|related"
    r"|suggest[a-z]*|carousel|autoplay"
)
_AT_RANDOM = r"random[a-z]*|explor[a-z]*"


def draft_lists(
    events: FileLook, lists: list[FileLook], users: FileLook | None, items: FileLook | None
) -> Draft:
    _refuse_mixed_events(events)
    draft, systems = Draft(), _by_name(lists)
    held_out = bool(lists) and events.is_held_out
    dated = [look for look in lists if "time" in events.keys and _is_dated(look)]
    hint = "add Pop or EASE to compare with" if lists and not held_out else ""
    draft.set(0, "models", list(systems) or ["Pop", "ItemKNN", "EASE"], hint)
    draft.set(0, "seeds", [1])
    _add_groups(draft, events, users, held_out)

    draft.add(0, "\nsources:\n  own:\n    interactions:")
    _add_interactions(draft, events, held_out)
    draft.set(2, "users", users and entry(users, "user", "birth_date"))
    draft.set(2, "items", items and entry(items, "item", "categories", "provider"))
    if "part" not in events.keys and not held_out:
        _add_split(draft, events, lists, dated)
    if lists:
        _add_lists(draft, systems, dated)
    return draft


def _refuse_mixed_events(events: FileLook) -> None:
    for name in named_like(
        r"(event|action|interaction)(_?(type|name))?|type", events.excerpt.filled
    ):
        for value in events.excerpt.counts(name) if not events.clicks else ():
            if mentions("impressions?|shown|served|displayed", value):
                raise InputError(
                    f"{events.path}: rows whose {name!r} is {value!r} would count as the user's "
                    "choices. Export the choices alone, or a row for each impression with a "
                    "column `click` of 1 or 0."
                )


def _add_groups(draft: Draft, events: FileLook, users: FileLook | None, held_out: bool) -> None:
    excerpts = [users.excerpt] if users else []
    cluster = cluster_in([*excerpts, events.excerpt])
    groups = groupings(excerpts, [cluster])
    if users and "birth_date" in users.keys and "age" not in groups:
        groups.append("age")
    behaviours = "" if held_out else " activity, taste and history need none."
    draft.add(0, f"# Columns to compare users by. [a, b] is an intersection.{behaviours}")
    draft.set(0, "groups", groups if held_out else [*groups, "activity"])
    draft.set(0, "cluster", cluster, "a guess: users who share it are not independent")


def _add_interactions(draft: Draft, events: FileLook, held_out: bool) -> None:
    keys = entry(events, "user", "item", "item_separator", "rating", "time", "part")
    if events.clicks and events.has_arrays:
        keys["item"] = events.clicks
    elif events.clicks:
        keys["rating"] = events.clicks
    for key, value in keys.items():
        draft.set(3, key, value)
    draft.set(3, "held_out", held_out, "by its name, this is only what lists should have found")
    _suggest_via(draft, events)
    if events.clicks and not events.has_arrays:
        sentence = f"Only rows whose {events.clicks!r} is 1 or more count as the user's choices."
        draft.set_and_tell(2, "min_rating", 1, sentence)
    elif "rating" in keys:
        draft.add(2, "# min_rating: 4", "count only the rows rated at least this")


def _suggest_via(draft: Draft, events: FileLook) -> None:
    """Never set, since a wrong guess would pass for the best evidence."""
    excerpt = events.excerpt
    for name in [name for name in excerpt.filled if mentions(SURFACE, name)]:
        values = list(excerpt.counts(name))
        if not 2 <= len(values) <= _MOST_WAYS or (name == "via" and "lists" in values):
            continue
        random = [one for one in values if mentions(_AT_RANDOM, one)]
        lists = [one for one in values if mentions(_BY_LISTS, one) and one not in random]
        ways = {"lists": lists or ["VALUE"]} | ({"random": random} if random else {})
        sentence = (
            f"If {name!r} says how users reached items, uncomment `via` and `values`, and check "
            "which values are the lists and which are slots filled at random."
        )
        draft.told.append(f"via: {sentence}")
        draft.add(3, f"# {sentence}")
        draft.add(3, f"# via: {written(name)}", f"it has {written(values[:12])}")
        draft.add(2, f"# values: {written({name: ways})}")
        return


def _is_dated(lists: FileLook) -> bool:
    """Has a user several lists, and not just a time for each row?"""
    keys, excerpt = lists.keys, lists.excerpt
    if "time" not in keys or not excerpt.varies(keys["time"]):
        return False
    return lists.has_arrays or excerpt.repeats(keys.get("rank", keys["item"]))


def _add_split(
    draft: Draft, events: FileLook, lists: list[FileLook], dated: list[FileLook]
) -> None:
    seconds = events.excerpt.seconds(events.keys["time"]) if "time" in events.keys else None
    day = seconds is not None and _moment(seconds.quantile(1 - _TESTED_SHARE)).date()
    made = [one for look in dated if (one := look.excerpt.seconds(look.keys["time"])) is not None]
    if lists and len(made) == len(lists):
        start = _moment(max(one.to_numpy().min() for one in made)).isoformat()
        draft.add(2, f"split: {{method: cutoff, test_from: {start}}}", "when the lists begin")
    elif lists:  # a guess could test the system on rows that it was trained on
        sentence = "Fill in the day on which your lists were made. They are tested on later rows."
        hint = "if every row is later, set `held_out: true` under `interactions` instead"
        draft.told.append(f"split: {sentence}")
        draft.add(2, f"# {sentence}")
        draft.add(
            2,
            "split: {method: cutoff, test_from: YYYY-MM-DD}",
            f"the last fifth of the rows starts near {day}" if day else hint,
        )
    elif day:
        hint = "test on the latest rows, not on random ones"
        draft.add(2, f"# split: {{method: cutoff, test_from: {day}}}", hint)


def _moment(seconds: float | None) -> datetime:
    return datetime.fromtimestamp(ceil(seconds or 0), UTC).replace(tzinfo=None)


def _add_lists(draft: Draft, systems: dict[str, FileLook], dated: list[FileLook]) -> None:
    question = (
        f"Whose lists were on screen while the test rows were logged: {', '.join(systems)}, "
        "other, none, or {column: NAME} if that differs by user?"
    )
    unanswered = (
        "Until you answer, the log is taken to be shaped by the lists, and a release check refuses."
    )
    draft.told.append(f"live: {question} {unanswered}")
    draft.add(2, f"# {question}")
    draft.add(2, "live:")
    draft.add(0, "\nvariants:")
    for name, look in systems.items():
        keys = entry(look, "user", "item", "item_separator", "rank", "score")
        keys |= entry(look, "time") if look in dated else {}
        draft.set(1, written(name), {"recommendations": keys})
    if len(systems) > 1:
        release = dict(zip(("baseline", "candidate"), systems, strict=False)) | {"tolerance": 0.05}
        draft.add(0, "\n# For `recaudit check`. Make the baseline the system that is in use.")
        draft.add(0, f"# release: {written(release)}")


def _by_name(lists: list[FileLook]) -> dict[str, FileLook]:
    names = [_name(look.path) for look in lists]
    if len(set(names)) < len(names):
        names = [f"{name}-{at + 1}" if at else name for at, name in enumerate(names)]
    return dict(zip(names, lists, strict=True))


def _name(path: Path) -> str:
    return re.sub(r"[^\w-]+", "-", path.name.partition(".")[0]).strip("-") or "lists"
