"""What each device of this machine was measured to do, remembered in the home."""

import importlib.metadata
import os
import platform
from dataclasses import dataclass, field
from pathlib import Path

from probing.errors import DeviceError, InputError
from probing.store.files import digest, read_or_none
from probing.store.home import Home

# Rounding must buy something: bf16 and oneDNN are taken only where they clearly win.
_WORTHWHILE = 1.25
_MEASURED = 2  # raised when more is measured, so that a home measures again


@dataclass(frozen=True)
class Pace:
    """The GFLOP/s that each kind of work reaches, with all that it does besides its matrix products."""

    encoding: float
    tuning: float
    probing: float
    step_seconds: float  # what a step of a stack of probes costs, however small it is


@dataclass(frozen=True)
class Device:
    kind: str  # cpu, cuda or mps
    name: str
    count: int
    gflops: dict[str, float]  # of one large linear layer: fp32, and where they run onednn, bf16 and fp16
    launch_seconds: float = 0.0  # what the smallest operation costs the host
    gpu_fault: str = ""  # on the CPU: why a GPU that is present cannot be used
    paces: dict[str, Pace] = field(default_factory=dict)  # by precision, where steps were timed

    @property
    def prefers_onednn(self) -> bool:
        return self.gflops.get("onednn", 0) > _WORTHWHILE * self.gflops["fp32"]

    @property
    def best_precision(self) -> str:
        """fp16 can overflow, so it must clearly beat bf16 as well, as on a T4 or a V100."""
        best = "fp32"
        for precision in ("bf16", "fp16") if self.kind == "cuda" else ("bf16",):
            if self.gflops.get(precision, 0) > _WORTHWHILE * self.rate(best):
                best = precision
        return best

    def rate(self, precision: str) -> float:
        if precision != "fp32" and precision in self.gflops:
            return self.gflops[precision]
        return self.gflops["onednn" if self.prefers_onednn else "fp32"]

    def pace(self, precision: str) -> Pace:
        """Where no step was timed, usual shares of the matrix rate. A GPU's probes multiply in fp32."""
        rate = self.rate(precision)
        probing = 0.45 * rate if self.kind == "cpu" else 0.2 * self.rate("fp32")
        return self.paces.get(precision) or Pace(0.75 * rate, 0.55 * rate, probing, 0.0012)


@dataclass(frozen=True)
class Machine:
    devices: tuple[Device, ...]  # the preferred one first

    @property
    def gpu_fault(self) -> str:
        return self.devices[-1].gpu_fault

    def device(self, kind: str) -> Device:
        for device in self.devices:
            if kind in ("auto", device.kind):
                return device
        if self.gpu_fault:
            raise DeviceError(self.gpu_fault)
        present = ", ".join(device.kind for device in self.devices)
        raise InputError(f"torch finds no {kind} device here (it has: {present}). Use --device auto.")


def machine_path(home: Home) -> Path:
    """One file for each host, torch build and set of visible GPUs, since homes are shared on clusters."""
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
    return home.memo("machine", digest(platform.node(), importlib.metadata.version("torch"), gpus, _MEASURED))


def remembered_machine(home: Home) -> Machine | None:
    return read_or_none(machine_path(home), Machine)
