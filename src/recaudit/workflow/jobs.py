"""What recaudit knows of one of its jobs, free of Snakemake's types."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class PlannedJob:
    rule: str
    step: dict[str, Any]  # its `name`, `code` digest and `arguments`
    inputs: list[str]
    outputs: list[str]
    lasting: list[str]  # the outputs marked `update`, which are still there when the step starts
    logs: list[str]
    benchmark: str | None


@dataclass(frozen=True)
class Staleness:
    """Why a job has to run. By default, it does not."""

    code_changed: bool = False
    settings_changed: bool = False
    other_inputs: bool = False
    changed_inputs: list[str] = field(default_factory=list)
    missing_outputs: list[str] = field(default_factory=list)
    damaged: bool = False
