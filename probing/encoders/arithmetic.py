"""Where and in which number format matrices are multiplied."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from probing.encoders.onednn import onednn_linear, route
from probing.store.caches.machine import Device

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Arithmetic:
    device: torch.device
    precision: str = "fp32"
    onednn: bool = False  # products go straight to oneDNN, which on some CPUs doubles the rate of fp32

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

    def rounded(self, size: int, multiple: int, on_cpu: int = 1) -> int:
        """A device compiles code, or keeps a graph or memory, for each shape, so it should meet few."""
        multiple = on_cpu if self.on_cpu else multiple
        return -(-size // multiple) * multiple

    def matmul(self, left: Tensor, right: Tensor) -> Tensor:
        """[layers, lanes, m, k] × [layers, lanes, k, n], with the result in fp32."""
        stack = left.shape[:2]
        left, right = (each.flatten(0, 1).to(self.product_dtype) for each in (left, right))
        if self.onednn and self.precision == "fp32":
            product = torch.stack([onednn_linear(a, b.T) for a, b in zip(left, right, strict=True)])
        elif self.on_cpu and self.precision == "fp32" and left.shape[1] > right.shape[2]:
            product = torch.bmm(right.mT, left.mT).mT.contiguous()  # MKL is slower to a narrow result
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
        linears = [
            module
            for module in network.modules()
            if isinstance(module, nn.Linear) and module.weight.data_ptr() not in tables
        ]
        for linear in linears if self.precision != "fp32" else ():
            linear.to(self.dtype)  # once, where autocast would convert at every batch
        if self.onednn:
            route(network, [linear for linear in linears if type(linear) is nn.Linear], self.dtype)


def choose_arithmetic(device: Device, precision: str) -> Arithmetic:
    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN's attention plans anew for every shape of batch
    if device.kind == "cuda":
        _sum_in_one_order()
    native = precision == "bf16" == device.best_precision and "onednn" in device.gflops
    return Arithmetic(
        torch.device(device.kind), precision, native or (precision == "fp32" and device.prefers_onednn)
    )


def _sum_in_one_order() -> None:
    """CUDA's threads otherwise add as they arrive, and one seed gives scores that are tenths of LAS apart."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.set_deterministic_debug_mode("warn")
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def is_out_of_memory(error: BaseException) -> bool:
    text = str(error).lower()
    return (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or "out of memory" in text
        or "can't allocate" in text
    )
