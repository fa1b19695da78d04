"""Tree distances as squared distances of points: the loss that DepProbe and the structural probe share."""

import torch
from torch import Tensor

from probing.heads.batches import TreeBatch


def squared_distances(points: Tensor) -> Tensor:
    """[stack, n, rank] to [stack, n, n], by |a − b|² = |a|² + |b|² − 2 a·b."""
    norms = points.square().sum(-1, keepdim=True)
    return torch.baddbmm(norms + norms.mT, points, points.mT, alpha=-2)


def predicted_distances(points: Tensor) -> Tensor:
    return squared_distances(points - points[:, :1])  # near the origin, less is lost to rounding


def _errors(images: Tensor, batch: TreeBatch) -> tuple[Tensor, Tensor]:
    """Each row's points, and predicted minus gold distance: [layers, lanes, rows, size, size]."""
    points = images.flatten(1, 2).index_select(1, batch.slots.view(-1))
    points = points.view(-1, batch.slots.shape[-1], images.shape[-1])
    return points, squared_distances(points).view(-1, *batch.distances.shape).sub_(batch.distances)


def distance_loss(images: Tensor, batch: TreeBatch) -> Tensor:
    """[layers, lanes, words, rank] to [layers, lanes]."""
    return _errors(images, batch)[1].abs().mul(batch.pair_weights).sum((2, 3, 4))


def distance_gradient(images: Tensor, batch: TreeBatch) -> Tensor:
    """Written out, because autograd would keep several matrices of pairs."""
    points, errors = _errors(images, batch)
    pulls = errors.sign_().mul_(batch.pair_weights * -4).flatten(0, 2)
    pulls.diagonal(dim1=1, dim2=2).sub_(pulls.sum(2))  # now 4 × the Laplacian of the signed weights
    moves = torch.bmm(pulls, points).view(len(images), -1, images.shape[-1])
    return moves.index_select(1, batch.places).view(images.shape)
