"""From a rule to the command that runs its step."""

import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python
from snakemake.settings.types import DeploymentMethod

from recaudit.core.fingerprint import PACKAGE, code_digest, folder_digest

# A rule's shell command. Its output goes to the log and, unless the run is quiet, the terminal.
RUN = "{params.launch} {params.step:q} 2>&1 | tee {log:q} >{params.echo}"

Arguments = Mapping[str, Any] | Callable[[Any], Mapping[str, Any]]


class Job(NamedTuple):
    output: Any
    resources: Any


def step_params(
    python: str,
    quiet: bool,
    name: str,
    arguments: Arguments = lambda wildcards: {},
    *,
    untracked: Callable[[Any, Job], Mapping[str, Any]] = lambda wildcards, job: {},
    modules: Callable[[Any], Iterable[str]] = lambda wildcards: (),
    assets: str | None = None,
) -> dict[str, Callable[..., str]]:
    """The `params` of a rule that calls `recaudit.workflow.steps.<name>.run`.

    The step gets the rule's named inputs and outputs, `arguments` and `untracked` as keywords.
    The job reruns when `arguments` or its code change. Its code is the step's module, `modules`
    that it loads by name, all that these import, and the files in the package's folder `assets`.
    """

    def step(wildcards: Any) -> str:
        code = code_digest([f"recaudit.workflow.steps.{name}", *modules(wildcards)])
        return _json(
            name=name,
            code=code + (folder_digest(assets) if assets else ""),
            arguments=arguments(wildcards) if callable(arguments) else arguments,
        )

    # Snakemake does not compare params that are functions of the job's files or resources.
    def launch(wildcards: Any, input: Any, output: Any, resources: Any) -> str:
        files = dict([*input.items(), *output.items()])
        given = files | dict(untracked(wildcards, Job(output, resources)))
        job = _json(inputs=list(input), outputs=list(output), given=given)
        program = shlex.join([python, "-P", str(PACKAGE / "workflow" / "steps" / "__main__.py")])
        # On standard input, since a large study's paths would not fit in one argument.
        return f"<<<{shlex.quote(job)} {program}"

    def echo(wildcards: Any, output: Any) -> str:
        return "/dev/null" if quiet else "&2"

    return {"step": step, "launch": launch, "echo": echo}


def python_for(workflow: Any) -> str:
    """Snakemake's own interpreter, unless jobs run in the conda environment."""
    conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    return "python" if conda else sys.executable


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint that matches these names and nothing else."""
    return "(?:{})".format("|".join(map(re.escape, names)) or "(?!)")


def _json(**values: Any) -> str:
    return json.dumps(to_jsonable_python(values))
