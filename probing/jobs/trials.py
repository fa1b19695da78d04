"""Spending a time budget on fine-tuning the models that the estimate could not tell apart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from probing.analysis.choice.decision import Choice, decide
from probing.analysis.choice.parsers import Parsers, setting_of, setting_text
from probing.analysis.results import Results
from probing.analysis.wording import counted, listed
from probing.methods import recipes
from probing.methods.table import PARSER
from probing.request import SEEDS, Request
from probing.settings import CHOICE_DEV, CHOICE_TRAIN
from probing.store.caches.machine import Machine
from probing.store.files import digest
from probing.store.identity import is_current
from probing.store.records import Task
from probing.store.studies import now, readable_study
from probing.studies.estimates import cold_seconds, duration_text
from probing.studies.follow_up import ChangedError, middle_probes, plan_after
from probing.studies.models import pinned_text
from probing.studies.planning import Plan

_RECIPE = PARSER.tuning_recipe("robust")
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
    """First as many of the models that may be best as the budget holds, then more seeds.

    With `insist`, the default budget grows until it holds two. A given one is for `sharing` treebanks.
    Runs that the home already has count at their full cost, so that asking again plans the same.
    """
    home, budget, treebank = probes.home, budget and budget / sharing, choice.treebank
    base, asked = probes.study, _parsers(probes, treebank, [each.model for each in choice.candidates])
    contenders, least = decide(probes, treebank, Parsers()).chosen, 2
    theirs = choice.parsers and choice.parsers.study.decides != probes.study.id
    if theirs and all(each.parser for each in choice.candidates if each.contends):
        return Trial(None, 0, "Every model that may be best has been fine-tuned.")
    try:
        everyone = (
            plan_after(home, base, asked, machine) if len(choice.chosen) > 1 or choice.parsers else None
        )
        if everyone and everyone.study.tasks:
            asked = replace(asked, epochs=_epochs(everyone.study.datasets[0].train.sentences))
            everyone = plan_after(home, base, asked, machine)
            used = choice.parsers.study.tasks[0] if choice.parsers else None
            if (
                choice.parsers
                and used
                and is_current(used)
                and setting_of(used) != setting_of(everyone.study.tasks[0])
            ):
                # The user's own parsers: a model that may beat them is trained as they were.
                base, own = choice.parsers.study, used.request
                asked = replace(own, models=asked.models, seeds=base.request.seeds, keep_weights=False)
                contenders, least = (
                    tuple(c.model for c in choice.candidates if c.contends and not c.parser),
                    1,
                )
                everyone = plan_after(home, base, asked, machine)
    except ChangedError as error:
        return Trial(None, 0, str(error))
    if not everyone or len(contenders) < least:
        return Trial(
            None, budget or 0, "Fine-tuning is unlikely to change the answer, so no time goes into it."
        )
    tasks = [task for model in contenders for task in everyone.study.tasks if task.model.name == model]
    if len(tasks) < least:
        return Trial(None, budget or 0, " ".join(failure.sentence for failure in everyone.study.failed))
    device, sentences = machine().device(everyone.study.request.device), everyone.sentences

    def seconds(some: Sequence[Task], seeds: int = 1) -> float:
        return sum(
            cold_seconds(home, replace(task, runs=task.runs[:seeds]), device, sentences) for task in some
        )

    needed = math.ceil(spent + seconds(tasks[:least]))
    if budget is None:
        budget = max(_LEAST_BUDGET, needed * insist, _USUAL_SHARE * seconds(everyone.study.tasks))
    left = budget - spent
    count = max((n for n in range(least, len(tasks) + 1) if seconds(tasks[:n]) <= left), default=0)
    if not count:
        names, minutes = listed([task.model.name for task in tasks[:least]]), math.ceil(sharing * needed / 60)
        return Trial(
            None,
            budget,
            f"The budget leaves no time to fine-tune {names}: that needs a budget of {minutes} min.",
        )
    tasks = tasks[:count]
    seeds = max(n for n in range(1, len(asked.seeds) + 1) if seconds(tasks, n) <= left)
    models = tuple(pinned_text(task.model) for task in tasks)
    plan = plan_after(home, base, replace(asked, models=models, seeds=asked.seeds[:seeds]), machine)
    study_id = digest(plan.study.id, probes.study.id)[:12]
    name = f"{treebank.removeprefix('UD_')}: choice among {counted(count, 'model')}"
    study = readable_study(home, study_id) or replace(
        plan.study, id=study_id, name=name, decides=probes.study.id
    )
    study = replace(study, created=now())  # the trial asked for last is the one whose progress is shown
    text = (
        f"Fine-tuning {listed([task.model.name for task in tasks], 6)}, which may be best, for "
        f"{setting_text(tasks[0])} with {counted(seeds, 'seed')} fits within {duration_text(budget)}."
    )
    return Trial(replace(plan, study=study), budget, text)


def _epochs(sentences: int) -> int:
    """The fewest that can be trusted."""
    return math.ceil(recipes.LEAST_STEPS / _RECIPE.steps_an_epoch(sentences))


def _parsers(probes: Results, treebank: str, models: list[str]) -> Request:
    asked = middle_probes([probes.task(treebank, model) for model in models])
    return replace(
        asked,
        method=PARSER.name,
        recipe="robust",
        controls=(),
        max_train=asked.max_train or CHOICE_TRAIN,
        max_dev=asked.max_dev or CHOICE_DEV,
    )


def full_parser(probes: Results, choice: Choice) -> Request:
    """The chosen model on the whole treebank, with the recipe and length that suit its size."""
    asked, dataset = _parsers(probes, choice.treebank, [choice.chosen[0]]), probes.dataset(choice.treebank)
    size = (dataset.sampled_from or dataset.own_sentences) + dataset.train.sentences - dataset.own_sentences
    epochs = recipes.suited_epochs(size)
    return replace(asked, epochs=epochs, max_train=None, max_dev=None, seeds=SEEDS[:1], keep_weights=True)
