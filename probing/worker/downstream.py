"""Training on tags, entities or inference: a linear probe, the fine-tuned encoder, or a baseline."""

import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn

from probing.corpus.gold import word_numbers
from probing.corpus.tag_scoring import count_tags, tag_score, unflatten
from probing.encoders.batches import longest_first
from probing.encoders.vectors import Reader
from probing.errors import InputError, NotFiniteError
from probing.heads.downstream.attention import DecomposableAttention, words_of_pair
from probing.heads.downstream.classifiers import Classifier, Inputs, LinearHead, NormedPairHead
from probing.heads.downstream.tagger import Tagger
from probing.heads.downstream.word_table import WordTable
from probing.heads.probe import standardised
from probing.methods.downstream import USUAL_TASK_EPOCHS, grid, metric_of, task_recipe
from probing.methods.layer_names import Layer
from probing.methods.recipes import TuningRecipe
from probing.request import SEEDS
from probing.store.embeddings import entry_lock, layers_needed
from probing.store.files import digest, read_or_none, write_json
from probing.store.records import PlannedRun, run_id
from probing.store.runs import Arrays
from probing.store.word_vectors import read_vectors
from probing.training.tuning import History, trainable, tune
from probing.worker.context import Context, Effort, part_of
from probing.worker.embedding import embed_task
from probing.worker.readers import Readers, frozen_readers, live_readers

_WORDS_AT_ONCE = 2048
_SETTLING = 200  # training examples
Report = Callable[[float], None]


@dataclass(frozen=True)
class _Learner:
    head: Classifier
    readers: Readers  # a baseline has none by split, and reads the words alone


def train_downstream(context: Context, runs: Sequence[PlannedRun]) -> None:
    trainer, training = _Trainer(context, runs), context.task.training
    context.require("fine-tuning")
    context.report.begin("training")
    points = grid(training.task, training.method) if training.search else []
    whole = len(points) + len(runs)
    losses = [
        trainer.searched(point, part_of(context.report, at, 1, whole)) for at, point in enumerate(points)
    ]
    settings = points[int(np.argmin(losses))] if points else {}
    for at, run in enumerate(runs, len(points)):
        trainer.run(run, settings, part_of(context.report, at, 1, whole))


