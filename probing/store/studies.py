"""Studies on disk: which runs one request asked for."""

import functools
import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from probing.errors import InputError, StoreError
from probing.store.files import from_json, stamp, write_json
from probing.store.home import Home, check_format
from probing.store.records import Run, Study
from probing.store.runs import load_run


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def save_study(home: Home, study: Study) -> None:
    write_json(home.study(study.id) / "study.json", study)


def parse_study(data: bytes, what: str) -> Study:
    record = json.loads(data)
    check_format(record, what)
    return from_json(Study, record)


@functools.lru_cache(maxsize=1024)
def _record(path: Path, _stamp: object) -> Study:
    return parse_study(path.read_bytes(), f"Study {path.parent.name}")


def load_study(home: Home, study_id: str) -> Study:
    path = home.study(study_id) / "study.json"
    try:
        return _record(path, stamp(path))
    except (OSError, ValueError, InputError) as error:
        raise StoreError(
            f"Study {study_id} cannot be read ({error}). Its runs are kept: ask for the same study again, "
            f"or remove it with `treeprobe delete {study_id}`."
        ) from error


def readable_study(home: Home, study_id: str) -> Study | None:
    """None where it is missing or damaged. One of a newer format is refused, so that nothing replaces it."""
    try:
        return _record(path := home.study(study_id) / "study.json", stamp(path))
    except (OSError, ValueError, InputError):
        return None


def list_studies(home: Home) -> tuple[list[Study], list[str]]:
    """The studies, newest first, and a message for each that cannot be read."""
    studies, problems = [], []
    for study_id in home.ids("studies"):
        if not (home.study(study_id) / "study.json").exists():  # being made, or killed while it was
            continue
        try:
            studies.append(load_study(home, study_id))
        except StoreError as error:
            problems.append(str(error))
    return sorted(studies, key=lambda study: study.created, reverse=True), problems


def find_study_id(home: Home, text: str) -> str:
    """By id, the start of an id, or name."""
    named = [study.id for study in list_studies(home)[0] if study.name == text]
    found = sorted({*named, *home.ids("studies", text)}) if text else []
    if len(found) != 1:
        problem = f"{len(found)} studies match" if found else "There is no study"
        raise InputError(f"{problem} {text!r} in {home.root}. `treeprobe studies` lists them.")
    return found[0]


def find_study(home: Home, text: str) -> Study:
    return load_study(home, find_study_id(home, text))


def located_run(home: Home, run_id: str) -> Run:
    """A run whose model folder has moved, with the folder in which a later study found the same model."""
    run = load_run(home, run_id)
    if run.model.weights.local or run.model.tokenizer.local:
        models = [run.model, *(task.model for study in list_studies(home)[0] for task in study.tasks)]
        for model in (model for model in models if model.identity == run.model.identity):
            if all(
                not place.local or Path(place.source).is_dir() for place in (model.weights, model.tokenizer)
            ):
                return replace(run, model=model)
    return run


def rename_study(home: Home, study: Study, name: str) -> None:
    if not name.strip():
        raise InputError("A study's name cannot be empty.")
    save_study(home, replace(load_study(home, study.id), name=name.strip()))


def runner_lock(home: Home, study_id: str) -> Path:
    """Held by the process that runs this study, for as long as it lives."""
    return home.study(study_id) / "runner.lock"
