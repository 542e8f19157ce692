# What every stage shares. A rule names its files and its slice of the plan; `step` turns them into
# a call of `recaudit.workflow.steps.<name>.run`, which reruns when they or that code change.
import sys
from functools import partial
from pathlib import Path

ROOT = Path(str(workflow.current_basedir)).parent
sys.path.insert(0, str(ROOT / "src"))  # a checkout runs its own code, installed or not

from recaudit.core import table_names
from recaudit.plan.compiler import replicate_of
from recaudit.plan.sharding import number_of
from recaudit.plan.sources import files_of
from recaudit.workflow import session
from recaudit.workflow.commands import RUN, one_of, step_params
from recaudit.workflow.resources import needs, needs_by_load

plan, shards, site = session.open_plan(workflow, config, ROOT)
study = plan.study
step = partial(step_params, session.launcher(site))
holding = partial(needs_by_load, shards)

ENV = ROOT / "envs" / "recaudit.yaml"
PREPARED = "data/prepared/{dataset}"
SPLIT = "data/prepared/{dataset}/splits/seed-{seed}.parquet"
CODED = "data/prepared/{dataset}/splits/seed-{seed}.arrow"  # the same split, with numbers for ids
OWN_GROUPS = "data/prepared/{dataset}/mitigation/{model}/seed-{seed}/groups.parquet"
RUN_DIR = "results/runs/{dataset}/{model}/seed-{seed}"
STRENGTH_DIR = f"{RUN_DIR}/strength-{{strength}}"
# A large study's users are cut into shards. `{shard}` is then `/shard-3`, and otherwise empty.
SHARD = "data/prepared/{dataset}{shard}"
SHARD_SPLIT = f"{SHARD}/splits/seed-{{seed}}.parquet"
SHARD_CODED = f"{SHARD}/splits/seed-{{seed}}.arrow"
SPLIT_CENSUS = f"{SHARD}/splits/seed-{{seed}}.census.arrow"
RUN_SHARD = f"{RUN_DIR}{{shard}}"
RUN_FILES = {
    "recommendations": "recommendations.parquet",
    "validation": "validation.parquet",
    "training": "training.parquet",
    "record": "run.json",
}


def run_outputs(folder, flag=str):
    return {role: flag(f"{folder}/{name}") for role, name in RUN_FILES.items()}


def of_shards(pattern, w, **wildcards):
    """The files of every shard. A job for a path with no shard in it has all users in one."""
    folders = [""] if w.get("shard") == "" else shards.folders
    given = {key: value for key, value in w.items() if key not in {"shard", *wildcards}}
    return expand(pattern, **given, **wildcards, shard=folders)


def every_shard(pattern):
    return lambda w: of_shards(pattern, w)


def of_every_split(pattern):
    return lambda w: of_shards(pattern, w, seed=plan.replicates(w.dataset))


def of_every_run(name, models=plan.runs):
    return lambda w: of_shards(
        f"{RUN_SHARD}/{name}", w, model=models, seed=plan.replicates(w.dataset)
    )


def of_first_split(pattern):
    return lambda w: of_shards(pattern, w, seed=list(plan.replicates(w.dataset))[:1])


def unknown_items(w, models):
    """Only supplied lists can hold items that the dataset lacks."""
    untrained = [model for model in models if not plan.runs[model].training]
    first = shards.folders[0] if w.get("shard") is None else w.shard
    return expand(f"{RUN_SHARD}/unknown.arrow", **{**w, "model": untrained, "shard": first})


def item_table(w):
    return [f"{PREPARED}/items.parquet".format(**w)] if study.items(w.dataset) else []


def own_groups(w):
    return [OWN_GROUPS.format(**w)] if plan.runs[w.model].columns else []


def repeats(w):
    return study.source(w.dataset).repeats


wildcard_constraints:
    dataset=one_of(study.datasets),
    model=one_of(plan.runs),
    seed=r"\d+(?:-fold-\d+)?",
    strength=r"[\d.e-]+",
    shard=one_of(shards.folders) + "?",


onstart:
    session.start(site)
