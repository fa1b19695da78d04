"""What each device of this machine was measured to do, remembered in the home."""

import importlib.metadata
import os
import platform
from dataclasses import dataclass
from pathlib import Path

from probing.errors import InputError
from probing.store.files import digest, read_or_none
from probing.store.home import Home

# Rounding must buy something: bf16 and oneDNN are taken only where they clearly win.
_WORTHWHILE = 1.25


@dataclass(frozen=True)
class Device:
    kind: str  # cpu, cuda or mps
    name: str
    count: int
    gflops: dict[str, float]  # of one large linear layer: fp32, and where they run onednn and bf16

    @property
    def prefers_onednn(self) -> bool:
        return self.gflops.get("onednn", 0) > _WORTHWHILE * self.gflops["fp32"]

    @property
    def best_precision(self) -> str:
        return "bf16" if self.gflops.get("bf16", 0) > _WORTHWHILE * self.rate("fp32") else "fp32"

    def rate(self, precision: str) -> float:
        if precision == "bf16" and "bf16" in self.gflops:
            return self.gflops["bf16"]
        return self.gflops["onednn" if self.prefers_onednn else "fp32"]


@dataclass(frozen=True)
class Machine:
    devices: tuple[Device, ...]  # the preferred one first

    def device(self, kind: str) -> Device:
        for device in self.devices:
            if kind in ("auto", device.kind):
                return device
        present = ", ".join(device.kind for device in self.devices)
        raise InputError(f"torch finds no {kind} device here (it has: {present}). Use --device auto.")


def machine_path(home: Home) -> Path:
    """One file for each host, torch build and set of visible GPUs, since homes are shared on clusters."""
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
    return home.memo("machine", digest(platform.node(), importlib.metadata.version("torch"), gpus))


def remembered_machine(home: Home) -> Machine | None:
    return read_or_none(machine_path(home), Machine)
