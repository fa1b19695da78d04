"""A study in one zip file, to be opened in another home."""

import io
import shutil
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO

from probing.corpus.formats.limits import MAX_BYTES
from probing.corpus.scoring import all_sums
from probing.errors import InputError, StoreError
from probing.store.files import holding, to_json, write_bytes
from probing.store.fits import Arrays, unpack_arrays
from probing.store.home import Home
from probing.store.inputs.model_files import could_be_path
from probing.store.inputs.treebanks import content_id, is_stored, load_sentences
from probing.store.records import Failure, PlannedRun, Study, Task
from probing.store.runs import (
    BUNDLE,
    bundled,
    check_scores,
    has_run,
    is_whole,
    load_run,
    missing_runs,
    parse_bundled,
    save_bundled,
    scores_of,
    unbundled,
)
from probing.store.studies import parse_study, readable_study, save_study

SUFFIX = ".treeprobe.zip"
_MOST_BYTES = {".json": 1 << 28, ".conllu": MAX_BYTES, ".npz": 1 << 33}
_MOST_PREDICTION_BYTES = 1 << 30


def write_zip(file: IO[bytes], members: Iterable[tuple[str, bytes]]) -> None:
    """Without dates, so that the same content gives the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            dense = name.endswith((".npz", ".png", ".pdf"))
            archive.writestr(entry, data, zipfile.ZIP_STORED if dense else zipfile.ZIP_DEFLATED)


def pack(home: Home, study: Study, file: IO[bytes]) -> list[Failure]:
    """The study, its sentences and its whole runs; embeddings and logs stay behind. Names the other runs."""
    lacking = {run.id: task for task in study.tasks for run in missing_runs(home, task)}

    def members() -> Iterable[tuple[str, bytes]]:
        yield "study.json", to_json(study)
        for part in {
            part.file: part for task in study.tasks for part in task.dataset.parts.values()
        }.values():
            load_sentences(home, part)  # refuses a damaged copy
            yield f"treebanks/{part.file}.conllu", home.treebank(part.file).read_bytes()
        for run_id in (run_id for run_id in _runs(study) if run_id not in lacking):
            for name, data in zip(BUNDLE, bundled(home, load_run(home, run_id)), strict=True):
                yield f"runs/{run_id}/{name}", data

    write_zip(file, members())
    return [
        Failure(
            task.model.name,
            f"Run {run_id} is {'damaged' if has_run(home, run_id) else 'missing'}, and was left out.",
            task.dataset.name,
        )
        for run_id, task in lacking.items()
    ]


def unpack(home: Home, file: Path | IO[bytes], name: str, *, allow_folders: bool = True) -> Study:
    """Nothing is written until all is checked. Paths are made from ids, never taken from the archive."""
    try:
        with zipfile.ZipFile(file) as archive:
            if {"methods.txt", "data/runs.csv"} <= set(archive.namelist()):
                raise InputError(
                    f"{name} is a study's export, which has its figures but not its trained runs. Pack the "
                    f"study, and open that file, whose name ends in {SUFFIX}."
                )
            study, runs, treebanks = _check(home, archive, name)
            if not allow_folders and _names_a_folder(study):
                raise ValueError("it names model folders, and this dashboard reads no paths on its server")
            with holding(home.lock):
                for file_id in treebanks:
                    if not is_stored(home, file_id):
                        write_bytes(home.treebank(file_id), archive.read(f"treebanks/{file_id}.conllu"))
                for run_id in (run_id for run_id in runs if not is_whole(home, run_id)):
                    record, predictions, weights = (archive.read(f"runs/{run_id}/{each}") for each in BUNDLE)
                    # A shared run names the copy of the study that first asked for it, which is not packed.
                    run = replace(parse_bundled(record, run_id), dataset=_runs(study)[run_id][0].dataset)
                    save_bundled(home, run, unpack_arrays(io.BytesIO(predictions)), weights)
                if not (present := readable_study(home, study.id)):
                    save_study(home, study)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
    except (ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = error.args[0] if isinstance(error, KeyError) else error
        raise InputError(f"{name} is no sound study archive: {cause}. Nothing was written.") from error
    return present or study


def _names_a_folder(study: Study) -> bool:
    requests = [study.request, *(task.request for task in study.tasks)]
    places = [place for task in study.tasks for place in (task.model.weights, task.model.tokenizer)]
    typed = [
        text
        for r in requests
        for text in (
            r.tokenizer,
            r.vectors,
            *r.models,
            *r.series,
            *(m for s in r.treebanks for m in s.models),
        )
    ]
    return any(place.local for place in places) or any(
        could_be_path(text) for text in (*typed, *(place.source for place in places)) if text
    )


def _runs(study: Study) -> dict[str, tuple[Task, PlannedRun]]:
    return {run.id: (task, run) for task in study.tasks for run in task.runs}


def _check(home: Home, archive: zipfile.ZipFile, name: str) -> tuple[Study, list[str], list[str]]:
    for member in archive.infolist():
        if member.file_size > _MOST_BYTES.get(Path(member.filename).suffix, 0):
            raise ValueError(f"{member.filename!r} is too large, or of a kind that no study has")
    if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(home.root).free:
        raise StoreError(f"The disk of {home.root} has no room for {name}. Nothing was written.")
    study = parse_study(archive.read("study.json"), name)
    if not study.tasks:
        raise ValueError("its study is empty")
    readable_study(home, study.id)  # refuses a bad id, or a newer study in its place
    treebanks = sorted({part.file for task in study.tasks for part in task.dataset.parts.values()})
    planned, names = _runs(study), set(archive.namelist())
    expected = {"study.json", *(f"treebanks/{file_id}.conllu" for file_id in treebanks)}
    expected |= {f"runs/{home.bundle(run_id).name}/{each}" for run_id in planned for each in BUNDLE}
    if strangers := sorted(each for each in names - expected if not each.endswith("/")):
        raise ValueError(f"{strangers[0]!r} does not belong to its study")
    for file_id in treebanks:
        if content_id(archive.read(f"treebanks/{file_id}.conllu")) != file_id:
            raise ValueError("a treebank in it has been changed")
    runs = [run_id for run_id in planned if any(f"runs/{run_id}/{each}" in names for each in BUNDLE)]
    for run_id in runs:
        _check_run(archive, *planned[run_id])
    return study, runs, treebanks


def _check_run(archive: zipfile.ZipFile, task: Task, planned: PlannedRun) -> None:
    record, predictions, weights = (archive.read(f"runs/{planned.id}/{each}") for each in BUNDLE)
    run = parse_bundled(record, planned.id)
    found, named = (
        (each.model.identity, each.training, [part.trees for part in each.dataset.parts.values()])
        for each in (run, task)
    )
    if (found, run.layer, run.seed) != (named, planned.layer, planned.seed):
        raise ValueError(f"run {run.id} is not the one that the study names")
    _arrays(weights, len(weights))
    arrays = _arrays(predictions, _MOST_PREDICTION_BYTES)
    run = replace(run, dataset=task.dataset)
    found_in = {split: unbundled(run, arrays, split) for split in task.dataset.scored}
    known = {f"{split}.{name}" for split, evaluation in found_in.items() for name in evaluation.arrays}
    if known != arrays.keys() or run.scores.keys() != found_in.keys():
        raise ValueError(f"the predictions of run {run.id} do not fit its sentences")
    sums = {split: all_sums(run.method, each.counts, each.sums) for split, each in found_in.items()}
    check_scores(run, {split: scores_of(run, own) for split, own in sums.items()})


def _arrays(data: bytes, most_bytes: int) -> Arrays:
    """Reading an array refuses a pickle, and checks its CRC."""
    with zipfile.ZipFile(io.BytesIO(data)) as inner:
        members = inner.infolist()
    if sum(member.file_size for member in members) > most_bytes or not all(
        member.filename.endswith(".npy") for member in members
    ):
        raise ValueError("its arrays are not those of a run")
    try:
        return unpack_arrays(io.BytesIO(data))
    except MemoryError as error:
        raise ValueError("an array in it claims an impossible size") from error
