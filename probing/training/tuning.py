"""The loop that trains a head, and with it perhaps its encoder, on any task; resumable after each epoch."""

import contextlib
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from probing.encoders.arithmetic import is_out_of_memory
from probing.errors import NotFiniteError, StoreError
from probing.methods.recipes import TuningRecipe, triangle
from probing.store.files import writing
from probing.training.dropout import CpuDropout

_BEST = "best/"  # in a checkpoint, the weights of the lowest dev loss
_POOL = 32  # batches whose sentences are sorted by length together, so that little is padding


class DivergedError(NotFiniteError):
    """The loss is no longer a number."""


@dataclass(frozen=True)
class History:
    losses: list[float]  # of each epoch, for one prediction
    dev_losses: list[float]
    seconds: float


def trainable(head: nn.Module, network: nn.Module | None, recipe: TuningRecipe) -> dict[str, nn.Parameter]:
    """What training changes, named `head.…` and `encoder.…`."""
    named = {
        f"head.{name}": parameter for name, parameter in head.named_parameters() if parameter.requires_grad
    }
    if network is not None:
        table = network.get_input_embeddings().weight  # type: ignore[operator]
        table.requires_grad_(recipe.tune_word_embeddings)
        named |= {f"encoder.{name}": p for name, p in network.named_parameters() if p.requires_grad}
    return named


def assign(parameters: dict[str, nn.Parameter], values: dict[str, Tensor]) -> None:
    for name, parameter in parameters.items():
        parameter.data.copy_(values[name])


def batches_of(sizes: np.ndarray, batch: int, seed: int, epoch: int) -> list[np.ndarray]:
    random = np.random.default_rng([seed, epoch])
    batches = []
    for pool in np.split(random.permutation(len(sizes)), range(_POOL * batch, len(sizes), _POOL * batch)):
        batches += np.split(pool[np.argsort(sizes[pool], kind="stable")], range(batch, len(pool), batch))
    return [batches[place] for place in random.permutation(len(batches))]


def tune(
    parameters: dict[str, nn.Parameter],
    summed_loss: Callable[[np.ndarray], Tensor],
    sizes: np.ndarray,
    predictions: int,
    recipe: TuningRecipe,
    seed: int,
    folder: Path | None,
    report: Callable[[float], None],
    dev_loss: Callable[[], float] | None = None,
    usual_epochs: int = 0,
) -> History:
    """Train on examples of these sizes. With `dev_loss`, stop once it stalls, and keep its best weights."""
    head, encoder = (
        [p for name, p in parameters.items() if name.startswith(part)] for part in ("head", "encoder")
    )
    optimiser = torch.optim.AdamW(
        [{"params": head}, {"params": encoder}], betas=recipe.betas, weight_decay=0.01, fused=True
    )
    per_epoch = math.ceil(len(sizes) / recipe.batch)
    steps, frozen_steps = recipe.epochs * per_epoch, recipe.frozen_epochs * per_epoch
    checkpoint = folder and folder / "state.safetensors"
    # `history` has each epoch's loss, seconds and perhaps dev loss.
    history, best = _resume(checkpoint, parameters, optimiser) if checkpoint else ([], {})
    for epoch in range(len(history), recipe.epochs):
        if recipe.patience and _stalled(history) >= recipe.patience:
            break
        expected = min(recipe.epochs, max(usual_epochs, epoch + (recipe.patience or recipe.epochs)))
        began = time.perf_counter()
        torch.manual_seed(seed * 1000 + epoch)  # dropout is then the same after a resume
        for parameter in encoder:
            parameter.requires_grad_(epoch >= recipe.frozen_epochs)
        total = torch.zeros((), device=head[0].device)
        for step, numbers in enumerate(batches_of(sizes, recipe.batch, seed, epoch), epoch * per_epoch):
            if recipe.patience:
                share = min(1, (step + 1) / max(recipe.peak * per_epoch, 1))
            elif step < frozen_steps:  # the head's time alone has a triangle of its own
                share = triangle(step, frozen_steps, recipe.peak)
            else:
                share = triangle(step - frozen_steps, steps - frozen_steps, recipe.peak)
            for group, rate in zip(
                optimiser.param_groups, (recipe.head_rate, recipe.encoder_rate), strict=True
            ):
                group["lr"] = rate * share
            # Dividing by the mean batch, not by this one, weighs the words of long and short sentences alike.
            with CpuDropout() if encoder and head[0].is_cpu else contextlib.nullcontext():
                total += _backward(summed_loss, numbers, per_epoch / predictions, optimiser)
            if recipe.clip:
                nn.utils.clip_grad_norm_(parameters.values(), recipe.clip)
            optimiser.step()
            optimiser.zero_grad()
            report((step + 1) / (expected * per_epoch))
        on_dev = [dev_loss()] if dev_loss else []
        history.append([total.item() / predictions, time.perf_counter() - began, *on_dev])
        if not all(map(math.isfinite, history[-1])):
            raise DivergedError(
                f"The loss is no longer a number in epoch {epoch + 1}. Try fp32, or other settings."
            )
        if dev_loss and not _stalled(history):
            best = {name: parameter.detach().to("cpu", copy=True) for name, parameter in parameters.items()}
        if checkpoint:
            _save(checkpoint, parameters, optimiser, history, best)
    if best:
        assign(parameters, best)
    dev_losses = [loss for row in history for loss in row[2:]]
    return History([row[0] for row in history], dev_losses, sum(row[1] for row in history))


