"""Deleting a study, and with it all in the home that no other study needs."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from probing.errors import InputError, StoreError
from probing.store.caches import embeddings
from probing.store.files import holding, is_locked, scratch_name, write_bytes, writing
from probing.store.home import Home
from probing.store.identity import fit_id
from probing.store.records import Study
from probing.store.runs import load_link
from probing.store.studies import list_studies, runner_lock


def _mark(home: Home) -> Path:
    """There from the start of a deletion to its end."""
    return home.root / "deleting"


def delete_study(home: Home, study_id: str) -> list[str]:
    """Also one that cannot be read. Says which others cannot: until they are gone, all else is kept."""
    if is_locked(runner_lock(home, study_id)):
        raise InputError(f"Study {study_id} is still running. Cancel it first.")
    write_bytes(_mark(home), b"")
    with writing(home.study(study_id)):
        _remove([home.study(study_id)])
        return finish_deleting(home)


def finish_deleting(home: Home) -> list[str]:
    if not _mark(home).exists():
        return []
    with holding(home.lock):
        studies, unreadable = list_studies(home)
        if not unreadable:
            _remove_all_but(home, studies)
            _mark(home).unlink(missing_ok=True)
    return unreadable


def _remove_all_but(home: Home, studies: list[Study]) -> None:
    tasks = [task for study in studies for task in study.tasks]
    runs = {run.id for task in tasks for run in task.runs}
    fits = {fit_id(task, run.layer, run.seed) for task in tasks for run in task.runs}
    datasets = [task.dataset for task in tasks]
    for run_id in runs:
        with suppress(StoreError):  # a shared run names the copy of the study that first asked for it
            link = load_link(home, run_id)
            fits.add(link.fit)
            datasets.append(link.dataset)
    files = {part.file for dataset in datasets for part in dataset.parts.values()}
    sources = [source for task in tasks for source in (*task.request.treebanks, *task.request.targets)]
    named = [file for source in sources for file in (source.path, source.dev, source.test)]
    named += [text for task in tasks for text in task.request.add_train]
    uploads = {Path(file).parent.name for file in (*named, *(task.request.vectors for task in tasks)) if file}
    searching = {key for key in home.ids("checkpoints") if is_locked(embeddings.entry_lock(home, key))}
    owned = {
        "runs": runs,
        "checkpoints": runs | searching,
        "fits": fits,
        "treebanks": files,
        "uploads": uploads,
    }
    for folder, kept in owned.items():
        _remove(home.root / folder / name for name, key in home.entries(folder).items() if key not in kept)
    embeddings.clear(home, keep={key for task in tasks for key in embeddings.entries_of(task)})
    _remove(home.root.glob("memos/tokens-*"))  # they quote words
    _remove(home.root.glob("damaged/*"))
    _remove(home.root.glob("*/.*.deleted"))


def _remove(paths: Iterable[Path]) -> None:
    """A folder first leaves its place, so that no half of it is ever found there."""
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path.rename(scratch_name(path).with_suffix(".deleted")))
        else:
            path.unlink(missing_ok=True)
