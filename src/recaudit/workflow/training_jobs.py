"""What a training job is told, and where it runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recaudit.core.fingerprint import STATE
from recaudit.core.trials import Space
from recaudit.plan.compiler import Plan, replicate_of
from recaudit.plan.runs import Select, Train
from recaudit.workflow.commands import Job
from recaudit.workflow.executors import Site
from recaudit.workflow.resources import Amount, training_needs

_TRIALS = "results/runs/{dataset}/{model}/seed-{seed}/trials/batch-{batch}.json"


@dataclass(frozen=True)
class TrainingJobs:
    plan: Plan
    site: Site

    def names(self, *, gpu: bool, mitigated: bool) -> list[str]:
        """`gpu` picks the models that are worth one, if there is one."""
        return self.plan.names(
            lambda run: (
                run.training
                and self._wants_gpu(run.training) == gpu
                and isinstance(run.source, Select) == mitigated
            )
        )

    def arguments(self, wildcards: Any) -> dict[str, Any]:
        """All that decides the lists. A change here makes the run stale."""
        source, remedy = self._source(wildcards), self.plan.runs[wildcards.model].role.remedy
        mitigation = remedy and {
            "method": remedy.method,
            "grouping": " x ".join(remedy.columns),
            "strength": source.strength,
        }
        return self.common(wildcards) | {"mitigation": mitigation}

    def search_arguments(self, wildcards: Any) -> dict[str, Any]:
        source = self._source(wildcards)
        assert source.search
        batch = source.batches[int(wildcards.batch)]
        space = {"space": source.search.space, "lanes": source.lanes}
        return self.common(wildcards) | space | {"first": batch.start, "until": batch.stop}

    @property
    def searches(self) -> dict[str, tuple[Space, int]]:
        """Each search's space and number of batches."""
        sources = ((name, self.plan.runs[name].training) for name in self.plan.searched)
        return {
            name: (one.search.space, len(one.batches))
            for name, one in sources
            if one and one.search
        }

    def all_trials(self, wildcards: Any) -> list[str]:
        return [
            _TRIALS.format(dataset=wildcards.dataset, model=model, seed=seed, batch=batch)
            for model, (_, batches) in self.searches.items()
            for seed in self.plan.replicates(wildcards.dataset)
            for batch in range(batches)
        ]

    def trials(self, wildcards: Any) -> list[str]:
        """The files of trials that a job reads: all of them, or for a batch, those well before
        it."""
        source = self._source(wildcards)
        if not source.search:
            return []
        batch = wildcards.get("batch")
        count = len(source.batches) if batch is None else int(batch) + 1 - source.search.parallel
        run = {"dataset": wildcards.dataset, "model": source.search.owner, "seed": wildcards.seed}
        return [_TRIALS.format(**run, batch=number) for number in range(count)]

    def common(self, wildcards: Any) -> dict[str, Any]:
        source, study = self._source(wildcards), self.plan.study
        return {
            "model": source.model,
            "settings": source.settings,
            "seed": replicate_of(wildcards.seed)[0],
            "evaluation": study.evaluation,
            "repeats": study.source(wildcards.dataset).repeats,
        }

    def labelled(self, wildcards: Any, job: Job) -> dict[str, Any]:
        family, keep = self.plan.runs[wildcards.model].role.family, self.plan.study.keep_runs
        return self.placement(wildcards, job) | {"family": family, "keep": keep}

    def placement(self, wildcards: Any, job: Job) -> dict[str, Any]:
        """Where the job runs, and what it is called. A change here leaves finished runs alone."""
        study = self.plan.study
        device = study.device if self._wants_gpu(self._source(wildcards)) else "cpu"
        placement: dict[str, Any] = {
            "device": device.partition(":")[0],  # the job sees only its own card
            "memory_limit_mb": job.resources.get("mem_mb") if self.site.on_cluster else None,
            "label": Path(job.output[0]).parent.as_posix().removeprefix("results/runs/"),
        }
        if device == "cpu" or self.site.on_cluster:  # a cluster hands out its cards itself
            return placement
        if not self.site.cards:
            return placement | {"device": "cpu"}
        sharing = {"cards": self.site.cards, "jobs_per_card": study.jobs_per_gpu}
        return placement | {"gpus": sharing | {"folder": STATE / "gpus"}}

    def needs(self) -> dict[str, Amount]:
        # A cluster kills a job that outgrows its request, and CUDA's libraries are large.
        return training_needs(
            lambda wildcards: self._source(wildcards).entry,
            base_mb=lambda: 4000 if self.site.on_cluster else 1200,
        )

    def threads(self, wildcards: Any) -> int:
        """Cores that the study's other training jobs leave idle. The lists do not depend on
        them."""
        cores = self.site.engine.cores
        if self.site.on_cluster or not cores:
            return 1
        plan, runs = self.plan, self.plan.runs.values()
        sources = [
            one
            for run in runs
            for one in (
                run.source.candidates.values() if isinstance(run.source, Select) else [run.training]
            )
            if one
        ]
        busy = sum(
            one.search.parallel if one.search else 1 for one in sources if one.entry.personalised
        )
        jobs = busy * sum(len(plan.replicates(dataset)) for dataset in plan.study.ranked)
        return max(1, cores // max(1, jobs)) if self._source(wildcards).entry.personalised else 1

    def local_gpus(self, wildcards: Any) -> int:
        """A cluster's profile sets this resource for itself."""
        return 0 if self.site.on_cluster else min(len(self.site.cards), 1)

    def modules(self, wildcards: Any) -> list[str]:
        source = self._source(wildcards)
        if source.strength is None:
            return [source.entry.module]
        return [source.entry.module, "recaudit.training.mitigations.registry"]

    def priority(self, wildcards: Any) -> int:
        """The slowest start first, so that no core ends up waiting for one."""
        return self._source(wildcards).entry.cost

    def _wants_gpu(self, source: Train) -> bool:
        return source.entry.neural and self.plan.study.device != "cpu"

    def _source(self, wildcards: Any) -> Train:
        source = self.plan.runs[wildcards.model].source
        found = source.candidates[wildcards.strength] if isinstance(source, Select) else source
        assert isinstance(found, Train)
        return found
