"""The public Python interface. `probing` offers these names; everything else in the package is private."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probing.analysis.ranking import entry_row, rank_models
from probing.analysis.results import Results, load_results, result_rows
from probing.analysis.sources import chosen_pairs, report_of
from probing.errors import InputError, ModelError
from probing.export.bundle import bundle
from probing.figures.tables import Table
from probing.figures.trees import TreeDiagram
from probing.figures.views.study import study_items
from probing.jobs import choosing
from probing.jobs.progress import failures_of
from probing.jobs.runner import run_here
from probing.jobs.service import parse_file
from probing.jobs.tokens import survey
from probing.jobs.workers import measured_machine
from probing.settings import SEEDS, Request, Source, parse_duration, user_path
from probing.store import records
from probing.store.home import Home, open_home
from probing.store.studies import find_study
from probing.store.treebanks import save_upload
from probing.studies.planning import plan_study, store_plan
from probing.treebank.reader import read_bytes
from probing.treebank.scoring import evaluate_files
from probing.treebank.sentences import Message
from probing.treebank.sources import open_treebank, parse_source
from probing.treebank.tokenlists import from_tokenlists, to_tokenlists
from probing.treebank.writer import to_conllu

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas
    import plotly.graph_objects
    from conllu import TokenList

Place = str | os.PathLike[str]
Sentences = Place | Sequence["TokenList"]


class Study:
    """The results of one request, read from the home whenever they are asked for."""

    def __init__(self, home: Home, record: records.Study, reasons: dict[int, str] | None = None) -> None:
        self._home, self._record, self._reasons = home, record, reasons
        self.id, self.name = record.id, record.name

    def __repr__(self) -> str:
        return f"<Study {self.id}: {self.name}>"

    def _results(self) -> Results:
        results = load_results(self._home, self._record)
        _warn(results.problems)
        return results

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [asdict(each) for each in failures_of(self._home, self._record, self._reasons)]

    def results(self) -> "pandas.DataFrame":
        """One row a run."""
        return _frame(result_rows(self._results()))

    def ranking(self, by: str | int | None = None, metric: str = "las") -> "pandas.DataFrame":
        """Best first, treebank by treebank. `by` is middle, best, mix or a layer's number."""
        results, rule = self._results(), None if by is None else str(by)
        rankings = [rank_models(results, name, rule=rule, metric=metric) for name in results.treebanks]
        return _frame([entry_row(ranking, entry) for ranking in rankings for entry in ranking.entries])

    def figure_names(self) -> list[str]:
        return list(self._figures())

    def figure(self, name: str, width: str = "column") -> "matplotlib.figure.Figure":
        """At its printed size: `width` is column or full."""
        from probing.figures.paper import to_matplotlib

        return to_matplotlib(self._figure(name), width)

    def interactive_figure(self, name: str) -> "plotly.graph_objects.Figure":
        from probing.figures.screen import to_plotly

        if isinstance(chart := self._figure(name), TreeDiagram):
            raise InputError("A tree has no interactive form. Use figure().")
        return to_plotly(chart)

    def export(self, out: Place, short_names: Mapping[str, str] | None = None) -> list[Path]:
        """As `treeprobe export`. `short_names` maps a model to what figures call it."""
        made = bundle(self._results(), short_names)
        _warn(made.notes)
        return made.save(user_path(out))

    def _figures(self) -> dict[str, Any]:
        return {item.name: item for item, _ in study_items(self._results()) if not isinstance(item, Table)}

    def _figure(self, name: str) -> Any:
        figures = self._figures()
        found = [name] if name in figures else [each for each in figures if each.startswith(name)]
        if len(found) != 1:
            raise InputError(f"{name!r} does not name one figure. Choose from {', '.join(found or figures)}.")
        return figures[found[0]]


