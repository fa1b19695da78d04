"""From a caller's arguments to one figure of one model."""

from dataclasses import replace

from probing.analysis.ranking.rules import resolve_rule
from probing.analysis.results import Results
from probing.api.selecting import Selection, splits_of
from probing.errors import InputError
from probing.figures.spec.charts import Chart
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views.asked import KINDS, Asked


def asked_for(
    results: Results,
    name: str,
    wanted: Selection,
    split: str | None,
    metric: str | None,
    sentence: int | str | None,
) -> Chart | TreeDiagram:
    """By default at the layer that the study is ranked by, and on dev."""
    if name not in KINDS:
        raise InputError(f"With further arguments, name a kind of figure: {', '.join(KINDS)}. Not {name!r}.")
    given = {
        "layer": wanted.layer,
        "seed": wanted.seed,
        "split": split,
        "metric": metric,
        "sentence": sentence,
    }
    if idle := [key for key, value in given.items() if value is not None and key not in KINDS[name].takes]:
        raise InputError(f"The figure {name} takes no {idle[0]}=.")
    if wanted.layer is None and (own := wanted.runs(results))[0].task.method.layers:
        ruled = "layer" in KINDS[name].takes and len({result.run.layer for result in own}) > 1
        wanted = replace(wanted, layer=resolve_rule(results) if ruled else own[0].run.layer)
    first = wanted.run(results)  # refuses to guess a model or a treebank
    shown = splits_of(first.task.dataset, split)[0]
    return KINDS[name].draw(Asked(results, wanted.runs(results), shown, metric, sentence))
