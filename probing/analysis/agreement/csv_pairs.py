"""Pairs from a table of scores, or from its parser scores and the home's probes."""

from collections.abc import Sequence
from dataclasses import dataclass

from probing.analysis.agreement.measured import Measured, measure, names_for, one_sample_each, seeds_text
from probing.analysis.agreement.points import Pair, Pairs
from probing.analysis.layers import spread
from probing.analysis.wording import counted, listed
from probing.corpus.formats.score_tables import ScoreRow, ScoreTable, number, read_table
from probing.errors import InputError
from probing.methods.metrics import LAS, Metric
from probing.methods.table import DEPPROBE
from probing.store.home import Home
from probing.store.names import Names, names_among, names_of
from probing.store.records import Study
from probing.store.studies import list_studies

MAX_POINTS = 2000


@dataclass(frozen=True)
class _Setup:
    """The rows of one treebank and model: usually one, or one for each seed."""

    treebank: str
    model: str
    rows: list[ScoreRow]

    @property
    def place(self) -> str:
        return f"{self.model} on {self.treebank} (line {self.rows[0].line})"


def csv_pairs(
    data: bytes, name: str, home: Home | None = None, *, metric: Metric = LAS, encoding: str | None = None
) -> Pairs:
    """Needs the columns treebank, model and parser_las; also probe_las, unless a home supplies the probes.

    parser_std, probe_std, layers, dim and params_m are read if they are there. `metric` is the probe's.
    """
    probe = f"probe_{metric.name}"
    table = read_table(
        data, name, ("treebank", "model", "parser_las", *(() if home else (probe,))), encoding=encoding
    )
    given = [c for c in table.columns if c.startswith("probe_") and any(row[c] for row in table.rows)]
    if given and probe not in given:
        raise InputError(
            f"{name} has {listed(given)} but no scores under {probe}. Add them, or remove the probe's "
            "columns to use the stored probes."
        )
    notes = [message.text for message in table.messages]
    columns = ["parser_las", probe] if given or home is None else ["parser_las"]
    setups = _setups(table, columns, notes)
    parsers = _scores(table, setups, "parser_las", notes)
    if len(columns) == 1 and home is not None:
        return _joined(home, name, list(zip(setups, parsers, strict=True)), metric, notes)

    points = []
    for setup, x, y in zip(setups, _scores(table, setups, probe, notes), parsers, strict=True):
        layers, hidden, size = (number(table, setup.rows[0], each) for each in ("layers", "dim", "params_m"))
        shape = (round(layers) if layers else None, round(hidden) if hidden else None)
        points.append(
            Pair(setup.treebank, setup.model, x[0], y[0], x[1], y[1], *shape, size * 1e6 if size else None)
        )
    description = f"Probe and parser scores from {name}."
    short = names_among(
        (each.model for each in setups),
        (each.treebank for each in setups),
        list_studies(home)[0] if home else (),
    )
    return Pairs(
        source="csv",
        description=description,
        points=tuple(points),
        metric=metric,
        notes=tuple(notes),
        name=short,
    )


def _setups(table: ScoreTable, columns: Sequence[str], notes: list[str]) -> list[_Setup]:
    setups: dict[tuple[str, str], _Setup] = {}
    empty = []
    for row in table.rows:
        if not row["treebank"] or not row["model"]:
            raise InputError(
                f"{table.name}, line {row.line}: name both the treebank and the model.", row.line
            )
        if any(number(table, row, column) is None for column in columns):
            empty.append(f"{row['model']} on {row['treebank']} (line {row.line})")
        else:
            key = (row["treebank"], row["model"])
            setups.setdefault(key, _Setup(*key, [])).rows.append(row)
    if not setups:
        raise InputError(f"{table.name} has no row with a score under {listed(columns)}.")
    if len(setups) > MAX_POINTS:
        raise InputError(
            f"{table.name} has {len(setups):,} treebank × model pairs; the limit is {MAX_POINTS:,}."
        )
    if empty:
        notes.append(f"Left out for an empty score: {listed(empty, 6)}.")
    if repeated := [setup.place for setup in setups.values() if len(setup.rows) > 1]:
        notes.append(f"Rows of one treebank and model were averaged as seeds: {listed(repeated, 6)}.")
    return list(setups.values())


def _scores(
    table: ScoreTable, setups: Sequence[_Setup], column: str, notes: list[str]
) -> list[tuple[float, float | None]]:
    """The mean and standard deviation of each setup, in percent."""
    values = [[_percentage(table, row, column) or 0.0 for row in setup.rows] for setup in setups]
    scale = 100 if 0 < max(map(max, values)) <= 1 else 1
    if scale > 1:
        notes.append(f"No score under {column} is above 1, so they were read as fractions.")
    # The table's deviations are those of LAS.
    std_column = column.replace("_las", "_std") if column.endswith("_las") else ""
    scores = []
    for setup, each in zip(setups, values, strict=True):
        found = spread(each)
        std = found.std if len(each) > 1 else _percentage(table, setup.rows[0], std_column)
        # Rounded, so that means which are equal on paper tie.
        scores.append((round(scale * found.mean, 9), None if std is None else scale * std))
    return scores


