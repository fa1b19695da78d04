"""A trained probe, and the arrays that store it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from probing.encoders.vectors import Vectors
from probing.methods.layer_names import Layer
from probing.methods.recipes import PROBE_RANK
from probing.store.runs import Arrays

_FIELDS = ("maps", "shift", "scale", "alpha")


@dataclass(frozen=True)
class Probe:
    layers: tuple[int, ...]  # one, or for a mix all
    maps: Tensor  # [rank + labels, width]: B above L
    shift: Tensor | None = None  # [layers, 1, width]; a vector is read as shift + scale · h
    scale: Tensor | None = None
    alpha: Tensor | None = None  # [2, layers] weights of structure and of relations, each summing to one

    def outputs(self, vectors: Vectors, words: np.ndarray) -> Tensor:
        """[words, rank + labels], always in fp32."""
        inputs = standardised(vectors.gather(self.layers, words), self.shift, self.scale).float()
        if self.alpha is None:
            return inputs[0] @ self.maps.T
        return mixed_outputs(mix(self.alpha, inputs), self.maps)


def standardised(inputs: Tensor, shift: Tensor | None, scale: Tensor | None) -> Tensor:
    """Changes fp32 `inputs` in place."""
    if shift is None or scale is None:
        return inputs
    inputs = inputs.float()
    return torch.addcmul(shift, inputs, scale, out=inputs)


def mix(alpha: Tensor, inputs: Tensor) -> Tensor:
    """[2, layers] and [layers, words, width] to [2, words, width]."""
    return (alpha @ inputs.flatten(1)).view(2, *inputs.shape[1:])


def mixed_outputs(mixed: Tensor, maps: Tensor) -> Tensor:
    return torch.cat([mixed[0] @ maps[:PROBE_RANK].T, mixed[1] @ maps[PROBE_RANK:].T], 1)


def layers_read(layer: Layer, blocks: int) -> tuple[int, ...]:
    return tuple(range(blocks + 1)) if layer == "mix" else (layer,)


def to_arrays(folds: Sequence[Probe]) -> Arrays:
    """Every array has the folds as its first axis; an ordinary run has one."""
    names = [name for name in _FIELDS if getattr(folds[0], name) is not None]
    return {name: torch.stack([getattr(probe, name) for probe in folds]).cpu().numpy() for name in names}


def from_arrays(arrays: Arrays, layers: tuple[int, ...], device: torch.device) -> list[Probe]:
    tensors = {name: torch.from_numpy(arrays[name]).to(device) for name in _FIELDS if name in arrays}
    folds = range(len(arrays["maps"]))
    return [Probe(layers, **{name: tensor[fold] for name, tensor in tensors.items()}) for fold in folds]
