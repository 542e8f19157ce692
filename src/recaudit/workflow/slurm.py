"""Making the SLURM plugin notice every way in which a job can end."""

import shlex
from collections.abc import Awaitable, Callable
from typing import Any

States = dict[str, str]
Query = Callable[[str, Any], Awaitable[tuple[States | None, float | None]]]

# The plugin waits for ever on the first four, and takes the last for success.
_FAILURES = {"LAUNCH_FAILED", "RECONFIG_FAIL", "REVOKED", "SPECIAL_EXIT", "UNKNOWN"}


def mend_status_queries() -> None:
    import snakemake_executor_plugin_slurm as plugin

    plugin.query_job_status = mended(plugin.query_job_status, plugin.query_job_status_squeue)


def mended(query: Query, squeue_command: Callable[[str], str]) -> Query:
    previous: States = {}

    async def states_of(command: str, logger: Any) -> tuple[States | None, float | None]:
        found, seconds = await query(command, logger)
        program, *_, run_name = shlex.split(command)
        queue = squeue_command(run_name)
        if found is None and program == "sacct":  # a cluster with no accounting
            found, seconds = await query(queue, logger)
            program = "squeue"
        if found is None:
            return None, None
        # `sacct` says "CANCELLED by 1000".
        states = {job: state.partition(" ")[0].rstrip("+") for job, state in found.items()}
        for job, state in states.items():
            # A preempted job that SLURM requeues has another state by the next look.
            if state in _FAILURES or state == "PREEMPTED" == previous.get(job):
                states[job] = "FAILED"
        if program == "squeue":  # it forgets a job soon after its end
            for job in previous.keys() - states.keys():
                states[job] = "COMPLETED" if previous[job] == "COMPLETED" else "FAILED"
        previous.update(states)
        return states, seconds

    return states_of
