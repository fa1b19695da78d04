"""A study's fits on further files. Nothing is trained, and no evaluation is made twice."""

import pkgutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, product
from pathlib import Path
from typing import Any

from probing.analysis.errors.breakdown import GroupScore, break_down
from probing.analysis.errors.stimuli import Evaluated, Stimuli, load_evaluated
from probing.analysis.errors.subsets import BUILT_IN, checked_keys, comment_keys
from probing.analysis.results import Result, Results, load_results
from probing.analysis.wording import listed
from probing.corpus.formats.unpack import load
from probing.corpus.labels import with_subtypes
from probing.corpus.sentences import Message
from probing.corpus.sources import against_train, repeated_in
from probing.errors import InputError, ModelError, StoreError
from probing.jobs.service import Service
from probing.request import FULL
from probing.settings import user_path
from probing.store.fits import is_sound
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.outdated import lacks_sums
from probing.store.records import Dataset, Failure, Study
from probing.store.runs import check_weights

Report = Callable[[str, float], None]  # what is being done, and the share of all that is done


@dataclass
class Scoring:
    evaluated: list[Evaluated] = field(default_factory=list)  # one for each run and file
    groups: list[GroupScore] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    messages: list[tuple[str, Message]] = field(default_factory=list)  # each with its file

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [each.row() for each in self.evaluated]


def score_study(
    home: Home,
    study: Study,
    files: Sequence[str],
    device: str,
    encoding: str | None,
    by: Sequence[str] = (),
    report: Report = lambda *_: None,
) -> Scoring:
    results = load_results(home, study)
    scored = score_runs(results, results.listed, files, device, encoding, by, report)
    finished = Counter(id(result.task) for result in results.listed)
    for task in study.tasks:
        if task.is_listed and (lacking := len(task.runs) - finished[id(task)]):
            text = f"{lacking} of its {len(task.runs)} runs are unfinished or damaged: resume the study."
            scored.failed.append(Failure(task.model.name, text, task.dataset.name))
    return scored


def score_runs(
    results: Results,
    runs: Sequence[Result],
    files: Sequence[str],
    device: str,
    encoding: str | None,
    by: Sequence[str] = (),
    report: Report = lambda *_: None,
) -> Scoring:
    home, study, scored = results.home, results.study, Scoring()
    given = _read(study, files, encoding)
    keys = checked_keys(by, given, study.method.task)
    for stimuli in given:
        found = [*stimuli.messages, *_shadowed(stimuli, keys)]
        found += [message for dataset in study.datasets for message in cautions(results, dataset, stimuli)]
        scored.messages += [(stimuli.name, message) for message in found]
    tasks = [list(own) for _, own in groupby(runs, lambda result: id(result.task))]
    with Service(home, device) as service:
        for step, (own, stimuli) in enumerate(product(tasks, given)):
            task = own[0].task
            report(f"{results.name(task.label)} on {stimuli.name}", step / len(tasks) / len(given))
            try:
                evaluated, notes = evaluate(home, own, stimuli, service)
            except ModelError as error:  # the other models, or files, may do
                scored.failed.append(Failure(task.model.name, str(error), task.dataset.name))
                continue
            scored.evaluated += evaluated
            scored.messages += [(stimuli.name, note) for note in notes]
    for key in keys:
        report(f"Intervals by {key}", 1)
        scored.groups += break_down(scored.evaluated, key)
    scored.messages, scored.failed = list(dict.fromkeys(scored.messages)), list(dict.fromkeys(scored.failed))
    return scored


def read_stimuli(study: Study, data: bytes, name: str, encoding: str | None) -> Stimuli:
    """As the study read its own data."""
    corpus = pkgutil.resolve_name(study.method.task.reader)(data, name, encoding=encoding)
    sentences = with_subtypes(corpus.sentences) if study.request.labels == FULL else corpus.sentences
    return Stimuli(name, sentences, corpus.messages)


def cautions(results: Results, dataset: Dataset, stimuli: Stimuli) -> list[Message]:
    """Sentences that the runs have seen, and labels that they have not."""
    train, dev = (load_sentences(results.home, part) for part in (dataset.train, dataset.dev))
    if results.method.labelled:
        found = against_train(train, stimuli.sentences, "test")
    else:
        found = repeated_in(stimuli.sentences, "test", train, "train")
    return found + repeated_in(stimuli.sentences, "test", () if dataset.folds else dev, "dev")


def evaluate(
    home: Home, runs: Sequence[Result], stimuli: Stimuli, service: Service
) -> tuple[list[Evaluated], list[Message]]:
    """Those of one task's runs that can be scored, and a note if some cannot."""
    if any(not result.run.fit for result in runs):
        raise StoreError(f"The home {home.root} is read-only, full or in use by an earlier treeprobe.")
    able, new, old, refusals = [], [], [], []
    for result in runs:
        run = result.run
        try:
            if not is_sound(home.evaluation(run.fit, stimuli.trees)):
                _check_can_read(home, result)
                new.append(run.id)
            elif lacks_sums(home, run, stimuli.trees):
                old.append(run.id)
            able.append(result)
        except InputError as error:
            refusals.append(str(error))
    if not able:
        raise ModelError(refusals[0])
    notes = [_partly(able, len(runs))] if refusals else []
    try:
        if new or old:
            service.evaluate(new + old, stimuli.sentences, stimuli.trees)
    except ModelError as error:
        if new:
            raise
        text = f"{able[0].model} has only the scores that were stored, since it cannot be run now. {error}"
        notes.append(Message("warning", None, text))
    return [load_evaluated(home, result, stimuli) for result in able], notes


def _check_can_read(home: Home, result: Result) -> None:
    if result.task.model.from_file:
        raise InputError("It is a file of vectors, which has none for further sentences.")
    check_weights(home, result.run)


def _partly(able: Sequence[Result], of: int) -> Message:
    seeds = [str(seed) for seed in dict.fromkeys(result.run.seed for result in able)]
    text = (
        f"Of the {of} runs of {able[0].model} on {able[0].treebank}, only seed{'s' * (len(seeds) > 1)} "
        f"{listed(seeds)} could be scored: the others did not keep their weights."
    )
    return Message("note", None, text, code="some-weights")


def _shadowed(stimuli: Stimuli, keys: Sequence[str]) -> list[Message]:
    own = comment_keys([stimuli]) if keys else []
    return [
        Message("note", None, f"{key} groups by {BUILT_IN[key]}. For the comment # {key} = …, write #{key}.")
        for key in keys
        if key in BUILT_IN and f"#{key}" in own and f"#{key}" not in keys
    ]


def _read(study: Study, files: Sequence[str], encoding: str | None) -> list[Stimuli]:
    """Under their names, or as typed where two have one name."""
    if not files:
        raise InputError("Name at least one file to score.")
    names = {file: Path(file).name for file in files}
    return [
        read_stimuli(
            study, load(user_path(file)), name if [*names.values()].count(name) == 1 else file, encoding
        )
        for file, name in names.items()
    ]
