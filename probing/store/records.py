"""The JSON records of the store. These are the stored format: add fields with defaults, and remove none."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from probing.corpus.sentences import Message
from probing.methods.layer_names import Layer
from probing.methods.method import Method
from probing.methods.recipes import ProbeRecipe
from probing.methods.table import method_named
from probing.request import Request
from probing.store.files import KEY
from probing.store.home import FORMAT


@dataclass(frozen=True)
class Part:
    """Stored sentences: the train, dev or test part of a treebank."""

    file: str  # hash of the lines, which names the copy in the home
    trees: str  # hash of forms, heads and relations: all that a run depends on
    text: str  # hash of the forms: all that embeddings depend on
    sentences: int
    words: int
    tagged: bool = False  # it has the tags or labels of another task, and no trees
    subtypes: bool = False  # its relations keep theirs
    roots: int = 1  # how many labels of roots lead the label set that it gives
    spelt: bool = False  # whether that label set is spelt as in the file; version 0.1 wrote it in lower case
    # Where scored sentences are not all of their file: from each one's number there to the next, as "3 1 12".
    steps: str = ""


@dataclass(frozen=True)
class Share:
    """One treebank's run of sentences in a training set that has several."""

    name: str
    sentences: int
    repeats: int


@dataclass(frozen=True)
class Target:
    """Another treebank on which a dataset's fits are scored."""

    name: str
    part: Part
    unseen: tuple[str, ...] = ()  # its relations that the training set lacks
    unseen_words: int = 0

    @property
    def split(self) -> str:
        return f"to {self.name}"


@dataclass(frozen=True)
class Dataset:
    name: str
    train: Part
    dev: Part
    test: Part | None = None
    folds: bool = False  # train and dev are the same sentences, scored by cross-validation
    messages: tuple[Message, ...] = ()
    sampled_from: int | None = None  # how many training sentences there were, where `train` is a sample
    dev_from: str = ""  # the other treebank that dev comes from, if any
    test_from: str = ""
    shares: tuple[Share, ...] = ()  # where `train` joins treebanks: its own first
    targets: tuple[Target, ...] = ()
    within: Part | None = None  # in a learning curve, the largest sample, whose vectors all share

    @property
    def scored(self) -> dict[str, Part]:
        own = {"dev": self.dev} | ({"test": self.test} if self.test else {})
        return own | {target.split: target.part for target in self.targets}

    @property
    def embedded(self) -> dict[str, Part]:
        """What the encoder reads for each of `parts`."""
        return {"train": self.within or self.train} | self.scored

    @property
    def own_sentences(self) -> int:
        """Of `train`, those from this treebank itself."""
        return self.shares[0].sentences if self.shares else self.train.sentences

    @property
    def trained_on(self) -> str:
        return self.trained(str)

    def trained(self, name: Callable[[str], str]) -> str:
        return " + ".join(name(share.name) for share in self.shares) or name(self.name)

    @property
    def parts(self) -> dict[str, Part]:
        return {"train": self.train} | self.scored

    def split_name(self, split: str) -> str:
        return "5-fold" if self.folds and split == "dev" else split

    def scored_on(self, split: str) -> str:
        """The treebank that a split comes from."""
        others = {"test": self.test_from} | {target.split: target.name for target in self.targets}
        return others.get(split, self.dev_from) or self.name

    def origin(self, split: str) -> dict[str, str]:
        """For a row of scores, whose `treebank` is the one trained on; empty where there is no other."""
        elsewhere = self.dev_from or self.test_from or self.targets
        found = {"scored_on": self.scored_on(split)} if elsewhere else {}
        return found | ({"trained_on": self.trained_on} if self.shares else {})

    def title(self, split: str = "dev", name: Callable[[str], str] = str) -> str:
        """What a score is "on": both treebanks, where they differ."""
        other, trained = name(self.scored_on(split)), self.trained(name)
        return other if other == trained else f"{other} (trained on {trained})"


