"""From probes' outputs to labelled trees, for many probes and sentences at once."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from probing.corpus.gold import word_numbers
from probing.encoders.batches import longest_first
from probing.encoders.vectors import Vectors
from probing.heads.probe import Probe, ProbeHead, mix, mixed_outputs, standardised, to_arrays

_WORDS_AT_ONCE = 4096
_FLOATS_AT_ONCE = 1 << 27  # of vectors, over all probes


def spanning_trees(distances: Tensor, present: Tensor, roots: Tensor) -> Tensor:
    """Prim's algorithm grown from each root, which also directs the edges. Heads count from 1.

    `distances` is [sentences, n, n], `present` [sentences, n] and `roots` [sentences].
    """
    rows = torch.arange(len(roots), device=roots.device)
    places = torch.arange(present.shape[1], device=roots.device)
    outside, newest = present, roots
    nearest = torch.full(present.shape, torch.inf, device=roots.device)
    heads = torch.zeros_like(present, dtype=torch.int64)
    distances = distances.nan_to_num()  # finite, so that every word finds a head
    for _ in range(present.shape[1] - 1):
        outside = outside & (places != newest[:, None])
        offered = distances[rows, newest]
        closer = outside & (offered < nearest)
        heads = torch.where(closer, newest[:, None] + 1, heads)
        nearest = torch.where(closer, offered, nearest).masked_fill_(~outside, torch.inf)
        newest = nearest.argmin(1)
    return heads


def best_labels(scores: Tensor, heads: Tensor, roots: int) -> Tensor:
    """[..., labels] to [...]: of the first `roots` labels for a root, and of the rest for other words."""
    return torch.where(heads == 0, scores[..., :roots].argmax(-1), scores[..., roots:].argmax(-1) + roots)


class Readout:
    """Probes of single layers, or mixes of one fold, on the device."""

    def __init__(self, head: ProbeHead, probes: Sequence[Probe], vectors: Vectors) -> None:
        self._head, self._vectors = head, vectors
        self._weights = {name: vectors.arithmetic.put(array) for name, array in to_arrays(probes).items()}
        mixes = "alpha" in self._weights  # these read the same layers, standardised alike
        self._layers = probes[0].layers if mixes else [probe.layers[0] for probe in probes]
        self._scaling = [
            None if each is None else each[0] if mixes else each[:, 0]
            for each in map(self._weights.get, ("shift", "scale"))
        ]

    def outputs(self, words: np.ndarray) -> Tensor:
        """[probes, words, rows of all maps], always in fp32."""
        inputs = standardised(self._vectors.gather(self._layers, words), *self._scaling).float()
        maps, alpha = self._weights["maps"], self._weights.get("alpha")
        if alpha is None:
            return inputs @ maps.mT
        mixed = mix(alpha.flatten(0, 1)[None], inputs[:, None])[0].unflatten(0, alpha.shape[:2])
        return mixed_outputs(self._head, mixed, maps)


def parse(
    head: ProbeHead,
    fits: Sequence[Sequence[Probe]],
    fold_of: np.ndarray,
    vectors: Vectors,
    lengths: np.ndarray,
    watch: Callable[[np.ndarray, Tensor, Tensor, Tensor | None], None] | None = None,
) -> np.ndarray:
    """Flat heads and labels: [fits, 2, words]. A fit has a probe for each fold, which parses that fold.

    `watch` is given each batch's sentence numbers, heads, distances and depths.
    """
    trees, put = np.zeros((len(fits), 2, lengths.sum()), np.int32), vectors.arithmetic.put
    starts = np.cumsum(lengths) - lengths
    budget = min(
        _WORDS_AT_ONCE // min(len(fits[0][0].layers), 4), _FLOATS_AT_ONCE // len(fits) // vectors.hidden_size
    )
    for fold, probes in enumerate(zip(*fits, strict=True)):
        readout = Readout(head, probes, vectors)
        for numbers in longest_first(lengths, budget, np.flatnonzero(fold_of == fold)):
            words, sizes = word_numbers(lengths, numbers, starts), lengths[numbers]
            present = np.arange(sizes[0]) < sizes[:, None]
            slots = present.cumsum().reshape(present.shape) - 1  # padding repeats a sentence's last word
            padded = readout.outputs(words)[:, put(slots)].flatten(0, 1)
            heads, labels = head.decode(padded, put(np.tile(present, (len(fits), 1))))
            if watch:
                watch(numbers, heads, head.distances(padded), head.depths(padded))
            found = torch.stack([heads, labels], 1).cpu().numpy()
            trees[:, :, words] = found.reshape(len(fits), len(sizes), 2, -1).swapaxes(1, 2)[:, :, present]
    return trees
