"""Ma and Hovy's BiLSTM-CNN-CRF, with two layers as in GREEK-BERT."""

import numpy as np
import torch
from torch import Tensor, nn

from probing.encoders.arithmetic import Arithmetic
from probing.heads.downstream.classifiers import Classifier, Inputs
from probing.heads.downstream.crf import CRF
from probing.heads.downstream.word_table import WordTable, padded

_LETTER_WIDTH, _FILTERS, _WINDOW = 30, 100, 3
_GAP, _UNKNOWN, _START, _END = range(4)


class Tagger(Classifier):
    def __init__(self, words: WordTable, labels: int, units: int, dropout: float) -> None:
        super().__init__()
        self._letters = {letter: row for row, letter in enumerate(words.letters, _END + 1)}
        self.words, self.dropout = words, nn.Dropout(dropout)
        self.letters = nn.Embedding(_END + 1 + len(self._letters), _LETTER_WIDTH, padding_idx=_GAP)
        self.convolution = nn.Conv1d(_LETTER_WIDTH, _FILTERS, _WINDOW, padding="same")
        # A direction each, since torch's own packing of uneven sentences is several times slower on a CPU.
        widths = (words.width + _FILTERS, 2 * units)
        self.forwards = nn.ModuleList(nn.LSTM(width, units, batch_first=True) for width in widths)
        self.backwards = nn.ModuleList(nn.LSTM(width, units, batch_first=True) for width in widths)
        self.linear, self.crf = nn.Linear(2 * units, labels), CRF(labels)

    def _spelling(self, words: list[str]) -> Tensor:
        """All words lie in one row with a gap between them, so that no long word pads the others."""
        arithmetic = Arithmetic(self.letters.weight.device)
        row = [
            n for word in words for n in (_START, *(self._letters.get(c, _UNKNOWN) for c in word), _END, _GAP)
        ]
        letters = np.pad(row, (0, arithmetic.rounded(len(row), 512) - len(row)), constant_values=_GAP)
        features = self.convolution(self.letters(arithmetic.put(letters)).T[None])[0].T
        features = features[arithmetic.put(np.flatnonzero(letters != _GAP))]
        owner = np.repeat(np.arange(len(words)), [len(word) + 2 for word in words])
        return (
            features.new_zeros(len(words), _FILTERS)
            .scatter_reduce(0, arithmetic.put(owner)[:, None].expand_as(features), features, "amax")
            .tanh()
        )

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Scores [sentences, positions, labels], and which positions hold a word."""
        words = [word for forms in inputs.forms for word in forms]
        flat = torch.cat([self.words(words), self._spelling(words)], 1)
        states, present = padded(flat, [len(forms) for forms in inputs.forms])
        places = torch.arange(present.shape[1], device=flat.device)
        mirror = torch.where(present, present.sum(1, keepdim=True) - 1 - places, places)[..., None]
        for ahead, back in zip(self.forwards, self.backwards, strict=True):
            states = self.dropout(states)
            turned = back(states.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
            states = torch.cat([ahead(states)[0], turned], 2)
        return self.linear(self.dropout(states)), present

    def loss(self, inputs: Inputs, gold: Tensor) -> Tensor:
        scores, present = self(inputs)
        return self.crf.loss(scores, present, padded(gold, [len(forms) for forms in inputs.forms])[0])

    def predict(self, inputs: Inputs) -> Tensor:
        scores, present = self(inputs)
        return self.crf.decode(scores, present)[present]
