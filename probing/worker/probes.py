"""Training the probes that a task lacks: layers in groups, each seed's probes as one stack."""

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import psutil

from probing.corpus.gold import gold_of
from probing.corpus.splits import deal, folds_of
from probing.encoders.vectors import Vectors, device_room
from probing.heads.depprobe.batches import Targets
from probing.heads.depprobe.decoding import parse
from probing.heads.depprobe.probe import to_arrays
from probing.heads.depprobe.stacks import LayerStack, Mix, Scaling, scaling_of
from probing.methods.recipes import FOLDS, PROBE_RECIPES
from probing.store.embeddings import layers_needed
from probing.store.records import PlannedRun
from probing.training.stacked import Sample, Trained, train
from probing.worker.context import Context, Effort, part_of
from probing.worker.embedding import embed_task

_CPU_STACK, _GPU_STACK = 7, 64  # layers; on a CPU a batch of more no longer stays in the cache
_MIX_COST = 0.4  # of a mix for each layer, in single probes; for the progress bar


def train_probes(context: Context, runs: Sequence[PlannedRun]) -> None:
    task = context.task
    embedded = embed_task(context, layers_needed(task, runs))
    context.report.begin("training")
    trainer = _Trainer(context)
    costs = {run.id: _MIX_COST * (task.model.blocks + 1) if run.layer == "mix" else 1 for run in runs}
    total, done = sum(costs.values()), 0.0
    for layers, group in _groups(runs, task.model.blocks, embedded.vectors):
        near = {id(v): v.near(layers) for v in {id(v): v for v in embedded.vectors.values()}.values()}
        vectors = {split: near[id(whole)] for split, whole in embedded.vectors.items()}
        scalings = trainer.scalings(vectors["train"], layers)
        for seed in dict.fromkeys(run.seed for run in group):
            stacked = [run for run in group if run.seed == seed]
            cost, began = sum(costs[run.id] for run in stacked), time.perf_counter()
            results = trainer.train(
                stacked, layers, vectors, scalings, part_of(context.report, done, cost, total)
            )
            seconds = (time.perf_counter() - began) / len(stacked)
            for run, folds in zip(stacked, results, strict=True):
                probes = [fold.probe for fold in folds]
                parsed = {
                    split: parse(probes, fold_of, vectors[split], context.lengths[split])
                    for split, fold_of in trainer.fold_of.items()
                }
                epochs = max(fold.epochs for fold in folds)
                effort = Effort(epochs, embedded.parameters, seconds, embedded.seconds(probes[0].layers))
                context.save(run, parsed, to_arrays(probes), effort, {"dev_loss": folds[0].dev_losses})
            done += cost
        del near, vectors  # frees the device before the next group is measured against it


def _groups(
    runs: Sequence[PlannedRun], blocks: int, vectors: dict[str, Vectors]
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
        yield list(range(blocks + 1)), mixes


class _Trainer:
    """Trains once on train, or once for each fold, which then plays the part of dev."""

    def __init__(self, context: Context) -> None:
        dataset, sentences = context.task.dataset, context.sentences
        self._recipe, self._labels = PROBE_RECIPES[context.task.training.recipe], len(context.labels)
        self._targets = {
            split: Targets(
                gold_of(sentences[split], context.labels), self._recipe.favour_near_pairs, context.arithmetic
            )
            for split in ("train", "dev")
        }
        folded = sentences["train"] if dataset.folds else ()
        self.fold_of = {split: np.array(folds_of(context.forms[split], folded)) for split in dataset.scored}
        if dataset.folds:
            dealt = np.array(deal(folded))
            self._rounds = [(np.flatnonzero(dealt != f), np.flatnonzero(dealt == f)) for f in range(FOLDS)]
        else:
            self._rounds = [(np.arange(dataset.train.sentences), np.arange(dataset.dev.sentences))]

    def scalings(self, vectors: Vectors, layers: Sequence[int]) -> list[Scaling]:
        gold, standardise = self._targets["train"].gold, self._recipe.standardise
        return [
            scaling_of(vectors, layers, gold.words(own)) if standardise else {} for own, _ in self._rounds
        ]

    def train(
        self,
        runs: Sequence[PlannedRun],
        layers: Sequence[int],
        vectors: dict[str, Vectors],
        scalings: Sequence[Scaling],
        report: Callable[[float], None],
    ) -> list[tuple[Trained, ...]]:
        """For each of these runs of one seed, its folds."""
        seed, results = runs[0].seed, []
        for fold, ((own, held), scaling) in enumerate(zip(self._rounds, scalings, strict=True)):
            stack: LayerStack
            if runs[0].layer == "mix":
                stack = Mix(vectors["train"], layers, self._labels, seed, scaling, self._recipe)
            else:
                stack = LayerStack(
                    vectors["train"], [int(r.layer) for r in runs], self._labels, seed, scaling
                )
            data = Sample(vectors["train"], self._targets["train"], own)
            dev = Sample(vectors["dev"], self._targets["dev"], held)
            results.append(
                train(stack, data, dev, self._recipe, seed, part_of(report, fold, 1, len(self._rounds)))
            )
        return list(zip(*results, strict=True))
