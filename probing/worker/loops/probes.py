"""Probes, as many together as the device has room for."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pkgutil import resolve_name

import numpy as np
import psutil

from probing.corpus.gold import gold_of
from probing.corpus.splits import deal, folds_of
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.soundness import warn_of_outliers
from probing.encoders.vectors import Scaling, Vectors, device_room
from probing.heads.batches import Targets
from probing.heads.decoding import Readout, parse
from probing.heads.probe import Probe, ProbeHead, from_arrays, layers_read, to_arrays
from probing.methods.layer_names import Layer
from probing.methods.recipes import FOLDS, PROBE_BATCH
from probing.store.caches.embeddings import layers_needed
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import PlannedRun, Run, Task
from probing.store.runs import load_weights
from probing.training.stacked import Examples, Trained, steps_an_epoch, train_stack
from probing.training.stacks import LayerStack, Mix
from probing.worker.context import Context, Forms, Predictions
from probing.worker.loops.embedding import embed_task
from probing.worker.loops.readers import new_vectors
from probing.worker.reporting import part_of

_CPU_STACK, _GPU_STACK = 7, 64  # layers; on a CPU a batch of more no longer stays in the cache
_MIX_COST = 0.4  # of a mix for each layer, in single probes; for the progress bar
_SAMPLE = 4096  # words
_COPIES = 8  # of a batch's vectors and of the maps, that a probe's step holds at most


def train(context: Context, runs: Sequence[PlannedRun]) -> None:
    task = context.task
    embedded = embed_task(context, layers_needed(task, runs))
    context.require("probing")
    context.report.begin("training")
    trainer, sample = _Stacker(context), embedded.vectors["train"]
    if not task.method.probe_recipe(task.training.recipe).standardise:
        rows = sample.row[:: 1 + len(sample.row) // _SAMPLE]
        warn_of_outliers(
            ((layer, vectors[rows]) for layer, vectors in sample.layers.items()), task.model.name
        )
    costs = {run.id: _MIX_COST * (task.model.num_layers + 1) if run.layer == "mix" else 1 for run in runs}
    total, done = sum(costs.values()), 0.0
    for layers, group in _groups(runs, task.model.num_layers, embedded.vectors):
        near = {id(v): v.near(layers) for v in {id(v): v for v in embedded.vectors.values()}.values()}
        vectors = {split: near[id(whole)] for split, whole in embedded.vectors.items()}
        scalings, lanes = trainer.scalings(vectors["train"], layers), trainer.room(vectors["train"])
        seeds, at_once = list(dict.fromkeys(run.seed for run in group)), max(1, lanes // len(trainer.rounds))
        for start in range(0, len(seeds), at_once):
            stacked = [run for run in group if run.seed in seeds[start : start + at_once]]
            cost, began = sum(costs[run.id] for run in stacked), time.perf_counter()
            results = trainer.train(
                stacked, vectors, scalings, lanes, part_of(context.report, done, cost, total)
            )
            seconds = (time.perf_counter() - began) / len(stacked)
            probes = [[fold.probe for fold in folds] for folds in results]
            parsed = {
                split: parse(trainer.head, probes, fold_of, vectors[split], context.lengths[split])
                for split, fold_of in trainer.fold_of.items()
            }
            for at, (run, folds) in enumerate(zip(stacked, results, strict=True)):
                weights = to_arrays(probes[at])
                alpha = map(tuple, weights["alpha"].mean(0).tolist()) if run.layer == "mix" else None
                fit = context.fit(
                    epochs=max(fold.epochs for fold in folds),
                    parameters=embedded.parameters,
                    seconds=seconds,
                    embedding_seconds=embedded.seconds(probes[at][0].layers),
                    alpha=alpha and dict(zip(trainer.head.maps, alpha, strict=True)),
                    history={"dev_loss": tuple(folds[0].dev_losses)} if folds[0].dev_losses else {},
                )
                context.save(
                    run, fit, weights, {split: Predictions(*trees[at]) for split, trees in parsed.items()}
                )
            done += cost
        del near, vectors  # frees the device before the next group is measured against it


def _head(owner: Task | Run, labels: Sequence[str]) -> ProbeHead:
    recipe = owner.method.probe_recipe(owner.training.recipe)
    return resolve_name(owner.method.head)(recipe, len(labels), owner.dataset.train.roots)


def _stored(
    home: Home, runs: Sequence[Run], forms: Forms, arithmetic: Arithmetic
) -> tuple[list[list[Probe]], np.ndarray, Vectors]:
    """The folds of each run, the fold that parses each sentence, and the vectors that they read."""
    model, dataset = runs[0].model, runs[0].dataset
    fits = [from_arrays(load_weights(home, run), layers_read(run.layer, model.num_layers)) for run in runs]
    fold_of = folds_of(forms, load_sentences(home, dataset.train) if dataset.folds else ())
    layers = sorted({layer for folds in fits for layer in folds[0].layers})
    return fits, np.array(fold_of), new_vectors(home, model, forms, layers, arithmetic)


def predict(home: Home, runs: Sequence[Run], forms: Forms, arithmetic: Arithmetic) -> Iterator[Predictions]:
    fits, fold_of, vectors = _stored(home, runs, forms, arithmetic)
    head, lengths = _head(runs[0], runs[0].labels), np.array(list(map(len, forms)))
    for _, alike in groupby(fits, lambda folds: len(folds[0].layers)):
        yield from (Predictions(*trees) for trees in parse(head, list(alike), fold_of, vectors, lengths))


def distances(home: Home, run: Run, words: Sequence[str], arithmetic: Arithmetic) -> list[list[float]]:
    (folds,), (fold,), vectors = _stored(home, [run], [words], arithmetic)
    head = _head(run, run.labels)
    outputs = Readout(head, [folds[fold]], vectors).outputs(np.arange(len(words)))
    return head.distances(outputs)[0].clamp_min(0).tolist()


def _groups(
    runs: Sequence[PlannedRun], depth: int, vectors: dict[str, Vectors]
) -> Iterator[tuple[list[int], list[PlannedRun]]]:
    """As many layers at a time as the GPU, or the system's file cache, can hold; then the mix."""
    arithmetic = vectors["train"].arithmetic
    room = psutil.virtual_memory().available / 2 if arithmetic.on_cpu else device_room(arithmetic)
    fitting = int(room // sum(each.bytes_a_layer for each in vectors.values()))
    size = max(1, min(fitting, _CPU_STACK if arithmetic.on_cpu else _GPU_STACK))
    layers = sorted({int(run.layer) for run in runs if run.layer != "mix"})
    for start in range(0, len(layers), size):
        group = layers[start : start + size]
        yield group, [run for run in runs if run.layer in group]
    if mixes := [run for run in runs if run.layer == "mix"]:
        yield list(range(depth + 1)), mixes


class _Stacker:
    """Trains once on train, or once for each fold, which then plays the part of dev."""

    def __init__(self, context: Context) -> None:
        task, sentences = context.task, context.sentences
        dataset, self._method = task.dataset, task.method
        self._recipe = task.method.probe_recipe(task.training.recipe)
        self.head = _head(task, context.labels)
        self._targets = {
            split: Targets(
                gold_of(sentences[split], context.labels, context.roots),
                self._recipe.favour_near_pairs,
                context.arithmetic,
            )
            for split in ("train", "dev")
        }
        folded = sentences["train"] if dataset.folds else ()
        self.fold_of = {split: np.array(folds_of(context.forms[split], folded)) for split in dataset.scored}
        if dataset.folds:
            dealt = np.array(deal(folded))
            self.rounds = [(np.flatnonzero(dealt != f), np.flatnonzero(dealt == f)) for f in range(FOLDS)]
        else:
            self.rounds = [(np.arange(dataset.train.sentences), np.arange(dataset.dev.sentences))]

    def scalings(self, vectors: Vectors, layers: Sequence[int]) -> list[Scaling]:
        words = self._targets["train"].gold.words
        return [vectors.scaling(layers, words(own)) for own, _ in self.rounds if self._recipe.standardise]

    def room(self, vectors: Vectors) -> int:
        """For how many lanes at once. A CPU has none, and gains nothing by more than one."""
        longest = np.concatenate([np.sort(t.gold.lengths)[-PROBE_BATCH:] for t in self._targets.values()])
        words = np.sort(longest)[-PROBE_BATCH:].sum()
        floats = (words + sum(self.head.maps.values())) * vectors.hidden_size + words * longest.max()
        return max(1, int(device_room(vectors.arithmetic) // (4 * _COPIES * floats * len(vectors.layers))))

    def train(
        self,
        runs: Sequence[PlannedRun],
        vectors: dict[str, Vectors],
        scalings: Sequence[Scaling],
        room: int,
        report: Callable[[float], None],
    ) -> list[list[Trained]]:
        """For each of these runs, its folds."""
        asked = list(dict.fromkeys(run.layer for run in runs))
        kind, layers = (Mix, list(vectors["train"].layers)) if "mix" in asked else (LayerStack, asked)
        lanes = [(fold, seed) for fold in range(len(self.rounds)) for seed in {r.seed: 0 for r in runs}]
        found: dict[tuple[Layer, int, int], Trained] = {}
        for own in self._together(lanes, room):
            folds, seeds = zip(*own, strict=True)
            scaled = [scalings[fold] for fold in folds if scalings]
            stack = kind(self.head, self._recipe, vectors["train"], layers, seeds, scaled)  # type: ignore[arg-type]
            data, dev = (
                Examples(vectors[split], self._targets[split], [self.rounds[fold][side] for fold in folds])
                for side, split in enumerate(("train", "dev"))
            )
            progress = part_of(report, len(found) / len(asked), len(own), len(lanes))
            results = train_stack(stack, data, dev, progress, self._method.usual_epochs)
            for layer, by_lane in zip(asked, results, strict=True):
                found |= {(layer, *lane): result for lane, result in zip(own, by_lane, strict=True)}
        return [[found[run.layer, fold, run.seed] for fold in range(len(self.rounds))] for run in runs]

    def _together(self, lanes: list[tuple[int, int]], room: int) -> Iterator[list[tuple[int, int]]]:
        """Lanes move in step, so a fold whose epoch is one batch longer trains apart."""

        def steps(lane: tuple[int, int]) -> int:
            return steps_an_epoch(self.rounds[lane[0]][0])

        for _, group in groupby(sorted(lanes, key=steps), steps):
            alike = list(group)
            yield from (alike[start : start + room] for start in range(0, len(alike), room))
