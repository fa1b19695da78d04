"""Probes while they train: single layers as one stack of matrices, or one α-weighted mix."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from probing.encoders.vectors import Vectors
from probing.heads.depprobe.batches import TreeBatch
from probing.heads.depprobe.losses import gradient
from probing.heads.depprobe.probe import Probe, mix, mixed_outputs, standardised
from probing.methods.recipes import PROBE_RANK, ProbeRecipe

Scaling = dict[int, tuple[Tensor, Tensor]]  # shift and scale by layer; empty for raw vectors
_WEIGHT_DECAY = 0.01


def scaling_of(vectors: Vectors, layers: Sequence[int], words: np.ndarray) -> Scaling:
    """Standardise each dimension on these words, then halve it. A constant dimension is set to zero."""
    scaling = {}
    for layer in layers:
        mean, deviation = vectors.moments(layer, words)
        scale = torch.where(deviation > 1e-6 * deviation.max(), 0.5 / deviation, 0)
        scaling[layer] = (-mean * scale, scale)
    return scaling


class _AdamW:
    """torch's fused AdamW, with a learning rate for each slice along the first axis."""

    def __init__(self, values: Tensor, decay: float) -> None:
        self.values, self._decay = values, decay
        self._first, self._second = torch.zeros_like(values), torch.zeros_like(values)
        self._steps = torch.zeros((), device=values.device)

    def step(self, gradients: Tensor, rates: Sequence[float]) -> None:
        self._steps += 1
        state = (self.values, gradients.contiguous(), self._first, self._second)
        for rate in set(rates):
            places = [place for place, each in enumerate(rates) if each == rate]
            values, slopes, first, second = ([tensor[place] for place in places] for tensor in state)
            # The kernel behind torch.optim.AdamW(fused=True), whose import alone takes seconds.
            torch._fused_adamw_(
                *(values, slopes, first, second, [], [self._steps] * len(places)),
                lr=rate,
                beta1=0.9,
                beta2=0.999,
                weight_decay=self._decay,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )

    def keep(self, places: list[int]) -> None:
        self.values, self._first, self._second = (
            self.values[places],
            self._first[places],
            self._second[places],
        )


class LayerStack:
    """One probe for each layer. All start from the same weights, which the seed alone decides."""

    def __init__(
        self, vectors: Vectors, layers: Sequence[int], labels: int, seed: int, scaling: Scaling
    ) -> None:
        self._arithmetic, self._scaling = vectors.arithmetic, scaling
        self._read(layers)
        start = torch.rand(PROBE_RANK + labels, vectors.width, generator=torch.Generator().manual_seed(seed))
        start = self._arithmetic.put((2 * start - 1) / vectors.width**0.5)  # as nn.Linear starts
        self._maps = _AdamW(start.repeat(len(self), 1, 1), _WEIGHT_DECAY)

    def __len__(self) -> int:
        return len(self._layers)

    def _read(self, layers: Sequence[int]) -> None:
        self._layers = tuple(layers)
        self._shift, self._scale = (
            torch.stack([self._scaling[layer][which] for layer in layers])[:, None] if self._scaling else None
            for which in (0, 1)
        )

    def _inputs(self, vectors: Vectors, batch: TreeBatch) -> Tensor:
        return standardised(vectors.gather(self._layers, batch.words), self._shift, self._scale)

    def outputs(self, vectors: Vectors, batch: TreeBatch) -> Tensor:
        return self._arithmetic.matmul(self._inputs(vectors, batch), self._maps.values.mT)

    def step(self, vectors: Vectors, batch: TreeBatch, rates: Sequence[float]) -> None:
        inputs, matmul = self._inputs(vectors, batch), self._arithmetic.matmul
        slopes = gradient(matmul(inputs, self._maps.values.mT), batch)
        self._maps.step(matmul(slopes.mT, inputs), rates)

    def snapshot(self, place: int) -> Probe:
        shift, scale = (None if t is None else t[place : place + 1] for t in (self._shift, self._scale))
        return Probe((self._layers[place],), self._maps.values[place].clone(), shift, scale)

    def keep(self, places: list[int]) -> None:
        """Go on with these probes only."""
        self._maps.keep(places)
        self._read([self._layers[place] for place in places])


class Mix(LayerStack):
    """One probe over all layers. Structure and relations each learn their own α, from uniform."""

    def __init__(
        self,
        vectors: Vectors,
        layers: Sequence[int],
        labels: int,
        seed: int,
        scaling: Scaling,
        recipe: ProbeRecipe,
    ) -> None:
        super().__init__(vectors, layers, labels, seed, scaling)
        self._logits = _AdamW(torch.zeros(1, 2, len(layers), device=self._arithmetic.device), decay=0)
        self._recipe, self._steps = recipe, 0

    def __len__(self) -> int:
        return 1

    @property
    def _alpha(self) -> Tensor:
        return self._logits.values[0].softmax(1)

    def outputs(self, vectors: Vectors, batch: TreeBatch) -> Tensor:
        return self.snapshot(0).outputs(vectors, batch.words)[None]

    def step(self, vectors: Vectors, batch: TreeBatch, rates: Sequence[float]) -> None:
        inputs, alpha, maps = self._inputs(vectors, batch).float(), self._alpha, self._maps.values[0]
        mixed = mix(alpha, inputs)
        slopes = gradient(mixed_outputs(mixed, maps)[None], batch)[0].tensor_split([PROBE_RANK], 1)
        halves = list(zip(slopes, mixed, maps.tensor_split([PROBE_RANK]), strict=True))
        of_mixed = torch.stack([slope @ half for slope, _, half in halves])  # [2, words, width]
        of_alpha = of_mixed.flatten(1) @ inputs.flatten(1).T
        of_logits = alpha * (of_alpha - (alpha * of_alpha).sum(1, keepdim=True))
        self._maps.step(torch.cat([slope.T @ vector for slope, vector, _ in halves])[None], rates)
        self._steps += 1
        multiple = self._recipe.alpha_rate if self._steps > self._recipe.alpha_wait else 0
        self._logits.step(of_logits[None], [rates[0] * multiple])

    def snapshot(self, place: int) -> Probe:
        return Probe(self._layers, self._maps.values[place].clone(), self._shift, self._scale, self._alpha)
