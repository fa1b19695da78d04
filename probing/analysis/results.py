"""The finished runs of a study, under the names that the study gave them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from probing.errors import InputError, StoreError
from probing.methods.downstream import metric_of
from probing.methods.layer_names import Layer
from probing.store.home import Home
from probing.store.records import Dataset, Model, Run, Study, Task
from probing.store.runs import glance_at_run

TREE_METRICS = {"las": "LAS", "uas": "UAS", "uuas": "UUAS", "relacc": "RelAcc"}
METRICS = TREE_METRICS | {"accuracy": "Accuracy", "f1": "F1"}


@dataclass(frozen=True)
class Result:
    """A run as one study sees it. Studies share equal runs, so names come from the task, not the run."""

    task: Task
    run: Run

    @property
    def model(self) -> str:
        return self.task.model.name

    @property
    def treebank(self) -> str:
        return self.task.dataset.name


@dataclass(frozen=True)
class Results:
    home: Home
    study: Study
    runs: tuple[Result, ...]  # in the order of the study's plan
    problems: tuple[str, ...] = ()  # one message for each run that cannot be read

    def __hash__(self) -> int:
        """Lets caches find equal results again, though runs hold dicts."""
        return hash((self.study.id, len(self.runs)))

    @property
    def treebanks(self) -> tuple[str, ...]:
        return tuple(dataset.name for dataset in self.study.datasets)

    @property
    def metrics(self) -> tuple[str, ...]:
        """The scores that its runs have, the main one first."""
        task = self.study.request.task
        return tuple(TREE_METRICS) if task == "parsing" else (metric_of(task),)

    def metric(self, name: str | None) -> str:
        return check_metric(name or self.metrics[0], self.metrics)

    def dataset(self, treebank: str) -> Dataset:
        for dataset in self.study.datasets:
            if dataset.name == treebank:
                return dataset
        raise InputError(f"This study has no treebank {treebank!r}. Choose from {', '.join(self.treebanks)}.")

    def tasks(self, treebank: str) -> list[Task]:
        return [task for task in self.study.tasks if task.dataset.name == treebank]

    def task(self, treebank: str, model: str) -> Task:
        for task in self.tasks(treebank):
            if task.model.name == model:
                return task
        raise InputError(f"This study has no model {model!r} on {treebank}.")

    def select(
        self,
        treebank: str | None = None,
        model: str | None = None,
        layer: Layer | None = None,
        seed: int | None = None,
    ) -> list[Result]:
        """The finished runs that match all that is given."""
        return [
            result
            for result in self.runs
            if model in (None, result.model)
            and treebank in (None, result.treebank)
            and layer in (None, result.run.layer)
            and seed in (None, result.run.seed)
        ]

    def slot(self, model: str) -> int:
        """A model's place among the study's models, which fixes its colour. Controls count down from -1."""
        if model in (slots := self.study.slots):
            return slots[model]
        controls = [each.name for each in self.study.models if each.control]
        return -1 - (controls.index(model) if model in controls else 0)

    def trained_twin(self, control: Model) -> Model | None:
        """The model whose architecture a random-weights control has."""
        if control.control != "random":
            return None
        twins = [m for m in self.study.models if not m.control and m.weights == control.weights]
        return next((m for m in twins if control.name.startswith(m.name)), twins[0] if twins else None)

    def split(self, treebank: str, split: str | None = None) -> str:
        """`dev` or `test`; by default test, where there is one."""
        scored = self.dataset(treebank).scored
        if split is not None and split not in scored:
            raise InputError(f"{treebank} has no {split} scores. Choose from {', '.join(scored)}.")
        return split or list(scored)[-1]


def load_results(home: Home, study: Study) -> Results:
    """Runs that are not there yet are passed over; a damaged one is reported and hides no other."""
    runs, problems = [], []
    for task in study.tasks:
        for planned in task.runs:
            if not home.run(planned.id).exists():
                continue
            try:
                runs.append(Result(task, glance_at_run(home, planned.id)))
            except StoreError as error:
                problems.append(f"{task.model.name} on {task.dataset.name}: {error}")
    return Results(home, study, tuple(runs), tuple(problems))


def check_metric(metric: str, known: Collection[str] = TREE_METRICS) -> str:
    if metric not in known:
        raise InputError(f"{metric!r} is not a score. Choose from {', '.join(known)}.")
    return metric


def result_rows(results: Results) -> list[dict[str, Any]]:
    """One row a run. With a test set its scores are the row's, and the dev scores go under `dev`."""
    return [_row(result) for result in results.runs]


def _row(result: Result) -> dict[str, Any]:
    run, task = result.run, result.task
    split = "test" if "test" in run.scores else "dev"
    row: dict[str, Any] = {
        "run": run.id,
        "treebank": result.treebank,
        "split": task.dataset.split_name(split),
        "method": run.training.method,
        "model": result.model,
        "layer": run.layer,
        "seed": run.seed,
        "recipe": run.training.shown_recipe,
        **run.scores[split],
    }
    if split == "test":
        row["dev"] = dict(run.scores["dev"])
    if run.alpha is not None:
        row["alpha"] = {part: list(weights) for part, weights in run.alpha.items()}
    if run.training.task != "parsing":
        row |= {"task": run.training.task, "epochs": run.epochs, "settings": dict(run.settings)}
    if task.model.control:
        row["control"] = task.model.control
    return row
