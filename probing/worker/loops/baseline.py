"""The control that needs no model: each word hangs from an adjacent one."""

from collections.abc import Sequence

import numpy as np
import torch

from probing.corpus.gold import ROOT, UNSEEN, gold_of, tree_distances, word_numbers
from probing.corpus.sentences import Sentence
from probing.encoders.arithmetic import Arithmetic
from probing.heads.geometry import Geometry
from probing.store.fits import Arrays, Evaluation
from probing.store.home import Home
from probing.store.records import PlannedRun, Run
from probing.store.runs import load_weights
from probing.worker.context import Context, Forms, Predictions, evaluation_of


def adjacent_trees(weights: Arrays, lengths: np.ndarray) -> Predictions:
    """The word at the end of the chain is the root."""
    heads = _positions(lengths) + weights["side"]
    heads[heads > np.repeat(lengths, lengths)] = 0
    return Predictions(heads.astype(np.int32), np.where(heads == 0, ROOT, weights["label"]).astype(np.int32))


def train(context: Context, runs: Sequence[PlannedRun]) -> None:
    """On the side, and with the relation, that is right most often in the training set."""
    gold = gold_of(context.sentences["train"], context.labels, context.roots)
    offsets = np.where(gold.heads > 0, gold.heads - _positions(gold.lengths), 0)
    side = 1 if np.count_nonzero(offsets == 1) >= np.count_nonzero(offsets == -1) else -1
    learnt = gold.labels[(offsets == side) & (gold.labels != UNSEEN)]
    label = context.roots + np.bincount(learnt, minlength=len(context.labels))[context.roots :].argmax()
    weights = {"side": np.array(side), "label": np.array(label)}
    parsed = {split: adjacent_trees(weights, context.lengths[split]) for split in context.task.dataset.scored}
    sums = {split: _sums(context.sentences[split], trees) for split, trees in parsed.items()}
    for run in runs:
        context.save(run, context.fit(), weights, parsed, sums)


def _sums(gold: Sequence[Sentence], predicted: Predictions) -> np.ndarray:
    """Its distances and depths are those of its own trees."""
    assert predicted.heads is not None
    geometry, lengths = Geometry(gold, 1, Arithmetic(torch.device("cpu"))), np.array(list(map(len, gold)))
    for size in np.unique(lengths):
        numbers = np.flatnonzero(lengths == size)
        heads = predicted.heads[word_numbers(lengths, numbers)].reshape(-1, size)
        apart = tree_distances(heads).astype(np.float32)
        depths = apart[np.arange(len(heads)), heads.argmin(1)]
        geometry.add(numbers, *map(torch.from_numpy, (heads, apart, depths)))
    return geometry.sums[0]


def evaluations(
    home: Home, runs: Sequence[Run], gold: Sequence[Sentence], cpu: Arithmetic
) -> list[Evaluation]:
    found = zip(runs, predict(home, runs, [sentence.forms for sentence in gold], cpu), strict=True)
    return [evaluation_of(run.method, gold, run.labels, trees, _sums(gold, trees)) for run, trees in found]


def predict(home: Home, runs: Sequence[Run], forms: Forms, _: Arithmetic) -> list[Predictions]:
    return [adjacent_trees(load_weights(home, run), np.array(list(map(len, forms)))) for run in runs]


def _positions(lengths: np.ndarray) -> np.ndarray:
    return np.arange(1, lengths.sum() + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths)
