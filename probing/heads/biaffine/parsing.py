"""A parser: the biaffine head on an encoder that is fine-tuned, or on frozen vectors."""

import numpy as np
import torch
from torch import Tensor

from probing.corpus.gold import Gold, word_numbers
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.batches import longest_first
from probing.encoders.vectors import Reader
from probing.heads.biaffine.scorer import BiaffineHead, Padding

_WORDS_AT_ONCE = 2048


def batch_loss(
    head: BiaffineHead, read: Reader, gold: Gold, arithmetic: Arithmetic, numbers: np.ndarray
) -> Tensor:
    words, vectors = gold.words(numbers), read(numbers)
    heads, labels = arithmetic.put(gold.heads[words]), arithmetic.put(gold.labels[words])
    with arithmetic.encoding():
        return head.loss(vectors, Padding(gold.lengths[numbers], arithmetic), heads, labels)


def parse(
    head: BiaffineHead, read: Reader, lengths: np.ndarray, arithmetic: Arithmetic
) -> tuple[np.ndarray, np.ndarray]:
    """Flat heads and labels."""
    return parse_with_probabilities(head, read, lengths, arithmetic)[:2]


@torch.no_grad()
def parse_with_probabilities(
    head: BiaffineHead, read: Reader, lengths: np.ndarray, arithmetic: Arithmetic
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With the probabilities of each word's head, and of head and label together: [words, 2]."""
    heads, labels = np.zeros((2, lengths.sum()), np.int32)
    probabilities = np.zeros((lengths.sum(), 2), np.float32)
    for numbers in longest_first(lengths, _WORDS_AT_ONCE):
        words, padding = word_numbers(lengths, numbers), Padding(lengths[numbers], arithmetic)
        heads[words], labels[words], probabilities[words] = head.parse(read(numbers), padding)
    return heads, labels, probabilities
