"""From a probe's outputs to labelled trees, many sentences at once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from probing.corpus.gold import ROOT, word_numbers
from probing.encoders.batches import longest_first
from probing.encoders.vectors import Vectors
from probing.heads.depprobe.losses import squared_distances
from probing.heads.depprobe.probe import Probe
from probing.methods.recipes import PROBE_RANK

_WORDS_AT_ONCE = 4096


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


def predicted_distances(outputs: Tensor) -> Tensor:
    """[sentences, n, rank + labels] to [sentences, n, n]."""
    points = outputs[:, :, :PROBE_RANK]
    return squared_distances(points - points[:, :1])  # near the origin, less is lost to rounding


def decode(outputs: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """Heads and labels, [sentences, n] each, from padded outputs."""
    logs = outputs[:, :, PROBE_RANK:].log_softmax(-1)
    roots = logs[:, :, ROOT].nan_to_num().masked_fill(~present, -torch.inf).argmax(1)
    heads = spanning_trees(predicted_distances(outputs), present, roots)
    return heads, torch.where(heads == 0, ROOT, logs[:, :, 1:].argmax(2) + 1)


def parse(
    folds: Sequence[Probe], fold_of: np.ndarray, vectors: Vectors, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Flat heads and labels. Each sentence is parsed by the probe of its fold."""
    heads, labels = np.zeros((2, lengths.sum()), np.int32)
    starts = np.cumsum(lengths) - lengths
    for fold, probe in enumerate(folds):
        own = np.flatnonzero(fold_of == fold)
        for numbers in longest_first(lengths, _WORDS_AT_ONCE // min(len(probe.layers), 4), own):
            words, sizes = word_numbers(lengths, numbers, starts), lengths[numbers]
            present = vectors.arithmetic.put(np.arange(sizes[0]) < sizes[:, None])
            flat = probe.outputs(vectors, words)
            padded = flat.new_zeros(*present.shape, flat.shape[1])
            padded[present] = flat
            heads[words], labels[words] = (found[present].cpu().numpy() for found in decode(padded, present))
    return heads, labels
