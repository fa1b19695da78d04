"""What a study will cost in time and disk, from counted operations and steps timed on the machine."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from probing.heap import trim_heap
from probing.methods.recipes import FOLDS, PROBE_BATCH
from probing.store.caches.embeddings import bytes_needed, entries_of, layers_needed, read_manifest
from probing.store.caches.machine import Device
from probing.store.files import digest, read_or_none, write_json
from probing.store.home import Home
from probing.store.inputs.model_files import find_file
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Model, PlannedRun, Study, Task
from probing.store.runs import missing_runs, untrained_runs
from probing.studies.datasets import Sentences

_START_SECONDS = 4.5  # of a study's worker, which imports torch and transformers
_TASK_SECONDS, _LOAD_SECONDS = 0.3, 1.0  # reading and saving; a tokenizer and a model
# On a GPU, the host's time in units of its smallest launch. CUDA replays a probe's step as one graph.
_PROBE_LAUNCHES, _LANE_LAUNCHES, _HEAD_LAUNCHES, _LAYER_LAUNCHES = 70, 15, 700, 270
_CPU_BYTES_A_SECOND, _DISK_BYTES_A_SECOND = 8e9, 0.7e9
_GPU_BYTES_A_FLOP = 0.05  # memory bandwidth against the rate in fp32, which is alike from a T4 to an H100
_USUAL_SUBWORDS_A_WORD = 1.8
_CHECKPOINTS = 6  # copies of the weights on disk: with AdamW's two moments, in the old and the new file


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
    written: set[str] = set()  # cache entries that an earlier task fills
    costs = []
    for task in study.tasks:
        costs.append(_lacking(home, task, device, unsaved or {}, written))
        if costs[-1].seconds and not any(cost.seconds for cost in costs[:-1]):
            costs[-1] = replace(costs[-1], loading=costs[-1].loading + _START_SECONDS)
        written.update(entries_of(task) if costs[-1].embedding else ())
    return costs


def _lacking(home: Home, task: Task, device: Device, unsaved: Sentences, written: set[str]) -> Cost:
    """Where every fit is there, its newest split is all that the encoder has yet to read."""
    missing = missing_runs(home, task)
    if (untrained := untrained_runs(home, task)) or not missing:
        return _cost(home, task, untrained, device, unsaved, shared=written)
    depth = max(layers_needed(task, missing), default=task.model.num_layers * len(missing))
    words = list(task.dataset.scored.values())[-1].words
    flops = depth and depth * words * _subwords_a_word(home, task, unsaved) * flops_a_subword(task.model)
    return Cost(_TASK_SECONDS + _LOAD_SECONDS, flops / (device.pace(task.training.precision).encoding * 1e9))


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


def flops_a_subword(model: Model) -> int:
    """Of one block: the four attention maps and the two feed-forward ones."""
    return 8 * model.hidden_size**2 + 4 * model.hidden_size * model.intermediate_size


def _cost(
    home: Home,
    task: Task,
    runs: Sequence[PlannedRun],
    device: Device,
    unsaved: Sentences,
    cached: bool = True,
    shared: Collection[str] = (),
) -> Cost:
    method, layers = task.method, layers_needed(task, runs)
    if not runs or not method.recipes:
        return Cost(_TASK_SECONDS if runs else 0.0)
    layer_words = 0.0
    entries = {key: part for key, part in entries_of(task).items() if key not in shared}
    for key, part in entries.items():
        manifest = read_manifest(home, key) if cached else None
        layer_words += part.words * max(
            (n + 0.1 for n in layers if not (manifest and manifest.has(n))), default=0
        )
    encodes = bool(layer_words) or method.tunes
    word_flops = _subwords_a_word(home, task, unsaved) * flops_a_subword(task.model) if encodes else 0.0
    word_flops *= 1 + task.model.echo
    training, size = (
        _probes(task, runs, device) if method.stacked else _tuning(task, len(runs), word_flops, device)
    )
    written = bytes_needed(home, task, layers) if entries else 0
    embedding = layer_words * word_flops / (device.pace(task.training.precision).encoding * 1e9)
    return Cost(
        _TASK_SECONDS + (_LOAD_SECONDS if encodes else 0),
        embedding + (written / _DISK_BYTES_A_SECOND if layer_words else 0),
        training,
        size + written,
    )


def _bandwidth(device: Device) -> float:
    return _CPU_BYTES_A_SECOND if device.kind == "cpu" else _GPU_BYTES_A_FLOP * device.rate("fp32") * 1e9


def _probes(task: Task, runs: Sequence[PlannedRun], device: Device) -> tuple[float, int]:
    dataset, method, on_cpu = task.dataset, task.method, device.kind == "cpu"
    recipe, weights = task.training.probe_recipe, method.head_weights(task.model.hidden_size)
    rounds, share = (FOLDS, 1 - 1 / FOLDS) if dataset.folds else (1, 1.0)
    sentences = math.ceil(dataset.train.sentences * share)
    small = sentences < 40 * PROBE_BATCH  # few steps an epoch: dev loss goes on falling for longer
    epochs = method.usual_epochs if recipe.patience and not small else recipe.epochs_for(sentences)
    words = dataset.train.words * share + (dataset.dev.words / rounds / 2 if recipe.patience else 0)
    pace = device.pace(task.training.precision)
    probe = words * 4 * weights / (pace.probing * 1e9)
    mix = 1.5 * probe + 3 * words * (task.model.num_layers + 1) * task.model.hidden_size * 4 / _bandwidth(
        device
    )
    work = rounds * sum(mix if run.layer == "mix" else probe for run in runs)
    lanes = rounds * len({(run.seed, run.layer == "mix") for run in runs})
    steps = math.ceil(sentences / PROBE_BATCH)
    if on_cpu:
        epoch = work + steps * lanes * pace.step_seconds
    else:  # the host lays out every lane's batch, and launches one stack, while the GPU works
        launches = len({run.layer == "mix" for run in runs}) * (
            0 if device.kind == "cuda" else _PROBE_LAUNCHES
        )
        epoch = max(work, steps * (lanes * _LANE_LAUNCHES + launches) * device.launch_seconds)
    return epochs * epoch, len(runs) * rounds * weights * 4


def _tuning(task: Task, runs: int, word_flops: float, device: Device) -> tuple[float, int]:
    """Rough under a recipe that waits for dev loss to stall, since nobody knows when it will."""
    model, training, method, data = task.model, task.training, task.method, task.dataset
    recipe = method.tuning_recipe(training.recipe, training.epochs)
    weights, layers = method.head_weights(model.hidden_size), model.num_layers * method.tunes
    pace = device.pace(training.precision)
    word = (2.0 * weights + word_flops * layers) / (pace.tuning * 1e9)
    weights += layers * flops_a_subword(model) // 2
    steps = recipe.steps_an_epoch(data.train.sentences)
    epoch = (3 * data.train.words + data.dev.words * bool(recipe.patience)) * word
    epoch += steps * weights * 4 * 6 / _bandwidth(device)
    if device.kind == "cpu":
        epoch += steps * method.step_cost * pace.step_seconds
    else:  # a batch of sentences seldom keeps a GPU busy for as long as its launches take
        launches = method.step_cost * _HEAD_LAUNCHES + layers * _LAYER_LAUNCHES
        epoch = max(epoch, steps * launches * device.launch_seconds)
    epochs = min(recipe.epochs, method.usual_epochs) if recipe.patience else recipe.epochs
    trainings = runs + len(method.grid_points()) * training.search
    scoring = sum(part.words for part in data.scored.values()) * word
    kept = runs if training.keep_weights or not method.tunes else method.task.trees
    return trainings * epochs * epoch + runs * scoring, weights * 4 * (kept + _CHECKPOINTS)


def _subwords_a_word(home: Home, task: Task, unsaved: Sentences) -> float:
    """On a few hundred sentences, special tokens included, without loading transformers."""
    if task.model.from_file:
        return 0.0
    memo = home.memo("pieces", digest(task.model.tokenizer.identity, task.dataset.train.text))
    if known := read_or_none(memo, float):
        return known
    from tokenizers import Tokenizer

    train = unsaved.get(task.dataset.train) or load_sentences(home, task.dataset.train)
    sample = train[:: 1 + len(train) // 300]
    try:
        tokenizer = Tokenizer.from_file(str(find_file(task.model.tokenizer, "tokenizer.json")))
    except Exception:  # there is none, or it is damaged, which its task will report
        return _USUAL_SUBWORDS_A_WORD
    tokenizer.no_padding()
    tokenizer.no_truncation()
    ratio = sum(len(tokenizer.encode(" ".join(s.forms))) for s in sample) / sum(map(len, sample))
    write_json(memo, ratio, durable=False)
    del tokenizer
    trim_heap()  # a multilingual vocabulary would hold 250 MB for as long as the study runs
    return ratio


def duration_text(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s" if seconds > 9 else f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"
