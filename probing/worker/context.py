"""What every kind of task shares: its sentences, its device, and saving a fit."""

import importlib.metadata
import platform
import shutil
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from probing.corpus.labels import label_set
from probing.corpus.scoring import score_predictions
from probing.corpus.sentences import Sentence
from probing.encoders.arithmetic import choose_arithmetic
from probing.methods.method import Method
from probing.store.fits import Arrays, Evaluation, pack_arrays, save_fit
from probing.store.home import Home
from probing.store.identity import keeps_weights, link_of
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Fit, PlannedRun, Task
from probing.store.runs import link_run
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
    method: Method, gold: Sequence[Sentence], names: Sequence[str], predicted: Predictions
) -> Evaluation:
    heads, labels = predicted
    return Evaluation(labels, score_predictions(method, gold, names, labels, heads)[0], heads)


class Context:
    def __init__(self, home: Home, task: Task, report: Reporter, warnings: list[str]) -> None:
        self.home, self.task, self.report, self.warnings = home, task, report, warnings
        self.sentences = {split: load_sentences(home, part) for split, part in task.dataset.parts.items()}
        self.forms = {split: [s.forms for s in sentences] for split, sentences in self.sentences.items()}
        self.lengths = {split: np.array(list(map(len, forms))) for split, forms in self.forms.items()}
        train = self.sentences["train"]
        self.roots = task.dataset.train.roots
        self.labels = tuple(sorted({tag for s in train for tag in s.tags})) or label_set(train, self.roots)
        self.device = chosen_device(home, task.request.device)
        self.arithmetic = choose_arithmetic(self.device, task.training.precision)
        self.keeps_weights = keeps_weights(task.model, task.training)
        self._versions = {"treeprobe": VERSION, "python": platform.python_version()} | {
            name: importlib.metadata.version(name)
            for name in ("torch", "transformers", "tokenizers", "numpy")
        }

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

    def save(self, run: PlannedRun, fit: Fit, weights: Arrays, predicted: Mapping[str, Predictions]) -> None:
        """`predicted` is by split."""
        evaluations = {
            part.trees: evaluation_of(self.task.method, self.sentences[split], self.labels, predicted[split])
            for split, part in self.task.dataset.scored.items()
        }
        link = link_of(self.task, run)
        save_fit(self.home, link.fit, fit, pack_arrays(weights), evaluations)
        link_run(self.home, link)
        shutil.rmtree(self.home.checkpoint(run.id), ignore_errors=True)