def _percentage(table: ScoreTable, row: ScoreRow, column: str) -> float | None:
    value = number(table, row, column)
    if value is not None and not 0 <= value <= 100:
        message = (
            f"{table.name}, line {row.line}: {column} is {value:g}, but a percentage lies from 0 to 100."
        )
        raise InputError(message, row.line)
    return value


def _joined(
    home: Home,
    name: str,
    parsers: list[tuple[_Setup, tuple[float, float | None]]],
    metric: Metric,
    notes: list[str],
) -> Pairs:
    studies, unreadable = list_studies(home)
    probes, problems = measure(home, studies[::-1], DEPPROBE)
    short, options = names_for(probes, studies), []
    known = _aliases(short, studies)
    for setting in sorted({probe.setting for probe in probes}):
        wanted = [p for p in probes if p.setting == setting and any(_fit(s, p, known) for s, _ in parsers)]
        names, dropped = one_sample_each(wanted, short)
        wanted = [probe for probe in wanted if probe.sentences in names]
        partners = {at: _partner(setup, wanted, known) for at, (setup, _) in enumerate(parsers)}
        options.append((setting, {at: probe for at, probe in partners.items() if probe}, dropped))
    options = sorted((option for option in options if option[1]), key=lambda option: -len(option[1]))
    if not options:
        stored = listed(list(dict.fromkeys(probe.place(short) for probe in probes)), 6) or "none"
        raise InputError(
            f"{name} has no column probe_{metric.name}, and none of its rows names the treebank and model "
            f"of a stored middle-layer probe (stored: {stored}). Add the column, or use those names."
        )
    _, found, dropped = options[0]
    notes += unreadable + problems + dropped
    notes += [f"Left out {counted(len(other), 'probe')} of the {label}." for label, other, _ in options[1:]]

    points: dict[str, Pair] = {}
    alone = []
    for at, (setup, (mean, std)) in enumerate(parsers):
        probe = found.get(at)
        if probe is None or probe.runs[0].id in points:
            alone.append(setup.place)
            continue
        x, model, runs = probe.score(metric), probe.task.model, tuple(run.id for run in probe.runs)
        shape = (model.num_layers, model.hidden_size, probe.runs[0].parameters)
        points[runs[0]] = Pair(
            probe.task.dataset.title(), probe.model, x.mean, mean, x.std, std, *shape, runs
        )
    if alone:
        notes.append(f"No stored middle-layer probe of its own for {listed(alone, 12)}.")
    split = listed(sorted({probe.task.dataset.split_name("dev") for probe in found.values()}))
    used = list(found.values())
    description = (
        f"Parser scores from {name}; middle-layer probes ({used[0].hyperparameters}) on {split}, "
        f"{seeds_text(used)}."
    )
    return Pairs(
        source="csv",
        description=description,
        points=tuple(points.values()),
        metric=metric,
        notes=tuple(notes),
        name=short,
    )


def _aliases(shown: Names, studies: Sequence[Study]) -> set[tuple[str, str]]:
    """Each full name with every short one that some study or this page has for it, in lower case."""
    pairs = (pair for name in (shown, *map(names_of, studies)) for pair in name.short)
    return {(full, short.casefold()) for full, short in pairs}


def _fit(setup: _Setup, probe: Measured, aliases: set[tuple[str, str]]) -> int:
    """0 for no fit. From the worst: a Hub id without its owner, a short name, the id, and the full name."""
    treebank, model, title = setup.treebank.casefold(), setup.model.casefold(), probe.task.dataset.title()
    if treebank != title.casefold() and (title, treebank) not in aliases:
        return 0
    source, own = probe.task.model.weights.source, (probe.task.model.name, probe.model)
    fits = [model == source.rpartition("/")[2].casefold(), any((each, model) in aliases for each in own)]
    fits += [model == each.casefold() for each in (source, *own)]
    return max((at for at, fit in enumerate(fits, 1) if fit), default=0)


def _partner(setup: _Setup, probes: Sequence[Measured], aliases: set[tuple[str, str]]) -> Measured | None:
    """The probe that fits best, if only one does."""
    fits = [_fit(setup, probe, aliases) for probe in probes]
    best = max(fits, default=0)
    return probes[fits.index(best)] if best and fits.count(best) == 1 else None
