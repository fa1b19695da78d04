"""Probes while they train, as one stack of matrices: [layers, lanes], where a lane is a seed and a fold."""

from collections.abc import Sequence
from itertools import compress, product

import numpy as np
import torch
from torch import Tensor

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.vectors import Scaling, Vectors
from probing.heads.batches import TreeBatch
from probing.heads.probe import Probe, ProbeHead, mix, mixed_outputs, standardised
from probing.methods.recipes import ProbeRecipe

_WEIGHT_DECAY = 0.01


class _AdamW:
    """torch's fused AdamW, with a learning rate for each matrix of [layers, lanes]."""

    def __init__(self, values: Tensor, decay: float, arithmetic: Arithmetic) -> None:
        self.values, self._decay, self._arithmetic = values, decay, arithmetic
        self._first, self._second = torch.zeros_like(values), torch.zeros_like(values)
        self._steps = torch.zeros((), device=values.device)
        self._rates, self._rates_there = list[float](), values.new_zeros(values.shape[:2])

    def set_rates(self, rates: np.ndarray) -> None:
        before, self._rates = self._rates, rates.ravel().tolist()
        if not self._arithmetic.on_cpu and self._rates != before:
            self._rates_there.copy_(self._arithmetic.put(rates.astype(np.float32)))

    def step(self, gradients: Tensor) -> None:
        self._steps += 1
        state = (gradients.contiguous().view(self.values.shape), self._first, self._second)
        if not self._arithmetic.on_cpu:  # the same three launches, whatever the rates
            change = self.values * -self._decay
            self._fused([[each] for each in (change, *state)], 1, 0)
            self.values.addcmul_(change, self._rates_there[..., None, None])
        elif len(set(self._rates)) == 1:
            self._fused([[each] for each in (self.values, *state)], self._rates[0], self._decay)
        else:  # still one pass over the memory
            matrices = [each.flatten(0, 1).unbind() for each in (self.values, *state)]
            for rate in set(self._rates):
                chosen = [each == rate for each in self._rates]
                self._fused([list(compress(each, chosen)) for each in matrices], rate, self._decay)

    def _fused(self, state: list[list[Tensor]], rate: float, decay: float) -> None:
        """The kernel behind torch.optim.AdamW(fused=True), whose import alone takes seconds."""
        values, gradients, first, second = state
        torch._fused_adamw_(
            *(values, gradients, first, second, [], [self._steps] * len(values)),
            lr=float(rate),
            beta1=0.9,
            beta2=0.999,
            weight_decay=decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def keep(self, places: np.ndarray) -> None:
        index = self._arithmetic.put(places)
        self.values, self._first, self._second = self.values[index], self._first[index], self._second[index]
        self._rates_there = self._rates_there[index]


class LayerStack:
    """One probe for each layer and lane. A lane's seed alone decides its starting weights."""

    def __init__(
        self,
        head: ProbeHead,
        recipe: ProbeRecipe,
        vectors: Vectors,
        layers: Sequence[int],
        seeds: Sequence[int],
        scalings: Sequence[Scaling],
        sizes: Sequence[dict[str, int]] = (),
    ) -> None:
        """`scalings` has one for each lane, or none for raw vectors.

        `sizes` has, for each of `layers`, maps that may have fewer rows than the head's. The other rows start
        at zero, where a distance or a norm gives them no gradient, so ranks can share a stack.
        """
        self.head, self.recipe, self.seeds, self.arithmetic = head, recipe, seeds, vectors.arithmetic
        self._all_layers = self._layers = tuple(layers)
        self._scalings = scalings
        self.active = np.arange(self._depth)  # the places of the layers that still train
        self._shift, self._scale = self._scaling()
        rows, hidden = sum(head.maps.values()), vectors.hidden_size
        self._rows = [
            np.flatnonzero(np.concatenate([np.arange(most) < own[name] for name, most in head.maps.items()]))
            for own in sizes or [head.maps] * self._depth
        ]
        start = torch.zeros(self._depth, len(seeds), rows, hidden)
        for (place, own), (lane, seed) in product(enumerate(self._rows), enumerate(seeds)):
            drawn = torch.rand(len(own), hidden, generator=torch.Generator().manual_seed(seed))
            start[place, lane, own] = (2 * drawn - 1) / hidden**0.5  # as nn.Linear starts
        self._maps = _AdamW(self.arithmetic.put(start), _WEIGHT_DECAY, self.arithmetic)
        self._weights = [self._maps]
        self._kept: list[Tensor] = []

    @property
    def _depth(self) -> int:
        return len(self._all_layers)

    def _scaling(self) -> Sequence[Tensor | None]:
        """Shift and scale: [layers, lanes, 1, hidden]."""
        if not self._scalings:
            return None, None
        both = np.array([[scaling[layer] for scaling in self._scalings] for layer in self._layers])
        return self.arithmetic.put(both[:, :, :, None]).unbind(2)

    def _inputs(self, vectors: Vectors, batch: TreeBatch) -> Tensor:
        inputs = vectors.take(self._layers, batch.vector_rows).unflatten(1, batch.labels.shape)
        return standardised(inputs, self._shift, self._scale)

    def _outputs(self, inputs: Tensor) -> Tensor:
        return self.arithmetic.matmul(inputs, self._maps.values.mT)

    def loss(self, vectors: Vectors, batch: TreeBatch) -> Tensor:
        return self.head.loss(self._outputs(self._inputs(vectors, batch)), batch)

    def set_rates(self, rates: np.ndarray) -> None:
        """Before each step, for the active layers."""
        self._maps.set_rates(rates)

    def step(self, vectors: Vectors, batch: TreeBatch) -> None:
        """Only launches work, and changes tensors in place, so that a GPU can record and replay it."""
        inputs = self._inputs(vectors, batch).to(self.arithmetic.product_dtype)
        self._maps.step(self.arithmetic.matmul(self.head.gradient(self._outputs(inputs), batch).mT, inputs))

    def remember(self, which: np.ndarray) -> None:
        """Take the present weights as the result of these probes: [active layers, lanes]."""
        self._kept = self._kept or [each.values.clone() for each in self._weights]
        index, chosen = self.arithmetic.put(self.active), self.arithmetic.put(which[..., None, None])
        for kept, each in zip(self._kept, self._weights, strict=True):
            kept[index] = torch.where(chosen, each.values, kept[index])

    def keep(self, places: np.ndarray) -> None:
        """Go on with these of the active layers only."""
        self._maps.keep(places)
        self.active, self._layers = self.active[places], tuple(self._layers[place] for place in places)
        self._shift, self._scale = self._scaling()

    def probes(self) -> list[list[Probe]]:
        """What was remembered, by layer and lane."""
        return [
            [self._probe((layer,), lane, maps[rows]) for lane, maps in enumerate(lanes)]
            for layer, rows, lanes in zip(
                self._all_layers, self._rows, self._kept[0].cpu().numpy(), strict=True
            )
        ]

    def _probe(
        self, layers: tuple[int, ...], lane: int, maps: np.ndarray, alpha: np.ndarray | None = None
    ) -> Probe:
        if not self._scalings:
            return Probe(layers, maps, alpha=alpha)
        shift, scale = np.stack([self._scalings[lane][layer] for layer in layers], 1)[:, :, None]
        return Probe(layers, maps, shift, scale, alpha)


class Mix(LayerStack):
    """One probe a lane, over all layers. Each of its maps learns its own α, from uniform."""

    def __init__(
        self,
        head: ProbeHead,
        recipe: ProbeRecipe,
        vectors: Vectors,
        layers: Sequence[int],
        seeds: Sequence[int],
        scalings: Sequence[Scaling],
    ) -> None:
        super().__init__(head, recipe, vectors, layers, seeds, scalings)
        logits = self._maps.values.new_zeros(1, len(seeds), len(head.maps), len(layers))
        self._logits, self._steps = _AdamW(logits, 0, self.arithmetic), 0
        self._weights.append(self._logits)

    @property
    def _depth(self) -> int:
        return 1

    def _outputs(self, inputs: Tensor) -> Tensor:
        mixed = mix(self._logits.values[0].softmax(2), inputs.float())
        return mixed_outputs(self.head, mixed, self._maps.values[0])[None]

    def set_rates(self, rates: np.ndarray) -> None:
        super().set_rates(rates)
        self._steps += 1
        self._logits.set_rates(rates * self.recipe.alpha_rate * (self._steps > self.recipe.alpha_wait))

    def step(self, vectors: Vectors, batch: TreeBatch) -> None:
        inputs, maps = self._inputs(vectors, batch).float(), self._maps.values[0]
        alpha = self._logits.values[0].softmax(2)
        mixed = mix(alpha, inputs)
        gradients = self.head.gradient(mixed_outputs(self.head, mixed, maps)[None], batch)[0]
        by_map = list(
            zip(self.head.split(gradients, 2), mixed.unbind(1), self.head.split(maps, 1), strict=True)
        )
        of_mixed = torch.stack([gradient @ rows for gradient, _, rows in by_map])
        # A GPU would leave one long product to a few of its cores, so there each word has its own.
        sums = len(maps) if self.arithmetic.on_cpu else batch.labels.numel()
        left, right = (each.view(len(each), sums, -1).transpose(0, 1) for each in (of_mixed, inputs))
        of_alpha = (left @ right.mT).unflatten(0, (len(maps), -1)).sum(1)
        self._maps.step(torch.cat([gradient.mT @ own for gradient, own, _ in by_map], 1))
        self._logits.step(alpha * (of_alpha - (alpha * of_alpha).sum(2, keepdim=True)))

    def probes(self) -> list[list[Probe]]:
        maps, alpha = self._kept[0][0].cpu().numpy(), self._kept[1][0].softmax(2).cpu().numpy()
        return [[self._probe(self._layers, lane, maps[lane], alpha[lane]) for lane in range(len(maps))]]
