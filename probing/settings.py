"""Recipes and study settings, as plain data."""

import ipaddress
import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from probing.errors import InputError

Layer = int | Literal["mix"]

SEEDS = (692, 710, 932)
RECIPES = ("paper", "robust")
METHODS = ("probe", "parser", "frozen-parser")
TASKS = ("parsing", "upos", "ner", "nli")
TASK_METHODS = ("probe", "finetune", "baseline")  # of the tasks other than parsing
DEVICES = ("auto", "cpu", "cuda", "mps")
PRECISIONS = ("auto", "fp32", "bf16")
UNCASED = "+uncased"  # after a model: its words are lower-cased and lose their accents
CONTROLS = ("random", "neighbour")
PARENT_VARIABLE = "TREEPROBE_PARENT"  # the process whose end a worker shares
TRUST_VARIABLE = "TREEPROBE_TRUST_REMOTE_CODE"  # how --trust-remote-code reaches a worker

# Part of every run's and embedding's identity: raise one when a change to the code moves its results.
ALGORITHMS = {
    "embedding": 1,
    "probe": 1,
    "parser": 2,
    "frozen-parser": 1,
    "finetune": 2,
    "downstream": 1,  # the other tasks' probes and baselines
    "perplexity": 1,
}

FOLDS = 5
SMALL_TREEBANK = 2000  # sentences
CHOICE_TRAIN, CHOICE_DEV = 1000, 800  # the sentences that `choose` samples, unless told otherwise
PROBE_RANK = 128
PROBE_BATCH = 32  # sentences
USUAL_EPOCHS = 16  # until the paper's recipe stops; for estimates only


