"""What a study is asked to do."""

import re
import shlex
from dataclasses import dataclass, replace

from probing.errors import InputError
from probing.methods.layer_names import layer_words
from probing.methods.method import Method
from probing.methods.recipes import RECIPES
from probing.methods.table import method_named

SEEDS = (692, 710, 932)
METHODS = ("probe", "parser", "frozen-parser")
TASKS = ("parsing", "upos", "ner", "nli")
TASK_METHODS = ("probe", "finetune", "baseline")  # of the tasks other than parsing
DEVICES = ("auto", "cpu", "cuda", "mps")
PRECISIONS = ("auto", "fp32", "bf16", "fp16")
CONTROLS = ("random", "neighbour")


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
        if self.task != "parsing" and ("mix" in (*layer_words(self.layers), self.rank_by) or self.controls):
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
        layer_words(self.layers)
        if self.rank_by is not None and not self.rank_by.isdecimal():
            check_one_of("layer to rank by", self.rank_by, ("middle", "best", "mix"))

    @property
    def spec(self) -> Method:
        return method_named(self.task, self.method)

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


def check_one_of(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{value!r} is not a {what}. Choose from {', '.join(choices)}.")


def _flags(values: dict[str, object]) -> list[str]:
    words = []
    for flag, value in values.items():
        if value:
            words += [f"--{flag}"] if value is True else [f"--{flag}", str(value)]
    return words
