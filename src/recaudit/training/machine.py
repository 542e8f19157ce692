"""The device that a run uses, its memory, and process-wide settings for speed."""

import ctypes
import os
import platform

import torch

from recaudit.errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device is {name!r}, but torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} CUDA devices. Set `device: cpu` or `device: auto`."
        )
    return device


def memory_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def tune_process() -> None:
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
