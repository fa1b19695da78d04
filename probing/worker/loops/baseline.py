"""The control that needs no model: each word hangs from an adjacent one."""

from collections.abc import Sequence

import numpy as np

from probing.corpus.gold import ROOT, UNSEEN, gold_of
from probing.encoders.arithmetic import Arithmetic
from probing.store.fits import Arrays
from probing.store.home import Home
from probing.store.records import PlannedRun, Run
from probing.store.runs import load_weights
from probing.worker.context import Context, Forms, Predictions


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
    for run in runs:
        context.save(run, context.fit(), weights, parsed)


def predict(home: Home, runs: Sequence[Run], forms: Forms, _: Arithmetic) -> list[Predictions]:
    return [adjacent_trees(load_weights(home, run), np.array(list(map(len, forms)))) for run in runs]


def _positions(lengths: np.ndarray) -> np.ndarray:
    return np.arange(1, lengths.sum() + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths)
