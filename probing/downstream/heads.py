"""What every model of a task offers the training loop, and the linear head for an encoder's vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from probing.treebank.examples import halves


@dataclass(frozen=True)
class Inputs:
    forms: Sequence[Sequence[str]]
    vectors: Tensor | None = None  # [words, width], where there is an encoder


class Classifier(nn.Module):
    """`forward` gives [predictions, labels]: a row for each word, or for each pair."""

    def loss(self, inputs: Inputs, gold: Tensor) -> Tensor:
        """Summed over the predictions."""
        return functional.cross_entropy(self(inputs).float(), gold, reduction="sum")

    def predict(self, inputs: Inputs) -> Tensor:
        return self(inputs).argmax(1)


class LinearHead(Classifier):
    """A pair is encoded together, and read as the means u and v of its halves, |u − v| and u · v."""

    def __init__(self, width: int, labels: int, pairs: bool, dropout: float) -> None:
        super().__init__()
        self.pairs, self.dropout = pairs, nn.Dropout(dropout)
        self.linear = nn.Linear(4 * width if pairs else width, labels)
        nn.init.zeros_(self.linear.weight)

    def forward(self, inputs: Inputs) -> Tensor:
        assert inputs.vectors is not None
        features = inputs.vectors.float()
        if self.pairs:
            sizes = [
                size for forms in inputs.forms for a, b in [halves(forms)] for size in (len(a), 1, len(b))
            ]
            parts = features.split(sizes)
            u, v = (torch.stack([part.mean(0) for part in parts[side::3]]) for side in (0, 2))
            features = torch.cat([u, v, (u - v).abs(), u * v], 1)
        return self.linear(self.dropout(features))
