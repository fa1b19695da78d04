"""Tables of the other tasks: all measures side by side, how they agree, and scores by class."""

from collections.abc import Mapping, Sequence

from probing.analysis.agreement.side_by_side import (
    Comparison,
    Identity,
    MethodScore,
    ModelRow,
    merits,
    prediction,
    tuned_first,
)
from probing.analysis.choice.expectation import capacity
from probing.analysis.errors.classes import class_scores
from probing.analysis.layers import Spread
from probing.analysis.ranking.rules import rule_name
from probing.analysis.results import Results
from probing.figures.spec.tables import Cell, Score, Table, number_text
from probing.figures.views.agreement import within_cells
from probing.figures.views.captions import BYTE_FALLBACK, data_text, file_name, method_text, on, spread_text
from probing.methods.table import methods_of
from probing.methods.tasks import TaskKind
from probing.store.names import Names, names_among


def names_in(comparison: Comparison, rows: Sequence[ModelRow]) -> Names:
    data = comparison.dataset
    treebanks = dict.fromkeys([data.name, *map(data.scored_on, data.scored)])
    return names_among((row.model.name for row in rows), treebanks, comparison.studies)


def task_verdict(comparison: Comparison, rows: Sequence[ModelRow]) -> str:
    """The highest score of each method."""
    name, said = names_in(comparison, rows), []
    for method in tuned_first(comparison.task):
        if own := [row for row in rows if method in row.methods]:
            best, metric = max(own, key=lambda row: row.methods[method].merit), method.metric()
            score = f"{number_text(best.methods[method].entry.score, metric.decimals)} {metric.noun}"
            who = f", with {name(best.model.name)}" * method.needs_encoder
            said.append(f"The {'best ' * (len(own) > 1)}{method.label} scores {score}{who}.")
    return " ".join(said)


def side_by_side_table(
    comparison: Comparison,
    rows: Sequence[ModelRow],
    subwords: Mapping[str, float],
    parsing: Mapping[Identity, Spread],
    parsing_name: str,
) -> Table:
    """`subwords` is by the model's name."""
    task, methods, name = comparison.task, methods_of(comparison.task), names_in(comparison, rows)

    def cells(row: ModelRow) -> list[Cell]:
        probe, fragmentation = parsing.get(row.model.identity), subwords.get(row.model.name)
        found = (row.methods.get(method) for method in methods)
        return [
            *(name(row.model.name), fragmentation and Score(fragmentation, decimals=2)),
            Score(probe.mean, probe.std) if probe else None,
            *(Score(each.entry.score, each.entry.std) if each else None for each in found),
        ]

    standings = [row.methods[method] for method in methods for row in rows if method in row.methods]
    body = [cells(row) for row in rows]
    caption = [f"{methods[0].metric().label}{spread_text(body)}.", _origin(standings), BYTE_FALLBACK]
    if task.pairs:
        caption.append("A word is what stands between spaces.")
    if parsing_name:
        caption.append(f"The parsing probe is middle-layer LAS on {parsing_name}.")
    encoders = sum(row.is_encoder for row in rows)
    return Table(
        name=file_name("side-by-side", task.name, comparison.dataset.name),
        title=f"{_title(task)} on {comparison.dataset.title([*comparison.dataset.scored][-1], name)}",
        caption=" ".join(caption),
        columns=[
            "Model",
            "Subwords per word",
            "Parsing probe",
            *(method.noun.capitalize() for method in methods),
        ],
        rows=body,
        csv_names={"Subwords per word": "Pieces a word"},
        rules=[encoders] if 0 < encoders < len(rows) else [],
    )


def prediction_table(
    comparison: Comparison,
    rows: list[ModelRow],
    subwords: Mapping[str, float],
    parsing: Mapping[Identity, Spread],
) -> Table:
    models = [row.model for row in rows if row.is_encoder]
    measures = {
        "Fewer subwords per word": {name: -value for name, value in subwords.items()},
        "Capacity": {model.name: capacity(model.num_layers, model.hidden_size) for model in models},
        "Parsing probe": {m.name: parsing[m.identity].mean for m in models if m.identity in parsing},
        "Task probe": merits(rows, lambda method: method.embeds),
    }
    return Table(
        name=file_name("foretelling", comparison.task.name, comparison.dataset.name),
        title="How well each cheap measure predicts the fine-tuned order",
        caption="Over the models that have both; a tie counts half. A few models prove little.",
        columns=["Measure", "Pairs right", "Best picked", "Points lost"],
        rows=[[name, *within_cells(prediction(rows, values))] for name, values in measures.items()],
        decimals=2,
    )


def class_table(standings: Sequence[MethodScore], names: Sequence[str] = ()) -> Table:
    """A column for each, by default under its study's name for it. All are of one task and its sentences."""
    first, columns = standings[0], []
    for each in standings:
        runs = each.results.select(each.ranking.treebank, each.entry.model, each.entry.layer)
        columns.append(class_scores(each.results.home, runs, each.results.split(each.ranking.treebank)))
    request = first.results.study.request
    return Table(
        name=file_name("classes", request.task, request.method, first.ranking.treebank),
        title=f"F1 by class {on(first.results, first.ranking.treebank, first.ranking.split)}",
        caption=f"Means over seeds. {_origin(standings)}",
        columns=["Class", "Gold", *(names or (each.results.name(each.entry.model) for each in standings))],
        rows=[
            [name, size, *(column[name][1] for column in columns)] for name, (size, _) in columns[0].items()
        ],
    )


def settings_notes(results: Results) -> list[str]:
    """What a search chose, and where a baseline's word vectors came from."""
    notes = []
    for result in results.runs:
        treebank = results.name(result.treebank)
        settings, place = dict(result.run.settings), f"{result.label} on {treebank}"
        if (share := settings.pop("vector_coverage", None)) is not None:
            notes.append(f"The baseline's vectors cover {share:.1f}% of the words of {treebank}.")
        elif not (result.task.method.needs_encoder or result.task.model.control):
            notes.append("The baseline was given no word vectors, and learnt its own.")
        if settings:
            chosen = ", ".join(f"{name.replace('_', ' ')} {value:g}" for name, value in settings.items())
            notes.append(f"For {place}, the search chose {chosen}.")
    return list(dict.fromkeys(notes))


def _title(task: TaskKind) -> str:
    return task.label[0].upper() + task.label[1:]


def _origin(standings: Sequence[MethodScore]) -> str:
    """The task and the sentences, which all share, and each way of training once."""
    results, treebank = standings[0].results, standings[0].ranking.treebank
    data = data_text(results, treebank, results.split(treebank))
    methods = dict.fromkeys(
        method_text(each.results)
        + (f", {rule_name(each.ranking.rule)}" if each.results.method.layers else "")
        for each in standings
    )
    return f"{_title(results.method.task)} on {data}: {'; '.join(methods)}."
