"""Spending a time budget on fine-tuning the models that probes and capacity could not tell apart."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from probing.analysis.choice.decision import Choice
from probing.analysis.results import Results
from probing.analysis.wording import counted
from probing.methods.table import PARSER
from probing.request import SEEDS, Request
from probing.settings import CHOICE_DEV, CHOICE_TRAIN
from probing.store.caches.machine import Machine
from probing.store.files import digest
from probing.store.records import Task
from probing.store.studies import now, readable_study
from probing.studies.estimates import cold_seconds, duration_text
from probing.studies.follow_up import ChangedError, middle_probes, plan_after
from probing.studies.planning import Plan

_RECIPE = PARSER.tuning_recipe("robust")
_STEPS = 378  # six epochs of 1,000 sentences. Three mislead, because some good models start slowly.
_LEAST_BUDGET, _USUAL_SHARE = 600, 1 / 3  # seconds, and of what fine-tuning every model would take


@dataclass(frozen=True)
class Trial:
    plan: Plan | None  # None where there is nothing to decide, or no time for it
    budget: float
    text: str


def plan_trial(
    probes: Results,
    choice: Choice,
    machine: Callable[[], Machine],
    budget: float | None,
    spent: float = 0,
    insist: bool = False,
    sharing: int = 1,
) -> Trial:
    """First as many contenders as the budget holds, then more seeds.

    With `insist`, the default budget grows until it holds two. A given one is for `sharing` treebanks.
    Runs that the home already has count at their full cost, so that asking again plans the same.
    """
    home, contenders, budget = probes.home, choice.contenders, budget and budget / sharing
    if len(contenders) < 2:
        return Trial(None, budget or 0, "No other model is near enough to be worth fine-tuning.")
    asked = _parsers(probes, choice.treebank, [each.model for each in choice.candidates])
    try:
        everyone = plan_after(home, probes.study, asked, machine)
    except ChangedError as error:
        return Trial(None, 0, str(error))
    tasks = [task for model in contenders for task in everyone.study.tasks if task.model.name == model]
    if len(tasks) < 2:
        return Trial(None, budget or 0, " ".join(failure.sentence for failure in everyone.study.failed))
    device = machine().device(everyone.study.request.device)

    epochs = _epochs(tasks[0].dataset.train.sentences)

    def seconds(some: list[Task], seeds: int = 1) -> float:
        altered = (replace(t, training=replace(t.training, epochs=epochs), runs=t.runs[:seeds]) for t in some)
        return sum(cold_seconds(home, task, device, everyone.sentences) for task in altered)

    needed = math.ceil(spent + seconds(tasks[:2]))
    if budget is None:
        budget = max(_LEAST_BUDGET, needed * insist, _USUAL_SHARE * seconds(list(everyone.study.tasks)))
    left = budget - spent
    count = max((n for n in range(2, len(tasks) + 1) if seconds(tasks[:n]) <= left), default=0)
    if not count:
        minutes = math.ceil(sharing * needed / 60)
        text = f"The budget leaves no time to fine-tune: the first two need a budget of {minutes} min."
        return Trial(None, budget, text)
    tasks = tasks[:count]
    seeds = max(n for n in range(1, len(asked.seeds) + 1) if seconds(tasks, n) <= left)
    request = _parsers(probes, choice.treebank, [task.model.name for task in tasks])
    plan = plan_after(home, probes.study, replace(request, epochs=epochs, seeds=asked.seeds[:seeds]), machine)
    study_id = digest(plan.study.id, probes.study.id)[:12]
    name = f"{choice.treebank.removeprefix('UD_')}: choice among {count} models"
    study = readable_study(home, study_id) or replace(
        plan.study, id=study_id, name=name, decides=probes.study.id
    )
    study = replace(study, created=now())  # the trial asked for last is the one that counts
    text = (
        f"{count} of the {len(contenders)} models that stay close are fine-tuned for "
        f"{counted(epochs, 'epoch')} with {counted(seeds, 'seed')}, within {duration_text(budget)}."
    )
    return Trial(replace(plan, study=study), budget, text)


def _epochs(sentences: int) -> int:
    """The fewest that can be trusted."""
    return math.ceil(_STEPS / math.ceil(sentences / _RECIPE.batch))


def _parsers(probes: Results, treebank: str, models: list[str]) -> Request:
    asked = middle_probes([probes.task(treebank, model) for model in models])
    return replace(
        asked,
        method=PARSER.name,
        recipe="robust",
        max_train=asked.max_train or CHOICE_TRAIN,
        max_dev=asked.max_dev or CHOICE_DEV,
    )


def full_parser_command(probes: Results, choice: Choice) -> str:
    asked = _parsers(probes, choice.treebank, [choice.chosen[0]])
    dataset = probes.dataset(choice.treebank)
    size = dataset.sampled_from or dataset.train.sentences
    hidden = size == probes.study.request.max_train  # a study on stored sentences knows only the sample
    epochs = _epochs(size) if _epochs(size) > _RECIPE.epochs and not hidden else None
    return replace(
        asked, epochs=epochs, max_train=None, max_dev=None, seeds=SEEDS[:1], keep_weights=True
    ).command()
