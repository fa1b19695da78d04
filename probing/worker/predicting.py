"""Stored fits on new sentences: their predictions, and their evaluation where there are gold labels."""

from collections.abc import Iterator, Sequence, Sized
from importlib import import_module
from typing import TypeVar

import numpy as np

from probing.corpus.sentences import Sentence
from probing.encoders.arithmetic import Arithmetic
from probing.errors import InputError
from probing.heads.probe import layers_read
from probing.methods.method import Method
from probing.store.fits import Evaluation, is_sound, save_evaluation, unpack_arrays
from probing.store.home import Home
from probing.store.inputs.treebanks import spelt_labels
from probing.store.outdated import lacks_sums
from probing.store.records import Run
from probing.store.runs import check_weights
from probing.store.studies import located_run
from probing.worker.context import Forms, Predictions, evaluation_of
from probing.worker.devices import chosen_device, require
from probing.worker.loops import parsers, probes

_BYTES_AT_ONCE = 1_500_000_000  # of vectors
Words = TypeVar("Words", bound=Sized)


def _arithmetic(home: Home, run: Run, device: str) -> Arithmetic:
    return require(home, chosen_device(home, device), run.training.precision, "embedding")


def _chunks(runs: Sequence[Run], sentences: Sequence[Words]) -> list[list[Words]]:
    """As many at a time as leave room for the vectors that these runs read."""
    model = runs[0].model
    layers = {layer for run in runs for layer in layers_read(run.layer, model.num_layers)}
    chunk_of = np.cumsum(list(map(len, sentences))) * 4 * model.hidden_size * len(layers) // _BYTES_AT_ONCE
    return [
        [sentences[n] for n in np.flatnonzero(chunk_of == chunk).tolist()] for chunk in np.unique(chunk_of)
    ]


def _predictions(home: Home, runs: Sequence[Run], forms: Forms, device: str) -> list[Predictions]:
    """For runs of one task, by the same steps that scored them, and from one pass of a frozen encoder."""
    for run in runs:
        check_weights(home, run)
    loop, arithmetic = import_module(runs[0].method.loop), _arithmetic(home, runs[0], device)
    found = [list(loop.predict(home, runs, own, arithmetic)) for own in _chunks(runs, forms)]
    return [_joined(parts) for parts in zip(*found, strict=True)]


def _joined(parts: Sequence[Predictions]) -> Predictions:
    heads = [part.heads for part in parts if part.heads is not None]
    return Predictions(
        np.concatenate(heads) if heads else None, np.concatenate([part.labels for part in parts])
    )


def _evaluations(home: Home, runs: Sequence[Run], gold: Sequence[Sentence], device: str) -> list[Evaluation]:
    """By the loop's own function where it has one, since trees alone do not give every metric."""
    if not hasattr(loop := import_module(runs[0].method.loop), "evaluations"):
        predicted = zip(runs, _predictions(home, runs, [each.forms for each in gold], device), strict=True)
        return [evaluation_of(run.method, gold, run.labels, own) for run, own in predicted]
    for run in runs:
        check_weights(home, run)
    arithmetic = _arithmetic(home, runs[0], device)
    found = [loop.evaluations(home, runs, own, arithmetic) for own in _chunks(runs, gold)]
    return [
        Evaluation(
            **{name: np.concatenate([part.arrays[name] for part in parts]) for name in parts[0].arrays}
        )
        for parts in zip(*found, strict=True)
    ]


def evaluate(home: Home, runs: Sequence[Run], gold: Sequence[Sentence], trees: str, device: str) -> None:
    """Stores each run's evaluation on these sentences, whose hash is `trees`.

    One that is there already only gains the sums that it lacks, so that no score that was reported moves.
    """
    runs = [
        run for run in runs if not is_sound(home.evaluation(run.fit, trees)) or lacks_sums(home, run, trees)
    ]
    if runs:
        for run, new in zip(runs, _evaluations(home, runs, gold, device), strict=True):
            stored = unpack_arrays(path) if is_sound(path := home.evaluation(run.fit, trees)) else {}
            save_evaluation(home, run.fit, trees, Evaluation(**new.arrays | stored))


def predict(
    home: Home, run_id: str, forms: Forms, device: str, probabilities: bool = False
) -> Iterator[tuple[list, ...]]:
    """Heads and relations, and on request the probabilities of arcs."""
    run = located_run(home, run_id)
    if not run.method.task.trees:
        raise InputError(f"Run {run.id} is of the task {run.training.task}, and predicts no trees.")
    check_probabilities(run.method, probabilities)
    lengths, names = np.array(list(map(len, forms))), spelt_labels(home, run.dataset.train, run.labels)
    if probabilities:
        check_weights(home, run)
        scored = parsers.predict_with_probabilities(home, run, forms, _arithmetic(home, run, device))
        return split_trees(lengths, names, *scored)
    ((heads, labels),) = _predictions(home, [run], forms, device)
    assert heads is not None
    return split_trees(lengths, names, heads, labels)


def check_probabilities(method: Method, wanted: bool) -> None:
    if wanted and method.loop != parsers.__name__:
        raise InputError(
            f"{method.label} gives arcs no probabilities. Only a biaffine parser does: see treeprobe parser."
        )


def split_trees(lengths: np.ndarray, names: Sequence[str], *flat: np.ndarray) -> Iterator[tuple[list, ...]]:
    """Heads, labels and whatever else each word has, by sentence, and with the labels named."""
    cuts = np.cumsum(lengths)[:-1]
    for heads, labels, *more in zip(*(np.split(values, cuts) for values in flat), strict=True):
        yield heads.tolist(), [names[label] for label in labels], *(each.tolist() for each in more)


def distances(home: Home, run_id: str, words: Sequence[str], device: str) -> list[list[float]]:
    """What a probe predicts for every two words of one sentence."""
    run = located_run(home, run_id)
    if not run.method.distances:
        raise InputError("Only a probe predicts distances.")
    return probes.distances(home, run, words, _arithmetic(home, run, device))


def depths(home: Home, run_id: str, words: Sequence[str], device: str) -> list[float]:
    """What a probe predicts for each word of one sentence."""
    run = located_run(home, run_id)
    if not run.method.depths:
        raise InputError(f"The {run.method.label} predicts no depths.")
    return probes.depths(home, run, words, _arithmetic(home, run, device))
