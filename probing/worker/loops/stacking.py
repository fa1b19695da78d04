"""Which probes train together: as many as a GPU has room for, and on a CPU a few stacks side by side."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import psutil
import torch

from probing.corpus.splits import deal
from probing.encoders.lanes import threads_shared
from probing.encoders.vectors import Scaling, Vectors, device_room
from probing.heads.batches import Targets
from probing.heads.probe import ProbeHead
from probing.methods.layer_names import Layer
from probing.methods.recipes import FOLDS, PROBE_BATCH
from probing.store.records import PlannedRun, Run, Task
from probing.training.stacked import Examples, Trained, steps_an_epoch, train_stack
from probing.training.stacks import LayerStack, Mix
from probing.worker.context import Context
from probing.worker.reporting import part_of

_CPU_STACK, _GPU_STACK = 7, 64  # layers; on a CPU a batch of more no longer stays in the cache
_MOST_STACKS = 6  # at once on a CPU. More would wait for Python's lock.
_COPIES = 8  # of a batch's vectors and of the maps, that a probe's step holds at most


class Job(NamedTuple):
    context: Context  # of the task that the run belongs to
    run: PlannedRun

    @property
    def place(self) -> tuple[Layer, int]:
        """In a stack: its layer and its rank."""
        return self.run.layer, self.context.task.training.probe_recipe.rank


def head_of(owner: Task | Run, labels: Sequence[str], rank: int | None = None) -> ProbeHead:
    assert owner.method.map_rows
    maps = owner.method.map_rows(rank or owner.training.probe_recipe.rank, len(labels))
    return resolve_name(owner.method.head)(maps, owner.dataset.train.roots)


def layer_groups(
    jobs: Sequence[Job], depth: int, vectors: dict[str, Vectors]
) -> Iterator[tuple[list[int], list[Job]]]:
    """As many layers at a time as the GPU, or the system's file cache, can hold; then each rank's mix."""
    arithmetic, ranks = vectors["train"].arithmetic, list(dict.fromkeys(job.place[1] for job in jobs))
    room = psutil.virtual_memory().available / 2 if arithmetic.on_cpu else device_room(arithmetic)
    fitting = int(room // sum(each.bytes_a_layer for each in vectors.values()))
    size = max(1, fitting if arithmetic.on_cpu else min(fitting, _GPU_STACK // len(ranks)))
    layers = sorted({int(run.layer) for _, run in jobs if run.layer != "mix"})
    for start in range(0, len(layers), size):
        group = layers[start : start + size]
        yield group, [job for job in jobs if job.run.layer in group]
    for rank in ranks:
        if mixes := [job for job in jobs if job.place == ("mix", rank)]:
            yield list(range(depth + 1)), mixes


class Stacker:
    """Trains once on train, or once for each fold, which then plays the part of dev."""

    def __init__(self, context: Context) -> None:
        task, sentences = context.task, context.sentences
        dataset, self._method, self._planned = task.dataset, task.method, task.runs
        self._recipe, self._head = task.training.probe_recipe, partial(head_of, task, context.labels)
        self._targets = {
            split: Targets(context.gold(split), self._recipe.favour_near_pairs, context.arithmetic)
            for split in ("train", "dev")
        }
        if dataset.folds:
            dealt = np.array(deal(sentences["train"]))
            self.rounds = [(np.flatnonzero(dealt != f), np.flatnonzero(dealt == f)) for f in range(FOLDS)]
        else:
            self.rounds = [(np.arange(dataset.train.sentences), np.arange(dataset.dev.sentences))]

    def stacks(
        self, jobs: Sequence[Job], vectors: dict[str, Vectors], report: Callable[[float], None]
    ) -> Iterator[tuple[list[Job], list[list[Trained]], float]]:
        """Each stack once it is trained: its runs, their folds, and the seconds that one run cost."""
        train = vectors["train"]
        scalings, room = self._scalings(train, list(train.layers)), self._room(train, jobs)
        stacks, at_once = self._dealt(jobs, room, train.arithmetic.on_cpu)
        shares, telling, abandoned = [0.0] * len(stacks), threading.Lock(), threading.Event()

        def tell(place: int, share: float) -> None:
            if abandoned.is_set():
                raise CancelledError
            with telling:
                shares[place] = share * len(stacks[place]) / len(jobs)
                report(sum(shares))

        def work(place: int) -> tuple[list[Job], list[list[Trained]], float]:
            stack, began = stacks[place], time.perf_counter()
            results = self._train(stack, vectors, scalings, room, partial(tell, place))
            return stack, results, (time.perf_counter() - began) / len(stack) / min(at_once, len(stacks))

        if at_once == 1:
            yield from map(work, range(len(stacks)))
            return
        with threads_shared(at_once), ThreadPoolExecutor(at_once) as pool:
            try:
                yield from pool.map(work, range(len(stacks)))
            finally:
                abandoned.set()

    def _dealt(self, jobs: Sequence[Job], room: int, on_cpu: bool) -> tuple[list[list[Job]], int]:
        """The stacks, and how many train at once.

        That number follows from all the task's runs, so that a resumed task gives a stack as many threads.
        """
        seeds, layers = (
            list(dict.fromkeys(getattr(run, key) for _, run in jobs)) for key in ("seed", "layer")
        )
        deep = max(1, _CPU_STACK // len({job.place[1] for job in jobs})) if on_cpu else len(layers)
        wide = max(1, room // len(self.rounds))
        stacks = [
            [
                job
                for job in jobs
                if job.run.seed in seeds[s : s + wide] and job.run.layer in layers[n : n + deep]
            ]
            for n in range(0, len(layers), deep)
            for s in range(0, len(seeds), wide)
        ]
        planned = 1 if "mix" in layers else len({run.layer for run in self._planned} - {"mix"})
        most = len({run.seed for run in self._planned}) * math.ceil(planned / deep)
        threads = torch.get_num_threads() if on_cpu else 1
        # No more than there are threads: one that is made to wait may hold Python's lock.
        return list(filter(None, stacks)), min(most, threads, _MOST_STACKS)

    def _scalings(self, vectors: Vectors, layers: Sequence[int]) -> list[Scaling]:
        words = self._targets["train"].gold.words
        return [vectors.scaling(layers, words(own)) for own, _ in self.rounds if self._recipe.standardise]

    def _room(self, vectors: Vectors, jobs: Sequence[Job]) -> int:
        """For how many lanes at once. A CPU has none, and gains nothing by more than one."""
        longest = np.concatenate([np.sort(t.gold.lengths)[-PROBE_BATCH:] for t in self._targets.values()])
        words = np.sort(longest)[-PROBE_BATCH:].sum()
        ranks = {job.place[1] for job in jobs}
        floats = (
            words + sum(self._head(max(ranks)).maps.values())
        ) * vectors.hidden_size + words * longest.max()
        lane = 4 * _COPIES * floats * len(vectors.layers) * len(ranks)
        return max(1, int(device_room(vectors.arithmetic) // lane))

    def _train(
        self,
        jobs: Sequence[Job],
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
