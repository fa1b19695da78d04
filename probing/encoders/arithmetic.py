"""Where and in which number format matrices are multiplied, and how fast this machine does each."""

import contextlib
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from probing.store.machine import Device, Machine


@dataclass(frozen=True)
class Arithmetic:
    device: torch.device
    precision: str = "fp32"
    onednn: bool = False  # fp32 through oneDNN, which on some CPUs is twice as fast as the default

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "bf16" else torch.float32

    @property
    def on_cpu(self) -> bool:
        return self.device.type == "cpu"

    def put(self, values: np.ndarray | Tensor) -> Tensor:
        """Move to the device without waiting for the work queued there."""
        tensor = torch.as_tensor(values)
        if self.device.type == "cuda" and not tensor.is_cuda:
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def matmul(self, left: Tensor, right: Tensor) -> Tensor:
        """[stack, m, k] × [stack, k, n] in fp32. A GPU keeps full precision here: probes cost it little."""
        if self.on_cpu and self.precision == "bf16":
            return torch.bmm(left.bfloat16(), right.bfloat16()).float()
        left, right = left.float(), right.float()
        if self.onednn:
            return torch.stack([_onednn_linear(a, b.T) for a, b in zip(left, right, strict=True)])
        return torch.bmm(left, right)

    @contextlib.contextmanager
    def encoding(self) -> Iterator[None]:
        """The encoder's linear layers run in bf16, or on CUDA in TF32; norms and sums stay in fp32."""
        if self.precision == "bf16":
            with torch.autocast(self.device.type, torch.bfloat16):
                yield
        elif self.device.type == "cuda":
            before = torch.get_float32_matmul_precision()
            torch.set_float32_matmul_precision("high")
            try:
                yield
            finally:
                torch.set_float32_matmul_precision(before)
        else:
            yield

    def freeze(self, network: nn.Module) -> None:
        """Prepare a network that will only ever run forward."""
        network.requires_grad_(False)
        tables = {
            module.weight.data_ptr() for module in network.modules() if isinstance(module, nn.Embedding)
        }
        for module in network.modules():
            if isinstance(module, nn.Linear) and module.weight.data_ptr() not in tables:
                if self.precision == "bf16":  # once, where autocast would convert at every batch
                    module.to(torch.bfloat16)
                elif self.onednn and type(module) is nn.Linear:
                    module.__class__ = _OneDnnLinear


def choose_arithmetic(device: Device, precision: str) -> Arithmetic:
    return Arithmetic(torch.device(device.kind), precision, precision == "fp32" and device.prefers_onednn)


def is_out_of_memory(error: BaseException) -> bool:
    text = str(error).lower()
    return (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or "out of memory" in text
        or "can't allocate" in text
    )


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return _onednn_linear(input, self.weight, self.bias)


def measure_machine() -> Machine:
    devices = []
    with contextlib.suppress(RuntimeError):  # a GPU that is full or broken must not block the CPU
        if torch.cuda.is_available():
            devices.append(_measure("cuda", torch.cuda.get_device_name(), torch.cuda.device_count(), 16384))
        if torch.backends.mps.is_available():
            devices.append(_measure("mps", "Apple GPU", 1, 8192))
    name = f"{platform.machine()} CPU, {torch.get_num_threads()} threads"
    return Machine((*devices, _measure("cpu", name, 1, 1024)))


def _measure(kind: str, name: str, count: int, rows: int) -> Device:
    inputs, weight = torch.randn(rows, 768, device=kind), torch.randn(1536, 768, device=kind)

    rates: dict[str, float] = {}

    def time_it(way: str, multiply: Callable[[Tensor, Tensor], Tensor], dtype: torch.dtype) -> None:
        left, right = inputs.to(dtype), weight.to(dtype)
        rate = 2 * rows * weight.numel() / _fastest(lambda: multiply(left, right)) / 1e9
        rates[way] = max(rates.get(way, 0), round(rate, 1))

    for _ in range(3):  # in turns, so that a busy moment does not count against one way alone
        time_it("fp32", nn.functional.linear, torch.float32)
        # This build of torch may lack the other ways; then they are never chosen.
        with contextlib.suppress(RuntimeError, TypeError):
            time_it("bf16", nn.functional.linear, torch.bfloat16)
        with contextlib.suppress(RuntimeError, AttributeError):
            if kind == "cpu":
                time_it("onednn", _onednn_linear, torch.float32)
    return Device(kind, name, count, rates)


def _fastest(multiply: Callable[[], Tensor]) -> float:
    """The best of several tries, which other work on the machine disturbs least."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 20 and sum(times[1:]) < 0.1):
        start = time.perf_counter()
        multiply()[0, 0].item()  # reading a value waits for a GPU
        times.append(time.perf_counter() - start)
    return min(times)