def rank(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place],
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    layers: str | int | Sequence[str | int] = "middle",
    rank_by: str | int | None = None,
    recipe: str = "paper",
    seeds: Sequence[int] = SEEDS,
    controls: Sequence[str] = (),
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train DepProbe on each model, as `treeprobe rank` does, and wait for the results."""
    place = open_home(home)
    request = _request(
        *(_sources(place, treebank, dev, test), models, "probe", recipe),
        *(seeds, max_train, max_dev, tokenizer, device, precision, name),
    )
    rule = None if rank_by is None else str(rank_by)
    return _run(
        place, replace(request, layers=",".join(_texts(layers)), rank_by=rule, controls=_texts(controls))
    )


def train_parsers(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place],
    *,
    dev: Sentences | None = None,
    test: Sentences | None = None,
    frozen: bool = False,
    epochs: int | None = None,
    keep_weights: bool = False,
    recipe: str = "paper",
    seeds: Sequence[int] = SEEDS,
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    name: str | None = None,
    home: Place | None = None,
) -> Study:
    """Train a biaffine parser on each model, as `treeprobe parser` does, and wait for the results."""
    place = open_home(home)
    request = _request(
        *(_sources(place, treebank, dev, test), models, "frozen-parser" if frozen else "parser", recipe),
        *(seeds, max_train, max_dev, tokenizer, device, precision, name),
    )
    return _run(place, replace(request, epochs=epochs, keep_weights=keep_weights))


def choose(
    treebank: Sentences | Sequence[Place],
    models: Place | Sequence[Place],
    *,
    budget: str | None = None,
    dev: Sentences | None = None,
    recipe: str = "paper",
    seeds: Sequence[int] = SEEDS,
    max_train: int | None = None,
    max_dev: int | None = None,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    home: Place | None = None,
) -> dict[str, Any]:
    """The best encoder for a parser, with the keys of `treeprobe choose --json`. `budget` is like "10m"."""
    place = open_home(home)
    request = _request(
        *(_sources(place, treebank, dev, None), models, "probe", recipe),
        *(seeds, max_train, max_dev, tokenizer, device, precision, None),
    )

    def run(study: records.Study) -> dict[int, str]:
        if not study.decides:
            _warn_of(message for dataset in study.datasets for message in dataset.messages)
        return run_here(place, study)

    outcome = choosing.choose(place, request, None if budget is None else parse_duration(str(budget)), run)
    if not outcome.choices:
        raise ModelError(" ".join(failure.sentence for failure in outcome.failed))
    _warn(failure.sentence for failure in outcome.failed)
    return outcome.as_json()


def open_study(study: str, *, home: Place | None = None) -> Study:
    """By id, the start of an id, or name."""
    place = open_home(home)
    return Study(place, find_study(place, study))


def predict(
    run: str, sentences: Sentences, *, device: str = "auto", home: Place | None = None
) -> list["TokenList"]:
    """The sentences, annotated or not, with the heads and relations that a stored run gives them."""
    source: Path | bytes = (
        Path(sentences) if isinstance(sentences, str | os.PathLike) else _conllu(sentences, False)
    )
    text, messages = parse_file(open_home(home), run, source, device)
    _warn_of(messages)
    return to_tokenlists(read_bytes(text.encode(), "The predictions", trees=False).sentences)


def evaluate(gold: Place, predicted: Place) -> dict[str, float]:
    """LAS, UAS, UUAS and RelAcc of one CoNLL-U file against another."""
    scores, messages = evaluate_files(Path(gold), Path(predicted))
    _warn_of(messages)
    return scores


def tokens(
    treebank: Sentences,
    models: Place | Sequence[Place],
    *,
    tokenizer: Place | None = None,
    home: Place | None = None,
) -> "pandas.DataFrame":
    """How each model's tokenizer splits the dev set, or the only file."""
    place = open_home(home)
    opened = open_treebank(_sources(place, treebank, None, None)[0], place.downloads)
    _, reports, failed = survey(place, opened, _texts(models), os.fspath(tokenizer) if tokenizer else None)
    _warn(failure.sentence for failure in failed)
    return _frame([{"model": model} | report.summary() for model, report in reports.items()])


def correlate(
    *,
    published: bool = False,
    csv: Place | None = None,
    exclude: str | Sequence[str] = (),
    metric: str = "las",
    setting: int = 1,
    home: Place | None = None,
) -> dict[str, Any]:
    """Probe against parser, with the keys of `treeprobe correlate --json`."""
    pairs = chosen_pairs(
        lambda: open_home(home), published, Path(csv) if csv else None, _texts(exclude), metric, setting
    )
    return report_of(pairs)


def _request(
    sources: tuple[Source, ...],
    models: Place | Sequence[Place],
    method: str,
    recipe: str,
    seeds: Sequence[int],
    max_train: int | None,
    max_dev: int | None,
    tokenizer: Place | None,
    device: str,
    precision: str,
    name: str | None,
) -> Request:
    return Request(
        *(sources, _texts(models), method, recipe),
        seeds=tuple(map(int, seeds)),
        max_train=max_train,
        max_dev=max_dev,
        tokenizer=os.fspath(tokenizer) if tokenizer else None,
        device=device,
        precision=precision,
        name=name,
    )


def _run(home: Home, request: Request) -> Study:
    record = store_plan(home, plan_study(home, request, lambda: measured_machine(home)))
    if not record.tasks:
        raise ModelError(" ".join(failure.sentence for failure in record.failed))
    _warn_of(message for dataset in record.datasets for message in dataset.messages)
    study = Study(home, record, run_here(home, record))
    _warn(records.Failure(**failure).sentence for failure in study.failed)
    return study


def _texts(values: Any) -> tuple[str, ...]:
    return (str(values),) if isinstance(values, str | int | os.PathLike) else tuple(map(str, values))


def _conllu(tokenlists: Any, trees: bool) -> bytes:
    corpus = from_tokenlists(tokenlists, trees=trees)
    _warn_of(corpus.messages)
    return to_conllu(corpus.sentences).encode()


def _path(home: Home, sentences: Any) -> str:
    if isinstance(sentences, str | os.PathLike):
        return os.fspath(sentences)
    return str(save_upload(home, "sentences.conllu", _conllu(sentences, True)))


def _sources(home: Home, treebank: Any, dev: Sentences | None, test: Sentences | None) -> tuple[Source, ...]:
    given = [treebank] if isinstance(treebank, str | os.PathLike) else list(treebank)
    if given and not isinstance(given[0], str | os.PathLike):
        given = [given]
    if len(given) > 1 and (dev is not None or test is not None):
        raise InputError("dev and test go with one treebank. For several, use folders.")
    scored = [None if part is None else _path(home, part) for part in (dev, test)]
    return tuple(parse_source(_path(home, each), *scored) for each in given)


def _frame(rows: list[dict[str, Any]]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(rows)


def _warn(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(text, stacklevel=3)


def _warn_of(messages: Iterable[Message]) -> None:
    _warn(message.text for message in messages)
