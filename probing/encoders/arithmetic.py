"""Where and in which number format matrices are multiplied."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from probing.store.caches.machine import Device

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Arithmetic:
    device: torch.device
    precision: str = "fp32"
    onednn: bool = False  # fp32 through oneDNN, which on some CPUs is twice as fast as the default

    @property
    def dtype(self) -> torch.dtype:
        """Of the encoder's linear layers, and of cached vectors."""
        return DTYPES[self.precision]

    @property
    def product_dtype(self) -> torch.dtype:
        """Of a probe's products. They cost a GPU little in fp32, and fp16 would lose small gradients."""
        return torch.bfloat16 if self.on_cpu and self.precision == "bf16" else torch.float32

    @property
    def on_cpu(self) -> bool:
        return self.device.type == "cpu"

    def put(self, values: np.ndarray | Tensor) -> Tensor:
        """Move to the device without waiting for the work queued there."""
        tensor = torch.as_tensor(values)
        if self.device.type == "cuda" and not tensor.is_cuda:
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def rounded(self, size: int, multiple: int) -> int:
        """A GPU keeps a graph, a plan or memory for each shape that it meets, so it should meet few."""
        return size if self.on_cpu else -(-size // multiple) * multiple

    def matmul(self, left: Tensor, right: Tensor) -> Tensor:
        """[layers, lanes, m, k] × [layers, lanes, k, n], with the result in fp32."""
        stack = left.shape[:2]
        left, right = (each.flatten(0, 1).to(self.product_dtype) for each in (left, right))
        if self.onednn:
            product = torch.stack([onednn_linear(a, b.T) for a, b in zip(left, right, strict=True)])
        else:
            product = torch.bmm(left, right).float()
        return product.unflatten(0, stack)

    @contextlib.contextmanager
    def tensor_cores(self) -> Iterator[None]:
        """On CUDA, products of fp32 run in TF32. The switch is global: it must span the backward pass too."""
        with contextlib.ExitStack() as stack:
            if self.device.type == "cuda":
                stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
                torch.set_float32_matmul_precision("high")
            yield

    @contextlib.contextmanager
    def encoding(self) -> Iterator[None]:
        """The encoder's linear layers run in 16 bits, or on CUDA in TF32; norms and sums stay in fp32."""
        with (
            self.tensor_cores() if self.precision == "fp32" else torch.autocast(self.device.type, self.dtype)
        ):
            yield

    def freeze(self, network: nn.Module) -> None:
        """Prepare a network that will only ever run forward."""
        network.requires_grad_(False)
        tables = {
            module.weight.data_ptr() for module in network.modules() if isinstance(module, nn.Embedding)
        }
        for module in network.modules():
            if isinstance(module, nn.Linear) and module.weight.data_ptr() not in tables:
                if self.precision != "fp32":  # once, where autocast would convert at every batch
                    module.to(self.dtype)
                elif self.onednn and type(module) is nn.Linear:
                    module.__class__ = _OneDnnLinear


def choose_arithmetic(device: Device, precision: str) -> Arithmetic:
    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN's attention plans anew for every shape of batch
    return Arithmetic(torch.device(device.kind), precision, precision == "fp32" and device.prefers_onednn)


def is_out_of_memory(error: BaseException) -> bool:
    text = str(error).lower()
    return (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or "out of memory" in text
        or "can't allocate" in text
    )


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return onednn_linear(input, self.weight, self.bias)
