"""Probes: training a task's, storing them, and parsing with those that are stored."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from torch import Tensor

from probing.corpus.sentences import Sentence
from probing.corpus.splits import folds_of
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.soundness import warn_of_outliers
from probing.encoders.vectors import Vectors
from probing.errors import InputError
from probing.heads.decoding import Readout, parse
from probing.heads.geometry import Geometry
from probing.heads.probe import Probe, ProbeHead, from_arrays, layers_read, to_arrays
from probing.methods.method import Method
from probing.store.caches.embeddings import layers_needed
from probing.store.fits import Evaluation, is_sound, save_evaluation
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import PlannedRun, Run, Task
from probing.store.runs import load_weights
from probing.training.stacked import Trained
from probing.worker.context import Context, Forms, Predictions, evaluation_of
from probing.worker.loops.embedding import Embedded, embed_task
from probing.worker.loops.readers import new_vectors
from probing.worker.loops.stacking import Job, Stacker, head_of, layer_groups
from probing.worker.reporting import part_of

_MIX_COST = 0.4  # of a mix for each layer, in single probes; for the progress bar
_SAMPLE = 4096  # words


def train(context: Context, runs: Sequence[PlannedRun], *ranks: tuple[Task, Sequence[PlannedRun]]) -> None:
    """`ranks` are the same probes at other ranks."""
    task = context.task
    jobs = [Job(context.of(owner), run) for owner, own in ((task, runs), *ranks) for run in own]
    embedded = embed_task(context, layers_needed(task, [job.run for job in jobs]))
    context.require("probing")
    context.report.begin("training")
    trainer, sample = Stacker(context), embedded.vectors["train"]
    outliers = []
    if not task.training.probe_recipe.standardise:
        rows = sample.row[:: 1 + len(sample.row) // _SAMPLE]
        outliers = warn_of_outliers(
            ((layer, vectors[rows]) for layer, vectors in sample.layers.items()), task.model.name
        )
    costs = {run.id: _MIX_COST * (task.model.num_layers + 1) if run.layer == "mix" else 1 for _, run in jobs}
    total, done = sum(costs.values()), 0.0
    for layers, group in layer_groups(jobs, task.model.num_layers, embedded.vectors):
        near = {id(v): v.near(layers) for v in {id(v): v for v in embedded.vectors.values()}.values()}
        vectors = {split: near[id(whole)] for split, whole in embedded.vectors.items()}
        cost = sum(costs[run.id] for _, run in group)
        for stacked, results, seconds in trainer.stacks(
            group, vectors, part_of(context.report, done, cost, total)
        ):
            for _, alike in groupby(zip(stacked, results, strict=True), lambda pair: pair[0].place[1]):
                _save(list(alike), vectors, embedded, seconds, outliers)
        done += cost
        del near, vectors  # frees the device before the next group is measured against it


def _save(
    trained: list[tuple[Job, list[Trained]]],
    vectors: dict[str, Vectors],
    embedded: Embedded,
    seconds: float,
    outliers: list[int],
) -> None:
    """Probes of one rank, each with its folds."""
    context = trained[0][0].context
    task, fits = context.task, [[fold.probe for fold in folds] for _, folds in trained]
    head, folded = head_of(task, context.labels), context.sentences["train"] if task.dataset.folds else ()
    found = {
        split: _decoded(task.method, head, fits, context.sentences[split], folded, vectors[split])
        for split in task.dataset.scored
    }
    for at, ((_, run), folds) in enumerate(trained):
        weights = to_arrays(fits[at])
        alpha = map(tuple, weights["alpha"].mean(0).tolist()) if run.layer == "mix" else None
        fit = context.fit(
            epochs=max(fold.epochs for fold in folds),
            parameters=embedded.parameters,
            fragmentation=embedded.fragmentation,
            seconds=seconds,
            embedding_seconds=embedded.seconds(fits[at][0].layers),
            alpha=alpha and dict(zip(head.maps, alpha, strict=True)),
            outliers=any(layer in outliers for layer in fits[at][0].layers),
            history={"dev_loss": tuple(folds[0].dev_losses)} if folds[0].dev_losses else {},
        )
        predicted, sums = ({split: own[at][side] for split, own in found.items()} for side in (0, 1))
        context.save(run, fit, weights, predicted, sums)  # type: ignore[arg-type]


def _decoded(
    method: Method,
    head: ProbeHead,
    fits: Sequence[Sequence[Probe]],
    gold: Sequence[Sentence],
    folded: Sequence[Sentence],
    vectors: Vectors,
) -> list[tuple[Predictions, np.ndarray | None]]:
    """Each fit's trees, and its sums of `GEOMETRY` if it predicts distances."""
    forms, found = [sentence.forms for sentence in gold], []
    fold_of, lengths = np.array(folds_of(forms, folded)), np.array(list(map(len, forms)))
    for alike in (list(group) for _, group in groupby(fits, lambda folds: len(folds[0].layers))):
        geometry = Geometry(gold, len(alike), vectors.arithmetic) if method.distances else None
        trees = parse(head, alike, fold_of, vectors, lengths, geometry.add if geometry else None)
        found += [
            (Predictions(*own), geometry.sums[at] if geometry else None) for at, own in enumerate(trees)
        ]
    return found


