"""Chu-Liu-Edmonds against brute force."""

import functools
from itertools import product

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probing.heads.biaffine.arborescence import best_tree


def is_tree(heads):
    at = list(heads)
    for _ in heads:
        at = [head and heads[head - 1] for head in at]
    return not any(at) and list(heads).count(0) == 1


@functools.cache
def all_trees(size):
    return np.array([heads for heads in product(range(size + 1), repeat=size) if is_tree(heads)])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(1, 5), st.integers(0, 10**6), st.sampled_from([3, 1000]), st.sampled_from([-500, 0, 500]))
def test_the_best_single_rooted_tree_is_found(size, seed, values, root_bonus):
    scores = np.random.default_rng(seed).integers(values, size=(size, size + 1)).astype(np.float32)
    scores[:, 0] += root_bonus
    heads, words = best_tree(scores), np.arange(size)
    assert is_tree(heads.tolist())
    assert scores[words, heads].sum() == scores[words, all_trees(size)].sum(1).max()


@pytest.mark.parametrize("seed", range(10))
def test_cycles_within_cycles_give_the_tree_of_networkx(seed):
    scores = np.random.default_rng(seed).normal(size=(25, 26))
    scores[:, 1:] += 2 * scores[:, 1:].T  # words that favour each other
    graph = networkx.DiGraph()
    for (word, head), score in np.ndenumerate(scores):
        if head != word + 1:
            graph.add_edge(head, word + 1, weight=score - 1000 * (head == 0))
    found = {(head, word) for word, head in enumerate(best_tree(scores).tolist(), 1)}
    assert found == set(networkx.maximum_spanning_arborescence(graph).edges)


def test_long_sentences_and_unusable_scores_give_a_tree():
    scores = np.random.default_rng(0).normal(size=(150, 151))
    scores[3], scores[4] = np.nan, -np.inf
    assert is_tree(best_tree(scores).tolist())
