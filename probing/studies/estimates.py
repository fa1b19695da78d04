"""What a study will cost in time and disk, from counted operations and the machine's measured rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from probing.corpus.sentences import Sentence
from probing.methods.downstream import USUAL_TASK_EPOCHS, grid, task_recipe
from probing.methods.recipes import FOLDS, PROBE_BATCH, PROBE_RANK, PROBE_RECIPES, USUAL_EPOCHS, parser_recipe
from probing.store.embeddings import bytes_needed, entries_of, layers_needed, read_manifest
from probing.store.files import digest, read_or_none, write_json
from probing.store.home import Home
from probing.store.machine import Device
from probing.store.model_files import find_file
from probing.store.records import Model, Part, PlannedRun, Study, Task
from probing.store.runs import missing_runs
from probing.store.treebanks import load_sentences

Sentences = dict[Part, Sequence[Sentence]]

_LABELS = 37
_START_SECONDS, _LOAD_SECONDS = 3.0, 5.0  # a worker; transformers and a model
# The share of the measured matrix rate that each kind of work reaches, and what a step costs besides.
_ENCODER_SHARE, _PROBE_SHARE, _TUNING_SHARE = 0.75, 0.45, 0.55
_STEP_SECONDS = 0.0012
_CPU_BYTES_A_SECOND, _GPU_BYTES_A_SECOND = 8e9, 300e9
_USUAL_PIECES_A_WORD = 1.8
_CHECKPOINTS = 6  # copies of the weights on disk: with AdamW's two moments, in the old and the new file
_BASELINE_WEIGHTS = {"upos": 1_700_000, "ner": 1_700_000, "nli": 200_000}


@dataclass(frozen=True)
class Cost:
    """Seconds by stage, and bytes of disk."""

    loading: float = 0.0
    embedding: float = 0.0
    training: float = 0.0
    bytes: int = 0

    @property
    def seconds(self) -> float:
        return self.loading + self.embedding + self.training


def estimate(home: Home, study: Study, device: Device, unsaved: Sentences | None = None) -> list[Cost]:
    """For each task, what it still lacks. `unsaved` has the sentences of a study that is only planned."""
    return [_cost(home, task, missing_runs(home, task), device, unsaved or {}) for task in study.tasks]


def cold_seconds(home: Home, task: Task, device: Device, unsaved: Sentences | None = None) -> float:
    """What a task takes in a home that has none of its runs and embeddings."""
    return _cost(home, task, task.runs, device, unsaved or {}, cached=False).seconds


@dataclass(frozen=True)
class Outlook:
    seconds: float
    bytes: int
    text: str


def outlook(costs: Sequence[Cost], device: Device, precision: str) -> Outlook:
    each, size = [cost.seconds for cost in costs], sum(cost.bytes for cost in costs)
    seconds = max(sum(each) / device.count, *each, 0.0)
    where = f"{device.name}, {precision}"
    text = f"About {duration_text(seconds)} and {size_text(size)} of disk ({where}), downloads aside."
    text = f"{text} {device.gpu_fault}".strip()
    return Outlook(
        seconds, size, text if seconds else "Every run is already in the home: there is nothing to train."
    )


def flops_a_piece(model: Model) -> int:
    """Of one block: the four attention maps and the two feed-forward ones."""
    return 8 * model.width**2 + 4 * model.width * model.inner_width


def probe_flops_a_word(model: Model) -> int:
    """Of one training step: both maps forward, and their gradients."""
    return 4 * model.width * (PROBE_RANK + _LABELS)


def _cost(
    home: Home,
    task: Task,
    runs: Sequence[PlannedRun],
    device: Device,
    unsaved: Sentences,
    cached: bool = True,
) -> Cost:
    if not runs or task.model.control == "neighbour":
        return Cost(_START_SECONDS if runs else 0.0)
    rate, layers = device.rate(task.training.precision) * 1e9, layers_needed(task, runs)
    bandwidth = _CPU_BYTES_A_SECOND if device.kind == "cpu" else _GPU_BYTES_A_SECOND
    block_words = 0.0
    for key, part in entries_of(task).items():
        manifest = read_manifest(home, key) if cached else None
        block_words += part.words * max(
            (n + 0.1 for n in layers if not (manifest and manifest.has(n))), default=0
        )
    encodes = bool(block_words) or task.training.method in ("parser", "finetune")
    word_flops = _pieces_a_word(home, task, unsaved) * flops_a_piece(task.model) if encodes else 0.0
    if task.training.task != "parsing":
        training, size = _other_task(task, len(runs), word_flops, rate, bandwidth)
    elif task.training.method == "probe":
        training = _probes(task, runs, rate, bandwidth)
        size = (
            len(runs) * (PROBE_RANK + _LABELS) * task.model.width * 4 * (FOLDS if task.dataset.folds else 1)
        )
    else:
        training, size = _parsers(task, len(runs), word_flops, rate, bandwidth)
    return Cost(
        _START_SECONDS + (_LOAD_SECONDS if encodes else 0),
        block_words * word_flops / (rate * _ENCODER_SHARE),
        training,
        size + bytes_needed(home, task, layers),
    )


def _probes(task: Task, runs: Sequence[PlannedRun], rate: float, bandwidth: float) -> float:
    dataset, recipe = task.dataset, PROBE_RECIPES[task.training.recipe]
    rounds, share = (FOLDS, 1 - 1 / FOLDS) if dataset.folds else (1, 1.0)
    sentences = math.ceil(dataset.train.sentences * share)
    small = sentences < 40 * PROBE_BATCH  # few steps an epoch: dev loss goes on falling for longer
    epochs = USUAL_EPOCHS if recipe.patience and not small else recipe.epochs_for(sentences)
    words = dataset.train.words * share + (dataset.dev.words / rounds / 2 if recipe.patience else 0)
    probe = words * probe_flops_a_word(task.model) / (rate * _PROBE_SHARE)
    mix = 1.5 * probe + 3 * words * (task.model.blocks + 1) * task.model.width * 4 / bandwidth
    stacks = len({(run.seed, run.layer == "mix") for run in runs})
    work = sum(mix if run.layer == "mix" else probe for run in runs)
    return rounds * epochs * (work + stacks * math.ceil(sentences / PROBE_BATCH) * _STEP_SECONDS)


def _parsers(task: Task, runs: int, word_flops: float, rate: float, bandwidth: float) -> tuple[float, int]:
    model, training, train = task.model, task.training, task.dataset.train
    recipe = parser_recipe(training.method, training.recipe, training.epochs)
    weights = 3 * model.width**2 + 512 * model.width + _LABELS * 256**2
    flops = 2.0 * weights + word_flops * model.blocks * (training.method == "parser")
    if training.method == "parser":
        weights += model.blocks * flops_a_piece(model) // 2
    words = 3 * recipe.epochs * train.words + sum(part.words for part in task.dataset.scored.values())
    updates = recipe.epochs * math.ceil(train.sentences / recipe.batch) * weights * 4 * 6 / bandwidth
    kept = runs if training.keep_weights or training.method != "parser" else 0
    return runs * (words * flops / (rate * _TUNING_SHARE) + updates), weights * 4 * (kept + _CHECKPOINTS)


def _other_task(task: Task, runs: int, word_flops: float, rate: float, bandwidth: float) -> tuple[float, int]:
    """Rough, since nobody knows when dev loss will stall."""
    model, training, data = task.model, task.training, task.dataset
    recipe = task_recipe(training.method, training.epochs)
    weights, step_seconds = _LABELS * model.width, _STEP_SECONDS
    flops = 2.0 * weights
    if training.method == "finetune":
        weights, flops = model.blocks * flops_a_piece(model) // 2, word_flops * model.blocks
    elif training.method == "baseline":
        weights, step_seconds = _BASELINE_WEIGHTS[training.task], 10 * _STEP_SECONDS
        flops = 2.0 * weights
    steps = math.ceil(data.train.sentences / recipe.batch)
    epoch = (3 * data.train.words + data.dev.words) * flops / (rate * _TUNING_SHARE)
    epoch += steps * (step_seconds + weights * 4 * 6 / bandwidth)
    trainings = runs + (len(grid(training.task, training.method)) if training.search else 0)
    scoring = sum(part.words for part in data.scored.values()) * flops / (rate * _TUNING_SHARE)
    seconds = trainings * min(recipe.epochs, USUAL_TASK_EPOCHS[training.method]) * epoch + runs * scoring
    return seconds, 0 if training.method == "probe" else weights * 4 * (2 + _CHECKPOINTS)


def _pieces_a_word(home: Home, task: Task, unsaved: Sentences) -> float:
    """On a few hundred sentences, special tokens included, without loading transformers."""
    memo = home.memo("pieces", digest(task.model.tokenizer.identity, task.dataset.train.text))
    if known := read_or_none(memo, float):
        return known
    from tokenizers import Tokenizer

    train = unsaved.get(task.dataset.train) or load_sentences(home, task.dataset.train)
    sample = train[:: 1 + len(train) // 300]
    try:
        tokenizer = Tokenizer.from_file(str(find_file(task.model.tokenizer, "tokenizer.json")))
    except Exception:  # there is none, or it is damaged, which its task will report
        return _USUAL_PIECES_A_WORD
    tokenizer.no_padding()
    tokenizer.no_truncation()
    ratio = sum(len(tokenizer.encode(" ".join(s.forms))) for s in sample) / sum(map(len, sample))
    write_json(memo, ratio, durable=False)
    return ratio


def duration_text(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s" if seconds > 9 else f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"
