"""Subwords laid out for the encoder: sentences of like length together, long ones in overlapping windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.subwords import Splitter, Subwords


@dataclass(frozen=True)
class Window:
    start: int
    stop: int
    keep_start: int  # each subword is taken from the one window in which it has the most context
    keep_stop: int


@dataclass(frozen=True)
class Batch:
    """One call of the encoder."""

    ids: np.ndarray  # [rows, positions], padded on the right
    mask: np.ndarray  # [rows, positions]
    kept: np.ndarray  # [subwords] flat positions whose vectors are used
    word: np.ndarray  # [subwords] the word that each belongs to
    segments: np.ndarray | None = None  # [rows, positions], for pairs


def subword_budget(arithmetic: Arithmetic) -> int:
    """Subwords in one call. A CPU is fastest while the activations stay in its cache; a GPU needs filling."""
    return 1024 if arithmetic.on_cpu else 32768


def windows(subwords: int, room: int) -> list[Window]:
    """Windows of at most `room` subwords that overlap by about half."""
    if subwords <= room:
        return [Window(0, subwords, 0, subwords)]
    starts = [*range(0, subwords - room, max(room // 2, 1)), subwords - room]
    cuts = [0, *((left + room + right) // 2 for left, right in pairwise(starts)), subwords]
    return [Window(start, start + room, cuts[i], cuts[i + 1]) for i, start in enumerate(starts)]


def echo_windows(subwords: int, first_copy: int, room: int) -> list[Window]:
    """For the second copy. Each kept subword has a whole copy before it, or else most of a window."""
    step = max(room - first_copy, room // 4, 1)
    stops = [*range(first_copy + step, subwords, step), subwords]
    return [Window(max(stop - room, 0), stop, start, stop) for start, stop in pairwise([first_copy, *stops])]


def rounded_up(size: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16, 24, …"""
    step = 1 << max((size - 1).bit_length() - 2, 0)
    return -(-size // step) * step


def group_by_budget(lengths: Sequence[int], budget: int, *, padded: bool = True) -> Iterator[slice]:
    """Consecutive groups whose padded size stays within the budget; one item alone may exceed it."""
    start, longest = 0, 0
    for index, length in enumerate(lengths):
        full = max(longest, length) * (index - start + 1) > budget
        if index > start and (full or (not padded and length != longest)):
            yield slice(start, index)
            start, longest = index, 0
        longest = max(longest, length)
    if len(lengths):
        yield slice(start, len(lengths))


def longest_first(lengths: np.ndarray, budget: int, numbers: np.ndarray | None = None) -> list[np.ndarray]:
    """The numbers of all sentences, or these, in groups of like length that fit the budget."""
    numbers = np.arange(len(lengths)) if numbers is None else numbers
    order = numbers[np.argsort(-lengths[numbers], kind="stable")]
    return [order[group] for group in group_by_budget(lengths[order].tolist(), budget)]


def lay_out(
    sentences: Sequence[Subwords],
    splitter: Splitter,
    limit: int,
    budget: int,
    *,
    padded: bool = True,
    few_shapes: bool = False,
) -> list[Batch]:
    """Batches that hold every subword of these sentences, whose words are numbered through in order.

    Unless `padded`, only rows of one length share a batch. `few_shapes` rounds the sizes of a batch up.
    """
    prefix, suffix = splitter.prefix, splitter.suffix
    specials = len(prefix) + len(suffix)
    rows, first_word = [], 0
    for sentence in sentences:
        word = np.repeat(np.arange(first_word, first_word + len(sentence.counts)), sentence.counts)
        size, context, room = len(sentence.ids), sentence.context, limit - specials
        own = echo_windows(size, context, room) if context else windows(size, room)
        rows += [(sentence, word, window) for window in own]
        first_word += len(sentence.counts)
    rows.sort(key=lambda row: row[2].start - row[2].stop)
    lengths = [window.stop - window.start + specials for _, _, window in rows]
    batches = []
    for group in group_by_budget(lengths, budget, padded=padded):
        width = lengths[group.start]
        if few_shapes and padded:
            width = min(rounded_up(width), limit)
        ids = np.full((group.stop - group.start, width), splitter.padding, np.int64)
        kept, words, segments = [], [], np.zeros_like(ids)
        for row, (subwords, word, window) in enumerate(rows[group]):
            sequence = [*prefix, *subwords.ids[window.start : window.stop].tolist(), *suffix]
            ids[row, : len(sequence)] = sequence
            shift = row * width + len(prefix) - window.start
            if 0 < subwords.second < window.stop:
                segments[row, max(subwords.second - window.start, 0) + len(prefix) : len(sequence)] = 1
            kept.append(np.arange(window.keep_start + shift, window.keep_stop + shift))
            words.append(word[window.keep_start - subwords.context : window.keep_stop - subwords.context])
        mask = (np.arange(width) < np.array(lengths[group])[:, None]).astype(np.int64)
        if few_shapes:  # the spare rows repeat others, and nothing of them is kept
            shape = (rounded_up(len(ids)), width)
            ids, mask, segments = (np.resize(each, shape) for each in (ids, mask, segments))
        batches.append(
            Batch(
                ids, mask, np.concatenate(kept), np.concatenate(words), segments if segments.any() else None
            )
        )
    return batches