def _stalled(history: list[list[float]]) -> int:
    """Epochs since the lowest dev loss."""
    return len(history) - 1 - int(np.argmin([row[2] for row in history])) if history else 0


def _backward(
    summed_loss: Callable[[np.ndarray], Tensor],
    numbers: np.ndarray,
    weight: float,
    optimiser: torch.optim.Optimizer,
) -> Tensor:
    """A batch that does not fit in memory goes through in parts, whose gradients add up to the same."""

    def through(part: np.ndarray) -> Tensor:
        loss = summed_loss(part)
        (loss * weight).backward()
        return loss.detach()

    parts = 1
    while True:
        try:
            return torch.stack([through(part) for part in np.array_split(numbers, parts)]).sum()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error) or parts == len(numbers):
                raise
        optimiser.zero_grad()
        parts = min(2 * parts, len(numbers))


def _save(
    path: Path,
    parameters: dict[str, nn.Parameter],
    optimiser: torch.optim.Optimizer,
    history: list[list[float]],
    best: dict[str, Tensor],
) -> None:
    tensors = {name: parameter.data for name, parameter in parameters.items()}
    tensors |= {_BEST + name: values for name, values in best.items()}
    for name, parameter in parameters.items():
        tensors |= {f"{name}:{key}": value for key, value in optimiser.state.get(parameter, {}).items()}
    tensors["history"] = torch.tensor(history, dtype=torch.float64)
    tensors["checksum"] = _checksum(tensors)
    scratch = path.with_suffix(".part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, scratch)
        except SafetensorError as error:
            scratch.unlink(missing_ok=True)
            raise StoreError(f"Cannot write {path} ({error}). Free some space, then ask again.") from error
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    """The sum of all bits, read as integers, which is the same on every device."""
    sums = [t.contiguous().view(-1).view(torch.int32).sum(dtype=torch.int32).cpu() for t in tensors.values()]
    return torch.stack(sums).sum()


def _resume(
    path: Path, parameters: dict[str, nn.Parameter], optimiser: torch.optim.Optimizer
) -> tuple[list[list[float]], dict[str, Tensor]]:
    """Without a sound checkpoint, training starts from the beginning."""
    try:
        tensors = load_file(path)
    except (OSError, SafetensorError):
        return [], {}
    checksum = tensors.pop("checksum", None)
    if checksum is None or checksum != _checksum(tensors) or not parameters.keys() <= tensors.keys():
        return [], {}
    assign(parameters, tensors)
    for key, value in tensors.items():
        name, _, part = key.partition(":")
        if part:
            optimiser.state[parameters[name]][part] = value.to(parameters[name].device, copy=True)
    best = {key.removeprefix(_BEST): value.clone() for key, value in tensors.items() if key.startswith(_BEST)}
    return tensors["history"].tolist(), best
