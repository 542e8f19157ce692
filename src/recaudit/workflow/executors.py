"""Where jobs run: on this machine, with its cores, memory and cards, or on a cluster."""

import re
from dataclasses import dataclass
from functools import cached_property

from snakemake.utils import available_cpu_count

from recaudit.core.fingerprint import STATE
from recaudit.core.memory import memory_bytes
from recaudit.errors import InputError
from recaudit.workflow import gpus
from recaudit.workflow.snakemake_internals import Engine

_SAFE_ON_CLUSTER = re.compile(r"[\w .:+@/-]*")
# What is set for `train` also holds for these rules, unless they have their own.
_LIKE_TRAIN = ("train_cpu", "train_mitigated", "train_mitigated_cpu", "search", "search_cpu")
_ABOUT_GPUS = re.compile(r"gpu|gres|slurm_(partition|extra|qos)|constraint")


@dataclass(frozen=True)
class Site:
    """Snakemake chooses its executor only once the rules have been read, so ask late."""

    engine: Engine
    device: str

    @property
    def on_cluster(self) -> bool:
        """True on the submit host, and for the Snakemake inside each job."""
        return self.engine.submits_jobs or self.engine.is_inside_cluster_job

    @cached_property
    def cards(self) -> list[str]:
        return gpus.cards_for(self.device, STATE / "cards")

    def fit_to_machine(self, gpu_places: int) -> None:
        """More jobs than cores would only take turns and fill memory."""
        totals = {"mem_mb": memory_bytes() // 10**6, "gpu": gpu_places}
        self.engine.limit_resources(available_cpu_count(), totals)


def check_cluster_safe(texts: list[str]) -> None:
    """The SLURM plugin passes these through two shells, and quotes them for only one."""
    for text in texts:
        if not _SAFE_ON_CLUSTER.fullmatch(text):
            raise InputError(
                f"{text!r} cannot be passed safely to a cluster job. There, names, folders and "
                "--config values may hold only letters, digits, spaces and . _ : + @ -"
            )


def share_overrides(engine: Engine) -> None:
    """Make `--set-threads train=4` and `train: {runtime: ...}` reach every training job."""
    for rule in _LIKE_TRAIN:
        engine.share_overrides("train", rule, but=_ABOUT_GPUS if rule.endswith("_cpu") else None)
