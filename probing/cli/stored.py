"""The commands that work on what the home holds."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from probing.analysis.agreement.requested import chosen_pairs, report_of
from probing.analysis.ranking.rules import ranked_by
from probing.analysis.results import load_results
from probing.cli.output import say, show_table, warn
from probing.cli.reporting import report
from probing.cli.stepping import stepping
from probing.errors import InputError
from probing.export.bundle import bundle
from probing.figures.spec.tables import Table
from probing.figures.views.agreement import agreement_table
from probing.figures.views.scores import groups_tables, scores_table
from probing.jobs import progress
from probing.jobs.scoring import score_study
from probing.settings import user_path
from probing.store import archive, names
from probing.store.files import new_file
from probing.store.home import Home
from probing.store.opening import open_home
from probing.store.records import Failure, Study
from probing.store.studies import find_study, find_study_id, list_studies


def _study(arguments: Namespace) -> tuple[Home, Study]:
    home = open_home()
    return home, find_study(home, arguments.study)


def studies(arguments: Namespace) -> dict[str, Any]:
    home = open_home()
    found, problems = list_studies(home)
    for problem in problems:
        warn(f"warning: {problem}")
    rows = [
        {"study": s.id, "name": s.name, "created": s.created, "state": progress.study_progress(home, s).state}
        for s in found
    ]
    if rows:
        cells = [[row["study"], row["name"], row["created"][:10], row["state"]] for row in rows]
        show_table(
            arguments, Table(name="studies", columns=["Study", "Name", "Created", "State"], rows=cells)
        )
    else:
        say(arguments, f"There is no study in {home.root} yet. Start one with treeprobe rank.")
    return {"studies": rows}


def show(arguments: Namespace) -> dict[str, Any]:
    home, study = _study(arguments)
    state = progress.study_progress(home, study, checking=True)
    say(arguments, f"{study.name}. {state.summary}")
    answer = report(arguments, home, ranked_by(load_results(home, study), arguments.rank_by))
    if arguments.runs:
        columns = {key: key.title() for key in ("run", "treebank", "split", "model", "layer", "seed")} | {
            metric.name: metric.label for metric in study.method.metrics
        }
        name = names.names_of(study)
        named = (row | {key: name(row[key]) for key in ("treebank", "model")} for row in answer["results"])
        rows = [[row[key] for key in columns] for row in named]
        decimals = max(metric.decimals for metric in study.method.metrics)
        show_table(
            arguments, Table(name="runs", columns=list(columns.values()), rows=rows, decimals=decimals)
        )
    return answer | {"state": state.state}


def cancel(arguments: Namespace) -> dict[str, Any]:
    home, study = _study(arguments)
    progress.cancel(home, study)
    state = progress.study_progress(home, study)
    say(arguments, state.summary)
    return {"study": study.id, "state": state.state}


def delete(arguments: Namespace) -> dict[str, Any]:
    home = open_home()
    study_id = find_study_id(home, arguments.study)
    for problem in progress.delete(home, study_id):
        warn(f"warning: Its runs and sentences stay for as long as this one may need them. {problem}")
    say(arguments, f"Deleted study {study_id}.")
    return {"study": study_id}


def score(arguments: Namespace) -> dict[str, Any]:
    home, study = _study(arguments)
    by = [] if arguments.by is None else [arguments.by]
    with stepping("Reading") as tell:
        scored = score_study(home, study, arguments.files, arguments.device, arguments.encoding, by, tell)
    for name, message in scored.messages:
        warn(f"{message.level}: {name}: {message.text}")
    if scored.evaluated and not arguments.json:
        for table in (scores_table(study, scored.evaluated), *groups_tables(study, scored.groups)):
            show_table(arguments, table)
    messages = [{"data": name} | asdict(message) for name, message in scored.messages]
    answer = {"study": study.id, "results": scored.rows, "failed": _told(scored.failed), "messages": messages}
    return answer | ({"groups": [group.row() for group in scored.groups]} if by else {})


def _told(failed: list[Failure]) -> list[dict[str, Any]]:
    for failure in failed:
        warn(f"failed: {failure.sentence}")
    return list(map(asdict, failed))


def _short_names(arguments: Namespace) -> dict[str, str]:
    if any("=" not in pair for pair in arguments.short_name):
        raise InputError(
            "Write --short-name as NAME=MODEL, such as mBERT=google-bert/bert-base-multilingual-cased."
        )
    return {full: short for short, _, full in (pair.partition("=") for pair in arguments.short_name)}


def rename(arguments: Namespace) -> dict[str, Any]:
    home, study = _study(arguments)
    if given := _short_names(arguments):
        names.rename(home, study, given)
    found = names.short_names(home, study)
    rows = [[short, full] for full, short in found.items()]
    show_table(arguments, Table(name="names", columns=["Short name", "Model or treebank"], rows=rows))
    return {"study": study.id, "short_names": found}


def export(arguments: Namespace) -> dict[str, Any]:
    given = _short_names(arguments)
    made = bundle(load_results(*_study(arguments)), given, arguments.width, arguments.rank_by)
    paths = made.save(user_path(arguments.out))
    for note in made.notes:
        warn(f"warning: {note}")
    say(
        arguments,
        f"Wrote {len(made.files)} files to {arguments.out}. Start with notes.txt and all.tex.",
    )
    return {"files": list(map(str, paths)), "notes": list(made.notes)}


def pack(arguments: Namespace) -> dict[str, Any]:
    home, study = _study(arguments)
    path = user_path(arguments.out or study.id + archive.SUFFIX)
    with new_file(path) as file:
        left_out = archive.pack(home, study, file)
    say(
        arguments,
        f"Wrote {path}. It holds the treebank's sentences, so mind their licence when you share it.",
    )
    return {"study": study.id, "files": [str(path)], "failed": _told(left_out)}


def unpack(arguments: Namespace) -> dict[str, Any]:
    study = archive.unpack(open_home(), user_path(arguments.file), arguments.file)
    say(arguments, f"Opened {study.name} as study {study.id}.")
    return {"study": study.id}


def correlate(arguments: Namespace) -> dict[str, Any]:
    pairs = chosen_pairs(
        open_home,
        arguments.published,
        arguments.csv,
        arguments.exclude,
        arguments.metric,
        arguments.setting,
        arguments.encoding,
    )
    found = report_of(pairs)
    if pairs.points:
        show_table(arguments, agreement_table(pairs))
    for note in found["notes"]:
        warn(f"note: {note}")
    return found
