"""The finished runs of a study, under the names that the study gave them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from probing.analysis.predictions import terms_of
from probing.errors import InputError, StoreError
from probing.methods.layer_names import Layer
from probing.methods.method import Method
from probing.methods.metrics import CONTROL_ACCURACY, RELACC, SELECTIVITY
from probing.store.home import Home
from probing.store.names import Name, Names, names_of
from probing.store.records import Dataset, Model, Run, Study, Task
from probing.store.runs import has_run, load_run

_BRIEF = ("run", "treebank", "split", "method", "model", "layer", "seed", "recipe")


@dataclass(frozen=True)
class Result:
    """A run as one study sees it. Studies share equal runs, so names come from the task, not the run."""

    task: Task
    run: Run
    name: Names = field(default=Names(), compare=False)  # the study's short names

    @property
    def label(self) -> Name:
        """What people read for its model."""
        return self.name(self.task.label)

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
    aside: tuple[Result, ...] = ()  # those of `Task.aside`, which are not among `runs`

    def __hash__(self) -> int:
        """Lets caches find equal results again, though runs hold dicts."""
        return hash((self.study.id, len(self.runs), len(self.aside)))

    @cached_property
    def name(self) -> Names:
        """`results.name(model)` is what people read for a model or treebank."""
        return names_of(self.study)

    @property
    def listed(self) -> list[Result]:
        """Those that are rows of results."""
        return [result for result in self.runs + self.aside if result.task.is_listed]

    def of(self, task: Task) -> list[Result]:
        """The finished runs of one task, aside or not."""
        ids = {run.id for run in task.runs}
        names = task.dataset.name, task.model.name
        return [r for r in self.runs + self.aside if r.run.id in ids and (r.treebank, r.model) == names]

    @property
    def treebanks(self) -> tuple[str, ...]:
        return tuple(dataset.name for dataset in self.study.datasets)

    @property
    def method(self) -> Method:
        return self.study.method

    @property
    def warnings(self) -> dict[str, str]:
        """What the workers had to say, each once, with the first treebank that it was said on."""
        found: dict[str, str] = {}
        for result in self.runs:
            found |= {text: result.treebank for text in result.run.warnings if text not in found}
        return found

    def dataset(self, treebank: str) -> Dataset:
        for dataset in self.study.datasets:
            if dataset.name == treebank:
                return dataset
        raise InputError(f"This study has no treebank {treebank!r}. Choose from {', '.join(self.treebanks)}.")

    def title(self, treebank: str, split: str = "dev") -> str:
        return self.dataset(treebank).title(split, self.name)

    def tasks(self, treebank: str) -> list[Task]:
        return [task for task in self.study.tasks if task.dataset.name == treebank and not task.aside]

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

    def has_curves(self, treebank: str) -> bool:
        """Whether some model has finished runs at several layers."""
        found = {(result.model, result.run.layer) for result in self.select(treebank)}
        return len(found) > len({model for model, _ in found})

    def slot(self, model: str) -> int:
        """A model's place among the study's models, which fixes its colour. Controls count down from -1."""
        if model in (slots := self.study.slots):
            return slots[model]
        controls = [each.name for each in self.study.models if each.control]
        return -1 - (controls.index(model) if model in controls else 0)

    def is_latest(self, model: Model) -> bool:
        """Whether no checkpoint of its series is later. Curves by layer show only those unless asked."""
        steps = (each.step or 0 for each in self.study.models if each.series == model.series)
        return (model.step or 0) >= max(steps)

    def controlled(self, task: Task) -> Task:
        """The task whose fits a control repeats. Any other task stands for itself."""
        return next(
            (other for other in self.study.tasks if task.is_control_of(other) and not other.aside), task
        )

    def split(self, treebank: str, split: str | None = None) -> str:
        """`dev`, `test` or a target's; by default test, where there is one."""
        scored = self.dataset(treebank).scored
        if split is not None and split not in scored:
            raise InputError(f"{treebank} has no {split} scores. Choose from {', '.join(scored)}.")
        return split or ("test" if "test" in scored else "dev")


