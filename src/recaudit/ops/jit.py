"""Numba kernels that take tensors."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import Tensor

from recaudit.core.numba_cache import compiled_once

COMPILED_DEVICES = {"cpu"}
_WIDEST_ROW = 512
# Numba's cache watches a kernel's own file alone, so its name stands for the files that they share.
_SHARED = [Path(__file__).with_name(name) for name in ("vectors.py", "dropout.py", "threads.py")]
_SHARED_VERSION = zlib.crc32(b"".join(path.read_bytes() for path in _SHARED))


def compiled(tensor: Tensor) -> bool:
    """Whether kernels serve this tensor's device."""
    return tensor.device.type in COMPILED_DEVICES


def in_registers(table: Tensor) -> bool:
    """Whether kernels serve this table's rows. Numba cannot carry a width of over 1,000."""
    return compiled(table) and table.shape[-1] <= _WIDEST_ROW


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use. It receives each tensor as an array of the same memory."""
    function.__qualname__ += f"_{_SHARED_VERSION:x}"
    dispatcher = compiled_once(function)

    def call(*arguments: Any) -> Any:
        return dispatcher(*[a.detach().numpy() if isinstance(a, Tensor) else a for a in arguments])

    return call
