"""The figures that can be asked for by their kind, for any model and layer of a study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from probing.analysis.errors.words import scored_of
from probing.analysis.results import Result, Results
from probing.errors import InputError
from probing.figures.spec.charts import Chart
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views import layers, mistakes, sentence
from probing.figures.views.contents import short_sentence
from probing.methods.metrics import LAS


@dataclass(frozen=True)
class Asked:
    results: Results
    runs: Sequence[Result]  # of one treebank and model
    split: str
    metric: str | None
    sentence: int | str | None  # its number in the file, or its sent_id

    @property
    def first(self) -> Result:
        return self.runs[0]


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Asked], Chart | TreeDiagram]
    takes: tuple[str, ...]  # beside a model and a treebank


def _curve(asked: Asked) -> Chart:
    first = _probed(asked)
    return layers.layer_chart(
        asked.results, first.treebank, asked.metric, models=[first.model], split=asked.split
    )


def _alpha(asked: Asked) -> Chart:
    return layers.alpha_bars(asked.results, _probed(asked).treebank, asked.first.model)


def _relations(asked: Asked) -> Chart:
    first = _probed(asked)
    return layers.relation_heatmap(
        asked.results, first.treebank, first.model, asked.metric, split=asked.split
    )


def _tree(asked: Asked) -> TreeDiagram:
    if not asked.results.method.task.trees:
        raise InputError("This study predicts no trees.")
    scored, wanted = (
        scored_of(asked.results.home, asked.first.task.dataset.scored[asked.split]),
        asked.sentence,
    )
    if wanted is None:
        return sentence.tree_diagram(asked.results, asked.first, short_sentence(scored), asked.split)
    found = [at for at, each in enumerate(scored.sentences) if each.sent_id == wanted]
    found = found or [at for at, each in enumerate(scored.sentences) if str(each.number) == str(wanted)]
    if not found:
        raise InputError(f"No scored sentence of {asked.split} has the sent_id or the number {wanted!r}.")
    return sentence.tree_diagram(asked.results, asked.first, found[0], asked.split)


def _probed(asked: Asked) -> Result:
    if not (asked.first.task.method.layers and asked.results.method.task.trees):
        raise InputError(
            f"{asked.first.label} has no parsing probes in this study, and so no layers to show."
        )
    return asked.first


def _labelled(asked: Asked) -> Sequence[Result]:
    if LAS not in asked.results.method.metrics:
        raise InputError("This study predicts no relations.")
    return asked.runs


_OF_RUNS = ("layer", "seed", "split")
KINDS = {
    "layers": Kind(_curve, ("metric", "split")),
    "alpha": Kind(_alpha, ()),
    "relations-by-layer": Kind(_relations, ("metric", "split")),
    "errors-by-relation": Kind(
        lambda a: mistakes.relation_errors(a.results, _labelled(a), split=a.split), _OF_RUNS
    ),
    "las-by-arc-length": Kind(
        lambda a: mistakes.arc_length_chart(a.results, [_labelled(a)], split=a.split), _OF_RUNS
    ),
    "confusion": Kind(lambda a: mistakes.confusion_matrix(a.results, _labelled(a), split=a.split), _OF_RUNS),
    "tree": Kind(_tree, (*_OF_RUNS, "sentence")),
}
