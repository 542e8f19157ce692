"""Whether this build of torch can run on a card, and if not, what can."""

import warnings

import torch


def obstacle(index: int) -> str | None:
    build = f"torch {torch.__version__}"
    if not torch.version.cuda and not torch.version.hip:
        return f"{build} is a CPU build, which sees no CUDA devices: install a CUDA build."
    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available() or index >= torch.cuda.device_count():
            return (
                f"{build} sees too few CUDA devices. It is built for CUDA {torch.version.cuda}; "
                "if `nvidia-smi` shows an older version, update the driver or install torch's "
                "CUDA 12.6 build (cu126)."
            )
        try:
            torch.ones(1, device=f"cuda:{index}").add_(1).item()
        except RuntimeError as error:
            major, minor = torch.cuda.get_device_capability(index)
            failure = f"{build} cannot run on {torch.cuda.get_device_name(index)}"
            if "no kernel image" not in str(error):
                return f"{failure}: {str(error).splitlines()[0]}."
            needed = "CUDA 12.6 build (cu126)" if (major, minor) < (7, 5) else "newest CUDA build"
            return f"{failure}, of compute capability {major}.{minor}: install torch's {needed}."
    return None
