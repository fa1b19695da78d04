"""The loop for a stack of probes. A lane's probes share batches; each has its own rate and its own end."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor

from probing.encoders.vectors import Vectors
from probing.errors import NotFiniteError
from probing.heads.batches import BatchShape, Targets, TreeBatch
from probing.heads.probe import Probe
from probing.methods.recipes import PROBE_BATCH, triangle
from probing.training.replay import Replay
from probing.training.stacks import LayerStack
from probing.training.stopping import expected_epochs, stalled

_LEAST_FALL = 1e-4
_NOT_FINITE = "The probe's loss is no longer a number: the model's vectors are too large."


@dataclass(frozen=True)
class Examples:
    vectors: Vectors
    targets: Targets
    lanes: Sequence[np.ndarray]  # the sentences of each; in training, all make as many steps

    def shuffled(self, seeds: Sequence[int], epoch: int) -> Iterator[tuple[np.ndarray, BatchShape]]:
        """A lane's order depends on its seed alone, never on what trains beside it."""
        orders = (
            np.random.default_rng([seed, epoch]).permutation(own)
            for seed, own in zip(seeds, self.lanes, strict=True)
        )
        for lanes in zip(*map(_chunks, orders), strict=True):
            yield self.targets.lay_out(lanes, self.vectors.row)

    def whole(self) -> Iterator[TreeBatch]:
        """Batches whose losses add up to the loss of each lane's sentences."""
        means = [self.targets.means(own) for own in self.lanes]
        orders = (own[np.argsort(self.targets.gold.lengths[own], kind="stable")] for own in self.lanes)
        for lanes in zip_longest(*map(_chunks, orders), fillvalue=np.zeros(0, np.int64)):
            yield self.batch(*self.targets.lay_out(lanes, self.vectors.row, means))

    def batch(self, numbers: np.ndarray, shape: BatchShape) -> TreeBatch:
        batch = self.targets.batch(self.vectors.arithmetic.put(numbers), shape)
        if self.vectors.on_device:
            return batch
        return replace(batch, vector_rows=torch.from_numpy(numbers[: len(batch.vector_rows)]))


def steps_an_epoch(sentences: np.ndarray) -> int:
    return math.ceil(len(sentences) / PROBE_BATCH)


def _chunks(sentences: np.ndarray) -> list[np.ndarray]:
    return np.split(sentences, range(PROBE_BATCH, len(sentences), PROBE_BATCH))


@dataclass(frozen=True)
class Trained:
    probe: Probe
    epochs: int
    dev_losses: list[float]


def train_stack(
    stack: LayerStack, data: Examples, dev: Examples, report: Callable[[float], None], usual_epochs: int = 0
) -> list[list[Trained]]:
    """By layer and lane. `report` is told the share done."""
    recipe, steps = stack.recipe, steps_an_epoch(data.lanes[0])
    epochs, shape = recipe.epochs_for(len(data.lanes[0])), (len(stack.active), len(data.lanes))
    rates, losses = np.full(shape, recipe.rate), [[list[float]() for _ in data.lanes] for _ in stack.active]
    dev_batches, stepper = list(dev.whole()) if recipe.patience else [], _Stepper(stack, data)
    for epoch in range(epochs):
        expected = expected_epochs(epoch, epochs, usual_epochs, recipe.patience)
        training = np.count_nonzero(rates) / rates.size
        for step in stepper.epoch(epoch, rates, None if recipe.patience else epochs * steps):
            report(1 - training * (1 - (step + 1) / (expected * steps)))
        if recipe.patience:
            _judge(
                stack, torch.stack([stack.loss(dev.vectors, b) for b in dev_batches]).sum(0), rates, losses
            )
            going = np.flatnonzero(rates[stack.active].any(1))
            if not len(going):
                break
            # A GPU records its steps anew for a smaller stack, so there a few stopped layers idle along.
            if len(going) < len(stack.active) * (1 if stack.arithmetic.on_cpu else 0.7):
                stack.keep(going)
                stepper = _Stepper(stack, data)
    if not recipe.patience:
        stack.remember(np.full(shape, True))
    probes = stack.probes()
    if not all(np.isfinite(probe.maps).all() for lanes in probes for probe in lanes):
        raise NotFiniteError(_NOT_FINITE)
    return [
        [Trained(probe, len(own) or epochs, own) for probe, own in zip(*pair, strict=True)]
        for pair in zip(probes, losses, strict=True)
    ]


class _Stepper:
    def __init__(self, stack: LayerStack, data: Examples) -> None:
        self._stack, self._data = stack, data
        # Not by a method: a cycle would leave old graphs to be freed while recording.
        self._replay = Replay[BatchShape](
            lambda numbers, shape: stack.step(data.vectors, data.targets.batch(numbers, shape)),
            stack.arithmetic,
        )

    def epoch(self, epoch: int, rates: np.ndarray, all_steps: int | None) -> Iterator[int]:
        """Nothing in it waits for the device. With `all_steps`, the rates rise and fall over so many."""
        stack, first = self._stack, epoch * steps_an_epoch(self._data.lanes[0])
        for step, (numbers, shape) in enumerate(self._data.shuffled(stack.seeds, epoch), first):
            stack.set_rates(rates[stack.active] * (triangle(step, all_steps, 0.1) if all_steps else 1))
            if self._data.vectors.on_device:
                self._replay(numbers, shape)
            else:
                stack.step(self._data.vectors, self._data.batch(numbers, shape))
            yield step


def _judge(stack: LayerStack, found: Tensor, rates: np.ndarray, losses: list[list[list[float]]]) -> None:
    """Remembers probes at their best dev loss, slows those that stall, and gives those that end rate 0."""
    best = np.full(found.shape, False)
    for (place, lane), value in np.ndenumerate(found.cpu().numpy()):
        layer = stack.active[place]
        if not rates[layer, lane]:
            continue
        if not math.isfinite(value):
            raise NotFiniteError(f"{_NOT_FINITE} Try --recipe robust.")
        own = losses[layer][lane]
        best[place, lane] = value < min(own, default=math.inf)
        own.append(float(value))
        if stalls := stalled(own, _LEAST_FALL):
            rates[layer, lane] *= 0 if stalls == stack.recipe.patience else 0.1
    stack.remember(best)
