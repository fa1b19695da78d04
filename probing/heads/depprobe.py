"""DepProbe: B's squared distances give an undirected tree, and L's labels its root and relations."""

import torch
from torch import Tensor

from probing.heads.batches import TreeBatch
from probing.heads.decoding import best_labels, spanning_trees
from probing.heads.probe import ProbeHead


def squared_distances(points: Tensor) -> Tensor:
    """[stack, n, rank] to [stack, n, n], by |a − b|² = |a|² + |b|² − 2 a·b."""
    norms = points.square().sum(-1, keepdim=True)
    return torch.baddbmm(norms + norms.mT, points, points.mT, alpha=-2)


class DepProbe(ProbeHead):
    @property
    def maps(self) -> dict[str, int]:
        return {"structure": self.rank, "relations": self.labels}

    def _errors(self, images: Tensor, batch: TreeBatch) -> tuple[Tensor, Tensor]:
        """Each row's points, and predicted minus gold distance: [layers, lanes, rows, size, size]."""
        points = images.flatten(1, 2).index_select(1, batch.slots.view(-1))
        points = points.view(-1, batch.slots.shape[-1], self.rank)
        return points, squared_distances(points).view(-1, *batch.distances.shape).sub_(batch.distances)

    def loss(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        images, logits = self.split(outputs, -1)
        structure = self._errors(images, batch)[1].abs().mul(batch.pair_weights).sum((2, 3, 4))
        right = logits.log_softmax(-1).gather(3, batch.labels.expand(len(outputs), -1, -1)[..., None])
        return structure - (right[..., 0] * batch.word_weights).sum(2)

    def gradient(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        """Written out, because autograd would keep several matrices of pairs."""
        images, logits = self.split(outputs, -1)
        points, errors = self._errors(images, batch)
        pulls = errors.sign_().mul_(batch.pair_weights * -4).flatten(0, 2)
        pulls.diagonal(dim1=1, dim2=2).sub_(pulls.sum(2))  # now 4 × the Laplacian of the signed weights
        moves = torch.bmm(pulls, points).view(len(outputs), -1, self.rank).index_select(1, batch.places)
        right = batch.labels[..., None] == torch.arange(self.labels, device=logits.device)
        of_logits = logits.softmax(-1).sub_(right.float()).mul_(batch.word_weights[..., None])
        return torch.cat([moves.view(images.shape), of_logits], 3)

    def distances(self, outputs: Tensor) -> Tensor:
        points = self.split(outputs, -1)[0]
        return squared_distances(points - points[:, :1])  # near the origin, less is lost to rounding

    def decode(self, outputs: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        logs = self.split(outputs, -1)[1].log_softmax(-1)
        roots = logs[:, :, : self.roots].logsumexp(2).nan_to_num().masked_fill(~present, -torch.inf).argmax(1)
        heads = spanning_trees(self.distances(outputs), present, roots)
        return heads, best_labels(logs, heads, self.roots)
