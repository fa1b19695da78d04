"""Runs: a fit with its evaluations on a treebank's dev and test sets, linked by a small record.

Format 1 had each run *bundled* in one folder. Packed studies still do, and so does a home that cannot be
written, and so not migrated.
"""

import functools
import json
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from probing.corpus.scoring import all_sums
from probing.errors import InputError, StoreError
from probing.methods.metrics import GEOMETRY
from probing.store import fits
from probing.store.files import digest, from_json, sealed, stamp, to_json, unsealed, write_bytes
from probing.store.fits import Arrays, Evaluation
from probing.store.home import FORMAT, Home, check_format
from probing.store.identity import fit_id, keeps_weights, run_id
from probing.store.records import Fit, PlannedRun, Run, RunLink, Task

BUNDLE = ("run.json", "predictions.npz", fits.WEIGHTS)
_NO_WEIGHTS = len(fits.pack_arrays({}))  # bytes
Record = TypeVar("Record", Fit, RunLink)


class DamagedRunError(StoreError):
    """A run's files cannot be read. Asking for its study again trains it anew."""


@contextmanager
def reading_run(run_id: str) -> Iterator[None]:
    try:
        yield
    except fits.UNREADABLE as error:
        raise DamagedRunError(
            f"Run {run_id} is damaged. Resume its study (treeprobe resume STUDY) to train it again."
        ) from error


def link_run(home: Home, link: RunLink) -> None:
    """Once its fit has the evaluations."""
    write_bytes(home.run(link.id), sealed(link))


def has_run(home: Home, run_id: str) -> bool:
    """Whole or damaged."""
    return home.run(run_id).exists() or home.bundle(run_id).exists()


def _link_file(home: Home, run_id: str) -> Path:
    return home.run(run_id) if home.run(run_id).exists() else home.bundle(run_id) / BUNDLE[0]


def load_link(home: Home, run_id: str) -> RunLink:
    path = _link_file(home, run_id)
    with reading_run(run_id):
        return _link(path, run_id, stamp(path))


def load_run(home: Home, run_id: str) -> Run:
    """Refuses one whose files are cut or gone. Unlike `is_whole`, it is quick enough for a page."""
    path = _link_file(home, run_id)
    with reading_run(run_id):
        others = _linked_files(home, path, run_id, own := stamp(path))
        return _run(home, run_id, (own, *map(stamp, others)))


# Pages ask for hundreds of runs at each redraw; the stamps make a changed file be read again.
@functools.lru_cache(maxsize=20_000)
def _link(path: Path, run_id: str, _stamp: object) -> RunLink:
    if path.name == BUNDLE[0]:
        return parse_bundled(path.read_bytes(), run_id)
    check_format(json.loads(data := path.read_bytes()), f"Run {run_id}")
    return _of_run(unsealed(RunLink, data), run_id)


@functools.lru_cache(maxsize=20_000)
def _linked_files(home: Home, path: Path, run_id: str, own: object) -> list[Path]:
    link = _link(path, run_id, own)
    return ([home.fit(link.fit) / fits.RECORD] if link.fit else []) + _array_files(home, link)


@functools.lru_cache(maxsize=20_000)
def _run(home: Home, run_id: str, _stamps: object) -> Run:
    link = load_link(home, run_id)
    if not zipfile.is_zipfile(_weights_file(home, link)):
        raise ValueError("its weights are cut")
    scores = {split: scores_of(link, load_sums(home, link, split)) for split in link.dataset.scored}
    if isinstance(link, Run):
        check_scores(link, scores)
        return link
    return Run(**vars(link), **vars(fits.load_fit(home, link.fit)), scores=scores)


def _array_files(home: Home, run: RunLink) -> list[Path]:
    return [
        _weights_file(home, run),
        *(_evaluation_place(home, run, split)[0] for split in run.dataset.scored),
    ]


def _weights_file(home: Home, run: RunLink) -> Path:
    return (home.fit(run.fit) if run.fit else home.bundle(run.id)) / fits.WEIGHTS


def _evaluation_place(home: Home, run: RunLink, split: str) -> tuple[Path, str]:
    """The file, and what the names of its arrays start with."""
    if run.fit:
        return home.evaluation(run.fit, run.dataset.parts[split].trees), ""
    return home.bundle(run.id) / BUNDLE[1], f"{split}."


def scores_of(run: RunLink, sums: Arrays) -> dict[str, float]:
    """The one source of scores. A metric with a sum of its own is left to whoever has the gold trees."""
    values = {metric.name: metric.value(sums) for metric in run.method.all_metrics if metric.is_in(sums)}
    return {name: value for name, value in values.items() if not math.isnan(value)}


def check_scores(bundled: Run, found: Mapping[str, Mapping[str, float]]) -> None:
    for split, scores in found.items():
        if not all(
            math.isclose(value, bundled.scores[split].get(name, value)) for name, value in scores.items()
        ):
            raise ValueError(f"the scores of run {bundled.id} are not those of its predictions")


def load_array(home: Home, run: RunLink, split: str, name: str) -> np.ndarray:
    """`heads`, `labels` or `counts`, as in an `Evaluation`."""
    return _load_arrays(home, run, split, name)[name]


def load_sums(home: Home, run: RunLink, split: str) -> Arrays:
    """Every stored sum of each sentence, by name."""
    return all_sums(run.method, **_load_arrays(home, run, split, "counts", "sums"))