def _weights(home: Home, runs: Sequence[Run]) -> tuple[list[list[Probe]], list[int], Sequence[Sentence]]:
    """The folds of each run, the layers that they read, and the sentences that were dealt into folds."""
    model, dataset = runs[0].model, runs[0].dataset
    fits = [from_arrays(load_weights(home, run), layers_read(run.layer, model.num_layers)) for run in runs]
    layers = sorted({layer for folds in fits for layer in folds[0].layers})
    return fits, layers, load_sentences(home, dataset.train) if dataset.folds else ()


def _stored(
    home: Home, runs: Sequence[Run], forms: Forms, arithmetic: Arithmetic
) -> tuple[list[list[Probe]], np.ndarray, Vectors]:
    """The folds of each run, the fold that parses each sentence, and the vectors that they read."""
    if runs[0].method.random_labels:
        raise InputError(f"Run {runs[0].id} is of a control task, and predicts no trees.")
    fits, layers, folded = _weights(home, runs)
    return (
        fits,
        np.array(folds_of(forms, folded)),
        new_vectors(home, runs[0].model, forms, layers, arithmetic),
    )


def predict(home: Home, runs: Sequence[Run], forms: Forms, arithmetic: Arithmetic) -> Iterator[Predictions]:
    fits, fold_of, vectors = _stored(home, runs, forms, arithmetic)
    head, lengths = head_of(runs[0], runs[0].labels), np.array(list(map(len, forms)))
    for _, alike in groupby(fits, lambda folds: len(folds[0].layers)):
        yield from (Predictions(*trees) for trees in parse(head, list(alike), fold_of, vectors, lengths))


def evaluations(
    home: Home,
    runs: Sequence[Run],
    gold: Sequence[Sentence],
    arithmetic: Arithmetic,
    vectors: Vectors | None = None,
) -> list[Evaluation]:
    """Of stored runs of one task. The encoder runs, unless the `vectors` of these sentences are given."""
    first, (fits, layers, folded) = runs[0], _weights(home, runs)
    vectors = vectors or new_vectors(home, first.model, [each.forms for each in gold], layers, arithmetic)
    found = _decoded(first.method, head_of(first, first.labels), fits, gold, folded, vectors)
    return [evaluation_of(first.method, gold, first.labels, *each) for each in found]


def score(context: Context, runs: Sequence[Run], splits: Sequence[str]) -> None:
    """Stored fits on those of the task's splits that they have not been scored on."""
    home, task = context.home, context.task
    embedded = embed_task(context, layers_needed(task, task.runs), splits)
    for split, vectors in embedded.vectors.items():
        trees = task.dataset.scored[split].trees
        if lacking := [run for run in runs if not is_sound(home.evaluation(run.fit, trees))]:
            found = evaluations(home, lacking, context.sentences[split], context.arithmetic, vectors)
            for run, evaluation in zip(lacking, found, strict=True):
                save_evaluation(home, run.fit, trees, evaluation)


def _outputs(home: Home, run: Run, words: Sequence[str], arithmetic: Arithmetic) -> tuple[ProbeHead, Tensor]:
    (folds,), (fold,), vectors = _stored(home, [run], [words], arithmetic)
    head = head_of(run, run.labels)
    return head, Readout(head, [folds[fold]], vectors).outputs(np.arange(len(words)))


def distances(home: Home, run: Run, words: Sequence[str], arithmetic: Arithmetic) -> list[list[float]]:
    head, outputs = _outputs(home, run, words, arithmetic)
    return head.distances(outputs)[0].clamp_min(0).tolist()


def depths(home: Home, run: Run, words: Sequence[str], arithmetic: Arithmetic) -> list[float]:
    head, outputs = _outputs(home, run, words, arithmetic)
    if (found := head.depths(outputs)) is None:
        raise InputError(f"The {run.method.label} predicts no depths.")
    return found[0].tolist()
