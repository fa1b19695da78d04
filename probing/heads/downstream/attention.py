"""Parikh et al.'s Decomposable Attention Model, with one hidden layer in each part as in GREEK-BERT."""

import functools
import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from probing.corpus.examples import halves
from probing.corpus.formats.typed import without_marks
from probing.heads.downstream.classifiers import Classifier, Inputs
from probing.heads.downstream.word_table import WordTable, padded

# Thai, Lao, Burmese, Khmer, kana and Han, where each character is taken for a word.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")


@functools.lru_cache(maxsize=100_000)
def words_of_pair(forms: tuple[str, ...]) -> list[list[str]]:
    """Pairs are split at spaces only, which leaves punctuation on the words, and some scripts whole."""
    return [
        [word for form in half for part in _UNSPACED.split(form) if part for word in without_marks(part)]
        for half in halves(forms)
    ]


class DecomposableAttention(Classifier):
    def __init__(self, words: WordTable, labels: int, units: int, dropout: float) -> None:
        super().__init__()

        def network(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(
                nn.Dropout(dropout), nn.Linear(inputs, units), nn.ReLU(), nn.Linear(units, outputs)
            )

        self.words = words
        self.attend, self.compare = network(words.width, units), network(2 * words.width, units)
        self.aggregate = network(2 * units, labels)

    def _side(self, sentences: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor, Tensor]:
        flat, lengths = self.words([word for words in sentences for word in words]), list(map(len, sentences))
        return padded(self.attend(flat), lengths)[0], *padded(flat, lengths)

    def forward(self, inputs: Inputs) -> Tensor:
        pairs = [words_of_pair(tuple(forms)) for forms in inputs.forms]
        (keys, first, in_first), (others, second, in_second) = map(self._side, zip(*pairs, strict=True))
        likeness, sums = keys @ others.mT, []  # [pairs, premise, hypothesis]
        for own, present, other, there, scores in (
            (first, in_first, second, in_second, likeness),
            (second, in_second, first, in_first, likeness.mT),
        ):
            attended = scores.masked_fill(~there[:, None], -torch.inf).softmax(2) @ other
            sums.append((self.compare(torch.cat([own, attended], 2)) * present[..., None]).sum(1))
        return self.aggregate(torch.cat(sums, 1))
