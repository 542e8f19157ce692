"""The parts that an outline is made of. Their text is final, and safe to print."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recaudit.findings.wording import printable


@dataclass(frozen=True)
class Statement:
    text: str
    details: Mapping[str, str] = field(default_factory=dict)  # by the question that each answers
    config: str = ""  # YAML that tries the next step

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", printable(self.text))
        object.__setattr__(self, "details", {q: printable(a) for q, a in self.details.items()})


@dataclass(frozen=True)
class Topic:
    title: str
    entries: Sequence[Statement]
    further: Sequence[Statement] = ()  # for the page alone, below its first screen
    has_section: bool = False  # on the page, which holds all its entries

    @classmethod
    def of(cls, title: str, entries: Sequence[Statement | str], most: int) -> "Topic":
        every = [Statement(one) if isinstance(one, str) else one for one in entries]
        return cls(title, every[:most], every[most:])
