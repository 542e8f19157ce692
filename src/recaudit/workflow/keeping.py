"""`keep_runs`: whether a stored run answers today's config, whatever code made it."""

from pathlib import Path
from typing import Any

from recaudit.core.checksums import checksum
from recaudit.core.record import read_record
from recaudit.core.run_files import LISTS, write_empty


def keep(job: dict[str, Any]) -> bool:
    """Complete the run and say yes, or leave it and say no. `job` holds a training job's
    keywords."""
    if not all(Path(job[name]).exists() for name in ("recommendations", "training", "record")):
        return False
    stored = read_record(Path(job["record"]))
    mitigation = stored.mitigation and vars(stored.mitigation)
    differing = [
        name
        for name, same in {
            "split": stored.data_checksum == checksum(Path(job["split"])),
            "model": stored.model == job["model"],
            "settings": job["settings"].items() <= stored.settings.items(),
            "evaluation": job["evaluation"] == {"refit": False} | stored.evaluation,
            "mitigation": bool(mitigation) == bool(job["mitigation"])
            and (job["mitigation"] or {}).items() <= (mitigation or {}).items(),
        }.items()
        if not same
    ]
    if differing:
        print(f"{job['label']}: the stored run has another {differing[0]}, so it is not kept")
    elif not Path(job["validation"]).exists():  # results format 1
        write_empty(Path(job["validation"]), LISTS)
    return not differing
