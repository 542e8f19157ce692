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


wildcard_constraints:
    dataset=one_of(study.datasets),
    model=one_of(study.models),
    seed=r"\d+",


onstart:
    session.start(workflow, study)


onsuccess:
    session.print_results("results/summary.txt")


onerror:
    session.print_failures(workflow)
