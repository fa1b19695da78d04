"""The baselines' word vectors: those of a fastText file, which stay fixed, or else their own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from probing.encoders.arithmetic import Arithmetic

_OWN_WIDTH = 100
_FORGET = 0.5  # how often a word seen once stands in for the unknown one in training


class WordTable(nn.Module):
    """Row 0 is the unknown word's."""

    def __init__(self, train: Sequence[str], given: dict[str, np.ndarray] | None) -> None:
        super().__init__()
        self.letters = sorted(set("".join(train)))
        counts = Counter(word.lower() for word in train)
        self._rows = {word: row for row, word in enumerate(given or counts, 1)}
        if given:
            values = np.stack([np.zeros_like(next(iter(given.values()))), *given.values()])
            # Files differ in scale, and fastText's are small beside the character features.
            self.table = nn.Embedding.from_pretrained(torch.from_numpy(values / (2 * values[1:].std() or 1)))
            self._rare = set()
        else:
            self.table = nn.Embedding(1 + len(counts), _OWN_WIDTH)
            nn.init.normal_(self.table.weight, std=0.2)
            self._rare = {self._rows[word] for word, count in counts.items() if count == 1}
        self.width = self.table.embedding_dim

    def forward(self, words: Sequence[str]) -> Tensor:
        rows = [self._rows.get(word) or self._rows.get(word.lower(), 0) for word in words]
        if self.training and self._rare:
            forgotten = (torch.rand(len(rows)) < _FORGET).tolist()
            rows = [
                0 if lost and row in self._rare else row for row, lost in zip(rows, forgotten, strict=True)
            ]
        return self.table(beside(self.table.weight, np.array(rows)))


def beside(other: Tensor, values: np.ndarray) -> Tensor:
    return Arithmetic(other.device).put(values)


def padded(flat: Tensor, lengths: Sequence[int]) -> tuple[Tensor, Tensor]:
    """[words, …] as [sentences, positions, …], and which positions hold a word."""
    present = np.arange(max(lengths)) < np.array(lengths)[:, None]
    rows = flat.new_zeros(present.size, *flat.shape[1:]).index_copy(
        0, beside(flat, np.flatnonzero(present)), flat
    )
    return rows.unflatten(0, present.shape), beside(flat, present)
