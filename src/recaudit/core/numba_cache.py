"""Numba functions whose disk cache is safe for parallel jobs."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock

_LONGEST_WAIT_SECONDS = 1800  # for other jobs to compile the same function
# Reordered sums vectorise. The other fast-math flags would hide NaN and infinity.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "nogil": True,
}


def compiled_once(function: Callable[..., Any]) -> Any:
    # This names the cache's files. Users who share an install cannot replace each other's.
    function.__qualname__ += f"_user{os.geteuid()}"
    try:
        dispatcher: Any = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the home can be written to
        return numba.njit(**_OPTIONS)(function)
    compile_signature = dispatcher.compile

    def compile_alone(signature: Any) -> Any:
        # Numba numbers its cache files without a lock, so two jobs could claim one name.
        lock = Path(dispatcher.stats.cache_path) / f"{function.__name__}_user{os.geteuid()}.lock"
        with FileLock(lock, timeout=_LONGEST_WAIT_SECONDS):
            return compile_signature(signature)

    dispatcher.compile = compile_alone
    return dispatcher
