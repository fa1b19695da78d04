"""Word vectors of a set of sentences, wherever they lie: in mapped files, in memory or on a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from probing.corpus.gold import word_numbers
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.encoder import Encoder
from probing.encoders.pieces import Pieces

Reader = Callable[[np.ndarray], Tensor]  # sentence numbers to the [words, width] of one layer

_CHUNK = 8192  # words
_DEVICE_SHARE = 0.6  # of a GPU's free memory that vectors may take


@dataclass(frozen=True)
class Vectors:
    layers: dict[int, Tensor]  # each [words, width], in the order in which the encoder met the sentences
    row: np.ndarray  # [words] where each word, counted in file order, lies
    arithmetic: Arithmetic

    @property
    def width(self) -> int:
        return next(iter(self.layers.values())).shape[1]

    @property
    def bytes_a_layer(self) -> int:
        return next(iter(self.layers.values())).nbytes

    def gather(self, layers: Sequence[int], words: np.ndarray) -> Tensor:
        """[layers, words, width] on the device, in the stored number format."""
        first = self.layers[layers[0]]
        rows = torch.from_numpy(self.row[words])
        if first.device.type != "cpu":
            rows = self.arithmetic.put(rows)
        gathered = first.new_empty(len(layers), len(rows), self.width)
        for place, layer in enumerate(layers):
            torch.index_select(self.layers[layer], 0, rows, out=gathered[place])
        return self.arithmetic.put(gathered)

    def near(self, layers: Sequence[int]) -> "Vectors":
        """These layers, on the GPU if they fit there; otherwise each batch is copied over when needed."""
        fits = len(layers) * self.bytes_a_layer < device_room(self.arithmetic)
        device = self.arithmetic.device if fits else None
        return replace(self, layers={layer: self.layers[layer].to(device) for layer in layers})

    def moments(self, layer: int, words: np.ndarray) -> tuple[Tensor, Tensor]:
        """Mean and standard deviation of each dimension over these words."""
        origin = self.gather([layer], words[:_CHUNK])[0].float().mean(0)  # keeps the squares small
        total, squares = torch.zeros_like(origin), torch.zeros_like(origin)
        for start in range(0, len(words), _CHUNK):
            centred = self.gather([layer], words[start : start + _CHUNK])[0] - origin
            total += centred.sum(0)
            squares += centred.square_().sum(0)
        mean = total / len(words)
        return origin + mean, (squares / len(words) - mean.square()).clamp_min(0).sqrt()


def device_room(arithmetic: Arithmetic) -> float:
    if arithmetic.device.type == "cuda":
        unused = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return _DEVICE_SHARE * (torch.cuda.mem_get_info()[0] + unused)
    if arithmetic.device.type == "mps":
        return _DEVICE_SHARE * (torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    return 0.0


def rows_of(lengths: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Where each word lies when the sentences are stored in this order."""
    stored = np.empty_like(lengths)
    stored[order] = np.cumsum(lengths[order]) - lengths[order]
    return np.repeat(stored - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def embed(encoder: Encoder, sentences: Sequence[Sequence[str]], layers: Sequence[int]) -> Vectors:
    """Vectors in memory, the same as the cache would hold."""
    order, chunks = [], []
    for numbers, vectors in encoder.stream(sentences, layers):
        assert vectors is not None
        order.append(numbers)
        chunks.append(vectors.to("cpu", encoder.arithmetic.dtype))
    row = rows_of(np.array([len(forms) for forms in sentences]), np.concatenate(order))
    return Vectors(dict(zip(layers, torch.cat(chunks, 1), strict=True)), row, encoder.arithmetic)


def frozen_reader(vectors: Vectors, layer: int, lengths: np.ndarray) -> Reader:
    starts = np.cumsum(lengths) - lengths
    return lambda numbers: vectors.gather([layer], word_numbers(lengths, numbers, starts))[0]


def live_reader(encoder: Encoder, pieces: Sequence[Pieces]) -> Reader:
    return lambda numbers: encoder.vectors([pieces[number] for number in numbers], [encoder.model.blocks])[0]
