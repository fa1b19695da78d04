"""DepProbe's loss and its gradient, for a stack of probes at once.

`outputs` is [probes, words, rank + labels]: B·h and L·h side by side. The gradient is written out
because autograd would keep a difference vector for every pair of words, or several matrices of pairs.
"""

import torch
from torch import Tensor

from probing.heads.depprobe.batches import TreeBatch
from probing.methods.recipes import PROBE_RANK


def squared_distances(points: Tensor) -> Tensor:
    """[stack, n, rank] to [stack, n, n], by |a − b|² = |a|² + |b|² − 2 a·b."""
    norms = points.square().sum(-1, keepdim=True)
    return torch.baddbmm(norms + norms.mT, points, points.mT, alpha=-2)


def _errors(outputs: Tensor, batch: TreeBatch) -> tuple[Tensor, Tensor]:
    """Points [probes × rows, size, rank], and predicted minus gold distance [probes, rows, size, size]."""
    points = outputs[:, :, :PROBE_RANK].index_select(1, batch.slots.view(-1))
    points = points.view(-1, batch.slots.shape[1], PROBE_RANK)
    return points, squared_distances(points).view(-1, *batch.distances.shape).sub_(batch.distances)


def loss(outputs: Tensor, batch: TreeBatch) -> Tensor:
    """[probes]"""
    structure = _errors(outputs, batch)[1].abs_().flatten(1) @ batch.pair_weights.view(-1)
    logs = outputs[:, :, PROBE_RANK:].log_softmax(-1)
    right = logs.gather(2, batch.labels.expand(len(outputs), -1)[:, :, None])[:, :, 0]
    return structure - right @ batch.word_weights


def gradient(outputs: Tensor, batch: TreeBatch) -> Tensor:
    """Of each probe's loss, with respect to its outputs."""
    points, errors = _errors(outputs, batch)
    pulls = errors.sign_().mul_(batch.pair_weights * -4).flatten(0, 1)
    pulls.diagonal(dim1=1, dim2=2).sub_(pulls.sum(2))  # now 4 × the Laplacian of the signed weights
    moves = torch.bmm(pulls, points).view(len(outputs), -1, PROBE_RANK).index_select(1, batch.places)
    chances = outputs[:, :, PROBE_RANK:].softmax(-1)
    right = batch.labels[:, None] == torch.arange(chances.shape[2], device=chances.device)
    return torch.cat([moves, chances.sub_(right.float()).mul_(batch.word_weights[:, None])], 2)
