"""Hewitt and Manning's scores of predicted distances and depths, as the sums of each sentence."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from probing.corpus.gold import tree_distances, word_numbers
from probing.corpus.labels import punctuation
from probing.corpus.sentences import Sentence
from probing.encoders.arithmetic import Arithmetic
from probing.heads.decoding import spanning_trees
from probing.methods.metrics import GEOMETRY


def _centred_ranks(values: Tensor, present: Tensor) -> Tensor:
    """Along the last axis, doubled. Equal values share the mean of their ranks, and padding gets 0."""
    values = values.nan_to_num().masked_fill(~present, torch.inf).contiguous()
    ordered = values.sort(-1).values
    doubled = torch.searchsorted(ordered, values) + torch.searchsorted(ordered, values, right=True)
    return (doubled - present.sum(-1, keepdim=True)).float() * present


def _spearman(found: Tensor, gold: Tensor, present: Tensor) -> Tensor:
    """Along the last axis; 0 where a side is constant."""
    left, right = _centred_ranks(found, present), _centred_ranks(gold, present)
    return (left * right).sum(-1) / (left.square().sum(-1) * right.square().sum(-1)).sqrt().clamp_min(1)


class Geometry:
    """Fills `sums`, [fits, sentences, `GEOMETRY`], a batch of sentences at a time."""

    def __init__(self, gold: Sequence[Sentence], fits: int, arithmetic: Arithmetic) -> None:
        self._lengths, self._put = np.array(list(map(len, gold))), arithmetic.put
        self._heads = np.array([head for sentence in gold for head in sentence.heads])
        self._plain = ~np.array(punctuation(gold))
        self.sums = np.zeros((fits, len(gold), len(GEOMETRY)), np.float32)

    def add(self, numbers: np.ndarray, heads: Tensor, distances: Tensor, depths: Tensor | None) -> None:
        """Each is [fits × sentences, n, …] and padded. Without depths, the root is that of `heads`."""
        fits, size = len(self.sums), heads.shape[1]
        there, words = np.arange(size) < self._lengths[numbers, None], word_numbers(self._lengths, numbers)
        gold_heads, is_plain = np.zeros(there.shape, np.int64), np.zeros_like(there)
        gold_heads[there], is_plain[there] = self._heads[words], self._plain[words]
        apart, gold_roots = tree_distances(gold_heads).astype(np.float32), gold_heads.argmin(1)
        present, plain, gold = self._put(there), self._put(is_plain), self._put(apart)

        rows = _spearman(distances.unflatten(0, (fits, -1)), gold, present[:, None])
        distance_rho = (rows * present).sum(2) / present.sum(1)
        if depths is None:
            depth_rho, roots = torch.zeros_like(distance_rho), (heads == 0).int().argmax(1).view(fits, -1)
        else:
            depths = depths.unflatten(0, (fits, -1))
            depth_rho = _spearman(depths, self._put(apart[np.arange(len(numbers)), gold_roots]), present)
            roots = depths.nan_to_num().masked_fill(~plain, torch.inf).argmin(2)

        first = self._put(is_plain.argmax(1))
        trees = spanning_trees(
            torch.cat([gold, distances]), plain.repeat(1 + fits, 1), first.repeat(1 + fits)
        )
        wanted, found = trees.unflatten(0, (1 + fits, -1)).split([1, fits])
        turned = found.gather(2, (wanted - 1).clamp_min(0).expand_as(found)) == self._put(np.arange(size) + 1)
        edges = ((wanted > 0) & ((found == wanted) | turned)).sum(2)

        columns = distance_rho, depth_rho, roots == self._put(gold_roots), torch.ones_like(edges), edges
        stacked = [each.float() for each in (*columns, (wanted > 0).sum(2).expand_as(edges))]
        self.sums[:, numbers] = torch.stack(stacked, 2).cpu().numpy()