@dataclass(frozen=True)
class Location:
    """Files on the Hub at one commit, or in a folder with one content."""

    source: str
    revision: str
    local: bool = False

    @property
    def identity(self) -> tuple[str, str]:
        return ("folder" if self.local else self.source, self.revision)

    @property
    def pinned(self) -> str:
        return self.source if self.local else f"{self.source}@{self.revision}"


VECTOR_FILE = "vector file"
# Version 0.1 gave these wrong vectors: layers off by one, or padding that reached words. What it stored still
# opens, but under another identity, so that none of it is served again.
ONCE_MISREAD = frozenset(
    {"falcon_mamba", "mamba", "mamba2", "rwkv"}  # Mamba 2 depending on the version of transformers
    | {"convbert", "cpmant", "fnet", "mobilebert", "nystromformer", "yoso"}
)


@dataclass(frozen=True)
class Model:
    name: str
    weights: Location
    tokenizer: Location
    family: str
    num_layers: int = field(metadata={KEY: "blocks"})
    hidden_size: int = field(metadata={KEY: "width"})
    intermediate_size: int = field(metadata={KEY: "inner_width"})
    control: str = ""  # for a control, its key in `CONTROLS`
    uncased: bool = False
    causal: bool = field(default=False, metadata={KEY: "one_way"})
    language: str = ""  # whose adapters an X-MOD model uses, where the user named it
    base: Location | None = None  # the model that `weights` are a LoRA adapter for
    reading: int = 1  # 2 where it is of a family that was once misread, and was planned since
    echo: bool = False  # it reads each sentence twice
    series: str = ""  # for a checkpoint, the name of its series
    step: int | None = None

    @property
    def from_file(self) -> bool:
        """Whether it is a file of the user's own vectors, and no network."""
        return self.family == VECTOR_FILE

    @property
    def identity(self) -> tuple[object, ...]:
        further = ("uncased" * self.uncased, self.language, self.base and self.base.identity)
        mended = f"reading {self.reading}" * (self.family in ONCE_MISREAD)
        return (
            self.weights.identity,
            self.tokenizer.identity,
            self.control,
            *filter(None, (*further, mended, "echo" * self.echo)),
        )


@dataclass(frozen=True)
class Training:
    method: str
    recipe: str
    precision: str
    epochs: int | None = None
    keep_weights: bool = False
    task: str = "parsing"
    search: bool = False
    rank: int | None = None  # of a probe, where it is not the recipe's

    @property
    def spec(self) -> Method:
        """The method that was asked for. A control may have its own: see `Task.method`."""
        return method_named(self.task, self.method)

    @property
    def probe_recipe(self) -> ProbeRecipe:
        recipe = self.spec.probe_recipe(self.recipe)
        return replace(recipe, rank=self.rank or recipe.rank)

    @property
    def shown_recipe(self) -> str | None:
        """None where there are none to choose from."""
        return self.recipe if len(self.spec.recipes) > 1 else None


@dataclass(frozen=True)
class PlannedRun:
    id: str
    layer: Layer
    seed: int


@dataclass(frozen=True)
class Task:
    """One model on one treebank: what a worker does."""

    dataset: Dataset
    model: Model
    training: Training
    runs: tuple[PlannedRun, ...]
    request: Request  # the study's, narrowed to this task and pinned
    # A smaller sample, another rank or a control task. It has views of its own, and is in no other.
    aside: bool = False
    places: tuple[tuple[int, ...], ...] = ()  # in a file of vectors, of the sentences of `dataset.embedded`

    @property
    def encoder(self) -> Model:
        """Whose vectors it reads. A control with a method of its own reads the real model's."""
        return self.model if self.method is self.training.spec else replace(self.model, control="")

    @property
    def is_listed(self) -> bool:
        """Whether its runs are rows of results. A control task shows in the rows that it controls."""
        return not self.method.random_labels

    @property
    def method(self) -> Method:
        return method_named(self.training.task, self.training.method, self.model.control)

    @property
    def label(self) -> str:
        """What figures call it. A control that needs no encoder goes by its method."""
        return self.method.label if self.model.control and not self.method.needs_encoder else self.model.name

    def is_control_of(self, other: "Task") -> bool:
        """Whether it repeats the other's fits: the same model, as asked for, on the same sentences."""
        return (
            bool(self.model.control)
            and (self.dataset, self.request.models) == (other.dataset, other.request.models)
            and replace(self.model, name=other.model.name, control="") == other.model
        )


