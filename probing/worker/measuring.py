"""Which devices this machine has, how fast each multiplies, and what is wrong with one that fails."""

import contextlib
import os
import platform
import subprocess
import time
import warnings
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn

from probing.encoders.arithmetic import DTYPES, choose_arithmetic
from probing.encoders.onednn import onednn_linear
from probing.store.caches.machine import Device, Machine
from probing.store.inputs.hub import cause_of
from probing.worker.pacing import measure_pace

_LAUNCHES = 100


def measure_machine() -> Machine:
    devices, fault = [], ""
    try:
        if _has_cuda():
            devices.append(_measure("cuda", torch.cuda.get_device_name(), torch.cuda.device_count(), 16384))
        if torch.backends.mps.is_available():
            devices.append(_measure("mps", "Apple GPU", 1, 8192))
    except RuntimeError as error:  # a GPU that is full or broken must not block the CPU
        fault = (
            f"This machine has a GPU that torch {torch.__version__} cannot use ({cause_of(error)}). "
            "Check that it is free, and install a torch that suits it and its driver (pytorch.org)."
        )
    cpu = _measure("cpu", cpu_name(), 1, 1024)
    timed = set() if devices else {"fp32", cpu.best_precision}  # beside a GPU, the CPU is seldom asked for
    paces = {precision: measure_pace(choose_arithmetic(cpu, precision)) for precision in timed}
    return Machine((*devices, replace(cpu, gpu_fault=fault, paces=paces)))


def cpu_name() -> str:
    return f"{platform.machine()} CPU, {torch.get_num_threads()} thread{'s' * (torch.get_num_threads() > 1)}"


def _has_cuda() -> bool:
    """torch says no in the same way to a machine without a GPU, and to one whose GPU it cannot reach."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return True
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (said or _driver_lists_a_gpu()):
        return False
    lacking = "CUDA finds no device" if torch.version.cuda else "it was built without CUDA"
    raise RuntimeError(said[0].message if said else lacking)


def _driver_lists_a_gpu() -> bool:
    try:
        return b"GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False


def _measure(kind: str, name: str, count: int, rows: int) -> Device:
    inputs, weight = torch.randn(rows, 768, device=kind), torch.randn(1536, 768, device=kind)
    rates: dict[str, float] = {}
    repeats = 1 if kind == "cpu" else 8  # on a GPU, waiting for one product takes as long as the product

    def time_it(way: str, multiply: Callable[[Tensor, Tensor], Tensor]) -> None:
        left, right = (each.to(DTYPES.get(way, torch.float32)) for each in (inputs, weight))
        rate = 2 * rows * weight.numel() / _fastest(lambda: multiply(left, right), repeats) / 1e9
        rates[way] = max(rates.get(way, 0), round(rate, 1))

    others = {"bf16": nn.functional.linear}
    others |= {"onednn": onednn_linear} if kind == "cpu" else {"fp16": nn.functional.linear}
    for _ in range(3):  # in turns, so that a busy moment does not count against one way alone
        time_it("fp32", nn.functional.linear)
        for way, multiply in others.items():
            # This build of torch may lack it; then it is never chosen.
            with contextlib.suppress(RuntimeError, TypeError, AttributeError):
                time_it(way, multiply)
    return Device(kind, name, count, rates, _fastest(lambda: weight[:1, :1] + 1, _LAUNCHES))


def _fastest(compute: Callable[[], Tensor], repeats: int) -> float:
    """The best of several tries, which other work on the machine disturbs least."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 20 and sum(times[1:]) < 0.1):
        start = time.perf_counter()
        for _ in range(repeats):
            result = compute()
        result[0, 0].item()  # reading a value waits for a GPU
        times.append(time.perf_counter() - start)
    return min(times) / repeats
