"""DepProbe: B's squared distances give an undirected tree, and L's labels its root and relations."""

import torch
from torch import Tensor

from probing.heads.batches import TreeBatch
from probing.heads.decoding import best_labels, spanning_trees
from probing.heads.distances import distance_gradient, distance_loss, predicted_distances
from probing.heads.probe import ProbeHead


def _label_loss(logits: Tensor, batch: TreeBatch) -> Tensor:
    right = logits.log_softmax(-1).gather(3, batch.labels.expand(len(logits), -1, -1)[..., None])
    return -(right[..., 0] * batch.word_weights).sum(2)


def _label_gradient(logits: Tensor, batch: TreeBatch) -> Tensor:
    right = batch.labels[..., None] == torch.arange(logits.shape[-1], device=logits.device)
    return logits.softmax(-1).sub_(right.float()).mul_(batch.word_weights[..., None])


class DepProbe(ProbeHead):
    def loss(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        images, logits = self.split(outputs, -1)
        return distance_loss(images, batch) + _label_loss(logits, batch)

    def gradient(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        images, logits = self.split(outputs, -1)
        return torch.cat([distance_gradient(images, batch), _label_gradient(logits, batch)], 3)

    def distances(self, outputs: Tensor) -> Tensor:
        return predicted_distances(self.split(outputs, -1)[0])

    def decode(self, outputs: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        logs = self.split(outputs, -1)[1].log_softmax(-1)
        roots = logs[:, :, : self.roots].logsumexp(2).nan_to_num().masked_fill(~present, -torch.inf).argmax(1)
        heads = spanning_trees(self.distances(outputs), present, roots)
        return heads, best_labels(logs, heads, self.roots)


class RelationProbe(ProbeHead):
    """L alone, for a control task. Its trees are chains, which nothing scores."""

    def loss(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        return _label_loss(outputs, batch)

    def gradient(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        return _label_gradient(outputs, batch)

    def decode(self, outputs: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        return present.cumsum(1) - 1, outputs.argmax(2)
