"""The device that a run uses, its memory, and process-wide settings for speed."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from recaudit.core.memory import memory_bytes
from recaudit.errors import InputError, TrainingError
from recaudit.models.registry import BUILT_IN
from recaudit.ops.threads import use_threads
from recaudit.training.cuda import obstacle

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def choose_device(name: str) -> torch.device:
    """`auto` is the GPU if torch can run on it, and says why not where there seems to be one."""
    device = torch.device("cuda" if name == "auto" else name)
    if device.type == "cuda" and (cause := obstacle(device.index or 0)):
        if name != "auto":
            raise InputError(f"device is {name!r}. {cause} Or set `device: cpu`.")
        if os.environ.get("CUDA_VISIBLE_DEVICES") or torch.cuda.device_count():
            print(f"warning: training on the CPU. {cause}", file=sys.stderr)
        return torch.device("cpu")
    return device


def device_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return memory_bytes()


@contextmanager
def explained_shortage() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise TrainingError(
            f"the GPU ran out of memory ({str(error).partition(' GPU ')[0]}). Raise the model's "
            "`batches_per_epoch` or lower its `batch_size` or widths, lower `jobs_per_gpu`, or "
            "set `device: cpu`."
        ) from error


def release_memory() -> None:
    """Return the pages that `tune_process` makes glibc keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def tune_process(model: str, device: torch.device) -> None:
    """The job's cores go to our threads for a built-in model, and to torch's for any other."""
    if model in BUILT_IN and device.type == "cpu":
        use_threads(int(os.environ.get("OMP_NUM_THREADS") or torch.get_num_threads()))
        torch.set_num_threads(1)
    # Adam's moments for rarely seen rows decay into subnormal numbers, which are slow.
    torch.set_flush_denormal(True)
    torch.backends.cudnn.allow_tf32 = False  # keep a GPU's convolutions in float32
    if platform.libc_ver()[0] == "glibc":
        # Keep freed tensors' pages: faulting them in again at every step costs more than the maths.
        # glibc cannot reuse such a block once a small tensor is kept beside it, so loops over large
        # temporaries write into an output made beforehand, and never append tensors to a list.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
