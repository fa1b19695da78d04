"""The two recipes' training loops. Probes share batches, but each has its own schedule and stopping."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from probing.encoders.vectors import Vectors
from probing.errors import ModelError
from probing.heads.depprobe.batches import Targets
from probing.heads.depprobe.losses import loss
from probing.heads.depprobe.probe import Probe
from probing.heads.depprobe.stacks import LayerStack
from probing.methods.recipes import PROBE_BATCH, USUAL_EPOCHS, ProbeRecipe, triangle

# Dev loss "falls" when it beats the best by this share, as in torch's ReduceLROnPlateau.
_A_FALL = 1e-4
_NOT_FINITE = (
    "The probe's loss is no longer a number: the model's vectors are too large. Try --recipe robust."
)


@dataclass(frozen=True)
class Sample:
    vectors: Vectors
    targets: Targets
    sentences: np.ndarray


@dataclass
class Trained:
    probe: Probe
    epochs: int
    dev_losses: list[float]


def train(
    stack: LayerStack,
    data: Sample,
    dev: Sample,
    recipe: ProbeRecipe,
    seed: int,
    report: Callable[[float], None],
) -> list[Trained]:
    """`report` is told the share done. Nothing inside an epoch waits for the device."""
    if recipe.patience is None:
        return _on_schedule(stack, data, recipe, seed, report)
    return _until_dev_stalls(stack, data, dev, recipe, recipe.patience, seed, report)


def _on_schedule(
    stack: LayerStack, data: Sample, recipe: ProbeRecipe, seed: int, report: Callable[[float], None]
) -> list[Trained]:
    epochs = recipe.epochs_for(len(data.sentences))
    steps, step = epochs * math.ceil(len(data.sentences) / PROBE_BATCH), 0
    for epoch in range(epochs):
        for batch in data.targets.shuffled(data.sentences, seed, epoch):
            stack.step(data.vectors, batch, [recipe.rate * triangle(step, steps, 0.1)] * len(stack))
            step += 1
            report(step / steps)
    probes = [stack.snapshot(place) for place in range(len(stack))]
    if not all(probe.maps.isfinite().all() for probe in probes):
        raise ModelError("The probe's loss is no longer a number: the model's vectors are unusable.")
    return [Trained(probe, epochs, []) for probe in probes]


def _until_dev_stalls(
    stack: LayerStack,
    data: Sample,
    dev: Sample,
    recipe: ProbeRecipe,
    patience: int,
    seed: int,
    report: Callable[[float], None],
) -> list[Trained]:
    dev_batches = dev.targets.whole(dev.sentences)
    results = [Trained(stack.snapshot(place), 0, []) for place in range(len(stack))]
    active, rates, stalls = list(results), [recipe.rate] * len(stack), [0] * len(stack)
    steps = math.ceil(len(data.sentences) / PROBE_BATCH)
    for epoch in range(recipe.epochs):
        expected = min(recipe.epochs, max(USUAL_EPOCHS, epoch + patience))
        for step, batch in enumerate(data.targets.shuffled(data.sentences, seed, epoch)):
            stack.step(data.vectors, batch, rates)
            report(1 - len(active) / len(results) * (1 - (epoch + step / steps) / expected))
        losses = torch.stack([loss(stack.outputs(dev.vectors, batch), batch) for batch in dev_batches]).sum(0)
        for place, (result, value) in enumerate(zip(active, losses.tolist(), strict=True)):
            if not math.isfinite(value):
                raise ModelError(_NOT_FINITE)
            best = min(result.dev_losses, default=math.inf)
            if value < best:
                result.probe = stack.snapshot(place)
            fell = value < best * (1 - _A_FALL)
            stalls[place] = 0 if fell else stalls[place] + 1
            rates[place] *= 1 if fell else 0.1
            result.dev_losses.append(value)
            result.epochs += 1
        going = [place for place, stalled in enumerate(stalls) if stalled < patience]
        if not going:
            break
        if len(going) < len(active):
            stack.keep(going)
            active, rates, stalls = (
                [active[p] for p in going],
                [rates[p] for p in going],
                [stalls[p] for p in going],
            )
    return results
