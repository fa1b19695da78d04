"""`choose` from start to end: probe every model, fine-tune those that stay close, and decide."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from probing.analysis.choice.decision import Choice, choice_rows, decide
from probing.analysis.choice.expectation import needs_robust
from probing.analysis.results import Results, load_results, result_rows
from probing.analysis.wording import listed
from probing.errors import InputError
from probing.jobs.marks import cancel_mark
from probing.jobs.progress import failures_of
from probing.jobs.trials import full_parser, plan_trial
from probing.jobs.workers import measured_machine
from probing.request import NOT_FOR_CHOOSING, OPTIONS, Request
from probing.settings import CHOICE_DEV, CHOICE_TRAIN
from probing.store.caches.machine import Machine
from probing.store.home import Home
from probing.store.records import Failure, Study
from probing.studies.estimates import cold_seconds
from probing.studies.planning import plan_study, store_plan


@dataclass(frozen=True)
class Outcome:
    probes: Results
    choices: tuple[Choice, ...]
    failed: tuple[Failure, ...]

    @property
    def studies(self) -> list[Results]:
        return [self.probes, *filter(None, (choice.parsers for choice in self.choices))]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(text for each in self.studies for text in each.warnings))

    def as_json(self) -> dict[str, Any]:
        return {
            "study": self.probes.study.id if self.probes.study.tasks else None,
            "results": [row for each in self.studies for row in result_rows(each)],
            "ranking": [row for choice in self.choices for row in choice_rows(choice)],
            "failed": [asdict(failure) for failure in self.failed],
            "choices": [self._about(choice) for choice in self.choices],
        }

    def _about(self, choice: Choice) -> dict[str, Any]:
        return {
            "treebank": choice.treebank,
            "models": list(choice.chosen),
            "smaller": choice.smaller,
            "verdict": choice.verdict,
            "evidence": "parser" if choice.candidates[0].parser else "estimate",
            "seconds": choice.seconds,
            "command": full_parser(self.probes, choice).command(),
            "parsers": choice.parsers.study.id if choice.parsers else None,
            "notes": list(choice.notes),
        }


def choose(
    home: Home,
    request: Request,
    budget: float | None,
    run: Callable[[Study], dict[int, str]],
) -> Outcome:
    """`budget` is in seconds, probes included, and shared evenly by the treebanks. `run` trains a study."""
    if budget is not None and not budget >= 0:
        raise InputError("A budget cannot be negative.")
    if not request.spec.calibrated:
        raise InputError(f"The rule of `choose` was not fitted on scores of the method {request.method}.")

    if len(request.sizes) > 1:
        raise InputError("A learning curve is for `rank` and `parser`. Give --max-train one number.")

    def machine() -> Machine:
        return measured_machine(home)

    def finished(study: Study) -> Results:
        failed.extend(failures_of(home, study, run(study)) if study.tasks else study.failed)
        return load_results(home, study)

    failed: list[Failure] = []
    sample: dict[str, Any] = {
        "max_train": request.max_train or CHOICE_TRAIN,
        "max_dev": request.max_dev or CHOICE_DEV,
    }
    request = replace(request, **{name: OPTIONS[name].default for name in NOT_FOR_CHOOSING} | sample)
    plan = plan_study(home, request, machine)
    if files := [model.name for model in plan.study.models if model.from_file]:
        raise InputError(
            f"{files[0]} is a file of vectors, which cannot be fine-tuned. Compare it with `rank`."
        )
    probes = finished(store_plan(home, plan))
    notes, started, choices = [], [probes.study.id], []

    def cancelled() -> bool:
        return any(cancel_mark(home, study).exists() for study in started)

    uneven = list(dict.fromkeys(result.label for result in probes.runs if needs_robust([result])))
    if uneven and not cancelled():  # the vectors are cached by now
        notes.append(
            f"The paper's recipe reads too little out of {listed(uneven, 4)}, so all probes use robust."
        )
        failed.clear()
        probes = finished(store_plan(home, plan_study(home, replace(request, recipe="robust"), machine)))
        started.append(probes.study.id)
    for treebank in probes.treebanks:
        if not (choice := decide(probes, treebank)).candidates:
            continue
        device = machine().device(request.device)
        spent = sum(cold_seconds(home, task, device) for task in probes.tasks(treebank))
        trial = plan_trial(probes, choice, machine, budget, spent, sharing=len(probes.treebanks))
        if trial.plan and not cancelled():
            started.append(finished(store_plan(home, trial.plan)).study.id)
            choice = decide(probes, treebank)
        choices.append(replace(choice, notes=(*notes, *choice.notes, *[trial.text] * (not trial.plan))))
    return Outcome(probes, tuple(choices), tuple(failed))
