"""What a training job is told, and where it runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recaudit.config.study import Study
from recaudit.models import registry
from recaudit.workflow.commands import STATE, Job
from recaudit.workflow.resources import Amount, cost, training_needs


@dataclass(frozen=True)
class TrainingJobs:
    study: Study
    settings: dict[str, dict[str, Any]]
    on_cluster: bool

    @property
    def for_gpu(self) -> list[str]:
        """The models that are worth a GPU, if there is one."""
        neural = [name for name in self.study.trained if self._entry(name).neural]
        return [] if self.study.device == "cpu" else neural

    @property
    def for_cpu(self) -> list[str]:
        return [name for name in self.study.trained if name not in self.for_gpu]

    def arguments(self, wildcards: Any) -> dict[str, Any]:
        """All that decides the lists. A change here makes the run stale."""
        return {
            "model": self.study.model_of(wildcards.model),
            "settings": self.settings[wildcards.model],
            "seed": int(wildcards.seed),
            "evaluation": self.study.evaluation,
        }

    def mitigated_arguments(self, wildcards: Any) -> dict[str, Any]:
        method = self.study.mitigations[wildcards.model].method
        return self.arguments(wildcards) | {"method": method, "strength": float(wildcards.strength)}

    def placement(self, wildcards: Any, job: Job) -> dict[str, Any]:
        """Where the job runs. A change here leaves finished runs as they are."""
        device = self.study.device if wildcards.model in self.for_gpu else "cpu"
        placement: dict[str, Any] = {
            "device": device.partition(":")[0],  # the job sees only its own card
            "memory_limit_mb": job.resources.get("mem_mb") if self.on_cluster else None,
            "label": Path(job.output.record).parent.as_posix().removeprefix("results/runs/"),
            "checkpoint": Path(job.output.record).with_name("checkpoint.pt"),
        }
        if not self.on_cluster:  # a cluster hands out its cards itself
            share = self.study.jobs_per_gpu
            placement["gpus"] = {"device": device, "jobs_per_card": share, "folder": STATE / "gpus"}
        return placement

    def needs(self) -> dict[str, Amount]:
        # A cluster kills a job that outgrows its request, and CUDA's libraries are large.
        return training_needs(self.study.model_of, base_mb=4000 if self.on_cluster else 1200)

    def modules(self, wildcards: Any) -> list[str]:
        return [self._entry(wildcards.model).module]

    def priority(self, wildcards: Any) -> int:
        return cost(self.study.model_of(wildcards.model))

    def _entry(self, name: str) -> registry.Entry:
        return registry.entry(self.study.model_of(name))
