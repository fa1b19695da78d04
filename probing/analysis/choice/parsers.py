"""The parsers that a home already has for the models of a study, and which of them can be compared."""

import functools
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from probing.analysis.fit import collapsed, steps_of
from probing.analysis.results import Results, load_results
from probing.analysis.wording import counted, listed
from probing.errors import StoreError
from probing.methods import recipes
from probing.methods.table import PARSER
from probing.store.home import Home
from probing.store.identity import is_current
from probing.store.inputs.treebanks import load_sentences
from probing.store.names import Names
from probing.store.records import Dataset, Part, Study, Task
from probing.store.runs import has_run, load_run
from probing.store.studies import list_studies


class _Setting(NamedTuple):
    train: str
    dev: str
    recipe: str
    epochs: int | None
    current: bool


@dataclass(frozen=True)
class Parsers:
    results: Results | None = None  # of two or more models, as one study under the probes' names
    notes: tuple[str, ...] = ()  # on the others


def parsers_for(probes: Results, treebank: str) -> Parsers:
    """Of a current setting, as further parsers would be; then with the most models, and most training."""
    home, dataset = probes.home, probes.dataset(treebank)
    models = {task.model.identity: task.model for task in probes.tasks(treebank) if not task.model.control}
    found: dict[_Setting, dict[str, Task]] = {}
    studies: dict[_Setting, Study] = {}
    flat: list[tuple[_Setting, str]] = []
    for study in (study for study in list_studies(home)[0] if study.method is PARSER):
        for task in (task for task in study.tasks if task.model.identity in models and not task.aside):
            runs = tuple(run for run in task.runs if has_run(home, run.id))
            if not runs or not _of_one_treebank(home, task.dataset, dataset):
                continue
            model, setting = models[task.model.identity], setting_of(task)
            lost = [run for run in runs if _collapsed(home, task, run.id)]
            flat += [(setting, f"{probes.name(model.name)} with seed {run.seed}") for run in lost]
            if runs := tuple(run for run in runs if run not in lost):
                studies.setdefault(setting, study)
                own = found.setdefault(setting, {})
                if model.name not in own or len(runs) > len(own[model.name].runs):
                    own[model.name] = replace(
                        task, dataset=replace(task.dataset, name=treebank), model=model, runs=runs
                    )
    groups = {setting: list(own.values()) for setting, own in found.items()}
    fair = [setting for setting, tasks in groups.items() if len(tasks) > 1 and not _is_short(tasks[0])]
    best = max(
        fair,
        key=lambda setting: (setting.current, len(groups[setting]), steps_of(groups[setting][0])),
        default=None,
    )
    notes = tuple(_why_not(tasks, probes.name) for setting, tasks in groups.items() if setting != best)
    mattered = (
        run for setting, run in flat if best is None or setting == best or setting.current > best.current
    )
    if missed := list(dict.fromkeys(mattered)):
        notes += (
            f"Not used: {listed(missed, 6)}, whose loss hardly fell. Training may have collapsed, which "
            "says nothing of the model. Try another seed.",
        )
    if best is None:
        return Parsers(None, notes)
    seeds = min(len(task.runs) for task in groups[best])  # paired tests need as many on each side
    tasks = tuple(replace(task, runs=task.runs[:seeds]) for task in groups[best])
    request = replace(studies[best].request, seeds=tuple(run.seed for run in tasks[0].runs))
    study = replace(studies[best], request=request, tasks=tasks, failed=(), names=probes.name.short)
    return Parsers(load_results(home, study), notes)


def setting_of(task: Task) -> _Setting:
    data, training = task.dataset, task.training
    return _Setting(data.train.trees, data.dev.trees, training.recipe, training.epochs, is_current(task))


def _collapsed(home: Home, task: Task, run_id: str) -> bool:
    with suppress(StoreError):  # the results will name a damaged run
        return collapsed(task, load_run(home, run_id))
    return False


def _of_one_treebank(home: Home, one: Dataset, other: Dataset) -> bool:
    return _nested(home, one.dev, other.dev) and _nested(home, one.train, other.train)


@functools.lru_cache(maxsize=256)
def _nested(home: Home, one: Part, other: Part) -> bool:
    """Whether one's sentences are among the other's, as a sample's or a held-out part's are."""
    if one.trees == other.trees:
        return True
    with suppress(StoreError):
        a, b = (
            {(s.forms, s.heads, s.relations) for s in load_sentences(home, part)} for part in (one, other)
        )
        return a <= b or b <= a
    return False


def _is_short(task: Task) -> bool:
    """Some good models start slowly. The recipe's own length counts as enough."""
    usual = PARSER.tuning_recipe(task.training.recipe).epochs
    return steps_of(task) < recipes.LEAST_STEPS and (task.training.epochs or usual) < usual


def setting_text(task: Task) -> str:
    epochs = PARSER.tuning_recipe(task.training.recipe, task.training.epochs).epochs
    return (
        f"{counted(epochs, 'epoch')} of the {task.training.recipe} recipe on "
        f"{task.dataset.train.sentences:,} sentences{' by an earlier treeprobe' * (not is_current(task))}"
    )


def _why_not(tasks: list[Task], name: Names) -> str:
    if _is_short(tasks[0]):
        reason = "which is too short to order models by"
    else:
        reason = "as no other usable parser was" if len(tasks) == 1 else "unlike the parsers that are used"
    names = listed([name(task.label) for task in tasks], 6)
    return f"Not comparable: {names}, fine-tuned for {setting_text(tasks[0])}, {reason}."
