# What every stage shares. A rule names its files and its slice of the config; `step` turns them
# into a call of `recaudit.steps.<name>.run`, and reruns the job when that slice or code changes.
import sys
from functools import partial
from pathlib import Path

ROOT = Path(str(workflow.current_basedir)).parent
sys.path.insert(0, str(ROOT / "src"))  # a checkout runs its own code, installed or not

from recaudit.workflow import session
from recaudit.workflow.commands import RUN, one_of, python_for, step_params
from recaudit.workflow.digests import PACKAGE
from recaudit.workflow.resources import needs
from recaudit.workflow.training import TrainingJobs

study, model_settings = session.open_study(workflow, config, ROOT)
local_gpus = session.fit_to_machine(workflow, study)
step = partial(step_params, python_for(workflow))

ENV = ROOT / "envs" / "recaudit.yaml"
PREPARED = "data/prepared/{dataset}"
SPLIT = "data/prepared/{dataset}/splits/seed-{seed}.parquet"
RUN_DIR = "results/runs/{dataset}/{model}/seed-{seed}"
STRENGTH_DIR = f"{RUN_DIR}/strength-{{strength}}"
DATASET_TABLE = "results/datasets/{dataset}/{name}.parquet"


def of_every_run(name):
    return expand(f"{RUN_DIR}/{name}", model=study.models, seed=study.seeds, allow_missing=True)


def of_every_strength(name):
    return lambda w: [
        f"{STRENGTH_DIR}/{name}".format(**w, strength=strength)
        for strength in study.mitigations[w.model].strengths
    ]


def is_large(path):
    return Path(path).is_file() and Path(path).stat().st_size > 50e6


def summaries(names):
    return expand("results/{name}.parquet", name=names.split())


def dataset_tables(names):
    return expand(DATASET_TABLE, name=names.split(), allow_missing=True)


def run_files(name, datasets):
    return expand(f"{RUN_DIR}/{name}", dataset=datasets, model=study.models, seed=study.seeds)


wildcard_constraints:
    dataset=one_of(study.datasets),
    model=one_of(study.models),
    seed=r"\d+",


onstart:
    session.start(workflow, study)


onsuccess:
    session.print_results(workflow, "results/summary.txt")


onerror:
    session.print_failures(workflow)
