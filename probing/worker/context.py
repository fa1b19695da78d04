"""What every kind of task shares: its sentences, its device, and saving a fit."""

import copy
import importlib.metadata
import platform
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from probing.corpus.gold import UNSEEN, Gold, gold_of
from probing.corpus.labels import label_set, with_control_labels
from probing.corpus.scoring import all_sums, score_predictions
from probing.corpus.sentences import Sentence
from probing.encoders.arithmetic import choose_arithmetic
from probing.errors import StoreError
from probing.methods.method import Method
from probing.store.fits import Arrays, Evaluation, pack_arrays, save_fit
from probing.store.home import Home
from probing.store.identity import keeps_weights, link_of
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Fit, PlannedRun, Run, Task
from probing.store.runs import drop_weights, has_run, has_weights, link_run, load_run
from probing.store.studies import now
from probing.version import VERSION
from probing.worker.devices import chosen_device, require
from probing.worker.measuring import cpu_name
from probing.worker.reporting import Reporter

Forms = Sequence[Sequence[str]]


class Predictions(NamedTuple):
    """Flat, through all sentences."""

    heads: np.ndarray | None
    labels: np.ndarray


def evaluation_of(
    method: Method,
    gold: Sequence[Sentence],
    names: Sequence[str],
    predicted: Predictions,
    sums: np.ndarray | None = None,
) -> Evaluation:
    heads, labels = predicted
    return Evaluation(labels, score_predictions(method, gold, names, labels, heads)[0], heads, sums)


class Context:
    def __init__(
        self, home: Home, task: Task, report: Reporter, warnings: list[str], trial: bool = False
    ) -> None:
        """A `trial` only decides among models, and keeps no weights that were not asked for."""
        self.home, self.task, self.report, self.warnings = home, task, report, warnings
        self.sentences = {split: load_sentences(home, part) for split, part in task.dataset.parts.items()}
        self.forms = {split: [s.forms for s in sentences] for split, sentences in self.sentences.items()}
        self.lengths = {split: np.array(list(map(len, forms))) for split, forms in self.forms.items()}
        train = self.sentences["train"]
        self.roots = task.dataset.train.roots
        self.labels = tuple(sorted({tag for s in train for tag in s.tags})) or label_set(train, self.roots)
        if not task.training.spec.labelled:
            self.labels = (*self.labels[: self.roots], "dep")
        if task.method.random_labels:
            self.sentences = {split: with_control_labels(own, train) for split, own in self.sentences.items()}
        self.device = chosen_device(home, task.request.device)
        self.arithmetic = choose_arithmetic(self.device, task.training.precision)
        keeps_all = keeps_weights(task.model, task.training)
        self._keeps_best = task.method.tunes and task.method.task.trees and not keeps_all and not trial
        self._best: Run | None = None
        self.keeps_weights = keeps_all or self._keeps_best
        self._versions = {"treeprobe": VERSION, "python": platform.python_version()} | {
            name: importlib.metadata.version(name)
            for name in ("torch", "transformers", "tokenizers", "numpy")
        }

    def of(self, task: Task) -> "Context":
        """For a task that differs from this one in its recipe alone."""
        other = copy.copy(self)
        other.task = task
        return other

    def gold(self, split: str) -> Gold:
        gold = gold_of(self.sentences[split], self.labels, self.roots)
        if not self.task.method.random_labels:
            return gold
        places = {name.lower(): at for at, name in enumerate(self.labels)}  # any word may have a root's label
        drawn = [
            places.get(name, UNSEEN) for sentence in self.sentences[split] for name in sentence.relations
        ]
        return replace(gold, labels=np.array(drawn))

    def require(self, part: str) -> None:
        require(self.home, self.device, self.task.training.precision, part)

    def fit(self, **training: Any) -> Fit:
        """A record of these facts, and of where and when."""
        return Fit(
            labels=self.labels,
            device=f"{self.device.kind}: {cpu_name() if self.arithmetic.on_cpu else self.device.name}",
            versions=self._versions,
            created=now(),
            warnings=tuple(dict.fromkeys(self.warnings)),
            **training,
        )

    def save(
        self,
        run: PlannedRun,
        fit: Fit,
        weights: Arrays,
        predicted: Mapping[str, Predictions],
        sums: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`predicted` and `sums` are by split."""
        method, sums = self.task.method, sums or {}
        evaluations = {
            part.trees: evaluation_of(
                method, self.sentences[split], self.labels, predicted[split], sums.get(split)
            )
            for split, part in self.task.dataset.scored.items()
        }
        link, dev = link_of(self.task, run), evaluations[self.task.dataset.dev.trees]
        beaten = self._keeps_best and method.metric().value(all_sums(method, dev.counts)) <= self._best_kept()
        save_fit(self.home, link.fit, fit, pack_arrays({} if beaten else weights), evaluations)
        link_run(self.home, link)
        shutil.rmtree(self.home.checkpoint(run.id), ignore_errors=True)
        if self._keeps_best and not beaten:
            if self._best:  # only what this worker stored: earlier weights may be another study's best
                drop_weights(self.home, self._best)
            self._best = load_run(self.home, run.id)

    def _best_kept(self) -> float:
        """The highest dev score among the task's runs that have weights."""
        scores = [-np.inf]
        for planned in (planned for planned in self.task.runs if has_run(self.home, planned.id)):
            with suppress(StoreError):
                if has_weights(self.home, run := load_run(self.home, planned.id)):
                    scores.append(run.scores["dev"][run.method.metric().name])
        return max(scores)
