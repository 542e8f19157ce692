"""`findings.json`: the findings as data, with what they were made from. docs/outputs.md has its
schema."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from recaudit.core.record import versions
from recaudit.findings.quantities import Amount, Chance, Count
from recaudit.findings.release import gravest
from recaudit.findings.report import Report

SCHEMA_VERSION = 1
_STATUS = {None: 0, "passed": 0, "failed": 1, "undecided": 3}


@dataclass(frozen=True)
class Stamp:
    """When, and with what, the findings were made."""

    config: Mapping[str, Any]
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    versions: Mapping[str, str] = field(default_factory=versions)

    @classmethod
    def read(cls, path: Path) -> "Stamp":
        stored = json.loads(path.read_bytes())
        return cls(**{one.name: stored[one.name] for one in fields(cls)})


def findings_json(study: Sequence[Report], stamp: Stamp) -> str:
    decision = gravest(report.decision for report in study)
    record = {
        "schema_version": SCHEMA_VERSION,
        "created": stamp.created,
        "decision": decision,
        "status": 1 if any(report.is_alarming for report in study) else _STATUS[decision],
        "versions": stamp.versions,
        "config": stamp.config,
        "inputs": [
            {"dataset": report.dataset, **_plain(one)}
            for report in study
            for one in report.scope.inputs
        ],
        "datasets": list(map(_dataset, study)),
        "findings": [
            {"dataset": report.dataset, "k": report.k, **_plain(one)}
            for report in study
            for one in report.findings
        ],
    }
    return json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False, default=str) + "\n"


def _dataset(report: Report) -> dict[str, Any]:
    return {
        "name": report.dataset,
        "period": report.period,
        "users": report["profiles"]["users"][0],
        "rounded": report.is_rounded,
        "decision": report.decision,
        "headline": report.outline.headline,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Amount):
        shared = value.rounded()
        return {"value": shared.value, "low": shared.low, "high": shared.high}
    if isinstance(value, Count | Chance):
        return value.rounded()
    if is_dataclass(value):
        return {one.name: _plain(getattr(value, one.name)) for one in fields(value)}
    if isinstance(value, Mapping):
        return {key: _plain(one) for key, one in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value
