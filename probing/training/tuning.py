"""The loop that trains a head, and with it perhaps its encoder, on any task; resumable between epochs."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from probing.encoders.arithmetic import Arithmetic, is_out_of_memory
from probing.errors import NotFiniteError
from probing.methods.recipes import TuningRecipe, triangle
from probing.training.checkpoints import assign, resume, save
from probing.training.cpu_kernels import CpuKernels
from probing.training.stopping import expected_epochs, stalled

_LEAST_SCALE = 1 / 64  # below it, fp16 overflows however the loss is scaled
_SAVED_BYTES_A_SECOND = 20e6  # of training. Writing checkpoints then takes a thirtieth of the time.
_BILINEAR = ("head.arc.", "head.label.")  # of the biaffine head
_POOL = 32  # batches whose sentences are sorted by length together, so that little is padding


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


def _rate(name: str, parameter: nn.Parameter, recipe: TuningRecipe) -> float:
    """A step of a bilinear form moves its scores by the square of its width, and a wide one diverges."""
    if name.startswith("encoder"):
        return recipe.encoder_rate
    damped = recipe.damped and name.startswith(_BILINEAR)
    return recipe.head_rate / (math.sqrt(parameter.shape[-1]) if damped else 1)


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
    arithmetic: Arithmetic,
    folder: Path | None = None,
    report: Callable[[float], None] = lambda _: None,
    dev_loss: Callable[[], float] | None = None,
    usual_epochs: int = 0,
) -> History:
    """Train on examples of these sizes. With `dev_loss`, stop once it stalls, and keep its best weights."""
    encoder = [p for name, p in parameters.items() if name.startswith("encoder")]
    by_rate: dict[float, list[nn.Parameter]] = {}
    for name, parameter in parameters.items():
        by_rate.setdefault(_rate(name, parameter, recipe), []).append(parameter)
    # On Apple's GPU, the fused step of some versions ignores the scale of the loss, and its overflow.
    fused = (arithmetic.device.type, arithmetic.precision) != ("mps", "fp16")
    optimiser = torch.optim.AdamW(
        [{"params": each} for each in by_rate.values()], betas=recipe.betas, weight_decay=0.01, fused=fused
    )
    per_epoch = recipe.steps_an_epoch(len(sizes))
    steps, frozen_steps = recipe.epochs * per_epoch, recipe.frozen_epochs * per_epoch
    state = resume(folder, parameters, optimiser)
    # Small gradients vanish in fp16 unless the loss is scaled up. A step that overflows is left out.
    scaler = torch.GradScaler(
        arithmetic.device.type, state.loss_scale, enabled=arithmetic.precision == "fp16"
    )
    unsaved, size = 0.0, 3 * sum(each.nbytes for each in parameters.values())  # with AdamW's two moments
    for epoch in range(len(state.history), recipe.epochs):
        if recipe.patience and stalled(state.dev_losses) >= recipe.patience:
            break
        expected = expected_epochs(epoch, recipe.epochs, usual_epochs, recipe.patience)
        began = time.perf_counter()
        torch.manual_seed(seed * 1000 + epoch)  # dropout is then the same after a resume
        for parameter in encoder:
            parameter.requires_grad_(epoch >= recipe.frozen_epochs)
        total = torch.zeros((), device=arithmetic.device)
        for step, numbers in enumerate(batches_of(sizes, recipe.batch, seed, epoch), epoch * per_epoch):
            if recipe.patience:
                share = min(1, (step + 1) / max(recipe.peak * per_epoch, 1))
            elif step < frozen_steps:  # the head's time alone has a triangle of its own
                share = triangle(step, frozen_steps, recipe.peak)
            else:
                share = triangle(step - frozen_steps, steps - frozen_steps, recipe.peak)
            for group, rate in zip(optimiser.param_groups, by_rate, strict=True):
                group["lr"] = rate * share
            # Dividing by the mean batch, not by this one, weighs the words of long and short sentences alike.
            with CpuKernels(arithmetic) if encoder and arithmetic.on_cpu else arithmetic.tensor_cores():
                total += _backward(summed_loss, numbers, per_epoch / predictions, optimiser, scaler)
            _update(parameters, optimiser, scaler, recipe.clip)
            report((step + 1) / (expected * per_epoch))
        on_dev = [dev_loss()] if dev_loss else []
        state.history.append([total.item() / predictions, time.perf_counter() - began, *on_dev])
        state.loss_scale = scaler.get_scale()
        if not all(map(math.isfinite, state.history[-1])) or state.loss_scale < _LEAST_SCALE:
            raise NotFiniteError(
                f"The loss is no longer a number in epoch {epoch + 1}. Try fp32, or other settings."
            )
        if dev_loss and not stalled(state.dev_losses):
            state.best = {name: each.detach().to("cpu", copy=True) for name, each in parameters.items()}
        unsaved += state.history[-1][1]
        if folder and unsaved * _SAVED_BYTES_A_SECOND >= size:
            save(folder, parameters, optimiser, state)
            unsaved = 0.0
    if state.best:
        assign(parameters, state.best)
    return History([row[0] for row in state.history], state.dev_losses, sum(row[1] for row in state.history))


def _backward(
    summed_loss: Callable[[np.ndarray], Tensor],
    numbers: np.ndarray,
    weight: float,
    optimiser: torch.optim.Optimizer,
    scaler: torch.GradScaler,
) -> Tensor:
    """A batch that does not fit in memory goes through in parts, whose gradients add up to the same."""

    def through(part: np.ndarray) -> Tensor:
        loss = summed_loss(part)
        scaler.scale(loss * weight).backward()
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


def _update(
    parameters: dict[str, nn.Parameter],
    optimiser: torch.optim.Optimizer,
    scaler: torch.GradScaler,
    clip: float | None,
) -> None:
    if clip:
        scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(parameters.values(), clip)
    scaler.step(optimiser)
    scaler.update()
    optimiser.zero_grad()
