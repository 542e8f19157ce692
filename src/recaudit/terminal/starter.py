"""`recaudit init`: a commented config from a look at the user's files."""

from collections.abc import Sequence
from pathlib import Path

from recaudit.errors import InputError
from recaudit.guessing.draft import Draft
from recaudit.guessing.file_roles import FileLook, Role, looks_at
from recaudit.guessing.list_study import draft_lists
from recaudit.guessing.measures import named_measures, quantities
from recaudit.guessing.outcome_study import draft_outcomes

_OPENING = [
    "# Written by `recaudit init` from a look at your files. docs/config.md lists every key.",
    "datasets: [own]",
]


def write_config(paths: Sequence[Path], target: Path) -> str:
    """What to tell the user. It asks in writing, so that it never waits for a terminal."""
    if not paths:
        raise InputError("name your files: recaudit init events.csv people.csv lists.parquet")
    if target.exists():
        raise InputError(f"{target} is already there. Move it away, or run this in another folder.")
    looks = [look for path in paths for look in looks_at(path)]
    draft, uses = _study(looks)
    target.write_text("\n".join([*_OPENING, *draft.lines, ""]), encoding="utf-8")
    files = [f"{look.path}: {uses[look]}" for look in looks]
    ending = f"Wrote {target}. Check its guesses, then run `recaudit`."
    return "\n".join([*files, ending, *(f"  {sentence}" for sentence in draft.told)])


def _study(looks: list[FileLook]) -> tuple[Draft, dict[FileLook, str]]:
    """With what became of each file."""

    def of_role(*roles: Role) -> list[FileLook]:
        return [look for look in looks if look.role in roles]

    lists = of_role("lists")
    logs = [of_role("impressions"), of_role("interactions")]
    main = _only(next(filter(None, reversed(logs) if lists else logs), []), "the log")
    people = [look for look in of_role("users", "outcomes") if look.excerpt.filled]
    if not main and not lists:
        main = max(people, key=_evidence_of_outcomes, default=None)
    if not main:
        raise InputError("no file looks like interactions: rows of a user, an item, and no rank")
    people = [look for look in people if look is not main]
    for look in people:
        if not {"user"} <= look.keys.keys() & main.keys.keys():
            lacking = main if "user" in look.keys else look
            raise InputError(
                f"{lacking.path}: no column looks like user or item ids; it has "
                f"{lacking.excerpt.reader.header}. Write the config by hand."
            )
    users = _only(people, "users")
    described = [look for look in of_role("items") if {"categories", "provider"} & look.keys.keys()]
    items = _only(described, "items") if main.role in ("impressions", "interactions") else None

    uses = {look: f"not used, as {_why_unused(look, main)}" for look in looks}
    uses |= {look: role for look, role in ((users, "users"), (items, "items")) if look}
    if lists or main.role == "interactions":
        uses |= {main: "interactions"} | dict.fromkeys(lists, "lists")
        return draft_lists(main, lists, users, items), uses
    uses[main] = "impressions" if main.role == "impressions" else "outcomes"
    return draft_outcomes(main, users, items), uses


def _only(looks: list[FileLook], what: str) -> FileLook | None:
    if len(looks) > 1:
        raise InputError(
            f"{looks[0].path} and {looks[1].path} both look like {what}. Name one, or their folder."
        )
    return looks[0] if looks else None


def _evidence_of_outcomes(look: FileLook) -> tuple[int, ...]:
    excerpt = look.excerpt
    return excerpt.repeats(), len(named_measures(excerpt)), len(quantities(excerpt))


def _why_unused(look: FileLook, main: FileLook) -> str:
    if look.role in ("impressions", "interactions"):
        return f"a study has one log, and this one's is {main.path}"
    if look.role != "items":
        return "it has no column of plain values that describes users"
    if "item" not in main.keys:
        return f"{main.path} names no items"
    return "no column looks like items' categories or providers"
