"""From a rule to the command that runs its step."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from recaudit.workflow.digests import PACKAGE, code_digest, folder_digest

# A rule's shell command. Its output goes to the terminal as well as the log.
RUN = "{params.launch} {params.step:q} 2>&1 | tee {log:q} >&2"

Arguments = Mapping[str, Any] | Callable[[Any], Mapping[str, Any]]


def step_params(
    python: str,
    name: str,
    arguments: Arguments = {},
    *,
    untracked: Callable[[Any, Any], Mapping[str, Any]] = lambda wildcards, resources: {},
    modules: Callable[[Any], Iterable[str]] = lambda wildcards: (),
    assets: str | None = None,
) -> dict[str, Callable[..., str]]:
    """The `params` of a rule that calls `recaudit.steps.<name>.run`.

    The step gets the rule's named inputs and outputs, `arguments` and `untracked` as keywords.
    The job reruns when `arguments` or its code change. Its code is the step's module, `modules`
    that it loads by name, all that these import, and the files in the package's folder `assets`.
    """

    def step(wildcards: Any) -> str:
        code = code_digest([f"recaudit.steps.{name}", *modules(wildcards)])
        return _json(
            name=name,
            code=code + (folder_digest(assets) if assets else ""),
            arguments=arguments(wildcards) if callable(arguments) else arguments,
        )

    # Snakemake does not compare params that are functions of the job's files or resources.
    def launch(wildcards: Any, input: Any, output: Any, resources: Any) -> str:
        given = _json(
            **dict(input.items()), **dict(output.items()), **untracked(wildcards, resources)
        )
        program = shlex.join([python, "-P", str(PACKAGE / "steps" / "__main__.py")])
        # On standard input, since a large study's paths would not fit in one argument.
        return f"<<<{shlex.quote(given)} {program}"

    return {"step": step, "launch": launch}


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint that matches these names and nothing else."""
    return "(?:{})".format("|".join(map(re.escape, names)) or "(?!)")


def _json(**values: Any) -> str:
    return json.dumps(to_jsonable_python(values))
