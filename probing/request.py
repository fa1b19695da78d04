"""What a study is asked to do. Each option is declared here, once."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Annotated, Any

from probing import options as read
from probing.errors import InputError
from probing.methods.layer_names import LAYER_WORDS, layer_words
from probing.methods.method import Method
from probing.methods.table import CONTROLS, DEPPROBE, method_named, methods_of
from probing.options import Option, check_one_of
from probing.settings import trusts_remote_code

SEEDS = (692, 710, 932)
DEVICES = ("auto", "cpu", "cuda", "mps")
PRECISIONS = ("auto", "fp32", "bf16", "fp16")
LABELS = UNIVERSAL, FULL = ("universal", "full")


@dataclass(frozen=True)
class Source:
    """A treebank as the user names it: a file, a folder, `demo` or a UD release."""

    path: str
    dev: str | None = None
    test: str | None = None
    name: str | None = None
    models: tuple[str, ...] = ()  # tried on this treebank only, beside those of the request

    @property
    def typed(self) -> str:
        return f"{self.name}={self.path}" if self.name else self.path


def _every(_: Method) -> bool:
    return True


_MODELS = Option(
    "ID, ID@revision or a folder, perhaps after NAME=; repeat for each model",
    read.texts,
    lambda method: method.needs_encoder,
    "ID",
    repeated_as="--model",
)
_SEARCH = Option("choose settings from a grid, on dev", read.switch, lambda m: bool(m.grid), strict=True)
_VECTORS = Option(
    "fastText's .vec or .vec.gz, for a baseline",
    read.text,
    lambda m: not m.needs_encoder,
    "FILE",
    strict=True,
)
_TOKENIZER = Option("for models that have none of their own", read.text, _every, "ID")
_LAYERS = Option(
    "middle, all, mix (for parsing) or numbers, with commas; 0 is the embedding output",
    read.layers,
    lambda method: bool(method.layers),
    "LIST",
    stated=True,
)
_RANK_BY = Option("middle, best, mix or a layer's number", read.layer_rule, _LAYERS.takes, "RULE")
_SERIES = Option(
    "checkpoints in the order of their steps, as NAME=runs/checkpoint-* or NAME=ID@step{1000,2000}",
    read.texts,
    lambda method: method.stacked,
    "NAME=PATTERN",
    repeated_as="--series",
    strict=True,
)
_ECHO = Option(
    "a causal model reads each sentence twice, and its vectors are those of the second copy",
    read.switch,
    _MODELS.takes,
)
_PROBE_RANK = Option(
    "the rows of B, 128 by default; several, with commas, give the score by rank",
    read.counts,
    lambda method: method.stacked,
    "LIST",
)
_ADD_TRAIN = Option(
    "train on this treebank too, while dev stays the main one's; repeat for several",
    read.texts,
    lambda method: method.task.trees,
    "TREEBANK",
    repeated_as="--add-train",
    strict=True,
)
_RECIPE = Option(
    "paper follows Sort by Structure; robust trains faster, and suits small treebanks, GPT-2 and T5",
    read.text,
    lambda method: len(method.recipes) > 1,
    choices=lambda method: tuple(method.recipes),
    stated=True,
)
_EPOCHS = Option(
    "by default 20 for a parser (6 with the robust recipe); for other tasks a limit, as dev loss stops them",
    read.count,
    lambda method: not method.stacked,
    "N",
)
_KEEP_WEIGHTS = Option(
    "keep every seed's fine-tuned encoder, each as large as the model; a parser's best is kept anyway",
    read.switch,
    lambda method: method.tunes or (method.task.trees and not method.stacked),
)
_CONTROLS = Option(
    "random (weights), neighbour (the adjacent-word baseline), task (a control task); never ranked",
    lambda value: read.words(value, "control", CONTROLS),
    lambda method: method.task.trees and bool(method.layers),
    "LIST",
)
_LABELS = Option(
    "universal drops the subtypes of relations (nmod:poss is nmod); full learns, writes and scores them",
    read.text,
    lambda method: method.task.trees,
    choices=lambda _: LABELS,
)
_SEEDS = Option("whole numbers, with commas", read.seeds, _every, "LIST", stated=True)
_SAMPLE = Option("a fixed random sample of sentences, the same for every model", read.count, _every, "N")
_SIZES = Option(f"{_SAMPLE.help}; several, with commas, give a learning curve", read.sizes, _every, "N")
_ENCODING = Option(
    "of the files, such as cp1254; overrules the one that was found", read.text, _every, "NAME"
)
_DEVICE = Option("where it computes", read.text, _every, choices=lambda _: DEVICES)
_PRECISION = Option("auto takes the faster on this device", read.text, _every, choices=lambda _: PRECISIONS)


@dataclass(frozen=True)
class Request:
    """The command line, study files, the dashboard and Python all build one, through `make_request`."""

    treebanks: tuple[Source, ...]
    models: Annotated[tuple[str, ...], _MODELS] = ()
    method: str = DEPPROBE.name
    _: KW_ONLY
    task: str = DEPPROBE.task.name
    targets: tuple[Source, ...] = ()  # treebanks on which every fit is also scored
    series: Annotated[tuple[str, ...], _SERIES] = ()
    add_train: Annotated[tuple[str, ...], _ADD_TRAIN] = ()
    search: Annotated[bool, _SEARCH] = False
    vectors: Annotated[str | None, _VECTORS] = None
    tokenizer: Annotated[str | None, _TOKENIZER] = None
    layers: Annotated[str, _LAYERS] = "middle"
    rank_by: Annotated[str | None, _RANK_BY] = None
    echo: Annotated[bool, _ECHO] = False
    probe_rank: Annotated[tuple[int, ...] | None, _PROBE_RANK] = None
    recipe: Annotated[str, _RECIPE] = "paper"
    epochs: Annotated[int | None, _EPOCHS] = None
    keep_weights: Annotated[bool, _KEEP_WEIGHTS] = False
    controls: Annotated[tuple[str, ...], _CONTROLS] = ()
    labels: Annotated[str, _LABELS] = UNIVERSAL
    seeds: Annotated[tuple[int, ...], _SEEDS] = SEEDS
    max_train: Annotated[int | tuple[int, ...] | None, _SIZES] = None
    max_dev: Annotated[int | None, _SAMPLE] = None
    device: Annotated[str, _DEVICE] = "auto"
    precision: Annotated[str, _PRECISION] = "auto"
    encoding: Annotated[str | None, _ENCODING] = None
    name: Annotated[str | None, Option("what the study is called", read.text, _every, repeats=False)] = None
    trust_remote_code: bool = (
        False  # a record, for the commands that repeat it: only the flag itself grants it
    )

    def __post_init__(self) -> None:
        if not self.treebanks:
            raise InputError("Name a treebank: a CoNLL-U file, a folder, a UD release, or demo.")
        method = self.spec
        if method.needs_encoder and not (self.models or self.series or all(s.models for s in self.treebanks)):
            raise InputError("Name at least one model, such as google-bert/bert-base-multilingual-cased.")
        for option in OPTIONS.values():
            value = option.value(getattr(self, option.name))
            if option.choices:
                check_one_of(option.name, value, option.choices(method))
        for word in (*layer_words(self.layers), self.rank_by) if method.layers else ():
            if word in LAYER_WORDS and word not in method.layers:
                raise InputError(
                    f"The {method.label} takes no layer {word!r}. Use {', '.join(method.layers)}."
                )
        if refused := [name for name in self.controls if not CONTROLS[name].suits(method)]:
            raise InputError(
                f"The {method.label} predicts no relations, so it has no control {refused[0]!r}."
            )
        if len(self.sizes) > 1 and (self.targets or not method.task.trees):
            raise InputError("A learning curve is for `rank` and `parser`. Give --max-train one number.")

    @property
    def sizes(self) -> tuple[int | None, ...]:
        """Of the training samples, the smallest first."""
        return self.max_train if isinstance(self.max_train, tuple) else (self.max_train,)

    @property
    def spec(self) -> Method:
        return method_named(self.task, self.method)

    def command(self) -> str:
        """The shell command that asks for the same; one line a treebank where their settings differ."""
        if len(self.targets) > 1 and any(target.dev or target.test for target in self.targets):
            return "\n".join(replace(self, targets=(target,)).command() for target in self.targets)
        if len(self.treebanks) > 1 and any(s.dev or s.test or s.models for s in self.treebanks):
            return "\n".join(replace(self, treebanks=(source,)).command() for source in self.treebanks)
        method = self.spec
        first = self.treebanks[0]
        named, scored = [each.typed for each in self.treebanks], (self.targets or self.treebanks)[0]
        words = [word for target in self.targets for word in read.flag_words("--to", target.typed)]
        words += _flags({"dev": scored.dev, "test": scored.test})
        words += _MODELS.words(self.models + first.models) + _flags(_choosing(method))
        for option in options_of(method):
            value = getattr(self, option.name)
            if (
                option.repeats
                and option is not OPTIONS["models"]
                and (option.stated or value != option.default)
            ):
                words += option.words(value)
        words += _flags({"trust-remote-code": self.trust_remote_code})
        words = [*words, "--", *named] if any(each.startswith("-") for each in named) else [*named, *words]
        return shlex.join(["treeprobe", "transfer" if self.targets else method.command, *words])


OPTIONS: dict[str, Option] = {
    field.name: replace(option, name=field.name, default=field.default)
    for field in fields(Request)
    for option in getattr(field.type, "__metadata__", ())
}
# `choose` probes the middle layer and nothing else.
NOT_FOR_CHOOSING = ("layers", "rank_by", "controls", "series", "probe_rank", "add_train")


def options_of(*methods: Method) -> list[Option]:
    """Those that any of these methods takes."""
    return [option for option in OPTIONS.values() if any(map(option.takes, methods))]


def make_request(
    method: Method, treebanks: Sequence[Source], given: Mapping[str, Any], targets: Sequence[Source] = ()
) -> tuple[Request, list[str]]:
    """From options as a user wrote them. Also gives a note for each that has no effect on this method."""
    values: dict[str, Any] = {"recipe": next(iter(method.recipes)), "trust_remote_code": trusts_remote_code()}
    notes = []
    for name, written in given.items():
        option = OPTIONS[name]
        if (value := option.value(written)) == option.default:
            continue
        if option.takes(method):
            values[name] = value
        elif option.strict:
            takers = (other.name for other in methods_of(method.task) if option.takes(other))
            raise InputError(
                f"{option.flag} goes with {' and '.join(takers) or 'another task'}, not {method.name}."
            )
        else:
            notes.append(f"{option.flag} has no effect on the method {method.name}.")
    values["targets"] = tuple(targets)
    return Request(tuple(treebanks), method=method.name, task=method.task.name, **values), notes


def _choosing(method: Method) -> dict[str, object]:
    """The flags that tell a method from the others of its command."""
    if not method.task.trees:
        return {"task": method.task.name, "method": method.name}
    if method.layers:
        return {"probe": method is not DEPPROBE and (method.alias or method.name)}
    return {"frozen": method.embeds}


def _flags(values: dict[str, object]) -> list[str]:
    return [word for name, value in values.items() for word in read.flag_words(f"--{name}", value)]
