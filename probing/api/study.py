"""A stored study, as Python sees it."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probing.analysis.ranking.ranks import ranking_rows
from probing.analysis.results import Results, load_results, place_of, result_rows, run_row
from probing.analysis.transfer.rows import angle_rows, source_rows
from probing.api.checking import checked
from probing.api.figures import asked_for
from probing.api.notebook import study_html
from probing.api.probes import Probe, probe_of
from probing.api.selecting import Selection, splits_of
from probing.api.values import Place, frame, warn
from probing.api.words import stimuli_words, stored_words, words_frame
from probing.errors import InputError, ModelError
from probing.export.bundle import bundle
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views.contents import study_items
from probing.jobs.progress import failures_of
from probing.jobs.scoring import score_runs
from probing.request import OPTIONS
from probing.settings import user_path
from probing.store import records
from probing.store.home import Home
from probing.store.names import rename, short_names
from probing.store.opening import open_home
from probing.store.studies import find_study, readable_study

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
_TYPES = {
    str: "string",
    int: "Int64",
    float: "float64",
    bool: "boolean",
}  # these can be missing
_COSTS = {"epochs": "int64", "parameters": "int64", "seconds": "float64", "embedding_seconds": "float64"}


class Study:
    """The results of one request, read from the home whenever they are asked for."""

    def __init__(self, home: Home, record: records.Study, reasons: dict[int, str] | None = None) -> None:
        self._home, self._record, self._reasons = home, record, reasons
        self.id, self.name = record.id, record.name

    def __repr__(self) -> str:
        return f"<Study {self.id}: {self.name}>"

    def _repr_html_(self) -> str:
        return study_html(self._loaded())

    def _loaded(self) -> Results:
        """With the short names as they are now."""
        stored = readable_study(self._home, self.id) or self._record
        return load_results(self._home, replace(self._record, names=stored.names))

    def _results(self) -> Results:
        results = self._loaded()
        warn(results.problems)
        return results

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [asdict(each) for each in failures_of(self._home, self._record, self._reasons)]

    @property
    def short_names(self) -> dict[str, str]:
        """What figures, tables and verdicts call each model and treebank."""
        return short_names(self._home, self._record)

    @checked
    def rename(self, short_names: Mapping[str, str]) -> None:
        """Keeps other short names with the study. An empty one restores the default."""
        rename(self._home, self._record, short_names)

    def results(self) -> "pandas.DataFrame":
        """One row a run."""
        return frame(result_rows(self._results()))

    def table(self) -> "pandas.DataFrame":
        """One row for each run and split, and one type a column. `layer` is missing where none was read."""
        import pandas

        results = self._results()
        scores = [metric.name for metric in results.method.metrics]
        further: dict[str, Any] = {}
        rows = []
        for result, split in ((each, split) for each in results.listed for split in each.run.scores):
            scores += result.run.scores[split]
            further |= place_of(result.task, split)
            row, method = run_row(result, split), result.task.method
            mix = row["layer"] == "mix"
            layer = row["layer"] if method.needs_encoder and not mix else None
            row |= {"method": method.name, "recipe": row["recipe"] if method.recipes else None}
            row["scored_on"] = result.task.dataset.scored_on(split)
            rows.append(row | {"control": row["control"] or None, "layer": layer, "mix": mix})
        types = _COLUMNS | {name: _TYPES[type(value)] for name, value in further.items()}
        types |= dict.fromkeys(scores, "float64") | _COSTS
        return pandas.DataFrame(rows, columns=list(types)).astype(types)

    @checked
    def probe(
        self,
        model: Place | None = None,
        layer: int | str | None = None,
        *,
        seed: int | None = None,
        treebank: str | None = None,
        fold: int | None = None,
        probe_rank: int | None = None,
        train_sentences: int | None = None,
    ) -> Probe:
        """Its matrices, for the encoder's raw vectors. `layer` is a number, middle, best or mix.

        What the study has only one of may be left out, and the seed is by default the first.
        """
        wanted = Selection(_text(model), layer, seed, treebank, probe_rank, train_sentences)
        return probe_of(self._home, wanted.run(self._results()), fold)

    @checked
    def words(
        self,
        model: Place | None = None,
        layer: int | str | None = None,
        *,
        seed: int | None = None,
        treebank: str | None = None,
        split: str | None = None,
        probe_rank: int | None = None,
        train_sentences: int | None = None,
        file: Place | None = None,
        device: str = "auto",
        encoding: str | None = None,
    ) -> "pandas.DataFrame":
        """A row for each word and run, with gold and prediction: of the scored splits, or of a `file`."""
        results, task = self._results(), self._record.method.task
        if not isinstance(file, str | os.PathLike | None):
            raise InputError(f"file must be a path, not {file!r:.60}.")
        if task.pairs or (file is not None and not task.trees):
            raise InputError(
                f"A study of {task.label} has no predictions for the words of {file or 'a pair'}."
            )
        runs = Selection(_text(model), layer, seed, treebank, probe_rank, train_sentences).runs(results)
        if file is None:
            return words_frame(
                stored_words(self._home, result, each)
                for result in runs
                for each in splits_of(result.task.dataset, split)
            )
        if split is not None:
            raise InputError("Give a split or a file, not both.")
        scored = score_runs(results, runs, [os.fspath(file)], device, encoding)
        if not scored.evaluated:
            raise ModelError(" ".join(failure.sentence for failure in scored.failed))
        warn(f"{name}: {message.text}" for name, message in scored.messages)
        warn(failure.sentence for failure in scored.failed)
        return words_frame(stimuli_words(self._home, each) for each in scored.evaluated)

    @checked
    def ranking(self, by: str | int | None = None, metric: str | None = None) -> "pandas.DataFrame":
        """Best first, treebank by treebank. `by` is middle, best, mix or a layer's number."""
        return frame(ranking_rows(self._results(), None if by is None else str(by), metric))

    def sources(self) -> "pandas.DataFrame":
        """Of a transfer study: its sources, best first, for each target in turn."""
        return frame(source_rows(self._transfer()))

    def angles(self) -> "pandas.DataFrame":
        """Of a transfer study: the mean angles between the probes of each two sources, in degrees."""
        return frame(angle_rows(self._transfer()))

    def _transfer(self) -> Results:
        if not self._record.request.targets:
            raise InputError("This study has no targets, and so no sources. probing.transfer makes one.")
        return self._results()

    def figure_names(self) -> list[str]:
        return list(self._figures())

    @checked
    def figure(
        self,
        name: str,
        width: str = "column",
        *,
        model: Place | None = None,
        layer: int | str | None = None,
        seed: int | None = None,
        treebank: str | None = None,
        split: str | None = None,
        metric: str | None = None,
        sentence: int | str | None = None,
    ) -> "matplotlib.figure.Figure":
        """At its printed size: `width` is column or full.

        `name` is one of `figure_names()`. With further arguments it is a kind, such as confusion.
        """
        from probing.figures.paper.drawing import to_matplotlib

        wanted = Selection(_text(model), layer, seed, treebank)
        return to_matplotlib(self._figure(name, wanted, split, metric, sentence), width)

    @checked
    def interactive_figure(
        self,
        name: str,
        *,
        model: Place | None = None,
        layer: int | str | None = None,
        seed: int | None = None,
        treebank: str | None = None,
        split: str | None = None,
        metric: str | None = None,
    ) -> "plotly.graph_objects.Figure":
        from probing.figures.screen.plots import to_plotly

        chart = self._figure(name, Selection(_text(model), layer, seed, treebank), split, metric, None)
        if isinstance(chart, TreeDiagram):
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
        """As `treeprobe export`. `short_names` overrule the study's own, for this export alone.

        `width` is column or full; by default each figure takes the one that suits it.
        """
        made = bundle(self._results(), short_names, width, OPTIONS["rank_by"].value(rank_by))
        warn(made.notes)
        return made.save(user_path(out))

    def _figures(self) -> dict[str, Any]:
        return {item.name: item for item, _ in study_items(self._results()) if not isinstance(item, Table)}

    def _figure(
        self, name: str, wanted: Selection, split: str | None, metric: str | None, sentence: int | str | None
    ) -> Any:
        if (wanted, split, metric, sentence) != (Selection(), None, None, None):
            return asked_for(self._results(), name, wanted, split, metric, sentence)
        figures = self._figures()
        found = [name] if name in figures else [each for each in figures if each.startswith(name)]
        if len(found) != 1:
            raise InputError(f"{name!r} does not name one figure. Choose from {', '.join(found or figures)}.")
        return figures[found[0]]


def _text(model: Place | None) -> str | None:
    return None if model is None else os.fspath(model)


@checked
def open_study(study: str | Study, *, home: Place | None = None) -> Study:
    """By id, the start of an id, or name."""
    place = open_home(home)
    return Study(place, find_study(place, study.id if isinstance(study, Study) else study))
