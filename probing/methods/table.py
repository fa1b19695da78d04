"""The table of methods. A new probe is one row here, and one file for its head."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from probing.errors import InputError
from probing.methods import metrics, recipes, works
from probing.methods.method import Method
from probing.methods.metrics import ACCURACY, F1, TAG_COLUMNS, TREE_COLUMNS, TREE_METRICS
from probing.methods.tasks import OTHER_TASKS, PARSING, TaskKind, task_named

_LABELS = 37  # UD's relations; for estimates only
_POOLED = "with each word as the mean of its subwords"

DEPPROBE = Method(
    task=PARSING,
    name="probe",
    alias="depprobe",
    version=1,
    label="DepProbe",
    noun="probe",
    description=(
        *("Following Sort by Structure", works.SORT_BY_STRUCTURE, ", we train DepProbe", works.DEPPROBE),
        f" on the frozen encoders, {_POOLED}. One linear map of rank {{recipe.rank}} predicts tree distances "
        "as squared Euclidean distances, another relations; the tree is the minimum spanning tree, directed "
        "away from the predicted root. ",
    ),
    encoder="frozen",
    head="probing.heads.depprobe:DepProbe",
    loop="probing.worker.loops.probes",
    recipes=recipes.PROBE_RECIPES,
    layers=("middle", "all", "mix"),
    map_rows=lambda rank, labels: {"structure": rank, "relations": labels},
    folds=True,
    distances=True,
    calibrated=True,
    columns=TREE_COLUMNS,
    metrics=TREE_METRICS,
    further=(metrics.UUAS_NO_PUNCT, metrics.DSPR, metrics.ROOT_ACC),
    head_weights=lambda hidden: hidden * (recipes.PROBE_RECIPES["paper"].rank + _LABELS),
    usual_epochs=16,
)
STRUCTURAL = replace(
    DEPPROBE,
    name="structural",
    alias="",
    label="structural probe",
    noun="structural probe",
    description=(
        *("We train structural probes", works.STRUCTURAL_PROBE),
        f" on the frozen encoders, {_POOLED}. Under one linear map of rank {{recipe.rank}}, squared "
        "distances "
        "predict tree distances; under another, squared norms predict depths. Their losses are added. ",
    ),
    head="probing.heads.structural:StructuralProbe",
    map_rows=lambda rank, _: {"structure": rank, "depth": rank},
    depths=True,
    labelled=False,
    calibrated=False,
    columns=(metrics.WORDS, metrics.EDGES),
    metrics=(metrics.UUAS_NO_PUNCT, metrics.DSPR, metrics.ROOT_ACC, metrics.NSPR),
    further=(metrics.UUAS,),
    head_weights=lambda hidden: 2 * hidden * recipes.PROBE_RECIPES["paper"].rank,
)
CONTROL_TASK = replace(
    DEPPROBE,
    name="control-task",
    alias="",
    label="control task",
    noun="control task",
    description=(
        *("In a control task", works.CONTROL_TASKS),
        ", each word type has one fixed random relation, drawn as often as the relations occur in training; "
        "selectivity is RelAcc minus the accuracy on that task. ",
    ),
    head="probing.heads.depprobe:RelationProbe",
    map_rows=lambda _, labels: {"relations": labels},
    distances=False,
    random_labels=True,
    calibrated=False,
    columns=(metrics.WORDS, metrics.RELATIONS),
    metrics=(metrics.RELACC,),
    further=(),
    head_weights=lambda hidden: hidden * _LABELS,
)


def _biaffine(encoder: str) -> tuple[str | works.Work, ...]:
    return (
        *("We train a biaffine parser", works.BIAFFINE),
        f" on the last layer of each {encoder} encoder, {_POOLED}, and decode the best single-rooted tree by "
        "Chu-Liu-Edmonds. ",
    )


PARSER = Method(
    task=PARSING,
    name="parser",
    version=2,
    label="fine-tuned parser",
    noun="parser",
    description=_biaffine("fine-tuned"),
    encoder="tuned",
    head="probing.heads.biaffine.scorer:BiaffineHead",
    loop="probing.worker.loops.parsers",
    recipes=recipes.PARSER_RECIPES,
    columns=TREE_COLUMNS,
    metrics=TREE_METRICS,
    head_weights=lambda hidden: 3 * hidden**2 + 512 * hidden + _LABELS * 256**2,
)
FROZEN_PARSER = replace(
    PARSER,
    name="frozen-parser",
    version=1,
    label="parser on a frozen encoder",
    noun="frozen parser",
    description=_biaffine("frozen"),
    encoder="frozen",
    recipes={name: recipe.unstabilised for name, recipe in recipes.PARSER_RECIPES.items()},
)
ADJACENT_WORD = Method(
    task=PARSING,
    name="neighbour",
    version=1,
    label="adjacent-word baseline",
    noun="baseline",
    description=("A baseline attaches each word to an adjacent one. ",),
    encoder="none",
    head="probing.worker.loops.baseline:adjacent_trees",
    loop="probing.worker.loops.baseline",
    recipes={},
    columns=TREE_COLUMNS,
    metrics=TREE_METRICS,
    further=DEPPROBE.further,
    head_weights=lambda _: 0,
)


def _classifiers(task: TaskKind) -> Iterator[Method]:
    """The three ways in which GREEK-BERT's tasks are trained."""
    pairs = (
        "A pair is encoded together, and classified from the mean word vectors of premise and hypothesis, "
        "their absolute difference and their product. "
    ) * task.pairs
    probe = Method(
        task=task,
        name="probe",
        version=1,
        label="linear probe",
        noun="task probe",
        description=(
            "We train a linear classifier on the standardised and halved vectors of each frozen encoder, "
            f"{_POOLED}. {pairs}",
        ),
        encoder="frozen",
        head="probing.heads.downstream.classifiers:LinearHead",
        loop="probing.worker.loops.downstream",
        recipes={"paper": recipes.LINEAR_RECIPE},
        layers=("middle", "all"),
        columns=TAG_COLUMNS,
        metrics=(F1 if task.spans else ACCURACY,),
        head_weights=lambda hidden: _LABELS * hidden,
        usual_epochs=15,
    )
    yield probe
    yield replace(
        probe,
        name="finetune",
        version=2,
        label="fine-tuned encoder",
        noun="fine-tuned",
        description=(
            f"We fine-tune each encoder under a linear classifier, {_POOLED}. {pairs}",
            "These features are batch-normalised and divided by eight. " * task.pairs,
        ),
        encoder="tuned",
        head="probing.heads.downstream.classifiers:NormedPairHead" if task.pairs else probe.head,
        recipes={"paper": recipes.FINETUNE_RECIPE},
        grid=recipes.FINETUNE_GRID,
        layers=(),
        usual_epochs=5,
    )
    tagger = replace(
        probe,
        name="baseline",
        alias="BiLSTM-CNN-CRF",
        label="baseline",
        noun="baseline",
        description=("We train a two-layer BiLSTM-CNN-CRF", works.TAGGER, ". "),
        encoder="none",
        head="probing.heads.downstream.tagger:Tagger",
        recipes={"paper": recipes.BASELINE_RECIPE},
        grid=recipes.TAGGER_GRID,
        layers=(),
        head_weights=lambda _: 1_700_000,
        usual_epochs=12,
        step_cost=10,
    )
    attention = replace(
        tagger,
        alias="Decomposable Attention",
        description=("We train the Decomposable Attention Model", works.ATTENTION, ". "),
        head="probing.heads.downstream.attention:DecomposableAttention",
        grid=recipes.ATTENTION_GRID,
        head_weights=lambda _: 200_000,
    )
    yield attention if task.pairs else tagger


