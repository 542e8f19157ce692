"""Numba kernels that take tensors, and whose disk cache is safe for parallel jobs."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from torch import Tensor

# Reordered sums vectorise. The other fast-math flags would hide NaN and infinity.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
COMPILED_DEVICES = {"cpu"}
# Numba's cache watches a kernel's own file alone, so its name stands for the files that they share.
_SHARED = [Path(__file__).with_name(name) for name in ("vectors.py", "dropout.py")]
_SHARED_VERSION = zlib.crc32(b"".join(path.read_bytes() for path in _SHARED))


def compiled(tensor: Tensor) -> bool:
    """Whether kernels serve this tensor's device."""
    return tensor.device.type in COMPILED_DEVICES


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use. It receives each tensor as an array of the same memory."""
    function.__qualname__ += f"_{_SHARED_VERSION:x}"
    dispatcher: Any = numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    compile_signature = dispatcher.compile

    def compile_alone(signature: Any) -> Any:
        # Numba numbers its cache files without a lock, so two jobs could claim one name.
        with FileLock(Path(dispatcher.stats.cache_path) / f"{function.__name__}.lock"):
            return compile_signature(signature)

    dispatcher.compile = compile_alone

    def call(*arguments: Any) -> Any:
        return dispatcher(*[a.detach().numpy() if isinstance(a, Tensor) else a for a in arguments])

    return call
