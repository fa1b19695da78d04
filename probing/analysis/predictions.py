"""A run's stored predictions, read one array at a time and checked against its sentences."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from probing.corpus.scoring import named, tree_pair
from probing.methods.metrics import Metric
from probing.store.home import Home
from probing.store.records import Run
from probing.store.runs import RUN_FILES, array_shape, reading_run
from probing.store.treebanks import load_sentences


def terms_of(home: Home, run: Run, split: str, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    """What each sentence adds to the metric's numerator, and to its denominator."""
    sums = named(run.method.columns, _load(home, run, split, "counts"))
    if lacking := [each for each in (metric.hits, metric.out_of) if each.name not in sums]:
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
    return _load(home, run, split, "heads")


def labels_of(home: Home, run: Run, split: str) -> np.ndarray:
    """Predicted relations, as indices into `run.labels`: [words]."""
    return _load(home, run, split, "labels")


def _load(home: Home, run: Run, split: str, name: str) -> np.ndarray:
    shape = array_shape(run.training, run.dataset.parts[split], name)
    with reading_run(run.id):
        return _array(home.run(run.id), run.created, f"{split}.{name}", shape)


# A ranking at the best layer reads the counts of every run, and unpacking their trees too would triple
# the time. `_created` tells a run from one that was deleted and trained again.
@functools.lru_cache(maxsize=4096)
def _array(folder: Path, _created: str, name: str, shape: tuple[int, ...]) -> np.ndarray:
    with (folder / RUN_FILES[1]).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        array = arrays.get(name)
    if array is None or array.shape != shape:
        raise ValueError(f"its {name} do not fit its sentences")
    array.flags.writeable = False
    return array
