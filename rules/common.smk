# What every stage shares. A rule names its files and its slice of the plan; `step` turns them into
# a call of `recaudit.workflow.steps.<name>.run`, which reruns when they or that code change.
import sys
from functools import partial
from pathlib import Path

ROOT = Path(str(workflow.current_basedir)).parent
sys.path.insert(0, str(ROOT / "src"))  # a checkout runs its own code, installed or not

from recaudit.core import table_names
from recaudit.plan.compiler import replicate_of
from recaudit.plan.sources import files_of
from recaudit.workflow import session
from recaudit.workflow.commands import RUN, one_of, step_params
from recaudit.workflow.resources import needs

plan, site = session.open_plan(workflow, config, ROOT)
study = plan.study
step = partial(step_params, session.launcher(site))

ENV = ROOT / "envs" / "recaudit.yaml"
PREPARED = "data/prepared/{dataset}"
SPLIT = "data/prepared/{dataset}/splits/seed-{seed}.parquet"
CODED = "data/prepared/{dataset}/splits/seed-{seed}.arrow"  # the same split, with numbers for ids
OWN_GROUPS = "data/prepared/{dataset}/mitigation/{model}/seed-{seed}/groups.parquet"
RUN_DIR = "results/runs/{dataset}/{model}/seed-{seed}"
STRENGTH_DIR = f"{RUN_DIR}/strength-{{strength}}"
RUN_FILES = {
    "recommendations": "recommendations.parquet",
    "validation": "validation.parquet",
    "training": "training.parquet",
    "record": "run.json",
}


def run_outputs(folder, flag=str):
    return {role: flag(f"{folder}/{name}") for role, name in RUN_FILES.items()}


def run_files(name, dataset, models=plan.runs):
    return expand(f"{RUN_DIR}/{name}", dataset=dataset, model=models, seed=plan.replicates(dataset))


def of_every_run(name):
    return lambda w: run_files(name, w.dataset)


def splits(w):
    return expand(CODED, dataset=w.dataset, seed=plan.replicates(w.dataset))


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


onstart:
    session.start(site)
