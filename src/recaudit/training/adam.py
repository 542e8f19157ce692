"""Dense Adam with torch's defaults, through torch's fused kernel.

`torch.optim` would import the graph compiler, which costs every job more than a second.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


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
        active = [
            (parameter, parameter.grad, *state)
            for parameter, state in zip(self.parameters, self.state, strict=True)
            if parameter.grad is not None
        ]
        parameters, gradients, means, squares, steps = map(list, zip(*active, strict=True))
        torch._foreach_add_(steps, 1)
        torch._fused_adam_(
            parameters, gradients, means, squares, [], steps,
            lr=self.learning_rate, beta1=0.9, beta2=0.999, eps=1e-8,
            weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None
