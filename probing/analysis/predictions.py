"""A run's stored predictions, and what they add to each metric."""

from collections.abc import Sequence

import numpy as np

from probing.corpus.scoring import tree_pair
from probing.errors import StoreError
from probing.methods.metrics import Metric
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Run
from probing.store.runs import load_array, load_sums


def terms_of(home: Home, run: Run, split: str, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    """What each sentence adds to the metric's numerator, and to its denominator."""
    sums = load_sums(home, run, split)
    if lacking := [each for each in (metric.hits, metric.out_of) if each.name not in sums]:
        if not all(each.of_words for each in lacking):
            raise StoreError(
                f"Run {run.id} is older than {metric.label}. `treeprobe score` on its dev file adds it."
            )
        gold = load_sentences(home, run.dataset.parts[split])
        trees = tree_pair(gold, run.labels, heads_of(home, run, split), labels_of(home, run, split))
        sums |= {each.name: trees.added(each) for each in lacking}
    return metric.terms(sums)


def stacked_terms(home: Home, layers: Sequence[Sequence[Run]], split: str, metric: Metric) -> np.ndarray:
    """[2, layers, seeds, sentences], from a run for each layer and seed."""
    return np.moveaxis(
        np.array([[terms_of(home, run, split, metric) for run in runs] for runs in layers]), 2, 0
    )


def heads_of(home: Home, run: Run, split: str) -> np.ndarray:
    """Predicted heads in CoNLL-U numbering: [words]."""
    return load_array(home, run, split, "heads")


def labels_of(home: Home, run: Run, split: str) -> np.ndarray:
    """Predicted relations, as indices into `run.labels`: [words]."""
    return load_array(home, run, split, "labels")
