# What every stage shares. A rule names its files and its slice of the config; `step` turns them
# into a call of `recaudit.steps.<name>.run`, and reruns the job when that slice or code changes.
import sys
from functools import partial
from pathlib import Path

ROOT = Path(str(workflow.current_basedir)).parent
sys.path.insert(0, str(ROOT / "src"))

from recaudit.config.study import Study
from recaudit.models import registry
from recaudit.workflow.commands import RUN, one_of, step_params
from recaudit.workflow.resources import needs


configfile: ROOT / "config.yaml"


study = Study.model_validate(config)
step = partial(step_params, sys.executable)

ENV = ROOT / "envs" / "recaudit.yaml"
PREPARED = "data/prepared/{dataset}"
SPLIT = PREPARED + "/splits/seed-{seed}.parquet"
RUN_DIR = "results/runs/{dataset}/{model}/seed-{seed}"


wildcard_constraints:
    dataset=one_of(study.datasets),
    model=one_of(study.models),
    seed=r"\d+",