METHODS = [DEPPROBE, STRUCTURAL, PARSER, FROZEN_PARSER]
METHODS += [method for task in OTHER_TASKS.values() for method in _classifiers(task)]


@dataclass(frozen=True)
class Control:
    """What is shown beside the probes of a study, and never ranked."""

    label: str
    description: tuple[str | works.Work, ...]
    method: Method | None = None  # one of its own; with none, each fit is repeated with random weights

    def suits(self, method: Method) -> bool:
        return method.labelled or not (self.method and self.method.random_labels)


CONTROLS = {
    "random": Control(
        "Random weights", ("Each architecture is also run with random weights, as a control. ",)
    ),
    "neighbour": Control("Adjacent-word baseline", ADJACENT_WORD.description, ADJACENT_WORD),
    "task": Control("Control task", CONTROL_TASK.description, CONTROL_TASK),
}


def methods_of(task: TaskKind) -> list[Method]:
    return [method for method in METHODS if method.task == task]


@functools.cache  # a page asks it of every run, several times
def method_named(task: str, name: str, control: str = "") -> Method:
    """As requests and stored records name it. A control may have a method of its own."""
    if control and (own := CONTROLS[control].method):
        return own
    known = {method.name: method for method in methods_of(task_named(task))}
    if name not in known:
        raise InputError(f"{name!r} is not a method. Choose from {', '.join(known)}.")
    return known[name]


def probes() -> dict[str, Method]:
    """By the names that `rank --probe` takes."""
    return {method.alias or method.name: method for method in methods_of(PARSING) if method.layers}


def probe_named(name: str) -> Method:
    if name not in (known := probes()):
        raise InputError(f"{name!r} is not a probe. Choose from {', '.join(known)}.")
    return known[name]
