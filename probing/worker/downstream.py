"""Training on tags, entities or inference: a linear probe, the fine-tuned encoder, or a baseline."""

import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn

from probing.downstream.attention import DecomposableAttention, words_of_pair
from probing.downstream.heads import Classifier, Inputs, LinearHead
from probing.downstream.tagger import Tagger
from probing.downstream.words import WordTable
from probing.encoders.batches import group_by_budget
from probing.encoders.loading import load_encoder
from probing.encoders.tuning import DivergedError, History, trainable, tune
from probing.encoders.vectors import Reader, frozen_reader, live_reader
from probing.errors import InputError
from probing.probes.stacks import scaling_of
from probing.settings import SEEDS, Layer, TuningRecipe
from probing.store.embeddings import entry_lock, layers_needed
from probing.store.files import digest, read_or_none, write_json
from probing.store.records import PlannedRun, run_id
from probing.store.runs import Arrays
from probing.store.word_vectors import read_vectors
from probing.tasks import USUAL_TASK_EPOCHS, grid, metric_of, task_recipe
from probing.treebank.tag_scoring import count_tags, tag_score, unflatten
from probing.worker.context import Context, Effort, part_of
from probing.worker.embedding import embed_task

_WORDS_AT_ONCE = 2048
Report = Callable[[float], None]


@dataclass(frozen=True)
class _Learner:
    head: Classifier
    readers: dict[str, Reader] | None  # by split; a baseline reads the words alone
    parameters: int
    network: nn.Module | None = None  # an encoder that is trained too
    pieces: np.ndarray | None = None  # which it makes of each training sentence


def train_downstream(context: Context, runs: Sequence[PlannedRun]) -> None:
    trainer, training = _Trainer(context, runs), context.task.training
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
                except DivergedError:  # which some of a grid's rates may well do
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
            counts = count_tags(gold, unflatten(labels, context.labels, gold), metric)
            predictions |= {f"{split}.labels": labels, f"{split}.counts": counts}
            scores[split] = {metric: tag_score(counts)}
        embedding = self._embedded.seconds([int(run.layer)]) if self._embedded else 0.0
        seconds = history.seconds + time.perf_counter() - began
        effort = Effort(len(history.losses), learner.parameters, seconds, embedding)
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
            return _Learner(baseline, None, sum(parameter.numel() for parameter in baseline.parameters()))
        torch.manual_seed(seed)
        head = LinearHead(model.width, labels, pairs, recipe.dropout)
        if self._embedded:
            vectors = {split: each.near([int(layer)]) for split, each in self._embedded.vectors.items()}
            everything = np.arange(context.lengths["train"].sum())
            (scaling,) = scaling_of(vectors["train"], [int(layer)], everything).values()
            readers = {
                s: _scaled(frozen_reader(vectors[s], int(layer), context.lengths[s]), *scaling)
                for s in vectors
            }
            return _Learner(head, readers, self._embedded.parameters)
        encoder = load_encoder(context.home, model, context.arithmetic, frozen=False)
        readers = {split: live_reader(encoder, forms) for split, forms in context.forms.items()}
        pieces = encoder.lengths(context.forms["train"])
        return _Learner(head, readers, encoder.parameters, encoder.network, pieces)

    def _inputs(self, learner: _Learner, split: str, numbers: np.ndarray) -> Inputs:
        forms = [self._context.forms[split][number] for number in numbers]
        return Inputs(forms, learner.readers[split](numbers) if learner.readers else None)

    def _groups(self, split: str, numbers: np.ndarray) -> list[np.ndarray]:
        lengths = self._context.lengths[split]
        order = numbers[np.argsort(-lengths[numbers], kind="stable")]
        return [order[group] for group in group_by_budget(lengths[order].tolist(), _WORDS_AT_ONCE)]

    def _fit(self, run: PlannedRun, settings: dict[str, float], report: Report) -> tuple[_Learner, History]:
        context, method = self._context, self._training.method
        recipe = task_recipe(method, self._training.epochs, settings)
        learner = self._learner(run.layer, run.seed, recipe)
        modules = nn.ModuleList(
            filter(None, (learner.head.to(context.arithmetic.device), learner.network))
        ).train()

        def loss(split: str, numbers: np.ndarray) -> Tensor:
            gold = context.arithmetic.put(np.concatenate([self._gold[split][number] for number in numbers]))
            return learner.head.loss(self._inputs(learner, split, numbers), gold)

        @torch.no_grad()
        def dev_loss() -> float:
            modules.eval()
            total = sum(loss("dev", group).item() for group in self._groups("dev", self._checked))
            modules.train()
            return total / sum(len(self._gold["dev"][number]) for number in self._checked)

        history = tune(
            trainable(learner.head, learner.network, recipe),
            lambda numbers: loss("train", numbers),
            context.lengths["train"] if learner.pieces is None else learner.pieces,
            sum(map(len, self._gold["train"])),
            recipe,
            run.seed,
            folder=None if method == "probe" else context.home.checkpoint(run.id),  # a probe takes seconds
            report=report,
            dev_loss=dev_loss,
            usual_epochs=USUAL_TASK_EPOCHS[method],
        )
        modules.eval()
        return learner, history

    @torch.no_grad()
    def _predict(self, learner: _Learner, split: str) -> np.ndarray:
        sizes = np.array([len(tags) for tags in self._tags[split]])
        found: dict[int, np.ndarray] = {}
        for group in self._groups(split, np.arange(len(sizes))):
            labels = learner.head.predict(self._inputs(learner, split, group)).cpu().numpy()
            found |= dict(zip(group.tolist(), np.split(labels, np.cumsum(sizes[group])[:-1]), strict=True))
        return np.concatenate([found[number] for number in range(len(sizes))]).astype(np.int32)


def _scaled(read: Reader, shift: Tensor, scale: Tensor) -> Reader:
    return lambda numbers: torch.addcmul(shift, read(numbers).float(), scale)
