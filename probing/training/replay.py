"""A step's launches recorded once for each shape of batch, and from then on replayed as one CUDA graph."""

import functools
import sys
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from probing.encoders.arithmetic import Arithmetic

Shape = TypeVar("Shape", bound=Hashable)


@functools.cache
def _recording_stream() -> torch.cuda.Stream:
    """One for all, since cuBLAS keeps a workspace for every stream."""
    return torch.cuda.Stream()


class Replay(Generic[Shape]):
    """`step` leaves its results in tensors that were there before. Where recording fails, it just runs."""

    def __init__(self, step: Callable[[Tensor, Shape], None], arithmetic: Arithmetic) -> None:
        self._step, self._put, self._records = step, arithmetic.put, arithmetic.device.type == "cuda"
        self._graphs: dict[Shape, tuple[Tensor, torch.cuda.CUDAGraph]] = {}
        if self._records:
            self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, numbers: np.ndarray, shape: Shape) -> None:
        if shape in self._graphs:
            inputs, graph = self._graphs[shape]
            inputs.copy_(torch.from_numpy(numbers).pin_memory(), non_blocking=True)
            graph.replay()
            return
        inputs = self._put(numbers)
        self._step(inputs, shape)  # also loads its kernels, which cannot be done while recording
        if self._records:
            self._record(inputs, shape)

    def _record(self, inputs: Tensor, shape: Shape) -> None:
        """Recording runs nothing. `torch.cuda.graph` would wait for the GPU, and empty its cache."""
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.stream(_recording_stream()):
                graph.capture_begin(self._pool)
                try:
                    self._step(inputs, shape)
                finally:
                    graph.capture_end()
            self._graphs[shape] = inputs, graph
        except RuntimeError as error:
            self._records = False
            print(f"Steps are launched one by one, as recording failed: {error}", file=sys.stderr)