def _load_arrays(home: Home, run: RunLink, split: str, *names: str) -> Arrays:
    path, prefix = _evaluation_place(home, run, split)
    with reading_run(run.id):
        stored = fits.read_arrays(path, *(prefix + name for name in names))
        return checked_arrays(run, split, {name: stored.get(prefix + name) for name in names})


def checked_arrays(run: RunLink, split: str, arrays: Mapping[str, np.ndarray | None]) -> Arrays:
    """Only `sums` may be absent: a run can be older than they are."""
    found = {name: array for name, array in arrays.items() if array is not None}
    for name in (arrays.keys() - {"sums"}) | found.keys():
        if found[name].shape != array_shapes(run, split)[name]:
            raise ValueError(f"the {name} of run {run.id} do not fit its sentences")
    return found


def unbundled(run: RunLink, predictions: Arrays, split: str) -> Evaluation:
    named = {name: predictions.get(f"{split}.{name}") for name in array_shapes(run, split)}
    return Evaluation(**checked_arrays(run, split, named))


def array_shapes(run: RunLink, split: str) -> dict[str, tuple[int, ...]]:
    part, method = run.dataset.parts[split], run.method
    return {
        "labels": (part.sentences if method.task.pairs else part.words,),
        "counts": (part.sentences, len(method.columns)),
        "sums": (part.sentences, len(GEOMETRY)),
    } | ({"heads": (part.words,)} if method.task.trees else {})


def load_weights(home: Home, run: RunLink) -> Arrays:
    with reading_run(run.id):
        return fits.unpack_arrays(_weights_file(home, run))


def has_weights(home: Home, run: RunLink) -> bool:
    return _weights_file(home, run).stat().st_size > _NO_WEIGHTS


def drop_weights(home: Home, run: RunLink) -> None:
    write_bytes(_weights_file(home, run), fits.pack_arrays({}))


def check_weights(home: Home, run: RunLink) -> None:
    if not has_weights(home, run):
        way = (
            "with --keep-weights, or with the file as --test"
            if run.method.tunes
            else "with the file as --test"
        )
        raise InputError(f"Run {run.id} did not keep its weights. Train it {way}.")


def is_whole(home: Home, run_id: str) -> bool:
    with suppress(DamagedRunError):
        return all(map(fits.is_sound, _array_files(home, load_run(home, run_id))))
    return False


def missing_runs(home: Home, task: Task) -> list[PlannedRun]:
    return [run for run in task.runs if not is_whole(home, run.id)]


def untrained_runs(home: Home, task: Task) -> list[PlannedRun]:
    """Of the missing ones, those that scoring a stored fit cannot supply."""

    def suffices(fit: str) -> bool:
        scored = (fits.is_sound(home.evaluation(fit, part.trees)) for part in task.dataset.scored.values())
        return fits.has_fit(home, fit) and (keeps_weights(task.model, task.training) or all(scored))

    return [run for run in missing_runs(home, task) if not suffices(fit_id(task, run.layer, run.seed))]


def find_run(home: Home, prefix: str) -> Run:
    found = home.ids("runs", prefix) if prefix else []
    if len(found) != 1:
        problem = f"{len(found)} runs start with" if found else "There is no run"
        raise InputError(f"{problem} {prefix!r} in {home.root}. `treeprobe show STUDY --runs` lists run ids.")
    return load_run(home, found[0])


def _of_run(link: Any, run_id: str) -> Any:
    if link.id != run_id:
        raise ValueError("it holds another run")
    return link


def parse_bundled(data: bytes, run_id: str) -> Run:
    check_format(record := json.loads(data), f"Run {run_id}")
    return _of_run(from_json(Run, record | {"fit": ""}), run_id)


def bundled(home: Home, run: Run) -> tuple[bytes, bytes, bytes]:
    """The files of `BUNDLE`."""
    predictions = {
        f"{split}.{name}": array
        for split in run.dataset.scored
        for name, array in _load_arrays(home, run, split, *array_shapes(run, split)).items()
    }
    weights = _weights_file(home, run).read_bytes()
    return to_json(replace(run, fit="")), fits.pack_arrays(predictions, compress=True), weights


def save_bundled(home: Home, run: Run, predictions: Arrays, weights: bytes | Path) -> None:
    """As a fit and a link. Later studies share the fit only if it is what they would train, and is first."""
    fit, link = _narrowed(Fit, run), _narrowed(RunLink, run)
    evaluations = {
        part.trees: unbundled(run, predictions, split) for split, part in run.dataset.scored.items()
    }
    shared = fit_id(run, run.layer, run.seed)
    size = len(weights) if isinstance(weights, bytes) else weights.stat().st_size
    serves = (
        run.id == run_id(run.dataset, run.model, run.training, run.layer, run.seed)
        and (size > _NO_WEIGHTS or not keeps_weights(run.model, run.training))
        and (not fits.has_fit(home, shared) or fits.load_fit(home, shared) == fit)
    )
    own = shared if serves else digest(run.id, run.created)
    fits.save_fit(home, own, fit, weights, evaluations)
    link_run(home, replace(link, fit=own, format=FORMAT))


def _narrowed(kind: type[Record], run: Run) -> Record:
    return kind(**{field.name: getattr(run, field.name) for field in fields(kind)})