@dataclass(frozen=True)
class ProbeRecipe:
    rate: float
    epochs: int
    min_steps: int = 0
    patience: int | None = None  # None: a fixed schedule that never looks at dev
    standardise: bool = False
    favour_near_pairs: bool = False
    alpha_rate: float = 1.0  # α's learning rate, as a multiple of `rate`
    # Steps before α moves. Until the maps have found their scale, α only seeks layers that shrink distances.
    alpha_wait: int = 0

    def epochs_for(self, sentences: int) -> int:
        steps = -(-sentences // PROBE_BATCH)
        return max(self.epochs, -(-self.min_steps // steps))


PROBE_RECIPES = {
    "paper": ProbeRecipe(rate=1e-3, epochs=30, patience=3),
    "robust": ProbeRecipe(
        rate=3e-3,
        epochs=5,
        min_steps=600,
        standardise=True,
        favour_near_pairs=True,
        alpha_rate=10,
        alpha_wait=120,
    ),
}


@dataclass(frozen=True)
class TuningRecipe:
    epochs: int
    batch: int
    head_rate: float
    encoder_rate: float
    peak: float  # the share of the steps over which the rate rises; with `patience`, of the first epoch's
    betas: tuple[float, float] = (0.9, 0.999)
    frozen_epochs: int = 0  # at the start, in which the encoder does not change
    clip: float | None = None
    norm: bool = False  # a layer norm before the head
    tune_word_embeddings: bool = False
    patience: int | None = None  # epochs without a lower dev loss that end it. The rate then never falls.
    dropout: float = 0.0
    units: int = 0  # of a baseline's hidden layers


_PARSER_RECIPES = {
    "paper": TuningRecipe(
        20, 32, 1e-4, 0.38e-4, 0.2, (0.9, 0.99), frozen_epochs=1, tune_word_embeddings=True
    ),
    "robust": TuningRecipe(6, 16, 1e-3, 1e-4, 0.1, clip=5, norm=True),
}


def parser_recipe(method: str, recipe: str, epochs: int | None) -> TuningRecipe:
    chosen = replace(_PARSER_RECIPES[recipe], epochs=epochs or _PARSER_RECIPES[recipe].epochs)
    # A fine-tuned parser tunes its encoder for at least one epoch.
    return replace(
        chosen, frozen_epochs=min(chosen.frozen_epochs, chosen.epochs - 1) if method == "parser" else 0
    )


def triangle(step: int, steps: int, peak: float) -> float:
    """The share of the top learning rate: up in a line until `peak` of the steps, then down to zero."""
    rising = max(1, round(peak * steps))
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising + 1)


@dataclass(frozen=True)
class Source:
    """A treebank as the user names it: a file, a folder, `demo` or a UD release."""

    path: str
    dev: str | None = None
    test: str | None = None
    name: str | None = None
    models: tuple[str, ...] = ()  # tried on this treebank only, beside those of the request

    def arguments(self) -> list[str]:
        words = [f"{self.name}={self.path}" if self.name else self.path]
        return words + _flags({"dev": self.dev, "test": self.test})


@dataclass(frozen=True)
class Request:
    """What a study is asked to do. The command line, the dashboard and Python all build one of these."""

    treebanks: tuple[Source, ...]
    models: tuple[str, ...] = ()
    method: str = "probe"
    recipe: str = "paper"
    layers: str = "middle"
    rank_by: str | None = None
    seeds: tuple[int, ...] = SEEDS
    max_train: int | None = None
    max_dev: int | None = None
    device: str = "auto"
    precision: str = "auto"
    tokenizer: str | None = None
    controls: tuple[str, ...] = ()
    epochs: int | None = None
    keep_weights: bool = False
    name: str | None = None
    task: str = "parsing"
    search: bool = False
    vectors: str | None = None

    def __post_init__(self) -> None:
        if not self.treebanks:
            raise InputError("Name a treebank: a CoNLL-U file, a folder, a UD release, or demo.")
        if self.method != "baseline" and not self.models and not all(s.models for s in self.treebanks):
            raise InputError("Name at least one model, such as google-bert/bert-base-multilingual-cased.")
        check_one_of("task", self.task, TASKS)
        check_one_of("method", self.method, METHODS if self.task == "parsing" else TASK_METHODS)
        if self.search and self.method not in ("finetune", "baseline"):
            raise InputError("--search goes with the methods finetune and baseline.")
        if self.vectors and self.method != "baseline":
            raise InputError("--vectors goes with the method baseline.")
        if self.task != "parsing" and ("mix" in (*_layer_words(self.layers), self.rank_by) or self.controls):
            raise InputError("The layer mix and the controls are for parsing only.")
        check_one_of("recipe", self.recipe, RECIPES)
        check_one_of("device", self.device, DEVICES)
        check_one_of("precision", self.precision, PRECISIONS)
        for control in self.controls:
            check_one_of("control", control, CONTROLS)
        if not self.seeds or len(set(self.seeds)) < len(self.seeds):
            raise InputError("Give one or more seeds, each once, such as 692,710,932.")
        if not all(0 <= seed < 2**32 for seed in self.seeds):
            raise InputError("A seed is a whole number from 0 to 4294967295.")
        for flag in ("max_train", "max_dev", "epochs"):
            if (value := getattr(self, flag)) is not None and value < 1:
                raise InputError(f"{flag.replace('_', '-')} must be 1 or more, not {value}.")
        _layer_words(self.layers)
        if self.rank_by is not None and not self.rank_by.isdecimal():
            check_one_of("layer to rank by", self.rank_by, ("middle", "best", "mix"))

    @property
    def is_depprobe(self) -> bool:
        return (self.task, self.method) == ("parsing", "probe")

    def command(self) -> str:
        """The shell command that asks for the same; one line a treebank where their settings differ."""
        if len(self.treebanks) > 1 and any(s.dev or s.test or s.models for s in self.treebanks):
            return "\n".join(replace(self, treebanks=(source,)).command() for source in self.treebanks)
        probe, parsing = self.method == "probe", self.task == "parsing"
        words = ["treeprobe", "downstream" if not parsing else "rank" if probe else "parser"]
        for source in self.treebanks:
            words += source.arguments()
        for model in self.models + self.treebanks[0].models:
            words += ["--model", model]
        words += _flags(
            {
                "task": None if parsing else self.task,
                "method": None if parsing else self.method,
                "search": self.search,
                "vectors": self.vectors,
                "tokenizer": self.tokenizer,
                "frozen": self.method == "frozen-parser",
                "layers": self.layers if probe else None,
                "rank-by": self.rank_by,
                "recipe": self.recipe if parsing else None,
                "epochs": self.epochs,
                "keep-weights": self.keep_weights,
                "controls": ",".join(self.controls),
                "seeds": ",".join(map(str, self.seeds)),
                "max-train": self.max_train,
                "max-dev": self.max_dev,
                "device": self.device if self.device != "auto" else None,
                "precision": self.precision if self.precision != "auto" else None,
            }
        )
        return shlex.join(words)


def parse_seeds(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*[0-9]{1,20}\s*(,\s*[0-9]{1,20}\s*)*", text):
        raise InputError(f"{text!r} is not a list of seeds, such as 692,710,932.")
    return tuple(map(int, text.split(",")))


def parse_duration(text: str) -> float:
    """Seconds. A bare number is minutes, as with Slurm."""
    if not (found := re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*(s|m|min|h|d)?\s*", text)):
        raise InputError(f"{text!r} is not a time such as 90s, 10m or 2h.")
    return float(found[1]) * {"s": 1, "h": 3600, "d": 86400}.get(found[2], 60)


def user_path(text: str | os.PathLike[str]) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, a `~name` that is no user stays as typed."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def is_loopback(address: str | None) -> bool:
    """Whether only this machine can reach a server that listens there. No address means every one."""
    try:
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False


def middle_layer(blocks: int) -> int:
    return (blocks + 1) // 2


def layer_of(rule: str, blocks: int) -> Layer | None:
    """The one layer that a layer rule names, if it names one."""
    named: dict[str, Layer] = {"middle": middle_layer(blocks), "last": blocks, "mix": "mix"}
    return int(rule) if rule.isdecimal() else named.get(rule)


def resolve_layers(text: str, blocks: int) -> tuple[Layer, ...]:
    """The layers that `middle`, `all`, `mix` and numbers stand for in a model of this depth."""
    words = _layer_words(text)
    numbers = {int(word) for word in words if word.isdecimal()}
    if numbers and max(numbers) > blocks:
        raise InputError(f"has layers 0 to {blocks}, so no layer {max(numbers)}.")
    if "middle" in words:
        numbers.add(middle_layer(blocks))
    if "all" in words:
        numbers.update(range(blocks + 1))
    layers: tuple[Layer, ...] = tuple(sorted(numbers))
    return (*layers, "mix") if "mix" in words else layers


def _layer_words(text: str) -> list[str]:
    words = [word.strip().lower() for word in text.split(",")]
    for word in words:
        if not word.isdecimal() and word not in ("middle", "all", "mix"):
            raise InputError(f"{word!r} is not a layer. Use middle, all, mix or numbers, such as 4,6,mix.")
    return words


def check_one_of(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{value!r} is not a {what}. Choose from {', '.join(choices)}.")


def _flags(values: dict[str, object]) -> list[str]:
    words = []
    for flag, value in values.items():
        if value:
            words += [f"--{flag}"] if value is True else [f"--{flag}", str(value)]
    return words
