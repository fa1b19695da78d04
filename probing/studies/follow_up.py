"""What to run next on the sentences that the home already holds: parsers, or controls."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from probing.corpus.sentences import FOLDED, Corpus
from probing.corpus.sources import Treebank, parse_source
from probing.corpus.splits import hold_out
from probing.errors import InputError
from probing.methods.layer_names import middle_layer
from probing.methods.method import Method
from probing.methods.table import PARSER
from probing.request import Request, Source
from probing.settings import SMALL_TREEBANK
from probing.store.caches.machine import Machine
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Dataset, Share, Study, Task
from probing.studies.models import pinned_text
from probing.studies.planning import Plan, plan_study


class ChangedError(InputError):
    """A model's folder no longer holds what the study probed."""


def plan_parsers(
    home: Home,
    study: Study,
    treebank: str,
    models: Collection[str],
    machine: Callable[[], Machine],
    *,
    method: Method = PARSER,
    recipe: str = "robust",
    seeds: int = 1,
    keep_weights: bool = False,
) -> list[Plan]:
    """The parsers come last. Before them come middle-layer probes on their split, if those are missing."""
    tasks = [
        t
        for t in study.tasks
        if t.dataset.name == treebank and t.model.name in models and not (t.model.control or t.aside)
    ]
    probes = middle_probes(tasks)
    requests = [
        replace(
            probes, method=method.name, recipe=recipe, seeds=probes.seeds[:seeds], keep_weights=keep_weights
        )
    ]
    if tasks[0].dataset.folds:  # a limit on dev, even one that cuts nothing, asks for a held-out part
        requests.insert(0, replace(probes, max_dev=SMALL_TREEBANK))
    elif any(middle_layer(task.model.num_layers) not in {run.layer for run in task.runs} for task in tasks):
        requests.insert(0, probes)
    return [plan_after(home, study, request, machine) for request in requests]


def middle_probes(tasks: Sequence[Task]) -> Request:
    """What these tasks of one treebank asked for, at the middle layer alone."""
    models = tuple(pinned_text(task.model) for task in tasks)
    return replace(
        tasks[0].request, models=models, rank_by=None, layers="middle", probe_rank=None, targets=()
    )


def plan_controls(
    home: Home, study: Study, controls: tuple[str, ...], machine: Callable[[], Machine]
) -> Plan:
    """The same study with these controls. It shares every run that it can."""
    return plan_after(
        home, study, replace(study.request, controls=controls, name=f"{study.name}, with controls"), machine
    )


def plan_curve(home: Home, study: Study, treebank: str, machine: Callable[[], Machine]) -> Plan:
    """The same models on the treebank's sentences, and on a half, a quarter and an eighth of them."""
    tasks = [
        task
        for task in study.tasks
        if task.dataset.name == treebank and not (task.model.control or task.aside)
    ]
    dataset, models = tasks[0].dataset, tuple(pinned_text(task.model) for task in tasks)
    most = len(hold_out(load_sentences(home, dataset.train))[0]) if dataset.folds else dataset.own_sentences
    sizes = tuple(sorted({math.ceil(most / 2**halvings) for halvings in range(4)}))
    request = replace(tasks[0].request, models=models, max_train=sizes, name=f"{treebank}: learning curve")
    return plan_after(home, study, request, machine)


def _shares(home: Home, dataset: Dataset) -> list[Corpus]:
    """The training sentences of each treebank in it, once."""
    train, found, start = load_sentences(home, dataset.train), [], 0
    for share in dataset.shares or [Share(dataset.name, len(train), 1)]:
        found.append(Corpus(share.name, train[start : start + share.sentences]))
        start += share.sentences * share.repeats
    return found


def plan_after(home: Home, study: Study, request: Request, machine: Callable[[], Machine]) -> Plan:
    """A request on the sentences of this study, wherever its files are now."""
    if files := [
        model.name for model in study.models if model.from_file and pinned_text(model) in request.models
    ]:
        raise InputError(
            f"{files[0]} is a file of vectors, which needs the treebank's own files. Start a new study."
        )
    datasets = {task.request.treebanks[0]: task.dataset for task in study.tasks if not task.aside}
    first = study.datasets[0]
    others = dict(zip(map(parse_source, study.request.add_train), _shares(home, first)[1:], strict=True))
    scored = iter(Corpus(target.name, load_sentences(home, target.part)) for target in first.targets)
    targets = {each: [next(scored) for _ in range(1 + bool(each.test))] for each in study.request.targets}

    def stored(source: Source) -> Treebank:
        if (dataset := datasets.get(replace(source, models=()))) is None:
            only, *test = targets.get(source) or [others[source]]
            return Treebank(only.name, source, only, test=next(iter(test), None))
        corpora = {
            split: Corpus(dataset.name, load_sentences(home, part)) for split, part in dataset.parts.items()
        } | {"train": _shares(home, dataset)[0]}
        split_note = [m for m in dataset.messages if m.code == FOLDED]  # that is decided and said anew
        if dataset.folds and not split_note:  # version 0.1 wrote it last, and without a code
            split_note = [m for m in dataset.messages if m.level == "note"][-1:]
        notes = tuple(message for message in dataset.messages if message not in split_note)
        dev = None if dataset.folds else corpora["dev"]
        origins = dataset.dev_from, dataset.test_from
        return Treebank(
            dataset.name, source, corpora["train"], dev, corpora.get("test"), notes, None, *origins
        )

    if request.device not in {device.kind for device in machine().devices}:  # it came from another machine
        request = replace(request, device="auto")
    plan = plan_study(home, request, machine, stored)
    before = {model.name: model.identity for model in study.models}
    for model in plan.study.models:
        if before.get(model.name, model.identity) != model.identity:
            raise ChangedError(
                f"The files of {model.name} have changed since it was probed. Start a new study."
            )
    return replace(plan, study=replace(plan.study, palette=tuple(study.slots), names=study.names))
