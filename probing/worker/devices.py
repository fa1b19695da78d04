"""The device that a worker computes on, and the proof that it computes as the CPU does."""

import importlib.metadata
import os
import warnings

import torch

from probing.encoders.arithmetic import Arithmetic, choose_arithmetic
from probing.errors import DeviceError, TreeprobeWarning
from probing.store.caches.machine import Device, Machine, machine_path, remembered_machine
from probing.store.files import digest, read_or_none, write_json
from probing.store.home import Home
from probing.version import VERSION
from probing.worker.checks import PARTS, REFERENCE, Check, check
from probing.worker.measuring import measure_machine

_SLURM_GPUS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")
_FAMILIES = ("bert", "llama")


def this_machine(home: Home) -> Machine:
    """A fault is never remembered, so a GPU that has been mended is used."""
    machine = remembered_machine(home)
    if machine and _answers(machine.devices[0]):
        return machine
    machine = measure_machine()
    if machine.gpu_fault:
        machine_path(home).unlink(missing_ok=True)
    else:
        write_json(machine_path(home), machine, durable=False)
    return machine


def _answers(device: Device) -> bool:
    try:
        return torch.ones(1, device=device.kind).item() == 1
    except (RuntimeError, AssertionError):
        return False


def chosen_device(home: Home, asked: str) -> Device:
    device = this_machine(home).device(asked)
    if asked == "auto" and device.kind == "cpu":
        if any(os.environ.get(name) for name in _SLURM_GPUS):
            cause = device.gpu_fault or f"torch {torch.__version__} finds none."
            raise DeviceError(f"This Slurm job holds a GPU, and would not use it. {cause}")
        if device.gpu_fault:
            warnings.warn(f"{device.gpu_fault} The CPU was used.", TreeprobeWarning, stacklevel=1)
    return device


def require(home: Home, device: Device, precision: str, part: str) -> Arithmetic:
    """Checks this part of the work the first time that the home meets the device at this precision."""
    arithmetic = choose_arithmetic(device, precision)
    versions = VERSION, *map(importlib.metadata.version, ("torch", "transformers"))
    memo = home.memo("check", digest(device.kind, device.name, precision, arithmetic.onednn, versions, part))
    if arithmetic != REFERENCE and not read_or_none(memo, bool):
        if not (found := check(part, arithmetic)).ok:
            raise DeviceError(
                f"{device.name} in {precision} fails a test of {part} against the CPU ({found.detail}). "
                "Use another --precision or --device; `treeprobe doctor --check` tries them."
            )
        write_json(memo, True, durable=False)
    return arithmetic


def all_checks(home: Home, asked: str) -> list[Check]:
    device = chosen_device(home, asked)
    return [
        check(part, choose_arithmetic(device, precision), family)
        for precision in ("fp32", "bf16", "fp16")
        if precision in device.gflops
        for part in PARTS
        for family in (_FAMILIES[:1] if part == "probing" else _FAMILIES)
    ]
