"""Batches of gold trees, packed so that few pairs of words are padding.

A batch has a *lane* for each seed or fold that trains side by side. The host only says which word goes
where, in one array; distances and weights are then looked up on the device.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from probing.corpus.gold import UNSEEN, Gold, tree_distances
from probing.encoders.arithmetic import Arithmetic

_PAIRS_AT_ONCE = 1 << 22


class BatchShape(NamedTuple):
    lanes: int
    words: int
    rows: int
    size: int


@dataclass(frozen=True)
class TreeBatch:
    """Sentences share rows as wide as the longest of them. Padding, and pairs of two sentences, weigh 0."""

    vector_rows: Tensor  # [lanes × words] where each word's vector lies
    slots: Tensor  # [lanes, rows, size] the word in each slot, counted through the lanes
    places: Tensor  # [lanes × words] the slot of each word, likewise
    distances: Tensor  # [lanes, rows, size, size]
    pair_weights: Tensor  # [lanes, rows, size, size]
    labels: Tensor  # [lanes, words]
    word_weights: Tensor  # [lanes, words]
    sentences: Tensor  # [lanes] how many the loss is a mean over


class Targets:
    """What a probe should read out of a set of sentences."""

    def __init__(self, gold: Gold, favour_near_pairs: bool, arithmetic: Arithmetic) -> None:
        self.gold, self._near, self._rounded = gold, favour_near_pairs, arithmetic.rounded
        lengths, words = gold.lengths, len(gold.heads)
        corners = np.cumsum(lengths**2) - lengths**2
        distances = np.zeros((lengths**2).sum(), np.int16)  # every sentence's matrix, one after another
        totals = np.square(lengths).astype(np.float32)  # what a sentence's weights are divided by
        for size in np.unique(lengths):
            alike = np.flatnonzero(lengths == size)
            for chunk in np.array_split(alike, min(len(alike), 1 + len(alike) * size**2 // _PAIRS_AT_ONCE)):
                found = tree_distances(gold.heads[gold.words(chunk)].reshape(-1, size))
                distances[corners[chunk, None] + np.arange(size**2)] = found.reshape(len(chunk), -1)
                if favour_near_pairs:
                    weights = (found > 0).astype(np.float32) / np.maximum(found, 1)
                    totals[chunk] = weights.sum((1, 2)).clip(1)
        sentence = np.repeat(np.arange(len(lengths)), lengths)
        first = gold.starts[sentence]
        # Word j's distance from word i lies at origin[i] + j. One more word stands for an empty slot.
        origin = corners[sentence] + (np.arange(words) - first) * lengths[sentence] - first
        tables = (
            distances,
            np.append(sentence, -1),
            np.append(origin, -words),
            np.append(totals[sentence], np.float32(1)),
        )
        # On a CPU, numpy does these small sums in a third of torch's time.
        self._tables: Any = tables if arithmetic.on_cpu else tuple(map(arithmetic.put, tables))

    def means(self, sentences: np.ndarray) -> tuple[int, int]:
        """How many sentences, and words with a known label, the loss of these is a mean over."""
        return len(sentences), int((self.gold.labels[self.gold.words(sentences)] != UNSEEN).sum())

    def lay_out(
        self, lanes: Sequence[np.ndarray], vector_row: np.ndarray, means: Sequence[tuple[int, int]] = ()
    ) -> tuple[np.ndarray, BatchShape]:
        """The sentences of each lane as the numbers that `batch` takes. By default `means` are their own."""
        gold = self.gold
        lanes = [lane[np.argsort(-gold.lengths[lane], kind="stable")] for lane in lanes]
        lengths = [gold.lengths[lane] for lane in lanes]
        size = self._rounded(max(int(own[0]) for own in lengths if len(own)), 16)
        firsts = [_first_fit(own.tolist(), size) for own in lengths]
        rows = self._rounded(max(max(own, default=0) for own in firsts) // size + 1, 4)
        width = min(self._rounded(max(int(own.sum()) for own in lengths), 64, on_cpu=16), rows * size)
        shape = BatchShape(len(lanes), width, rows, size)
        numbers = np.zeros(len(lanes) * (3 * width + 2 * rows * size + 2), np.int64)
        (vector_rows, labels, places), (slots, slot_words), counts = _parts(numbers, shape)
        labels[:], slot_words[:] = UNSEEN, len(gold.heads)
        for lane, (sentences, sizes, first) in enumerate(zip(lanes, lengths, firsts, strict=True)):
            words = gold.words(sentences)
            order = np.arange(len(words))
            own = np.repeat(np.array(first, np.int64) - (np.cumsum(sizes) - sizes), sizes) + order
            vector_rows[lane, : len(words)], labels[lane, : len(words)] = (
                vector_row[words],
                gold.labels[words],
            )
            slots[lane, own], slot_words[lane, own] = order, words
            places[lane] = slot_words[lane].argmax()  # padding takes an empty slot, which nothing pulls at
            places[lane, : len(words)] = own
            slots[lane] += lane * width
            places[lane] += lane * rows * size
            counts[:, lane] = means[lane] if means else (len(sentences), len(words))
        return numbers, shape

    def batch(self, numbers: Tensor, shape: BatchShape) -> TreeBatch:
        all_distances, sentence_of, origin, total = self._tables
        parts = _parts(numbers.numpy() if isinstance(total, np.ndarray) else numbers, shape)
        (vector_rows, labels, places), by_slot, counts = parts
        slots, word = by_slot.reshape(2, shape.lanes, shape.rows, shape.size)
        sentence, (sentences, words) = sentence_of[word], _floats(counts)
        # A pair of two sentences looks up place 0: the first word's distance from itself.
        pairs = origin[word][..., None] + word[..., None, :]
        pairs *= sentence[..., None] == sentence[..., None, :]
        distances = _floats(all_distances[pairs])
        weights = distances.clip(0, 1) / distances.clip(1) if self._near else distances.clip(0, 1)
        weights *= 1 / (total[word] * sentences[:, None, None])[..., None]
        arrays = vector_rows.reshape(-1), slots, places.reshape(-1), distances, weights, labels.clip(0)
        return TreeBatch(*map(torch.as_tensor, (*arrays, (labels != UNSEEN) / words[:, None], sentences)))


def _floats(values: Any) -> Any:
    return values.astype(np.float32) if isinstance(values, np.ndarray) else values.float()


def _parts(numbers: np.ndarray | Tensor, shape: BatchShape) -> tuple[Any, ...]:
    """[3, lanes, words], [2, lanes, slots] and [2, lanes]"""
    words, counts = 3 * shape.lanes * shape.words, 2 * shape.lanes
    return (
        numbers[:words].reshape(3, shape.lanes, -1),
        numbers[words:-counts].reshape(2, shape.lanes, -1),
        numbers[-counts:].reshape(2, -1),
    )


def _first_fit(lengths: list[int], size: int) -> list[int]:
    """The first slot of each sentence, counted through the rows."""
    free, firsts = [size] * len(lengths), []
    for length in lengths:
        row = 0
        while free[row] < length:
            row += 1
        firsts.append((row + 1) * size - free[row])
        free[row] -= length
    return firsts
