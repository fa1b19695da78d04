"""Training the parsers that a task lacks, one seed after another."""

import functools
import shutil
import time
from collections.abc import Callable, Sequence

import torch

from probing.corpus.gold import gold_of
from probing.heads.biaffine.parsing import batch_loss, parse
from probing.heads.biaffine.scorer import BiaffineHead
from probing.methods.recipes import parser_recipe
from probing.store.records import PlannedRun
from probing.training.tuning import trainable, tune
from probing.worker.context import Context, Effort, part_of
from probing.worker.embedding import Embedded, embed_task
from probing.worker.readers import frozen_readers, live_readers


def train_parsers(context: Context, runs: Sequence[PlannedRun]) -> None:
    frozen = context.task.training.method == "frozen-parser"
    embedded = embed_task(context, [context.task.model.blocks]) if frozen else None
    context.require("fine-tuning")
    context.report.begin("training")
    for number, run in enumerate(runs):
        _train(context, run, embedded, part_of(context.report, number, 1, len(runs)))


def _train(
    context: Context, run: PlannedRun, embedded: Embedded | None, report: Callable[[float], None]
) -> None:
    model, training, arithmetic = context.task.model, context.task.training, context.arithmetic
    recipe = parser_recipe(training.method, training.recipe, training.epochs)
    source = frozen_readers(context, embedded, model.blocks) if embedded else live_readers(context)
    readers, network = source.by_split, source.network
    torch.manual_seed(run.seed)
    head = BiaffineHead(model.width, len(context.labels), recipe.norm).to(arithmetic.device)
    parameters = trainable(head, network, recipe)
    gold = gold_of(context.sentences["train"], context.labels)
    loss = functools.partial(batch_loss, head, readers["train"], gold, arithmetic)
    folder = context.home.checkpoint(run.id)
    history = tune(
        parameters, loss, source.sizes, len(gold.heads), recipe, run.seed, arithmetic, folder, report
    )
    began = time.perf_counter()
    for module in filter(None, (head, network)):
        module.eval()
    parsed = {s: parse(head, readers[s], context.lengths[s], arithmetic) for s in context.task.dataset.scored}
    kept = embedded or training.keep_weights
    weights = {name: p.detach().cpu().numpy() for name, p in parameters.items()} if kept else {}
    seconds = history.seconds + time.perf_counter() - began
    embedding = embedded.seconds([model.blocks]) if embedded else 0.0
    effort = Effort(recipe.epochs, source.parameters, seconds, embedding)
    context.save(run, parsed, weights, effort, {"train_loss": history.losses})
    shutil.rmtree(folder, ignore_errors=True)
