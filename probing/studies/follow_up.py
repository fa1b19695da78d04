"""What to run next: parsers for a study's models, on the sentences that the home already holds."""

from collections.abc import Callable, Collection
from dataclasses import replace

from probing.settings import SMALL_TREEBANK, Source
from probing.store.home import Home
from probing.store.machine import Machine
from probing.store.records import Dataset, Study
from probing.store.treebanks import load_sentences
from probing.studies.models import pinned_text
from probing.studies.planning import Plan, plan_study
from probing.treebank.sentences import Corpus
from probing.treebank.sources import Treebank


def plan_parsers(
    home: Home,
    study: Study,
    treebank: str,
    models: Collection[str],
    machine: Callable[[], Machine],
    *,
    method: str = "parser",
    recipe: str = "robust",
    seeds: int = 1,
    keep_weights: bool = False,
) -> list[Plan]:
    """The parsers come last. Where the probes used folds, probes on the parsers' split come before them."""
    tasks = [
        t
        for t in study.tasks
        if t.dataset.name == treebank and t.model.name in models and not t.model.control
    ]
    dataset, asked = tasks[0].dataset, tasks[0].request
    common = replace(
        asked, models=tuple(pinned_text(task.model) for task in tasks), rank_by=None, layers="middle"
    )
    requests = [
        replace(common, method=method, recipe=recipe, seeds=asked.seeds[:seeds], keep_weights=keep_weights)
    ]
    if dataset.folds:  # a limit on dev, even one that cuts nothing, asks for a held-out part
        requests.insert(0, replace(common, max_dev=SMALL_TREEBANK))
    return [plan_study(home, request, machine, lambda s: _stored(home, dataset, s)) for request in requests]


def _stored(home: Home, dataset: Dataset, source: Source) -> Treebank:
    corpora = {
        split: Corpus(dataset.name, load_sentences(home, part)) for split, part in dataset.parts.items()
    }
    notes = tuple(
        message for message in dataset.messages if not (dataset.folds and "five folds" in message.text)
    )
    dev = None if dataset.folds else corpora["dev"]
    return Treebank(dataset.name, source, corpora["train"], dev, corpora.get("test"), notes)
