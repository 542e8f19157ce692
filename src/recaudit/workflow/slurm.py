"""Making the SLURM plugin notice every way in which a job can end, and sit out an outage."""

import shlex
import time
from collections.abc import Awaitable, Callable, Collection
from typing import Any

States = dict[str, str]
Query = Callable[[str, Any], Awaitable[tuple[States | None, float | None]]]

LONGEST_OUTAGE_HOURS = 12
LONGEST_ABSENCE_MINUTES = 30  # of a job from answers that should list it
# The plugin waits for ever on the first four, and takes the last for success.
_FAILURES = {"LAUNCH_FAILED", "RECONFIG_FAIL", "REVOKED", "SPECIAL_EXIT", "UNKNOWN"}


def mended(
    query: Query,
    squeue_command: Callable[[str], str],
    awaited: Collection[str] = (),
    clock: Callable[[], float] = time.monotonic,
) -> Query:
    """A stand-in for the plugin's `query`. `awaited` holds the jobs that the plugin is watching.

    It always answers, since the plugin forgets its jobs after a round with no answer. The plugin
    goes on waiting for a job that an answer leaves out.
    """
    return _Watcher(query, squeue_command, awaited, clock).states


class _Watcher:
    def __init__(
        self,
        query: Query,
        squeue_command: Callable[[str], str],
        awaited: Collection[str],
        clock: Callable[[], float],
    ) -> None:
        self.query = query
        self.squeue_command = squeue_command
        self.awaited = awaited
        self.clock = clock
        self.previous: States = {}
        self.has_accounting = False
        self.silent_since: float | None = None
        self.absent_since: dict[str, float] = {}

    async def states(self, command: str, logger: Any) -> tuple[States, float]:
        program, *_, run_name = shlex.split(command)
        found, seconds = await self.query(command, logger)
        answered = found is not None
        if program == "sacct":
            self.has_accounting |= answered
            # `sacct` fails where there is no accounting, and leaves out a job that is held.
            if found is None or self._unlisted(found):
                queued, _ = await self.query(self.squeue_command(run_name), logger)
                found = (queued or {}) | (found or {})
                answered |= queued is not None and not self.has_accounting
        states = {job: self._understood(job, state) for job, state in (found or {}).items()}
        if answered:
            self.silent_since = None
            states |= self._vanished(states, at_once=program == "squeue")
        elif states and not self._unlisted(states):
            self.silent_since = None
        else:
            self._sit_out(run_name)
        self.previous.update(states)
        return states, seconds or 0.0

    def _unlisted(self, states: States) -> set[str]:
        """A task of an array, `12_3`, may be listed under the array."""
        return {job for job in self.awaited if states.keys().isdisjoint({job, job.split("_")[0]})}

    def _understood(self, job: str, state: str) -> str:
        state = state.partition(" ")[0].rstrip("+")  # `sacct` says "CANCELLED by 1000"
        # A preempted job that SLURM requeues has another state by the next look.
        if state in _FAILURES or state == "PREEMPTED" == self.previous.get(job):
            return "FAILED"
        return state

    def _vanished(self, states: States, at_once: bool) -> States:
        """`squeue` forgets a job soon after its end. If it is all that we ask, nothing will tell
        us more."""
        now = self.clock()
        self.absent_since = {job: self.absent_since.get(job, now) for job in self._unlisted(states)}
        longest = 60 * LONGEST_ABSENCE_MINUTES
        gone = {job for job, since in self.absent_since.items() if now - since > longest}
        if at_once and not self.has_accounting:
            gone |= self.previous.keys() - states.keys()
        return {
            job: "COMPLETED" if self.previous.get(job) == "COMPLETED" else "FAILED" for job in gone
        }

    def _sit_out(self, run_name: str) -> None:
        now = self.clock()
        self.absent_since = {}
        if self.silent_since is None:
            self.silent_since = now
        if now - self.silent_since > 3600 * LONGEST_OUTAGE_HOURS:
            raise TimeoutError(
                f"SLURM has not said how the jobs are for {LONGEST_OUTAGE_HOURS} hours. Once it is "
                f"back, wait for them or stop them (`scancel --name {run_name}`), and run again."
            )
