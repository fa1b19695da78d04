"""Gold trees as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probing.corpus.sentences import Sentence

ROOT = 0  # a label set begins with the labels of words that have head 0, the commonest first
UNSEEN = -1


def word_numbers(lengths: np.ndarray, sentences: np.ndarray, starts: np.ndarray | None = None) -> np.ndarray:
    """The words of these sentences, counted through all sentences in file order."""
    first = (np.cumsum(lengths) - lengths if starts is None else starts)[sentences]
    sizes = lengths[sentences]
    return np.repeat(first - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


@dataclass(frozen=True)
class Gold:
    lengths: np.ndarray  # [sentences]
    starts: np.ndarray  # [sentences]
    heads: np.ndarray  # [words]
    labels: np.ndarray  # [words] places in the label set, or UNSEEN

    def words(self, sentences: np.ndarray) -> np.ndarray:
        return word_numbers(self.lengths, sentences, self.starts)


def gold_of(sentences: Sequence[Sentence], labels: Sequence[str], roots: int = 1) -> Gold:
    """The first `roots` labels are those of roots. A root with another label is still taught as a root."""
    places = list(enumerate(name.lower() for name in labels))
    of_root, of_other = ({name: at for at, name in some} for some in (places[:roots], places[roots:]))
    lengths = np.array([len(sentence) for sentence in sentences], np.int64)
    heads = np.fromiter((head for s in sentences for head in s.heads), np.int64)
    named = (
        of_other.get(name, UNSEEN) if head else of_root.get(name, ROOT)
        for s in sentences
        for head, name in zip(s.heads, s.relations, strict=True)
    )
    return Gold(lengths, np.cumsum(lengths) - lengths, heads, np.fromiter(named, np.int64))


def tree_distances(heads: np.ndarray) -> np.ndarray:
    """The number of edges between every two words: [trees, n] heads give [trees, n, n]."""
    count, size = heads.shape
    above = np.zeros((count, size, size + 1), np.float32)  # whether word k is word i or lies above it
    trees, words = np.ogrid[:count, :size]
    parent = np.concatenate([np.zeros((count, 1), np.int64), heads], axis=1)
    at = np.broadcast_to(words + 1, heads.shape)
    while at.any():
        above[trees, words, at] = 1
        at = parent[trees, at]
    above = above[:, :, 1:]
    depth = above.sum(2)
    return (depth[:, :, None] + depth[:, None, :] - 2 * above @ above.transpose(0, 2, 1)).astype(np.int16)
