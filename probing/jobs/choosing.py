"""`choose` from start to end: probe every model, fine-tune those that stay close, and decide."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from probing.analysis.choice.decision import Choice, choice_rows, decide
from probing.analysis.choice.expectation import Expectation
from probing.analysis.results import Results, load_results, result_rows
from probing.errors import InputError
from probing.jobs.marks import cancel_mark
from probing.jobs.progress import failures_of
from probing.jobs.trials import full_parser_command, plan_trial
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
    trials: dict[str, Results]  # by treebank, for those on which anything was fine-tuned
    choices: tuple[Choice, ...]
    failed: tuple[Failure, ...]

    @property
    def warnings(self) -> list[str]:
        return list(
            dict.fromkeys(text for each in (self.probes, *self.trials.values()) for text in each.warnings)
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "study": self.probes.study.id if self.probes.study.tasks else None,
            "results": [row for each in (self.probes, *self.trials.values()) for row in result_rows(each)],
            "ranking": [row for choice in self.choices for row in choice_rows(choice)],
            "failed": [asdict(failure) for failure in self.failed],
            "choices": [self._about(choice) for choice in self.choices],
        }

    def _about(self, choice: Choice) -> dict[str, Any]:
        trial = self.trials.get(choice.treebank)
        return {
            "treebank": choice.treebank,
            "models": list(choice.chosen),
            "smaller": choice.smaller,
            "verdict": choice.verdict,
            "evidence": "parser" if choice.candidates[0].parser else "estimate",
            "seconds": choice.seconds,
            "command": full_parser_command(self.probes, choice),
            "parsers": trial.study.id if trial else None,
            "notes": list(choice.notes),
        }


def choose(
    home: Home,
    request: Request,
    budget: float | None,
    run: Callable[[Study], dict[int, str]],
    planned_on: Machine | None = None,
    fitted: Expectation | None = None,
) -> Outcome:
    """`budget` is in seconds, probes included, and shared evenly by the treebanks. `run` trains a study."""
    if budget is not None and not budget >= 0:
        raise InputError("A budget cannot be negative.")
    if not request.spec.calibrated:
        raise InputError(f"The rule of `choose` was not fitted on scores of the method {request.method}.")

    if len(request.sizes) > 1:
        raise InputError("A learning curve is for `rank` and `parser`. Give --max-train one number.")

    def machine() -> Machine:
        return planned_on or measured_machine(home)

    def finished(study: Study) -> Results:
        failed.extend(failures_of(home, study, run(study)) if study.tasks else study.failed)
        return load_results(home, study)

    failed: list[Failure] = []
    sample: dict[str, Any] = {
        "max_train": request.max_train or CHOICE_TRAIN,
        "max_dev": request.max_dev or CHOICE_DEV,
    }
    request = replace(request, **{name: OPTIONS[name].default for name in NOT_FOR_CHOOSING} | sample)
    probes = finished(store_plan(home, plan_study(home, request, machine)))
    trials: dict[str, Results] = {}
    choices = []
    for treebank in probes.treebanks:
        if not (choice := decide(probes, treebank, None, fitted)).candidates:
            continue
        device = machine().device(request.device)
        spent = sum(cold_seconds(home, task, device) for task in probes.tasks(treebank))
        trial = plan_trial(probes, choice, machine, budget, spent, choice.in_doubt, len(probes.treebanks))
        cancelled = any(cancel_mark(home, each.study.id).exists() for each in (probes, *trials.values()))
        if trial.plan and not cancelled:
            trials[treebank] = finished(store_plan(home, trial.plan))
            choice = decide(probes, treebank, trials[treebank], fitted)
        elif not trial.plan:
            choice = replace(choice, notes=(*choice.notes, trial.text))
        choices.append(choice)
    return Outcome(probes, trials, tuple(choices), tuple(failed))