def load_results(home: Home, study: Study) -> Results:
    """Runs that are not there yet are passed over; a damaged one is reported and hides no other."""
    runs, problems, name = [], [], names_of(study)
    for task in study.tasks:
        for planned in task.runs:
            if not has_run(home, planned.id):
                continue
            try:
                runs.append(Result(task, _as_planned(home, task, load_run(home, planned.id)), name))
            except StoreError as error:
                problems.append(f"{name(task.label)} on {name(task.dataset.name)}: {error}")
    controls = {
        (r.task.encoder.identity, r.task.dataset, r.run.layer, r.run.seed): r.run
        for r in runs
        if not r.task.is_listed
    }
    main = (
        _with_selectivity(result, controls) if controls else result
        for result in runs
        if not result.task.aside
    )
    return Results(home, study, tuple(main), tuple(problems), tuple(each for each in runs if each.task.aside))


def _with_selectivity(result: Result, controls: Mapping[Any, Run]) -> Result:
    task, run = result.task, result.run
    if not (control := controls.get((task.model.identity, task.dataset, run.layer, run.seed))):
        return result
    scores = {}
    for split, own in run.scores.items():
        accuracy = control.scores[split][RELACC.name]
        scores[split] = own | {CONTROL_ACCURACY: accuracy, SELECTIVITY: own[RELACC.name] - accuracy}
    return replace(result, run=replace(run, scores=scores))


def _as_planned(home: Home, task: Task, run: Run) -> Run:
    """With this study's copy of the sentences, and every score: a run may be older than a metric."""
    if run.dataset != task.dataset:
        run = replace(run, dataset=task.dataset)
    metrics = task.training.spec.metrics if task.is_listed else ()
    if not (lacking := [m for m in metrics if any(m.name not in own for own in run.scores.values())]):
        return run
    scores = {
        split: stored | {metric.name: metric.ratio(*terms_of(home, run, split, metric)) for metric in lacking}
        for split, stored in run.scores.items()
    }
    return replace(run, scores=scores)


def run_row(result: Result, split: str) -> dict[str, Any]:
    """A run on one split, flat. Every table of runs is made of these."""
    run, task = result.run, result.task
    return {
        "run": run.id,
        "treebank": result.treebank,
        "split": task.dataset.split_name(split),
        "method": run.training.method,
        "model": result.model,
        "control": task.model.control,
        "layer": run.layer,
        "seed": run.seed,
        "recipe": run.training.shown_recipe,
        **{name: None if math.isnan(value) else value for name, value in run.scores[split].items()},
        "epochs": run.epochs,
        "parameters": run.parameters,
        "seconds": run.seconds,
        "embedding_seconds": run.embedding_seconds,
        "precision": run.training.precision,
        "revision": run.model.weights.revision,
        "task": run.training.task,
        **run.settings,
        **place_of(task, split),
    }


def place_of(task: Task, split: str) -> dict[str, Any]:
    """Where a row stands in a grid that has more than treebanks, models, layers and seeds."""
    dataset, model = task.dataset, task.model
    row: dict[str, Any] = dict(dataset.origin(split))
    if dataset.targets:
        row |= {"source": dataset.name, "target": dataset.scored_on(split)}
    if dataset.within:
        row["train_sentences"] = dataset.own_sentences
    if task.request.probe_rank:
        row["probe_rank"] = task.training.probe_recipe.rank
    if model.series:
        row |= {"series": model.series, "step": model.step}
    return row | ({"echo": True} if model.echo else {})


def result_rows(results: Results) -> list[dict[str, Any]]:
    """For JSON: one row a run. With a test set its scores are the row's, and dev's go under `dev`.

    With targets, a run has a row for each.
    """
    return [
        brief_row(result, split)
        for result in results.listed
        for split in [target.split for target in result.task.dataset.targets] or [""]
    ]


def brief_row(result: Result, split: str = "") -> dict[str, Any]:
    run = result.run
    split = split or ("test" if "test" in run.scores else "dev")
    whole = run_row(result, split)
    row = {key: whole[key] for key in (*_BRIEF, *run.scores[split])} | place_of(result.task, split)
    if split == "test":
        row["dev"] = {name: run_row(result, "dev")[name] for name in run.scores["dev"]}
    if run.alpha is not None:
        row["alpha"] = {part: list(weights) for part, weights in run.alpha.items()}
    if not run.method.task.trees:
        row |= {"task": whole["task"], "epochs": whole["epochs"], "settings": dict(run.settings)}
    return row | ({"control": whole["control"]} if whole["control"] else {})
