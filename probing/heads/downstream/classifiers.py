"""What every model of a task offers the training loop, and the linear head for an encoder's vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from probing.corpus.examples import halves

_LEAST_BATCH = 4  # pairs whose own mean and variance will do
_SPREAD = 1 / 8  # the features are many and move together, so that at 1 / 2 the head's steps are too long


@dataclass(frozen=True)
class Inputs:
    forms: Sequence[Sequence[str]]
    vectors: Tensor | None = None  # [words, hidden_size], where there is an encoder


class Classifier(nn.Module):
    """`forward` gives [predictions, labels]: a row for each word, or for each pair."""

    def loss(self, inputs: Inputs, gold: Tensor) -> Tensor:
        """Summed over the predictions."""
        return functional.cross_entropy(self(inputs).float(), gold, reduction="sum")

    def predict(self, inputs: Inputs) -> Tensor:
        return self(inputs).argmax(1)

    def settle(self, sample: Iterable[Inputs]) -> None:
        """Called before scoring, with training examples that are read only if it takes them."""


class LinearHead(Classifier):
    """A pair is encoded together, and read as the means u and v of its halves, |u − v| and u ⊙ v."""

    def __init__(self, hidden_size: int, labels: int, pairs: bool, dropout: float) -> None:
        super().__init__()
        self.pairs, self.dropout = pairs, nn.Dropout(dropout)
        self.linear = nn.Linear(4 * hidden_size if pairs else hidden_size, labels)
        nn.init.zeros_(self.linear.weight)
        self.scaling: Tensor  # a vector is read as shift + scale · h, which standardises frozen ones
        self.register_buffer("scaling", torch.stack([torch.zeros(hidden_size), torch.ones(hidden_size)]))

    def features(self, inputs: Inputs) -> Tensor:
        assert inputs.vectors is not None
        vectors = torch.addcmul(self.scaling[0], inputs.vectors.float(), self.scaling[1])
        if not self.pairs:
            return vectors
        sizes = [size for forms in inputs.forms for a, b in [halves(forms)] for size in (len(a), 1, len(b))]
        parts = vectors.split(sizes)
        u, v = (torch.stack([part.mean(0) for part in parts[side::3]]) for side in (0, 2))
        return torch.cat([u, v, (u - v).abs(), u * v], 1)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.linear(self.dropout(self.features(inputs)))


class NormedPairHead(LinearHead):
    """For an encoder that is fine-tuned on pairs: each feature is standardised over the batch.

    In some last layers, such as XLM-R's, the means of all sentences are nearly one vector, and a head on
    the raw features is slow to learn anything.
    """

    def __init__(self, hidden_size: int, labels: int, pairs: bool, dropout: float) -> None:
        super().__init__(hidden_size, labels, pairs, dropout)
        self.register_buffer("_variance", torch.ones(self.linear.in_features))
        self.register_buffer("_mean", torch.zeros(self.linear.in_features))

    def settle(self, sample: Iterable[Inputs]) -> None:
        # Averages kept during training would lag behind the encoder, and hold its dropout.
        features = torch.cat([self.features(inputs) for inputs in sample])
        self._variance, self._mean = torch.var_mean(features, 0, correction=0)

    def forward(self, inputs: Inputs) -> Tensor:
        features, variance, mean = self.features(inputs), self._variance, self._mean
        if self.training and len(features) >= _LEAST_BATCH:
            variance, mean = torch.var_mean(features, 0, correction=0)
            self._variance, self._mean = variance.detach(), mean.detach()
        return self.linear(self.dropout((features - mean) * (variance + 1e-6).rsqrt() * _SPREAD))
