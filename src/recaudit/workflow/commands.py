"""From a rule to the command that runs its step."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from recaudit.core.files import atomic
from recaudit.core.fingerprint import PACKAGE, STATE, code_digest, folder_digest, short_hash
from recaudit.workflow.receipts import arguments_digest

LOG_HEADING = "Log of recaudit's step"
EXIT_NOTE = "exit status"
# A rule's shell command. Its output goes to the log and, unless the run is quiet, the terminal.
RUN = (
    f'echo "{LOG_HEADING} {{params.step}}" >{{log:q}}; '
    f'({{params.step.command}} || ! echo "{EXIT_NOTE} $?") 2>&1 '
    "| tee -a {log:q} >{params.step.echo}"
)

Arguments = Mapping[str, Any] | Callable[[Any], Mapping[str, Any]]


class Job(NamedTuple):
    output: Any
    resources: Any


class Launcher(NamedTuple):
    """What the commands of all steps share."""

    python: str
    quiet: bool
    is_lasting: Callable[[str], bool]


@dataclass(frozen=True)
class StepCall:
    launcher: Launcher
    identity: dict[str, Any]  # the step's name, code and arguments: a change makes the job stale
    inputs: list[str]
    outputs: list[str]
    given: dict[str, Any]

    def __str__(self) -> str:
        return str(self.identity["name"])

    @property
    def command(self) -> str:
        """The call goes through a file, so that Snakemake's messages and report stay short."""
        call = {
            "step": self.identity,
            "inputs": self.inputs,
            "outputs": self.outputs,
            "lasting": list(filter(self.launcher.is_lasting, self.outputs)),
            "given": to_jsonable_python(self.given),
        }
        content = json.dumps(call).encode()
        path = STATE / "calls" / f"{self}-{short_hash(content)}.json"
        if not path.exists():
            with atomic(path) as scratch:
                scratch.write_bytes(content)
        program = PACKAGE / "workflow" / "steps" / "__main__.py"
        return shlex.join([self.launcher.python, "-P", str(program), str(path)])

    @property
    def echo(self) -> str:
        return "/dev/null" if self.launcher.quiet else "&2"


def step_params(
    launcher: Launcher,
    name: str,
    arguments: Arguments = lambda wildcards: {},
    *,
    untracked: Callable[[Any, Job], Mapping[str, Any]] = lambda wildcards, job: {},
    modules: Callable[[Any], Iterable[str]] = lambda wildcards: (),
    assets: str | None = None,
) -> dict[str, Callable[..., Any]]:
    """The `params` of a rule that calls `recaudit.workflow.steps.<name>.run`.

    The step gets the rule's named inputs and outputs, `arguments` and `untracked` as keywords.
    The job reruns when `arguments` or its code change. Its code is the step's module, `modules`
    that it loads by name, all that these import, and the files in the package's folder `assets`.
    """
    digests: dict[tuple[str, ...], str] = {}

    def code(wildcards: Any) -> str:
        roots = (f"recaudit.workflow.steps.{name}", *modules(wildcards))
        if roots not in digests:
            digests[roots] = code_digest(roots) + (folder_digest(assets) if assets else "")
        return digests[roots]

    def tracked(wildcards: Any) -> Any:
        return to_jsonable_python(arguments(wildcards) if callable(arguments) else arguments)

    def settings(wildcards: Any) -> str:
        return arguments_digest(tracked(wildcards))

    # Snakemake does not compare params that are functions of the job's files or resources.
    def step(wildcards: Any, input: Any, output: Any, resources: Any) -> StepCall:
        identity = {"name": name, "code": code(wildcards), "arguments": tracked(wildcards)}
        given = dict([*input.items(), *output.items()])
        given |= untracked(wildcards, Job(output, resources))
        return StepCall(launcher, identity, list(input), list(output), given)

    return {"step": step, "code": code, "settings": settings}


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint that matches these names and nothing else."""
    return "(?:{})".format("|".join(map(re.escape, names)) or "(?!)")
