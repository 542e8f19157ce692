"""`keep_runs`: whether a stored run answers today's config, whatever code made it."""

from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from recaudit.core.checksums import checksum
from recaudit.core.record import Record, read_record
from recaudit.core.run_files import LISTS, write_empty
from recaudit.core.trials import read_trials, winner
from recaudit.models import registry
from recaudit.workflow.earlier_formats import former_defaults
from recaudit.workflow.receipts import Receipt


def keep(job: dict[str, Any], last: Receipt | None, now: Receipt) -> bool:
    """Whether to keep the stored run, which this then completes. `job` holds a training job's
    keywords."""
    if not all(Path(job[name]).exists() for name in ("recommendations", "training", "record")):
        return False
    configured = last.configured if last else None
    if last and configured and last.code == now.code:  # so its config or data has changed
        return False
    stored = read_record(Path(job["record"]))
    mitigation = vars(stored.mitigation) if stored.mitigation else {}
    agrees = {
        "split": stored.data_checksum == checksum(Path(job["split"])),
        "model": stored.model == job["model"],
        "evaluation": job["evaluation"] == {"refit": False} | stored.evaluation,
        "mitigation": bool(mitigation) == bool(job["mitigation"])
        and (job["mitigation"] or {}).items() <= mitigation.items(),
        "`repeats`": not configured or configured["repeats"] == job["repeats"],
    }
    differing = [name for name, same in agrees.items() if not same]
    differing = differing or [f"`{key}`" for key in _other_settings(job, stored, last, now)]
    if differing:
        print(f"{job['label']}: the stored run has another {differing[0]}, so it is not kept")
        return False
    if not Path(job["validation"]).exists():  # results format 1
        write_empty(Path(job["validation"]), LISTS)
    return True


def _other_settings(
    job: dict[str, Any], stored: Record, last: Receipt | None, now: Receipt
) -> list[str]:
    """A setting that the config leaves out must have been left out, and so have had its default."""
    wanted = dict(job["settings"])
    if job["trials"]:
        wanted |= winner(read_trials(map(Path, job["trials"]))).settings
    former = former_defaults(stored.format_version, job["model"])
    had = former | stored.settings  # a setting that did not exist yet was as its former default
    differing = [key for key, value in wanted.items() if had.get(key) != value]
    same_search = last and last.inputs.keys() == now.inputs.keys()
    if last and last.configured and same_search:
        return differing + [key for key in last.configured["settings"] if key not in wanted]
    model_class = registry.load(job["model"])
    settings = TypeAdapter(model_class.Settings).validate_python(wanted)
    if model_class.FROM_DATA:
        train = import_module("recaudit.training.tensor_split").Split.read(job["split"]).train
        settings = model_class.completed(settings, train)
    today = to_jsonable_python(settings)
    left_out = {key: value for key, value in stored.settings.items() if key not in wanted}
    not_default = (
        [key for key, value in left_out.items() if value != defaults.get(key, value)]
        for defaults in (today, today | former)
    )
    return differing + min(not_default, key=len)
