"""Real steps of each kind of work, timed on the CPU: the matrix rate alone may overstate them many times."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn

from probing.corpus.formats.conllu.reader import read_file
from probing.corpus.gold import gold_of
from probing.corpus.labels import label_set
from probing.corpus.sources import DATA
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.lanes import threads_shared
from probing.encoders.vectors import Vectors
from probing.heads.batches import Targets
from probing.heads.depprobe import DepProbe
from probing.methods.recipes import PROBE_BATCH, PROBE_RECIPES
from probing.store.caches.machine import Pace
from probing.training.cpu_kernels import CpuKernels
from probing.training.stacked import Examples
from probing.training.stacks import LayerStack

_HIDDEN, _HEADS, _DEEP = 768, 12, 5


class _Layer(nn.Module):
    """One of BERT base, without the seconds that transformers takes to import."""

    def __init__(self) -> None:
        super().__init__()
        self.roles, self.joined = nn.Linear(_HIDDEN, 3 * _HIDDEN), nn.Linear(_HIDDEN, _HIDDEN)
        self.up, self.down = nn.Linear(_HIDDEN, 4 * _HIDDEN), nn.Linear(4 * _HIDDEN, _HIDDEN)
        self.norm, self.dropout = nn.LayerNorm(_HIDDEN), nn.Dropout(0.1)

    def forward(self, states: Tensor) -> Tensor:
        query, key, value = self.roles(states).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(
            query, key, value, dropout_p=0.1 * self.training
        )
        states = self.norm(states + self.dropout(self.joined(attended.transpose(1, 2).flatten(2))))
        return self.norm(states + self.dropout(self.down(nn.functional.gelu(self.up(states)))))


def measure_pace(arithmetic: Arithmetic) -> Pace:
    layer, states = _Layer(), torch.randn(16, 32, _HIDDEN, requires_grad=True)
    gflop = 2 * sum(p.numel() for p in layer.parameters()) * states[..., 0].numel() / 1e9

    def tune() -> None:
        with CpuKernels(arithmetic), arithmetic.encoding():
            loss = layer(states).square().sum()
        loss.backward()

    def encode() -> None:
        with torch.no_grad(), arithmetic.encoding():
            layer(states)

    tuning, lanes = 3 * gflop / _seconds(lambda: tune, 1), min(2, torch.get_num_threads())
    arithmetic.freeze(layer.eval())
    return Pace(gflop / _seconds(lambda: encode, lanes), tuning, *_probing(arithmetic, lanes))


def _probing(arithmetic: Arithmetic, lanes: int) -> tuple[float, float]:
    """From a stack of one probe and a stack of several: the rate of each further one, and the rest."""
    sentences = read_file(DATA / "demo-train.conllu").sentences[:PROBE_BATCH]
    gold, head = gold_of(sentences, label_set(sentences)), DepProbe({"structure": 128, "relations": 37})
    words = len(gold.heads)
    layers = torch.randn(_DEEP, words, _HIDDEN).to(arithmetic.dtype)
    vectors = Vectors(dict(enumerate(layers)), np.arange(words), arithmetic)
    data = Examples(vectors, Targets(gold, False, arithmetic), [np.arange(len(sentences))])

    def stepping(depth: int) -> Callable[[], None]:
        stack = LayerStack(head, PROBE_RECIPES["paper"], vectors, range(depth), [0], [])
        stack.set_rates(np.full((depth, 1), 1e-3))
        return lambda: stack.step(vectors, data.batch(*next(data.shuffled([0], 0))))

    one, several = _seconds(lambda: stepping(1), lanes, 8), _seconds(lambda: stepping(_DEEP), lanes, 4)
    further = np.clip((several - one) / (_DEEP - 1), several / _DEEP / 2, several / _DEEP).item()
    return 4 * words * _HIDDEN * sum(head.maps.values()) / 1e9 / further, several - _DEEP * further


def _seconds(new_step: Callable[[], Callable[[], None]], lanes: int, repeats: int = 1) -> float:
    """For one step, while so many threads each take theirs. The first try is slow, as it compiles kernels."""
    steps, tries = [new_step() for _ in range(lanes)], []
    with threads_shared(lanes), ThreadPoolExecutor(lanes) as pool:
        for _ in range(3):
            began = time.perf_counter()
            list(pool.map(lambda step: [step() for _ in range(repeats)], steps))
            tries.append(time.perf_counter() - began)
    return min(tries) / lanes / repeats
