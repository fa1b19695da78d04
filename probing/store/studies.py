"""Studies on disk: which runs one request asked for."""

import functools
import json
import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from probing.errors import InputError, StoreError
from probing.store.files import from_json, is_locked, scratch_name, write_json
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
def _record(path: Path, _stamp: tuple[int, int]) -> Study:
    return parse_study(path.read_bytes(), f"Study {path.parent.name}")


def load_study(home: Home, study_id: str) -> Study:
    path = home.study(study_id) / "study.json"
    try:
        stat = path.stat()
        return _record(path, (stat.st_mtime_ns, stat.st_ino))
    except (OSError, ValueError, InputError) as error:
        raise StoreError(
            f"Study {study_id} cannot be read ({error}). Its runs are kept: ask for the same study again."
        ) from error


def readable_study(home: Home, study_id: str) -> Study | None:
    """None where it is missing or damaged. One of a newer format is refused, so that nothing replaces it."""
    try:
        return parse_study((home.study(study_id) / "study.json").read_bytes(), f"Study {study_id}")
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


def find_study(home: Home, text: str) -> Study:
    """By id, the start of an id, or name."""
    named = [study.id for study in list_studies(home)[0] if study.name == text]
    found = sorted({*named, *home.ids("studies", text)}) if text else []
    if len(found) != 1:
        problem = f"{len(found)} studies match" if found else "There is no study"
        raise InputError(f"{problem} {text!r} in {home.root}. `treeprobe studies` lists them.")
    return load_study(home, found[0])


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
    save_study(home, replace(study, name=name.strip()))


def runner_lock(home: Home, study_id: str) -> Path:
    """Held by the process that runs this study, for as long as it lives."""
    return home.study(study_id) / "runner.lock"


def delete_study(home: Home, study: Study) -> None:
    """Delete a study, and those of its runs and treebank copies that no other study uses."""
    if is_locked(runner_lock(home, study.id)):
        raise InputError(f"{study.name} is still running. Cancel it first.")
    _remove(home.study(study.id))
    others, unreadable = list_studies(home)
    if unreadable:  # there is no telling which runs those use
        return
    kept = [task for other in others for task in other.tasks]
    for run_id in {r.id for t in study.tasks for r in t.runs} - {r.id for t in kept for r in t.runs}:
        _remove(home.run(run_id))
        shutil.rmtree(home.checkpoint(run_id), ignore_errors=True)
    used = {part.file for task in kept for part in task.dataset.parts.values()}
    for run_id in {r.id for t in study.tasks for r in t.runs} & set(home.ids("runs")):
        with suppress(StoreError):  # a shared run names the copy of the study that first asked for it
            used |= {part.file for part in load_run(home, run_id).dataset.parts.values()}
    for file_id in {part.file for task in study.tasks for part in task.dataset.parts.values()} - used:
        home.treebank(file_id).unlink(missing_ok=True)


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder.rename(scratch_name(folder)), ignore_errors=True)
