"""Tags, entities and inference: a linear probe, the fine-tuned encoder, or a baseline."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pkgutil import resolve_name

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn

from probing.corpus.gold import word_numbers
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.batches import longest_first
from probing.encoders.vectors import Reader
from probing.errors import InputError, NotFiniteError
from probing.heads.downstream.attention import words_of_pair
from probing.heads.downstream.classifiers import Classifier, Inputs
from probing.heads.downstream.word_table import WordTable
from probing.methods.recipes import TuningRecipe
from probing.request import SEEDS
from probing.store.caches.embeddings import entry_lock, layers_needed
from probing.store.files import digest, read_or_none, write_json
from probing.store.fits import Arrays
from probing.store.home import Home
from probing.store.identity import fit_id
from probing.store.inputs.treebanks import load_sentences
from probing.store.inputs.word_vectors import read_vectors
from probing.store.records import PlannedRun, Run, Task
from probing.training.tuning import History, trainable, tune
from probing.worker.context import Context, Forms, Predictions
from probing.worker.loops.embedding import embed_task
from probing.worker.loops.readers import Readers, readers_of, restored, weights_of
from probing.worker.reporting import part_of

_WORDS_AT_ONCE = 2048
_SETTLING = 200  # training examples
Report = Callable[[float], None]


def train(context: Context, runs: Sequence[PlannedRun]) -> None:
    trainer, task = _Trainer(context, runs), context.task
    context.require("fine-tuning")
    context.report.begin("training")
    points = task.method.grid_points() if task.training.search else []
    whole = len(points) + len(runs)
    losses = [
        trainer.searched(point, part_of(context.report, at, 1, whole)) for at, point in enumerate(points)
    ]
    settings = points[int(np.argmin(losses))] if points else {}
    for at, run in enumerate(runs, len(points)):
        trainer.run(run, settings, part_of(context.report, at, 1, whole))


def predict(home: Home, runs: Sequence[Run], forms: Forms, arithmetic: Arithmetic) -> Iterator[Predictions]:
    def new_head(run: Run, recipe: TuningRecipe) -> Classifier:
        train = () if run.method.needs_encoder else load_sentences(home, run.dataset.train)
        return _head(run, run.labels, recipe, [sentence.forms for sentence in train], None)

    for head, read in restored(home, runs, forms, arithmetic, new_head):
        yield _predicted(head, read, forms, runs[0].method.task.pairs)


def _words(forms: Forms, pairs: bool) -> list[str]:
    return list(chain(*(chain(*words_of_pair(tuple(each))) for each in forms) if pairs else forms))


def _head(
    owner: Task | Run, labels: Sequence[str], recipe: TuningRecipe, train: Forms, given: Arrays | None
) -> Classifier:
    """A baseline reads the words alone, through a table of those in `train` or of `given` vectors."""
    kind, pairs = resolve_name(owner.method.head), owner.method.task.pairs
    if owner.method.needs_encoder:
        return kind(owner.model.hidden_size, len(labels), pairs, recipe.dropout)
    return kind(WordTable(_words(train, pairs), given), len(labels), recipe.units, recipe.dropout)


def _inputs(read: Reader | None, forms: Forms, numbers: np.ndarray) -> Inputs:
    return Inputs([forms[number] for number in numbers], read(numbers) if read else None)


@torch.no_grad()
def _predicted(head: Classifier, read: Reader | None, forms: Forms, pairs: bool) -> Predictions:
    lengths = np.array(list(map(len, forms)))
    sizes = np.ones_like(lengths) if pairs else lengths
    labels = np.zeros(sizes.sum(), np.int32)
    for group in longest_first(lengths, _WORDS_AT_ONCE):
        labels[word_numbers(sizes, group)] = head.predict(_inputs(read, forms, group)).cpu().numpy()
    return Predictions(None, labels)


class _Trainer:
    def __init__(self, context: Context, runs: Sequence[PlannedRun]) -> None:
        self._context, self._task, self._method = context, context.task, context.task.method
        place = {label: number for number, label in enumerate(context.labels)}
        self._gold = {
            split: [[place.get(tag, -1) for tag in sentence.tags] for sentence in context.sentences[split]]
            for split in ("train", "dev")
        }
        # Dev loss can be had only where train has every label.
        self._checked = np.flatnonzero([min(labels) >= 0 for labels in self._gold["dev"]])
        if not len(self._checked):
            raise InputError("Every dev sentence has a label that train lacks. Do both use the same names?")
        self._embedded = embed_task(context, layers_needed(self._task, runs)) if self._method.embeds else None
        self._given, self._facts = None, {}
        if not self._method.needs_encoder and self._task.model.weights.source:
            words = _words(list(chain(*context.forms.values())), self._method.task.pairs)
            wanted = {*words, *map(str.lower, words)}
            given = self._given = read_vectors(context.home, self._task.model.weights, wanted)
            self._facts = {
                "vector_coverage": 100 * float(np.mean([w in given or w.lower() in given for w in words]))
            }

    def _recipe(self, settings: dict[str, float]) -> TuningRecipe:
        return self._method.tuning_recipe(self._task.training.recipe, self._task.training.epochs, settings)

    def searched(self, settings: dict[str, float], report: Report) -> float:
        """The lowest dev loss at one point of the grid. One seed serves all, and the home remembers it."""
        home, layer = self._context.home, self._task.model.num_layers
        key = digest(fit_id(self._task, layer, SEEDS[0]), settings)
        memo = home.memo("search", key)
        with FileLock(entry_lock(home, key)):  # a study with other seeds shares the search
            if (loss := read_or_none(memo, float)) is None:
                try:
                    *_, history = self._fit(PlannedRun(key, layer, SEEDS[0]), self._recipe(settings), report)
                    loss = min(history.dev_losses)
                except NotFiniteError:  # which some of a grid's rates may well do
                    loss = sys.float_info.max
                write_json(memo, loss)
                shutil.rmtree(home.checkpoint(key), ignore_errors=True)
        return loss

    def run(self, run: PlannedRun, settings: dict[str, float], report: Report) -> None:
        context, recipe = self._context, self._recipe(settings)
        head, readers, history = self._fit(run, recipe, report)
        began = time.perf_counter()
        predicted = {
            split: _predicted(
                head, readers.by_split.get(split), context.forms[split], self._method.task.pairs
            )
            for split in self._task.dataset.scored
        }
        fit = context.fit(
            epochs=len(history.losses),
            parameters=readers.parameters or sum(parameter.numel() for parameter in head.parameters()),
            seconds=history.seconds + time.perf_counter() - began,
            embedding_seconds=readers.seconds,
            history={"train_loss": tuple(history.losses), "dev_loss": tuple(history.dev_losses)},
            settings=settings | self._facts,
        )
        context.save(run, fit, weights_of(context, head, readers, recipe), predicted)

    def _fit(
        self, run: PlannedRun, recipe: TuningRecipe, report: Report
    ) -> tuple[Classifier, Readers, History]:
        context, layer = self._context, int(run.layer)
        torch.manual_seed(run.seed)
        head = _head(self._task, context.labels, recipe, context.forms["train"], self._given)
        if self._embedded:
            scaling = self._embedded.vectors["train"].scaling(
                [layer], np.arange(context.lengths["train"].sum())
            )
            head.scaling = torch.from_numpy(scaling[layer])
        readers = readers_of(context, self._embedded, layer)
        modules = nn.ModuleList(filter(None, (head.to(context.arithmetic.device), readers.network))).train()

        def inputs(split: str, numbers: np.ndarray) -> Inputs:
            return _inputs(readers.by_split.get(split), context.forms[split], numbers)

        def loss(split: str, numbers: np.ndarray) -> Tensor:
            gold = context.arithmetic.put(np.concatenate([self._gold[split][number] for number in numbers]))
            return head.loss(inputs(split, numbers), gold)

        @torch.no_grad()
        def settle() -> None:
            modules.eval()
            lengths = context.lengths["train"]
            sample = np.random.default_rng(0).permutation(len(lengths))[:_SETTLING]
            head.settle(inputs("train", group) for group in longest_first(lengths, _WORDS_AT_ONCE, sample))

        @torch.no_grad()
        def dev_loss() -> float:
            settle()
            groups = longest_first(context.lengths["dev"], _WORDS_AT_ONCE, self._checked)
            total = sum(torch.stack([loss("dev", group) for group in groups]).tolist())
            modules.train()
            return total / sum(len(self._gold["dev"][number]) for number in self._checked)

        history = tune(
            trainable(head, readers.network, recipe),
            lambda numbers: loss("train", numbers),
            readers.sizes,
            sum(map(len, self._gold["train"])),
            recipe,
            run.seed,
            context.arithmetic,
            folder=None if self._embedded else context.home.checkpoint(run.id),  # a probe takes seconds
            report=report,
            dev_loss=dev_loss,
            usual_epochs=self._method.usual_epochs,
        )
        settle()
        return head, readers, history
