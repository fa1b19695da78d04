"""The one way to embed: each word's vector is the mean of its own subwords."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from probing.encoders.arithmetic import Arithmetic, is_out_of_memory
from probing.encoders.batches import Batch, group_by_budget, lay_out, longest_first, subword_budget
from probing.encoders.lanes import side_by_side
from probing.encoders.layers import LayerTap, masks_unread
from probing.encoders.soundness import check_vectors
from probing.encoders.subwords import Splitter, Subwords
from probing.store.records import Model

_LEAST_BUDGET = 64
_FEW = 64  # sentences, for which a second lane costs more than it saves
_BLOCK = 8192  # sentences that are tokenized, and sorted by length, together

_Group = tuple[np.ndarray, list[Subwords]]  # sentence numbers, and their subwords unless they are skipped


class Encoder:
    def __init__(
        self,
        model: Model,
        network: nn.Module,
        splitter: Splitter,
        limit: int,
        arithmetic: Arithmetic,
        tap: LayerTap,
        *,
        padded: bool,  # whether sentences of different lengths may share a batch
    ) -> None:
        self.model, self.network, self.splitter = model, network, splitter
        self.limit, self.arithmetic, self.tap, self.padded = limit, arithmetic, tap, padded
        self.budget = subword_budget(arithmetic)

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def fragmentation(self, sentences: Sequence[Sequence[str]]) -> float:
        return self.splitter.fragmentation(sentences)

    def vectors(
        self, sentences: Sequence[Subwords], layers: Sequence[int], budget: int | None = None
    ) -> Tensor:
        """[layers, words, hidden size] in fp32, words in sentence order. Gradients flow if they are on.

        Without gradients the vectors are checked. With them nothing waits for the device, and the loss tells.
        """
        with self.arithmetic.encoding():
            vectors = self.pooled(sentences, layers, budget or self.budget)
        if not torch.is_grad_enabled():
            tuned = any(parameter.requires_grad for parameter in self.network.parameters())
            check_vectors(vectors, sentences, layers, self.model.name, self.arithmetic.dtype, tuned=tuned)
        return vectors

    def pooled(self, sentences: Sequence[Subwords], layers: Sequence[int], budget: int) -> Tensor:
        """The same, unchecked, and in whatever arithmetic the caller has set."""
        counts = self.arithmetic.put(np.concatenate([sentence.counts for sentence in sentences]))
        sums = torch.zeros(len(layers), len(counts), self.model.hidden_size, device=self.arithmetic.device)
        few_shapes = self.arithmetic.device.type == "mps"  # its allocator keeps memory for every new shape
        for batch in lay_out(
            sentences, self.splitter, self.limit, budget, padded=self.padded, few_shapes=few_shapes
        ):
            self._add(batch, layers, sums)
        return sums.div_(counts[:, None])

    def _add(self, batch: Batch, layers: Sequence[int], sums: Tensor) -> None:
        put = self.arithmetic.put
        kept, word = put(batch.kept), put(batch.word)

        def take(layer: int, states: Tensor) -> None:
            subwords = states.reshape(-1, states.shape[-1]).index_select(0, kept)
            sums[layers.index(layer)].index_add_(0, word, subwords.float())

        inputs = {"input_ids": put(batch.ids), "attention_mask": put(batch.mask)}
        if batch.segments is not None and getattr(self.network.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = put(batch.segments)
        with nullcontext() if self.arithmetic.on_cpu else masks_unread():
            self.tap.read(inputs, layers, take)

    def stream(
        self, sentences: Sequence[Sequence[str]], layers: Sequence[int], skip_words: int = 0
    ) -> Generator[tuple[np.ndarray, Tensor | None]]:
        """Groups of sentence numbers with their vectors, in an order that depends on the sentences alone.

        Groups that lie wholly within the first `skip_words` words of that order come without vectors.
        """

        def work(lane: Encoder, group: _Group) -> tuple[np.ndarray, Tensor | None]:
            numbers, chosen = group
            return numbers, lane._within_memory(chosen, layers) if chosen else None

        groups = self._groups(sentences, skip_words)
        if self.arithmetic.on_cpu and len(sentences) > _FEW:
            return side_by_side(work, self, [self.splitter, *self.network.parameters()], groups)
        return (work(self, group) for group in groups)

    def _groups(self, sentences: Sequence[Sequence[str]], skip_words: int) -> Iterator[_Group]:
        starts = range(0, len(sentences), _BLOCK)
        with ThreadPoolExecutor(1) as tokenizing:  # one block ahead of the encoder
            ahead = tokenizing.submit(self.splitter.split, sentences[:_BLOCK])
            for start in starts:
                subwords = ahead.result()
                ahead = tokenizing.submit(self.splitter.split, sentences[start + _BLOCK : start + 2 * _BLOCK])
                lengths = np.array([len(sentence.ids) for sentence in subwords])
                specials = len(self.splitter.prefix) + len(self.splitter.suffix)
                for numbers in longest_first(lengths + specials, self.budget):
                    chosen = [subwords[index] for index in numbers]
                    skip_words -= sum(len(sentence.counts) for sentence in chosen)
                    yield numbers + start, chosen if skip_words < 0 else []

    @torch.no_grad()
    def _within_memory(self, sentences: Sequence[Subwords], layers: Sequence[int]) -> Tensor:
        """Where memory is short, fewer sentences are pooled at once, and their vectors wait on the host."""
        lengths = [len(sentence.ids) for sentence in sentences]
        while True:
            try:
                parts = [sentences[group] for group in group_by_budget(lengths, self.budget)]
                if len(parts) == 1:
                    return self.vectors(sentences, layers)
                return torch.cat([self.vectors(part, layers).cpu() for part in parts], 1)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error) or self.budget <= _LEAST_BUDGET:
                    raise
                self.budget //= 2
