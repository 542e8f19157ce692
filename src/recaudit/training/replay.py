"""Recording a training step as a CUDA graph, since launching small kernels outlasts running
them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property

import torch

from recaudit.models.interactions import Batch

_MOST_ROWS = 16_384  # a larger step keeps the card busy by itself


class Replay:
    """For steps that never make the host wait, and whose shapes follow from the batch's."""

    def __init__(self) -> None:
        self._graph: torch.cuda.CUDAGraph | None = None

    def run(self, step: Callable[[Batch], None], batches: Iterable[Batch]) -> None:
        """Each epoch records anew, as a model may draw other graphs for it."""
        slots, batches = None, list(batches)
        small = len(batches[0].users) <= _MOST_ROWS
        with self._on_own_stream() if small else nullcontext():
            for number, batch in enumerate(batches):
                if number == 1 and small:  # the first loads the kernels
                    slots = Batch(*(column.clone() for column in batch))
                    self._record(step, slots)
                if self._graph and slots and slots.users.shape == batch.users.shape:
                    for slot, column in zip(slots, batch, strict=True):
                        slot.copy_(column)
                    self._graph.replay()
                else:
                    step(batch)

    def _record(self, step: Callable[[Batch], None], slots: Batch) -> None:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self._graph.pool() if self._graph else None)
        try:
            step(slots)
        finally:
            graph.capture_end()
        self._graph = graph

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        return torch.cuda.Stream()

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        """The default stream cannot be recorded."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            yield
        torch.cuda.synchronize()
