"""A study's fits on further files. Nothing is trained, and no evaluation is made twice."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from probing.analysis.results import Result, Results, brief_row, load_results
from probing.corpus.formats.unpack import load
from probing.corpus.labels import with_subtypes
from probing.corpus.scoring import score_predictions
from probing.corpus.sentences import Corpus, Message
from probing.corpus.sources import against_train, repeated_in
from probing.errors import InputError, ModelError, StoreError
from probing.jobs.service import Service
from probing.request import FULL
from probing.settings import user_path
from probing.store.fits import is_sound, unpack_arrays
from probing.store.home import Home
from probing.store.inputs.treebanks import describe, load_sentences
from probing.store.records import Failure, Study, Task
from probing.store.runs import check_weights


@dataclass
class Scoring:
    rows: list[dict[str, Any]] = field(default_factory=list)  # one for each run and file
    failed: list[Failure] = field(default_factory=list)
    messages: list[tuple[str, Message]] = field(default_factory=list)  # each with its file


def score_study(home: Home, study: Study, files: Sequence[str], device: str, encoding: str | None) -> Scoring:
    results, scored = load_results(home, study), Scoring()
    corpora = _read(study, files, encoding)
    for name, corpus in corpora.items():
        scored.messages += [(name, message) for message in corpus.messages]
        for dataset in study.datasets:
            train, dev = (load_sentences(home, part) for part in (dataset.train, dataset.dev))
            found = against_train(train, corpus.sentences, "test")
            found += repeated_in(corpus.sentences, "test", () if dataset.folds else dev, "dev")
            scored.messages += [(name, message) for message in found]
    with Service(home, device) as service:
        for task in study.tasks:
            try:
                scored.rows += _rows(results, task, corpora, service, scored.failed)
            except ModelError as error:
                scored.failed.append(Failure(task.model.name, str(error), task.dataset.name))
    scored.messages = list(dict.fromkeys(scored.messages))
    return scored


def _read(study: Study, files: Sequence[str], encoding: str | None) -> dict[str, Corpus]:
    """By their names, or as typed where two have one name."""
    if not files:
        raise InputError("Name at least one file to score.")
    names, read = [Path(file).name for file in files], pkgutil.resolve_name(study.method.task.reader)
    corpora = {
        name if names.count(name) == 1 else file: read(load(user_path(file)), name, encoding=encoding)
        for name, file in zip(names, files, strict=True)
    }
    if study.request.labels != FULL:
        return corpora
    return {name: replace(each, sentences=with_subtypes(each.sentences)) for name, each in corpora.items()}


def _rows(
    results: Results, task: Task, corpora: dict[str, Corpus], service: Service, failed: list[Failure]
) -> list[dict[str, Any]]:
    home, own, rows = results.home, results.select(task.dataset.name, task.model.name), []
    if lacking := len(task.runs) - len(own):
        text = f"{lacking} of its {len(task.runs)} runs are unfinished or damaged: resume the study."
        failed.append(Failure(task.model.name, text, task.dataset.name))
    if any(not result.run.fit for result in own):
        raise StoreError(f"The home {home.root} is read-only, full or in use by an earlier treeprobe.")
    for name, corpus in corpora.items():
        trees = describe(corpus.sentences, scored=True).trees
        if runs := [r.run for r in own if not is_sound(home.evaluation(r.run.fit, trees))]:
            try:
                for run in runs:
                    check_weights(home, run)
            except InputError as error:  # the other models may have theirs
                raise ModelError(str(error)) from error
            service.evaluate([run.id for run in runs], corpus.sentences, trees)
        rows += [_row(home, result, name, corpus, trees) for result in own]
    return rows


def _row(home: Home, result: Result, name: str, corpus: Corpus, trees: str) -> dict[str, Any]:
    run, arrays = result.run, unpack_arrays(home.evaluation(result.run.fit, trees))
    method = result.task.training.spec
    _, scores = score_predictions(method, corpus.sentences, run.labels, arrays["labels"], arrays.get("heads"))
    row = {key: value for key, value in brief_row(result).items() if key not in ("dev", "scored_on")}
    return row | {"split": "test", "data": name} | scores