class _Trainer:
    def __init__(self, context: Context, runs: Sequence[PlannedRun]) -> None:
        self._context, self._task, self._training = context, context.task, context.task.training
        self._tags = {split: [s.tags for s in sentences] for split, sentences in context.sentences.items()}
        place = {label: number for number, label in enumerate(context.labels)}
        self._gold = {
            split: [[place.get(t, -1) for t in tags] for tags in self._tags[split]]
            for split in ("train", "dev")
        }
        # Dev loss can be had only where train has every label.
        self._checked = np.flatnonzero([min(labels) >= 0 for labels in self._gold["dev"]])
        if not len(self._checked):
            raise InputError("Every dev sentence has a label that train lacks. Do both use the same names?")
        probe = self._training.method == "probe"
        self._embedded = embed_task(context, layers_needed(context.task, runs)) if probe else None
        self._given, self._facts = None, {}
        if self._training.method == "baseline" and self._task.model.weights.source:
            words = [word for split in context.forms for word in self._words(split)]
            wanted = {*words, *map(str.lower, words)}
            given = self._given = read_vectors(context.home, self._task.model.weights, wanted)
            self._facts = {
                "vector_coverage": 100 * float(np.mean([w in given or w.lower() in given for w in words]))
            }

    def searched(self, settings: dict[str, float], report: Report) -> float:
        """The lowest dev loss at one point of the grid. One seed serves all, and the home remembers it."""
        task = self._task
        key = digest(run_id(task.dataset, task.model, task.training, task.model.blocks, SEEDS[0]), settings)
        memo = self._context.home.memo("search", key)
        with FileLock(entry_lock(self._context.home, key)):  # a study with other seeds shares the search
            if (loss := read_or_none(memo, float)) is None:
                try:
                    loss = min(
                        self._fit(PlannedRun(key, task.model.blocks, SEEDS[0]), settings, report)[
                            1
                        ].dev_losses
                    )
                except NotFiniteError:  # which some of a grid's rates may well do
                    loss = sys.float_info.max
                write_json(memo, loss)
                shutil.rmtree(self._context.home.checkpoint(key), ignore_errors=True)
        return loss

    def run(self, run: PlannedRun, settings: dict[str, float], report: Report) -> None:
        context, metric = self._context, metric_of(self._training.task)
        learner, history = self._fit(run, settings, report)
        predictions: Arrays = {}
        began, scores = time.perf_counter(), {}
        for split in self._task.dataset.scored:
            labels, gold = self._predict(learner, split), self._tags[split]
            counts = count_tags(gold, unflatten(labels, context.labels, gold), self._task.method.task.spans)
            predictions |= {f"{split}.labels": labels, f"{split}.counts": counts}
            scores[split] = {metric: tag_score(counts)}
        embedding = self._embedded.seconds([int(run.layer)]) if self._embedded else 0.0
        seconds = history.seconds + time.perf_counter() - began
        effort = Effort(len(history.losses), learner.readers.parameters, seconds, embedding)
        losses = {"train_loss": history.losses, "dev_loss": history.dev_losses}
        context.save_scored(run, predictions, scores, {}, effort, losses, settings | self._facts)
        shutil.rmtree(context.home.checkpoint(run.id), ignore_errors=True)

    def _words(self, split: str) -> list[str]:
        forms = self._context.forms[split]
        pairs = self._training.task == "nli"
        return list(chain(*(chain(*words_of_pair(each)) for each in forms) if pairs else forms))

    def _learner(self, layer: Layer, seed: int, recipe: TuningRecipe) -> _Learner:
        context, model = self._context, self._task.model
        labels, pairs = len(context.labels), self._training.task == "nli"
        if self._training.method == "baseline":
            torch.manual_seed(seed)
            table = WordTable(words := self._words("train"), self._given)
            shape = (labels, recipe.units, recipe.dropout)
            baseline = DecomposableAttention(table, *shape) if pairs else Tagger(table, words, *shape)
            size = sum(parameter.numel() for parameter in baseline.parameters())
            return _Learner(baseline, Readers({}, context.lengths["train"], size))
        torch.manual_seed(seed)
        if pairs and not self._embedded:
            return _Learner(NormedPairHead(model.width, labels, recipe.dropout), live_readers(context))
        head = LinearHead(model.width, labels, pairs, recipe.dropout)
        if not self._embedded:
            return _Learner(head, live_readers(context))
        everything = np.arange(context.lengths["train"].sum())
        scaling = context.arithmetic.put(
            self._embedded.vectors["train"].scaling([int(layer)], everything)[int(layer)]
        )
        plain = frozen_readers(context, self._embedded, int(layer))
        scaled = {split: _scaled(read, *scaling) for split, read in plain.by_split.items()}
        return _Learner(head, replace(plain, by_split=scaled))

    def _inputs(self, learner: _Learner, split: str, numbers: np.ndarray) -> Inputs:
        forms = [self._context.forms[split][number] for number in numbers]
        read = learner.readers.by_split.get(split)
        return Inputs(forms, read(numbers) if read else None)

    def _fit(self, run: PlannedRun, settings: dict[str, float], report: Report) -> tuple[_Learner, History]:
        context, method = self._context, self._training.method
        recipe = task_recipe(method, self._training.epochs, settings)
        learner = self._learner(run.layer, run.seed, recipe)
        modules = nn.ModuleList(
            filter(None, (learner.head.to(context.arithmetic.device), learner.readers.network))
        ).train()

        def loss(split: str, numbers: np.ndarray) -> Tensor:
            gold = context.arithmetic.put(np.concatenate([self._gold[split][number] for number in numbers]))
            return learner.head.loss(self._inputs(learner, split, numbers), gold)

        @torch.no_grad()
        def settle() -> None:
            modules.eval()
            lengths = context.lengths["train"]
            sample = np.random.default_rng(0).permutation(len(lengths))[:_SETTLING]
            groups = longest_first(lengths, _WORDS_AT_ONCE, sample)
            learner.head.settle(self._inputs(learner, "train", group) for group in groups)

        @torch.no_grad()
        def dev_loss() -> float:
            settle()
            groups = longest_first(context.lengths["dev"], _WORDS_AT_ONCE, self._checked)
            total = sum(torch.stack([loss("dev", group) for group in groups]).tolist())
            modules.train()
            return total / sum(len(self._gold["dev"][number]) for number in self._checked)

        history = tune(
            trainable(learner.head, learner.readers.network, recipe),
            lambda numbers: loss("train", numbers),
            learner.readers.sizes,
            sum(map(len, self._gold["train"])),
            recipe,
            run.seed,
            context.arithmetic,
            folder=None if method == "probe" else context.home.checkpoint(run.id),  # a probe takes seconds
            report=report,
            dev_loss=dev_loss,
            usual_epochs=USUAL_TASK_EPOCHS[method],
        )
        settle()
        return learner, history

    @torch.no_grad()
    def _predict(self, learner: _Learner, split: str) -> np.ndarray:
        sizes = np.array([len(tags) for tags in self._tags[split]])
        labels = np.zeros(sizes.sum(), np.int32)
        for group in longest_first(self._context.lengths[split], _WORDS_AT_ONCE):
            found = learner.head.predict(self._inputs(learner, split, group))
            labels[word_numbers(sizes, group)] = found.cpu().numpy()
        return labels


def _scaled(read: Reader, shift: Tensor, scale: Tensor) -> Reader:
    return lambda numbers: standardised(read(numbers), shift, scale)
