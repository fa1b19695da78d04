"""A stored study, as Python sees it."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probing.analysis.ranking.ranks import ranking_rows
from probing.analysis.results import Results, load_results, result_rows, run_row
from probing.api.checking import checked
from probing.api.values import Place, frame, warn
from probing.errors import InputError
from probing.export.bundle import bundle
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views.contents import study_items
from probing.jobs.progress import failures_of
from probing.request import OPTIONS
from probing.settings import user_path
from probing.store import records
from probing.store.home import Home
from probing.store.opening import open_home
from probing.store.studies import find_study

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas
    import plotly.graph_objects

_COLUMNS = {
    **dict.fromkeys(("run", "treebank", "split", "task", "method", "model", "control", "recipe"), "string"),
    "layer": "Int64",
    "mix": "bool",
    "seed": "int64",
    "scored_on": "string",
}
_COSTS = {"epochs": "int64", "parameters": "int64", "seconds": "float64", "embedding_seconds": "float64"}


class Study:
    """The results of one request, read from the home whenever they are asked for."""

    def __init__(self, home: Home, record: records.Study, reasons: dict[int, str] | None = None) -> None:
        self._home, self._record, self._reasons = home, record, reasons
        self.id, self.name = record.id, record.name

    def __repr__(self) -> str:
        return f"<Study {self.id}: {self.name}>"

    def _results(self) -> Results:
        results = load_results(self._home, self._record)
        warn(results.problems)
        return results

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [asdict(each) for each in failures_of(self._home, self._record, self._reasons)]

    def results(self) -> "pandas.DataFrame":
        """One row a run."""
        return frame(result_rows(self._results()))

    def table(self) -> "pandas.DataFrame":
        """One row for each run and split, and one type a column. `layer` is missing where none was read."""
        import pandas

        results = self._results()
        types = _COLUMNS | {metric.name: "float64" for metric in results.method.metrics} | _COSTS
        rows = []
        for result, split in ((each, split) for each in results.runs for split in each.run.scores):
            row, method = run_row(result, split), result.task.method
            mix = row["layer"] == "mix"
            layer = row["layer"] if method.needs_encoder and not mix else None
            row |= {"method": method.name, "recipe": row["recipe"] if method.recipes else None}
            row["scored_on"] = result.task.dataset.scored_on(split)
            rows.append(row | {"control": row["control"] or None, "layer": layer, "mix": mix})
        return pandas.DataFrame(rows, columns=list(types)).astype(types)

    @checked
    def ranking(self, by: str | int | None = None, metric: str | None = None) -> "pandas.DataFrame":
        """Best first, treebank by treebank. `by` is middle, best, mix or a layer's number."""
        return frame(ranking_rows(self._results(), None if by is None else str(by), metric))

    def figure_names(self) -> list[str]:
        return list(self._figures())

    @checked
    def figure(self, name: str, width: str = "column") -> "matplotlib.figure.Figure":
        """At its printed size: `width` is column or full."""
        from probing.figures.paper.drawing import to_matplotlib

        return to_matplotlib(self._figure(name), width)

    @checked
    def interactive_figure(self, name: str) -> "plotly.graph_objects.Figure":
        from probing.figures.screen.plots import to_plotly

        if isinstance(chart := self._figure(name), TreeDiagram):
            raise InputError("A tree has no interactive form. Use figure().")
        return to_plotly(chart)

    @checked
    def export(
        self,
        out: Place,
        short_names: Mapping[str, str] | None = None,
        width: str | None = None,
        rank_by: str | int | None = None,
    ) -> list[Path]:
        """As `treeprobe export`. `short_names` maps a model to what figures call it.

        `width` is column or full; by default each figure takes the one that suits it.
        """
        made = bundle(self._results(), short_names, width, OPTIONS["rank_by"].value(rank_by))
        warn(made.notes)
        return made.save(user_path(out))

    def _figures(self) -> dict[str, Any]:
        return {item.name: item for item, _ in study_items(self._results()) if not isinstance(item, Table)}

    def _figure(self, name: str) -> Any:
        figures = self._figures()
        found = [name] if name in figures else [each for each in figures if each.startswith(name)]
        if len(found) != 1:
            raise InputError(f"{name!r} does not name one figure. Choose from {', '.join(found or figures)}.")
        return figures[found[0]]


@checked
def open_study(study: str | Study, *, home: Place | None = None) -> Study:
    """By id, the start of an id, or name."""
    place = open_home(home)
    return Study(place, find_study(place, study.id if isinstance(study, Study) else study))