@dataclass(frozen=True)
class Failure:
    model: str
    error: str
    treebank: str | None = None

    @property
    def sentence(self) -> str:
        """The error, led by what it is about unless it says so itself."""
        if self.treebank:
            return f"{self.model} on {self.treebank}: {self.error}"
        return self.error if self.model in self.error else f"{self.model}: {self.error}"


@dataclass(frozen=True)
class Study:
    id: str
    name: str
    created: str
    request: Request  # with revisions and precision pinned
    tasks: tuple[Task, ...]
    failed: tuple[Failure, ...] = ()  # models refused before any work began
    palette: tuple[str, ...] = ()  # the models of the study that this one follows, which keep their colours
    decides: str = ""  # for the parsers of a choice, the study of probes that they decide among
    names: tuple[tuple[str, str], ...] = ()  # the short names that its user gave, each after the full one
    format: int = FORMAT

    @property
    def method(self) -> Method:
        return self.request.spec

    @property
    def slots(self) -> dict[str, int]:
        """Each model's place in the order of colours. A series has one, and controls have none."""
        groups = {name: name for name in self.palette}
        groups |= {model.name: model.series or model.name for model in self.models if not model.control}
        order = list(dict.fromkeys(groups.values()))
        return {name: order.index(group) for name, group in groups.items()}

    @property
    def datasets(self) -> list[Dataset]:
        return list({task.dataset.name: task.dataset for task in self.tasks if not task.aside}.values())

    @property
    def messages(self) -> list[Message]:
        """About the data. What holds for one of several treebanks is led by its name."""
        said = Counter(message for dataset in self.datasets for message in dataset.messages)
        named = (
            each if said[each] == len(self.datasets) else replace(each, text=f"{dataset.name}: {each.text}")
            for dataset in self.datasets
            for each in dataset.messages
        )
        return list(dict.fromkeys(named))

    @property
    def models(self) -> list[Model]:
        return list({task.model.name: task.model for task in self.tasks if not task.aside}.values())


@dataclass(frozen=True, kw_only=True)
class Fit:
    """How trained weights came about."""

    labels: tuple[str, ...]  # what predicted labels index; the first is the root's
    epochs: int = 0
    parameters: int = 0  # of the encoder
    seconds: float = 0.0  # training; shared evenly among probes that trained together
    embedding_seconds: float = 0.0  # the encoder's pass, which other fits may share
    device: str
    versions: dict[str, str]
    created: str
    alpha: dict[str, tuple[float, ...]] | None = None
    history: dict[str, tuple[float, ...]] = field(default_factory=dict)  # by epoch
    settings: dict[str, float] = field(default_factory=dict)  # what a search chose, and `vector_coverage`
    warnings: tuple[str, ...] = ()  # from the worker, about the model or the device
    outliers: bool = False  # the raw vectors that it read have dimensions that drown the others
    fragmentation: float | None = None  # of a probe's training words, as `Splitter.fragmentation` counts it


@dataclass(frozen=True, kw_only=True)
class RunLink:
    """What a study asked for, and the fit that answers it."""

    id: str
    dataset: Dataset
    model: Model
    training: Training
    layer: Layer
    seed: int
    command: str
    fit: str = ""  # none while it is bundled as in format 1
    format: int = FORMAT

    @property
    def method(self) -> Method:
        return method_named(self.training.task, self.training.method, self.model.control)


@dataclass(frozen=True, kw_only=True)
class Run(Fit, RunLink):
    """A fit with its scores, as readers see it."""

    scores: dict[str, dict[str, float]]  # by split
