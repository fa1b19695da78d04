"""Jobs for test_pretend.py, which runs them in a process of their own."""

import contextlib
from dataclasses import dataclass
from unittest import mock

from probing.store.caches.machine import Device, Machine, machine_path
from probing.store.files import write_json
from probing.store.opening import open_home
from probing.worker.predicting import predict
from tests import tiny
from tests.pretend import NAME, Pretend
from tests.training import CPU, train

# The calls in which an epoch's steps are taken.
_EPOCHS = ("stacked.py:epoch", "tuning.py:_backward", "tuning.py:_update")


@dataclass
class Outcome:
    device: str
    scores: list[dict[str, float]]
    losses: list[float]
    trees: list
    launches: int = 0
    reads: int = 0
    reads_inside_epochs: tuple = ()


def run(root, models, settings, *, pretend, room=1e9, parses=False):
    home = open_home(root)
    devices = (Device(NAME, "pretend", 1, {"fp32": 1.0}),) * pretend
    write_json(machine_path(home), Machine((*devices, CPU)))
    counts = Pretend()
    with (
        counts if pretend else contextlib.nullcontext(),
        # The CPU's own dropout draws other numbers.
        mock.patch("probing.training.tuning.CpuKernels", contextlib.nullcontext),
        mock.patch("probing.encoders.vectors.device_room", return_value=room * pretend),
        mock.patch("probing.worker.loops.stacking.device_room", return_value=room * pretend),
        # The check of the device would be counted too; `checks` runs it.
        mock.patch("probing.worker.devices.read_or_none", return_value=True),
    ):
        runs = train(home, *models, **settings)
        launches, forms = counts.launches.total(), [s.forms for s in tiny.sentences(tiny.DEV)]
        trees = list(predict(home, runs[-1].id, forms, "auto")) if parses else []
    inside = {
        calls[-4:] for calls in map(tuple, counts.reads) if any(call.endswith(_EPOCHS) for call in calls)
    }
    return Outcome(
        runs[0].device,
        [run.scores["dev"] for run in runs],
        [loss for run in runs for losses in run.history.values() for loss in losses],
        trees,
        launches,
        len(counts.reads),
        tuple(inside),
    )


def checks():
    from probing.encoders.arithmetic import choose_arithmetic
    from probing.worker.checks import PARTS, check

    with Pretend():
        return [check(part, choose_arithmetic(Device(NAME, "", 1, {"fp32": 1}), "fp32")) for part in PARTS]


def faults():
    """What the device says to a tensor in the wrong place, and how many reads it counts."""
    import torch

    with Pretend() as counts:
        there = torch.ones(3, device=NAME)
        there.sum().item(), there.cpu(), there[there > 0], bool(there[0])
        try:
            there + torch.ones(3)
        except RuntimeError as error:
            return str(error), len(counts.reads)
