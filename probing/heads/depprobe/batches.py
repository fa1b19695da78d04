"""Batches of gold trees, packed so that few pairs of words are padding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from probing.corpus.gold import UNSEEN, Gold, tree_distances
from probing.encoders.arithmetic import Arithmetic
from probing.methods.recipes import PROBE_BATCH

_PAIRS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class TreeBatch:
    """Sentences share rows as wide as the longest of them. Pairs of two sentences have no weight."""

    words: np.ndarray  # [words] counted in file order
    slots: Tensor  # [rows, size] the word of this batch in each slot
    places: Tensor  # [words] the flat slot of each word
    distances: Tensor  # [rows, size, size]
    pair_weights: Tensor  # [rows, size, size]
    labels: Tensor  # [words]
    word_weights: Tensor  # [words]


class Targets:
    """What a probe should read out of a set of sentences."""

    def __init__(self, gold: Gold, favour_near_pairs: bool, arithmetic: Arithmetic) -> None:
        self.gold, self._near, self._put = gold, favour_near_pairs, arithmetic.put
        self._distances: dict[int, np.ndarray] = {}
        self._totals = np.square(gold.lengths).astype(np.float32)  # what a sentence's weights are divided by
        for size in np.unique(gold.lengths):
            alike = np.flatnonzero(gold.lengths == size)
            for chunk in np.array_split(alike, min(len(alike), 1 + len(alike) * size**2 // _PAIRS_AT_ONCE)):
                distances = tree_distances(gold.heads[gold.words(chunk)].reshape(-1, size))
                self._distances.update(zip(chunk.tolist(), distances, strict=True))
                if favour_near_pairs:
                    self._totals[chunk] = self._weights(distances).sum((1, 2)).clip(1)

    def _weights(self, distances: np.ndarray) -> np.ndarray:
        paired = (distances > 0).astype(np.float32)
        return paired / np.maximum(distances, 1) if self._near else paired

    def shuffled(self, sentences: np.ndarray, seed: int, epoch: int) -> Iterator[TreeBatch]:
        """The order depends on the seed alone, never on which probes train together."""
        for batch in _chunks(np.random.default_rng([seed, epoch]).permutation(sentences)):
            yield self.batch(batch, len(batch), int(self.gold.lengths[batch].sum()))

    def whole(self, sentences: np.ndarray) -> list[TreeBatch]:
        """Batches whose losses add up to the loss of all these sentences."""
        known = int((self.gold.labels[self.gold.words(sentences)] != UNSEEN).sum())
        by_length = sentences[np.argsort(self.gold.lengths[sentences], kind="stable")]
        return [self.batch(batch, len(sentences), known) for batch in _chunks(by_length)]

    def batch(self, sentences: np.ndarray, sentences_in_mean: int, words_in_mean: int) -> TreeBatch:
        sentences = sentences[np.argsort(-self.gold.lengths[sentences], kind="stable")]
        lengths = self.gold.lengths[sentences]
        size = int(lengths[0])
        corners = _first_fit(lengths.tolist(), size)
        rows = max(corners)[0] + 1
        distances = np.zeros((rows, size, size), np.float32)
        shares = np.zeros((rows, size, 1), np.float32)
        for sentence, length, (row, at) in zip(sentences.tolist(), lengths.tolist(), corners, strict=True):
            distances[row, at : at + length, at : at + length] = self._distances[sentence]
            shares[row, at : at + length] = 1 / (self._totals[sentence] * sentences_in_mean)
        words = self.gold.words(sentences)
        first_slots = np.array([row * size + at for row, at in corners])
        places = np.repeat(first_slots - (np.cumsum(lengths) - lengths), lengths) + np.arange(len(words))
        slots = np.zeros(rows * size, np.int64)
        slots[places] = np.arange(len(words))
        labels = self.gold.labels[words]
        arrays = (
            *(slots.reshape(rows, size), places, distances, self._weights(distances) * shares),
            *(labels.clip(0), (labels != UNSEEN).astype(np.float32) / words_in_mean),
        )
        return TreeBatch(words, *map(self._put, arrays))


def _chunks(sentences: np.ndarray) -> list[np.ndarray]:
    return np.split(sentences, range(PROBE_BATCH, len(sentences), PROBE_BATCH))


def _first_fit(lengths: list[int], size: int) -> list[tuple[int, int]]:
    """The row and first slot of each sentence."""
    filled: list[int] = []
    corners = []
    for length in lengths:
        row = next((row for row, used in enumerate(filled) if used + length <= size), len(filled))
        if row == len(filled):
            filled.append(0)
        corners.append((row, filled[row]))
        filled[row] += length
    return corners
