"""The table layouts of Sort by Structure, for its published scores or for the user's own."""

from collections.abc import Sequence

from probing.analysis.agreement.points import Pair, Pairs, by_treebank
from probing.analysis.statistics.ties import unbeaten
from probing.errors import StoreError
from probing.figures.spec.tables import Cell, Score, Table, in_order
from probing.figures.views.captions import file_name, spread_text
from probing.figures.views.ranking import millions
from probing.methods.metrics import LAS, Metric
from probing.store.home import Home
from probing.store.runs import load_run

_TESTED = "best, or not significantly different from it"
_Side = tuple[float, float | None, tuple[str, ...]]  # mean, deviation and runs


def treebank_tables(pairs: Pairs, home: Home | None = None) -> list[Table]:
    """One table a treebank. With the home of stored pairs, bold also marks those tied with the best."""
    tables = []
    for treebank, points in by_treebank(pairs.points).items():
        parsers, parsers_tested = _scores(
            [(p.parser, p.parser_std, p.parser_runs) for p in points], LAS, home
        )
        probes, probes_tested = _scores(_predictors(points), pairs.metric, home)
        rows: list[list[Cell]] = [
            [
                pairs.name(point.model),
                point.layers,
                point.hidden_size,
                millions(point.parameters),
                parser,
                probe,
            ]
            for point, parser, probe in zip(points, parsers, probes, strict=True)
        ]
        bold = _TESTED if parsers_tested and probes_tested else "the highest"
        if probes_tested and not parsers_tested:
            bold = f"the highest parser; of the {pairs.predictor.noun}s, {_TESTED}"
        # With one treebank, the description names it.
        where = f" on {pairs.name(treebank)}" * (len(points) < len(pairs.points))
        predictor = f"{pairs.predictor.noun.capitalize()} {pairs.metric.label}"
        tables.append(
            Table(
                name=file_name(pairs.predictor.noun, pairs.metric.name, "and-parser", pairs.source, treebank),
                title=f"Parser and {pairs.predictor.noun} on {pairs.name(treebank)}",
                caption=(
                    f"Model size, parser LAS and {pairs.predictor.noun} {pairs.metric.label}{where}"
                    f"{spread_text(rows)}. Bold: {bold}. {pairs.description}"
                ),
                columns=["Model", "Layers", "Hidden size", "Params (M)", "Parser LAS", predictor],
                rows=rows,
                csv_names={"Hidden size": "Width"},
            )
        )
    return tables


def frozen_table(pairs: Pairs, home: Home | None = None) -> Table:
    """Model × treebank, from pairs whose predictor is the frozen parser."""
    treebanks = by_treebank(pairs.points)
    cells: dict[tuple[str, str], Score] = {}
    tested = []
    for treebank, points in treebanks.items():
        scores, with_tests = _scores(_predictors(points), pairs.metric, home)
        cells |= {(point.model, treebank): score for point, score in zip(points, scores, strict=True)}
        tested.append(with_tests)
    models = dict.fromkeys(point.model for point in pairs.points)
    rows: list[list[Cell]] = [
        [pairs.name(model), *(cells.get((model, name)) for name in treebanks)] for model in models
    ]
    rounded = " The paper gives whole numbers." if pairs.source == "published" else ""
    return Table(
        name=file_name("frozen-parser-table", pairs.source),
        title="Parsers on frozen encoders",
        caption=(
            f"LAS of a biaffine parser on each frozen encoder{spread_text(rows)}. "
            f"Bold: {_TESTED if all(tested) else 'the highest'}. {pairs.description}{rounded}"
        ),
        columns=["Model", *map(pairs.name, treebanks)],
        rows=rows,
    )


def _predictors(points: Sequence[Pair]) -> list[_Side]:
    return [(point.predictor, point.predictor_std, point.predictor_runs) for point in points]


def _scores(sides: Sequence[_Side], metric: Metric, home: Home | None) -> tuple[list[Score], bool]:
    """One side's cells, and whether their bold rests on tests, which need stored predictions."""
    tied = None
    if home is not None and all(ids for _, _, ids in sides):
        try:
            tied = unbeaten(home, [[load_run(home, run) for run in ids] for _, _, ids in sides], metric)
        except StoreError:
            tied = None
    highest = max(mean for mean, _, _ in sides)
    cells = [
        Score(mean, std, mean == highest or bool(tied and tied[at]))
        for at, (mean, std, _) in enumerate(sides)
    ]
    return in_order(cells), tied is not None
