"""Fine-tuning's state after an epoch, on disk, so that a killed run goes on from there."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from probing.errors import StoreError
from probing.store.files import writing

Parameters = dict[str, nn.Parameter]
_FILE, _BEST = "state.safetensors", "best/"


@dataclass
class TuningState:
    history: list[list[float]] = field(default_factory=list)  # each epoch's loss, seconds, perhaps dev loss
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights of the lowest dev loss
    loss_scale: float = 1024.0

    @property
    def dev_losses(self) -> list[float]:
        return [loss for row in self.history for loss in row[2:]]


def assign(parameters: Mapping[str, Tensor], values: dict[str, Tensor]) -> None:
    for name, parameter in parameters.items():
        parameter.data.copy_(values[name])


def save(folder: Path, parameters: Parameters, optimiser: torch.optim.Optimizer, state: TuningState) -> None:
    tensors = {name: parameter.data for name, parameter in parameters.items()}
    tensors |= {_BEST + name: values for name, values in state.best.items()}
    for name, parameter in parameters.items():
        tensors |= {f"{name}:{key}": value for key, value in optimiser.state.get(parameter, {}).items()}
    tensors["history"] = torch.tensor(state.history, dtype=torch.float64)
    tensors["loss_scale"] = torch.tensor(float(state.loss_scale))
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    path = folder / _FILE
    scratch = path.with_suffix(".part")
    with writing(path):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            save_file(tensors | {"checksum": _checksum(tensors)}, scratch)
        except SafetensorError as error:
            scratch.unlink(missing_ok=True)
            raise StoreError(f"Cannot write {path} ({error}). Free some space, then ask again.") from error
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    """The sum of all bits, read as integers."""
    return torch.stack([t.view(-1).view(torch.int32).sum(dtype=torch.int32) for t in tensors.values()]).sum()


def resume(folder: Path | None, parameters: Parameters, optimiser: torch.optim.Optimizer) -> TuningState:
    """Without a sound checkpoint, training starts from the beginning."""
    try:
        tensors = load_file(folder / _FILE) if folder else {}
    except (OSError, SafetensorError):
        return TuningState()
    checksum = tensors.pop("checksum", None)
    if checksum is None or checksum != _checksum(tensors) or not parameters.keys() <= tensors.keys():
        return TuningState()
    assign(parameters, tensors)
    for key, value in tensors.items():
        name, _, part = key.partition(":")
        if part:
            optimiser.state[parameters[name]][part] = value.to(parameters[name].device, copy=True)
    best = {key.removeprefix(_BEST): value.clone() for key, value in tensors.items() if key.startswith(_BEST)}
    return TuningState(tensors["history"].tolist(), best, float(tensors.get("loss_scale", 1)))
