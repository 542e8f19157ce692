"""Work on several cores, with results that do not depend on how many.

Torch's own threads divide sums, so their rounding follows the number of cores. Here each output is
made by one thread, by the same operations in the same order.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import torch

Share = tuple[int, int]  # a thread's number, and how many there are
_Part = TypeVar("_Part")
_LEAST_WORK = 2**21  # multiplications; less takes no longer than waking a thread


class _Team(threading.local):
    """Helpers see the defaults, so work that is already shared out is not shared again."""

    size = 1
    helpers: ThreadPoolExecutor


_TEAM = _Team()


def use_threads(count: int) -> None:
    _TEAM.size = count
    if count > 1:
        _TEAM.helpers = ThreadPoolExecutor(count - 1, initializer=_prepare_helper)


def thread_count() -> int:
    return _TEAM.size


def _prepare_helper() -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)


def each(work: Callable[[_Part], Any], parts: Iterable[_Part]) -> list[Any]:
    """`work` of every part, in their order. Parts must write to different memory."""
    parts, size = list(parts), _TEAM.size
    if min(size, len(parts)) < 2:
        return list(map(work, parts))
    waiting, results = iter(list(enumerate(parts))), [None] * len(parts)

    def take_turns(turns: Iterator[tuple[int, _Part]] = waiting) -> None:
        for place, part in turns:
            results[place] = work(part)

    helping = [_TEAM.helpers.submit(take_turns) for _ in range(min(size, len(parts)) - 1)]
    _TEAM.size = 1
    try:
        take_turns()
    finally:
        _TEAM.size = size
        for helper in helping:
            helper.result()
    return results


def threads_for(work: int) -> int:
    """How many threads are worth waking for so many multiplications."""
    return max(1, min(_TEAM.size, work // _LEAST_WORK))


def shared(kernel: Callable[..., Any], work: int, *arguments: Any) -> None:
    """Call a kernel whose last argument is its `Share`, and which writes only rows that it owns."""
    count = threads_for(work)
    if count == 1:
        return kernel(*arguments, (0, 1))
    each(lambda number: kernel(*arguments, (number, count)), range(count))
    return None


@numba.njit(inline="always")
def owns(share: Share, row: int) -> bool:
    """Rows are dealt in runs of 64, which evens out long and short ones."""
    return share[1] == 1 or numba.uint32(row >> 6) % numba.uint32(share[1]) == share[0]
