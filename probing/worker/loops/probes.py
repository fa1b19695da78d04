"""Probes, as many together as the device has room for."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import psutil
from torch import Tensor

from probing.corpus.sentences import Sentence
from probing.corpus.splits import deal, folds_of
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.soundness import warn_of_outliers
from probing.encoders.vectors import Scaling, Vectors, device_room
from probing.errors import InputError
from probing.heads.batches import Targets
from probing.heads.decoding import Readout, parse
from probing.heads.geometry import Geometry
from probing.heads.probe import Probe, ProbeHead, from_arrays, layers_read, to_arrays
from probing.methods.layer_names import Layer
from probing.methods.method import Method
from probing.methods.recipes import FOLDS, PROBE_BATCH
from probing.store.caches.embeddings import layers_needed
from probing.store.fits import Evaluation, is_sound, save_evaluation
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import PlannedRun, Run, Task
from probing.store.runs import load_weights
from probing.training.stacked import Examples, Trained, steps_an_epoch, train_stack
from probing.training.stacks import LayerStack, Mix
from probing.worker.context import Context, Forms, Predictions, evaluation_of
from probing.worker.loops.embedding import Embedded, embed_task
from probing.worker.loops.readers import new_vectors
from probing.worker.reporting import part_of

_CPU_STACK, _GPU_STACK = 7, 64  # layers; on a CPU a batch of more no longer stays in the cache
_MIX_COST = 0.4  # of a mix for each layer, in single probes; for the progress bar
_SAMPLE = 4096  # words
_COPIES = 8  # of a batch's vectors and of the maps, that a probe's step holds at most


class _Job(NamedTuple):
    context: Context  # of the task that the run belongs to
    run: PlannedRun

    @property
    def place(self) -> tuple[Layer, int]:
        """In a stack: its layer and its rank."""
        return self.run.layer, self.context.task.training.probe_recipe.rank


def train(context: Context, runs: Sequence[PlannedRun], *ranks: tuple[Task, Sequence[PlannedRun]]) -> None:
    """`ranks` are the same probes at other ranks."""
    task = context.task
    jobs = [_Job(context.of(owner), run) for owner, own in ((task, runs), *ranks) for run in own]
    embedded = embed_task(context, layers_needed(task, [job.run for job in jobs]))
    context.require("probing")
    context.report.begin("training")
    trainer, sample = _Stacker(context), embedded.vectors["train"]
    outliers = []
    if not task.training.probe_recipe.standardise:
        rows = sample.row[:: 1 + len(sample.row) // _SAMPLE]
        outliers = warn_of_outliers(
            ((layer, vectors[rows]) for layer, vectors in sample.layers.items()), task.model.name
        )
    costs = {run.id: _MIX_COST * (task.model.num_layers + 1) if run.layer == "mix" else 1 for _, run in jobs}
    total, done = sum(costs.values()), 0.0
    for layers, group in _groups(jobs, task.model.num_layers, embedded.vectors):
        near = {id(v): v.near(layers) for v in {id(v): v for v in embedded.vectors.values()}.values()}
        vectors = {split: near[id(whole)] for split, whole in embedded.vectors.items()}
        scalings, lanes = trainer.scalings(vectors["train"], layers), trainer.room(vectors["train"], group)
        seeds, at_once = (
            list(dict.fromkeys(run.seed for _, run in group)),
            max(1, lanes // len(trainer.rounds)),
        )
        for start in range(0, len(seeds), at_once):
            stacked = [job for job in group if job.run.seed in seeds[start : start + at_once]]
            cost, began = sum(costs[run.id] for _, run in stacked), time.perf_counter()
            results = trainer.train(
                stacked, vectors, scalings, lanes, part_of(context.report, done, cost, total)
            )
            seconds = (time.perf_counter() - began) / len(stacked)
            for _, alike in groupby(zip(stacked, results, strict=True), lambda pair: pair[0].place[1]):
                _save(list(alike), vectors, embedded, seconds, outliers)
            done += cost
        del near, vectors  # frees the device before the next group is measured against it


def _save(
    trained: list[tuple[_Job, list[Trained]]],
    vectors: dict[str, Vectors],
    embedded: Embedded,
    seconds: float,
    outliers: list[int],
) -> None:
    """Probes of one rank, each with its folds."""
    context = trained[0][0].context
    task, fits = context.task, [[fold.probe for fold in folds] for _, folds in trained]
    head, folded = _head(task, context.labels), context.sentences["train"] if task.dataset.folds else ()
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


def _head(owner: Task | Run, labels: Sequence[str], rank: int | None = None) -> ProbeHead:
    assert owner.method.map_rows
    maps = owner.method.map_rows(rank or owner.training.probe_recipe.rank, len(labels))
    return resolve_name(owner.method.head)(maps, owner.dataset.train.roots)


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
    head, lengths = _head(runs[0], runs[0].labels), np.array(list(map(len, forms)))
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
    found = _decoded(first.method, _head(first, first.labels), fits, gold, folded, vectors)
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
    head = _head(run, run.labels)
    return head, Readout(head, [folds[fold]], vectors).outputs(np.arange(len(words)))


def distances(home: Home, run: Run, words: Sequence[str], arithmetic: Arithmetic) -> list[list[float]]:
    head, outputs = _outputs(home, run, words, arithmetic)
    return head.distances(outputs)[0].clamp_min(0).tolist()


def depths(home: Home, run: Run, words: Sequence[str], arithmetic: Arithmetic) -> list[float]:
    head, outputs = _outputs(home, run, words, arithmetic)
    if (found := head.depths(outputs)) is None:
        raise InputError(f"The {run.method.label} predicts no depths.")
    return found[0].tolist()


def _groups(
    jobs: Sequence[_Job], depth: int, vectors: dict[str, Vectors]
) -> Iterator[tuple[list[int], list[_Job]]]:
    """As many layers at a time as the GPU, or the system's file cache, can hold; then each rank's mix."""
    arithmetic, ranks = vectors["train"].arithmetic, list(dict.fromkeys(job.place[1] for job in jobs))
    room = psutil.virtual_memory().available / 2 if arithmetic.on_cpu else device_room(arithmetic)
    fitting = int(room // sum(each.bytes_a_layer for each in vectors.values()))
    size = max(1, min(fitting, (_CPU_STACK if arithmetic.on_cpu else _GPU_STACK) // len(ranks)))
    layers = sorted({int(run.layer) for _, run in jobs if run.layer != "mix"})
    for start in range(0, len(layers), size):
        group = layers[start : start + size]
        yield group, [job for job in jobs if job.run.layer in group]
    for rank in ranks:
        if mixes := [job for job in jobs if job.place == ("mix", rank)]:
            yield list(range(depth + 1)), mixes


class _Stacker:
    """Trains once on train, or once for each fold, which then plays the part of dev."""

    def __init__(self, context: Context) -> None:
        task, sentences = context.task, context.sentences
        dataset, self._method = task.dataset, task.method
        self._recipe, self._head = task.training.probe_recipe, partial(_head, task, context.labels)
        self._targets = {
            split: Targets(context.gold(split), self._recipe.favour_near_pairs, context.arithmetic)
            for split in ("train", "dev")
        }
        if dataset.folds:
            dealt = np.array(deal(sentences["train"]))
            self.rounds = [(np.flatnonzero(dealt != f), np.flatnonzero(dealt == f)) for f in range(FOLDS)]
        else:
            self.rounds = [(np.arange(dataset.train.sentences), np.arange(dataset.dev.sentences))]

    def scalings(self, vectors: Vectors, layers: Sequence[int]) -> list[Scaling]:
        words = self._targets["train"].gold.words
        return [vectors.scaling(layers, words(own)) for own, _ in self.rounds if self._recipe.standardise]

    def room(self, vectors: Vectors, jobs: Sequence[_Job]) -> int:
        """For how many lanes at once. A CPU has none, and gains nothing by more than one."""
        longest = np.concatenate([np.sort(t.gold.lengths)[-PROBE_BATCH:] for t in self._targets.values()])
        words = np.sort(longest)[-PROBE_BATCH:].sum()
        ranks = {job.place[1] for job in jobs}
        floats = (
            words + sum(self._head(max(ranks)).maps.values())
        ) * vectors.hidden_size + words * longest.max()
        lane = 4 * _COPIES * floats * len(vectors.layers) * len(ranks)
        return max(1, int(device_room(vectors.arithmetic) // lane))

    def train(
        self,
        jobs: Sequence[_Job],
        vectors: dict[str, Vectors],
        scalings: Sequence[Scaling],
        room: int,
        report: Callable[[float], None],
    ) -> list[list[Trained]]:
        """For each of these runs, its folds."""
        asked = list(dict.fromkeys(job.place for job in jobs))
        (layers, ranks), train = zip(*asked, strict=True), vectors["train"]
        head, sizes = self._head(max(ranks)), [self._head(rank).maps for rank in ranks]
        lanes = [(fold, seed) for fold in range(len(self.rounds)) for seed in {r.seed: 0 for _, r in jobs}]
        found: dict[tuple[tuple[Layer, int], int, int], Trained] = {}
        for own in self._together(lanes, room):
            folds, seeds = zip(*own, strict=True)
            scaled = [scalings[fold] for fold in folds if scalings]
            if "mix" in layers:
                stack: LayerStack = Mix(head, self._recipe, train, list(train.layers), seeds, scaled)
            else:
                stack = LayerStack(head, self._recipe, train, layers, seeds, scaled, sizes)
            data, dev = (
                Examples(vectors[split], self._targets[split], [self.rounds[fold][side] for fold in folds])
                for side, split in enumerate(("train", "dev"))
            )
            progress = part_of(report, len(found) / len(asked), len(own), len(lanes))
            results = train_stack(stack, data, dev, progress, self._method.usual_epochs)
            for place, by_lane in zip(asked, results, strict=True):
                found |= {(place, *lane): result for lane, result in zip(own, by_lane, strict=True)}
        return [[found[job.place, fold, job.run.seed] for fold in range(len(self.rounds))] for job in jobs]

    def _together(self, lanes: list[tuple[int, int]], room: int) -> Iterator[list[tuple[int, int]]]:
        """Lanes move in step, so a fold whose epoch is one batch longer trains apart."""

        def steps(lane: tuple[int, int]) -> int:
            return steps_an_epoch(self.rounds[lane[0]][0])

        for _, group in groupby(sorted(lanes, key=steps), steps):
            alike = list(group)
            yield from (alike[start : start + room] for start in range(0, len(alike), room))
