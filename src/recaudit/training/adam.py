"""Dense Adam with torch's defaults, through torch's fused kernel.

`torch.optim` would import the graph compiler, which costs every job more than a second. It serves
only where that kernel, which is private, is missing.
"""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from recaudit.ops.jit import compiled
from recaudit.ops.threads import each

_PIECE = 2**20  # numbers that one thread updates at a time
_DEFAULTS: dict[str, Any] = {
    "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0,
    "amsgrad": False, "maximize": False,
}  # fmt: skip


class Adam:
    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.learning_rate = learning_rate
        self.state: list[list[Tensor]] = [
            [torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device)]
            for p in self.parameters
        ]

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, then forget them."""
        small: list[tuple[Tensor, ...]] = []
        pieces: list[list[tuple[Tensor, ...]]] = []
        counts = []
        for parameter, (mean, square, count) in zip(self.parameters, self.state, strict=True):
            if parameter.grad is None:
                continue
            counts.append(count)
            tables, parameter.grad = (parameter, parameter.grad, mean, square), None
            if parameter.numel() > _PIECE and compiled(parameter) and parameter.is_contiguous():
                parts = zip(*(table.view(-1).split(_PIECE) for table in tables), strict=True)
                pieces += [[(*part, count)] for part in parts]
            else:
                small.append((*tables, count))
        torch._foreach_add_(counts, 1)
        each(self._update, filter(None, [small, *pieces]))

    def _update(self, rows: list[tuple[Tensor, ...]]) -> None:
        *tables, counts = map(list, zip(*rows, strict=True))
        if hasattr(torch, "_fused_adam_"):
            return torch._fused_adam_(*tables, [], counts, lr=self.learning_rate, **_DEFAULTS)  # type: ignore[call-overload]
        counts = [count.cpu() - 1 for count in counts]  # it counts the step itself
        public = import_module("torch.optim.adam").adam
        return public(*tables, [], counts, lr=self.learning_rate, **_DEFAULTS)
