"""Word vectors of a set of sentences, wherever they lie: in mapped files, in memory or on a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from probing.corpus.gold import word_numbers
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.encoder import Encoder
from probing.encoders.subwords import Subwords

Reader = Callable[[np.ndarray], Tensor]  # sentence numbers to the [words, hidden size] of one layer
Scaling = dict[int, np.ndarray]  # by layer, shift and scale: [2, hidden size]

_CHUNK = 8192  # words
_DEVICE_SHARE = 0.6  # of a GPU's free memory that vectors may take


@dataclass(frozen=True)
class Vectors:
    layers: dict[int, Tensor]  # each [words, hidden size], in the order in which the encoder met them
    row: np.ndarray  # [words] where each word, counted in file order, lies
    arithmetic: Arithmetic
    block: Tensor | None = None  # on a GPU, all layers one after another
    _firsts: dict[tuple[int, ...], Tensor] = field(default_factory=dict)  # where layers start in the block

    @property
    def hidden_size(self) -> int:
        return next(iter(self.layers.values())).shape[1]

    @property
    def bytes_a_layer(self) -> int:
        return next(iter(self.layers.values())).nbytes

    @property
    def on_device(self) -> bool:
        return self.block is not None or self.arithmetic.on_cpu

    def gather(self, layers: Sequence[int], words: np.ndarray) -> Tensor:
        """[layers, words, hidden size] on the device, in the stored number format."""
        rows = torch.from_numpy(self.row[words])
        return self.take(tuple(layers), self.arithmetic.put(rows) if self.on_device else rows)

    def take(self, layers: tuple[int, ...], rows: Tensor) -> Tensor:
        """The same by `rows`, which lie where the vectors do."""
        if self.block is not None:
            if layers not in self._firsts:
                places = np.array([list(self.layers).index(layer) for layer in layers])
                self._firsts[layers] = self.arithmetic.put(places[:, None] * len(self.row))
            flat = self.block.index_select(0, (self._firsts[layers] + rows).view(-1))
            return flat.view(len(layers), len(rows), -1)
        gathered = self.layers[layers[0]].new_empty(len(layers), len(rows), self.hidden_size)
        for place, layer in enumerate(layers):
            torch.index_select(self.layers[layer], 0, rows, out=gathered[place])
        return self.arithmetic.put(gathered)

    def near(self, layers: Sequence[int]) -> "Vectors":
        """These layers, on the GPU if they fit there; otherwise each batch is copied over when needed."""
        if len(layers) * self.bytes_a_layer >= device_room(self.arithmetic):
            return Vectors({layer: self.layers[layer] for layer in layers}, self.row, self.arithmetic)
        first = self.layers[layers[0]]
        block = first.new_empty(len(layers), *first.shape, device=self.arithmetic.device)
        there = {layer: block[place].copy_(self.layers[layer]) for place, layer in enumerate(layers)}
        return Vectors(there, self.row, self.arithmetic, block.flatten(0, 1))

    def scaling(self, layers: Sequence[int], words: np.ndarray) -> Scaling:
        """Standardises each dimension on these words, then halves it. A constant dimension becomes zero."""
        found = {}
        for layer in layers:
            origin = self.gather([layer], words[:_CHUNK])[0].float().mean(0)  # keeps the squares small
            total, squares = torch.zeros_like(origin), torch.zeros_like(origin)
            for start in range(0, len(words), _CHUNK):
                centred = self.gather([layer], words[start : start + _CHUNK])[0] - origin
                total += centred.sum(0)
                squares += centred.square_().sum(0)
            mean = total / len(words)
            deviation = (squares / len(words) - mean.square()).clamp_min(0).sqrt()
            scale = torch.where(deviation > 1e-6 * deviation.max(), 0.5 / deviation, 0)
            found[layer] = torch.stack([-(origin + mean) * scale, scale]).cpu().numpy()
        return found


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


def live_reader(encoder: Encoder, subwords: Sequence[Subwords]) -> Reader:
    return lambda numbers: encoder.vectors(
        [subwords[number] for number in numbers], [encoder.model.num_layers]
    )[0]
