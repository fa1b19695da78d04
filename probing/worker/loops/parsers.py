"""Biaffine parsers, frozen or fine-tuned, one seed after another."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from pkgutil import resolve_name

import numpy as np
import torch

from probing.corpus.gold import gold_of
from probing.encoders.arithmetic import Arithmetic
from probing.heads.biaffine.parsing import batch_loss, parse, parse_with_probabilities
from probing.heads.biaffine.scorer import BiaffineHead
from probing.methods.recipes import TuningRecipe
from probing.store.home import Home
from probing.store.records import PlannedRun, Run, Task
from probing.training.tuning import trainable, tune
from probing.worker.context import Context, Forms, Predictions
from probing.worker.loops.embedding import Embedded, embed_task
from probing.worker.loops.readers import readers_of, restored, weights_of
from probing.worker.reporting import part_of


def _head(owner: Task | Run, labels: Sequence[str], recipe: TuningRecipe) -> BiaffineHead:
    return resolve_name(owner.method.head)(
        owner.model.hidden_size, len(labels), recipe.norm, owner.dataset.train.roots, recipe.centred
    )


def train(context: Context, runs: Sequence[PlannedRun]) -> None:
    embedded = embed_task(context, [context.task.model.num_layers]) if context.task.method.embeds else None
    context.require("fine-tuning")
    context.report.begin("training")
    for number, run in enumerate(runs):
        _train(context, run, embedded, part_of(context.report, number, 1, len(runs)))


def _train(
    context: Context, run: PlannedRun, embedded: Embedded | None, report: Callable[[float], None]
) -> None:
    task, arithmetic = context.task, context.arithmetic
    recipe = task.method.tuning_recipe(task.training.recipe, task.training.epochs)
    recipe = recipe.for_width(task.model.hidden_size)
    readers = readers_of(context, embedded, task.model.num_layers)
    torch.manual_seed(run.seed)
    head = _head(task, context.labels, recipe).to(arithmetic.device)
    parameters, folder = trainable(head, readers.network, recipe), context.home.checkpoint(run.id)
    gold = gold_of(context.sentences["train"], context.labels, context.roots)
    loss = functools.partial(batch_loss, head, readers.by_split["train"], gold, arithmetic)
    history = tune(
        parameters, loss, readers.sizes, len(gold.heads), recipe, run.seed, arithmetic, folder, report
    )
    began = time.perf_counter()
    for module in filter(None, (head, readers.network)):
        module.eval()
    head.settle()
    parsed = {
        split: Predictions(*parse(head, readers.by_split[split], context.lengths[split], arithmetic))
        for split in task.dataset.scored
    }
    fit = context.fit(
        epochs=recipe.epochs,
        parameters=readers.parameters,
        seconds=history.seconds + time.perf_counter() - began,
        embedding_seconds=readers.seconds,
        history={"train_loss": tuple(history.losses)},
    )
    context.save(run, fit, weights_of(context, head, readers, recipe), parsed)


def _parsed(
    home: Home, runs: Sequence[Run], forms: Forms, arithmetic: Arithmetic
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    lengths = np.array(list(map(len, forms)))
    for head, read in restored(
        home, runs, forms, arithmetic, lambda run, recipe: _head(run, run.labels, recipe)
    ):
        assert read
        head.settle()
        yield parse_with_probabilities(head, read, lengths, arithmetic)


def predict(home: Home, runs: Sequence[Run], forms: Forms, arithmetic: Arithmetic) -> Iterator[Predictions]:
    return (Predictions(heads, labels) for heads, labels, _ in _parsed(home, runs, forms, arithmetic))


def predict_with_probabilities(
    home: Home, run: Run, forms: Forms, arithmetic: Arithmetic
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return next(_parsed(home, [run], forms, arithmetic))
