"""Decoding against networkx."""

import networkx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from probing.heads.decoding import spanning_trees
from probing.heads.depprobe import DepProbe

RANK = 4
decode = DepProbe({"structure": RANK, "relations": 3}).decode


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(0, 10**6), st.sampled_from([2, 1000])
)
def test_each_sentence_of_a_batch_gets_a_minimum_spanning_tree(lengths, seed, values):
    random, size = np.random.default_rng(seed), max(lengths)
    distances = random.integers(1, values + 1, (len(lengths), size, size)).astype(np.float32)
    distances += distances.transpose(0, 2, 1)
    roots, present = random.integers(lengths), np.arange(size) < np.array(lengths)[:, None]
    found = spanning_trees(*map(torch.tensor, (distances, present, roots))).numpy()
    for length, matrix, root, heads in zip(lengths, distances, roots, found, strict=True):
        tree = networkx.DiGraph((head, word) for word, head in enumerate(heads[:length], 1))
        assert networkx.is_arborescence(tree)
        assert list(tree.successors(0)) == [root + 1]
        best = networkx.minimum_spanning_tree(networkx.from_numpy_array(matrix[:length, :length]))
        assert sum(matrix[w, h - 1] for w, h in enumerate(heads[:length]) if h) == best.size("weight")


def test_the_root_has_the_highest_log_softmax_and_no_other_word_is_labelled_root():
    outputs = torch.zeros(1, 3, RANK + 3)
    outputs[0, :, 0] = torch.tensor([0.0, 1.0, 2.0])
    outputs[0, :, RANK:] = torch.tensor([[9.0, 8.0, 0.0], [1.0, -5.0, -5.0], [2.0, 0.0, 1.0]])
    heads, labels = decode(outputs, torch.ones(1, 3, dtype=torch.bool))
    assert (heads.tolist(), labels.tolist()) == ([[2, 0, 2]], [[1, 0, 2]])


@pytest.mark.parametrize("value", [torch.nan, 1e30])
def test_unusable_outputs_still_give_a_tree(value):
    heads, _ = decode(torch.full((1, 4, RANK + 3), value), torch.ones(1, 4, dtype=torch.bool))
    assert sorted(heads[0].tolist()) == [0, 1, 1, 1]
