"""What every probe is: linear maps of frozen vectors, with a loss and a way to read trees out of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from probing.heads.batches import TreeBatch
from probing.methods.layer_names import Layer
from probing.store.fits import Arrays

_FIELDS = ("maps", "shift", "scale", "alpha")


class ProbeHead(ABC):
    """A kind of probe. It holds no weights: its `outputs` have the images under all its maps side by side."""

    def __init__(self, maps: dict[str, int], roots: int = 1) -> None:
        """`maps` has the rows of each, by name; in a mix each learns its own α. `roots` labels are roots'."""
        self.maps, self.roots = maps, roots

    @abstractmethod
    def loss(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        """[layers, lanes, words, rows of all maps] to [layers, lanes]."""

    @abstractmethod
    def decode(self, outputs: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Heads and labels, [sentences, n] each, from outputs that are padded to [sentences, n, rows]."""

    def gradient(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        """Of each probe's loss, with respect to its outputs."""
        return torch.autograd.grad(self.loss(outputs.requires_grad_(), batch).sum(), outputs)[0]

    def distances(self, outputs: Tensor) -> Tensor:
        """[sentences, n, n], where the method's record says that it predicts them."""
        raise NotImplementedError

    def depths(self, outputs: Tensor) -> Tensor | None:
        """[sentences, n], if it predicts them."""
        return None

    def split(self, stacked: Tensor, dim: int) -> Sequence[Tensor]:
        """Weights or outputs, by map."""
        return stacked.split(list(self.maps.values()), dim)


@dataclass(frozen=True)
class Probe:
    """Trained weights."""

    layers: tuple[int, ...]  # one, or for a mix all
    maps: np.ndarray  # [rows of all maps, hidden]
    shift: np.ndarray | None = None  # [layers, 1, hidden]; a vector is read as shift + scale · h
    scale: np.ndarray | None = None
    alpha: np.ndarray | None = None  # [maps, layers], each row summing to one


def standardised(inputs: Tensor, shift: Tensor | None, scale: Tensor | None) -> Tensor:
    """Changes fp32 `inputs` in place."""
    if shift is None or scale is None:
        return inputs
    inputs = inputs.float()
    return torch.addcmul(shift, inputs, scale, out=inputs)


def mix(alpha: Tensor, inputs: Tensor) -> Tensor:
    """[lanes, maps, layers] and [layers, lanes, words, hidden] to [lanes, maps, words, hidden]."""
    return (alpha @ inputs.flatten(2).transpose(0, 1)).unflatten(2, inputs.shape[2:])


def mixed_outputs(head: ProbeHead, mixed: Tensor, maps: Tensor) -> Tensor:
    """Each map reads its own mix: [lanes, words, rows of all maps]."""
    return torch.cat(
        [own @ rows.mT for own, rows in zip(mixed.unbind(1), head.split(maps, 1), strict=True)], 2
    )


def layers_read(layer: Layer, depth: int) -> tuple[int, ...]:
    return tuple(range(depth + 1)) if layer == "mix" else (layer,)


def to_arrays(probes: Sequence[Probe]) -> Arrays:
    """With the probes as each array's first axis. A stored fit has one for each fold."""
    names = [name for name in _FIELDS if getattr(probes[0], name) is not None]
    return {name: np.stack([getattr(probe, name) for probe in probes]) for name in names}


def from_arrays(arrays: Arrays, layers: tuple[int, ...]) -> list[Probe]:
    names = [name for name in _FIELDS if name in arrays]
    return [
        Probe(layers, **{name: arrays[name][fold] for name in names}) for fold in range(len(arrays["maps"]))
    ]
