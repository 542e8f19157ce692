"""Where this Snakemake's jobs run. It knows only once the rules have been read, so ask late."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from snakemake.utils import available_cpu_count

from recaudit.core.fingerprint import STATE
from recaudit.core.memory import memory_bytes
from recaudit.errors import InputError
from recaudit.workflow import gpus

_SAFE_ON_CLUSTER = re.compile(r"[\w .:+@/-]*")
# What is set for the first rule also holds for the others, unless they have their own.
_FOLLOWERS = {
    "train": ("train_cpu", "train_mitigated", "train_mitigated_cpu", "search", "search_cpu")
}
_ABOUT_GPUS = re.compile(r"gpu|gres|slurm_(partition|extra|qos)|constraint")


@dataclass(frozen=True)
class Site:
    workflow: Any
    device: str

    @property
    def submits_jobs(self) -> bool:
        """A dry run has its own executor. Snakemake turns on threads if the real one is remote."""
        workflow = self.workflow
        if workflow.executor_plugin is None or not workflow.is_main_process:
            return False
        if workflow.dryrun:
            return bool(workflow.execution_settings.use_threads and workflow.nodes)
        return bool(workflow.non_local_exec)

    @property
    def on_cluster(self) -> bool:
        """True on the submit host, and for the Snakemake inside each job."""
        return self.submits_jobs or self.workflow.remote_exec

    @cached_property
    def cards(self) -> list[str]:
        return gpus.cards_for(self.device, STATE / "cards")

    def fit_to_machine(self, gpu_places: int) -> None:
        """More jobs than cores would only take turns and fill memory."""
        workflow = self.workflow
        if workflow.resource_settings.cores is None:
            return
        workflow.register_resource("_cores", min(workflow.cores, available_cpu_count()))
        if workflow.nodes is not None:  # with `--jobs`, the scheduler counts jobs and not cores
            workflow.register_resource("_nodes", min(workflow.nodes, workflow.cores))
        for name, total in {"mem_mb": memory_bytes() // 10**6, "gpu": gpu_places}.items():
            if total and name not in workflow.global_resources:
                workflow.register_resource(name, total)


def check_cluster_safe(texts: list[str]) -> None:
    """The SLURM plugin passes these through two shells, and quotes them for only one."""
    for text in texts:
        if not _SAFE_ON_CLUSTER.fullmatch(text):
            raise InputError(
                f"{text!r} cannot be passed safely to a cluster job. There, names, folders and "
                "--config values may hold only letters, digits, spaces and . _ : + @ -"
            )


def share_overrides(workflow: Any) -> None:
    """Make `--set-threads train=4` and `train: {runtime: ...}` reach every training job."""
    settings, named = workflow.resource_settings, workflow.modifier.modify_rulename
    threads, resources = settings._parsed_overwrite_threads, settings._parsed_overwrite_resources
    for leader, followers in _FOLLOWERS.items():
        for follower in map(named, followers):
            if named(leader) in threads:
                threads.setdefault(follower, threads[named(leader)])
            for name, amount in resources.get(named(leader), {}).items():
                if not ("_cpu" in follower and _ABOUT_GPUS.search(name)):
                    own = resources.setdefault(follower, type(resources[named(leader)])())
                    if name not in own:
                        own[name] = amount
