"""Hewitt and Manning's probes: squared distances under one map, and depths as norms under another."""

import torch
from torch import Tensor

from probing.corpus.gold import ROOT
from probing.heads.batches import TreeBatch
from probing.heads.decoding import spanning_trees
from probing.heads.distances import distance_gradient, distance_loss, predicted_distances
from probing.heads.probe import ProbeHead


class StructuralProbe(ProbeHead):
    def _depth_errors(self, images: Tensor, batch: TreeBatch) -> tuple[Tensor, Tensor]:
        """Predicted minus gold depth, [layers, lanes, words], and each word's weight, [lanes, words]."""
        is_root = ((batch.labels < self.roots) & (batch.word_weights > 0)).view(-1)[batch.slots]
        by_slot = (batch.distances * is_root[:, :, None]).sum(3), (batch.distances > 0).sum(3)
        depths, others = (each.view(-1)[batch.places].view(batch.labels.shape) for each in by_slot)
        return images.square().sum(3) - depths, (others > 0) / ((others + 1) * batch.sentences[:, None])

    def loss(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        points, images = self.split(outputs, -1)
        errors, weights = self._depth_errors(images, batch)
        return distance_loss(points, batch) + (errors.abs() * weights).sum(2)

    def gradient(self, outputs: Tensor, batch: TreeBatch) -> Tensor:
        points, images = self.split(outputs, -1)
        errors, weights = self._depth_errors(images, batch)
        return torch.cat(
            [distance_gradient(points, batch), (2 * errors.sign() * weights)[..., None] * images], 3
        )

    def distances(self, outputs: Tensor) -> Tensor:
        return predicted_distances(self.split(outputs, -1)[0])

    def depths(self, outputs: Tensor) -> Tensor:
        return self.split(outputs, -1)[1].square().sum(2)

    def decode(self, outputs: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The shallowest word is the root, and all others have the one label that stands for none."""
        roots = self.depths(outputs).nan_to_num().masked_fill(~present, torch.inf).argmin(1)
        heads = spanning_trees(self.distances(outputs), present, roots)
        return heads, torch.where(heads == 0, ROOT, self.roots)
