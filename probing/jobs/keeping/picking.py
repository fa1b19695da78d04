"""From what the user names to the run that parses: a run itself, or the best of a study."""

from dataclasses import dataclass

from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import Result, Results, load_results
from probing.errors import InputError
from probing.store.home import Home
from probing.store.records import Run, Study, Task
from probing.store.runs import find_run, has_weights
from probing.store.studies import find_study, list_studies


@dataclass(frozen=True)
class Picked:
    run: Run
    note: str = ""  # which one it is, where the user named a study


def names_run(home: Home, text: str) -> bool:
    return bool(text and home.ids("runs", text))


def names_study(home: Home, text: str) -> bool:
    return bool(text and home.ids("studies", text)) or any(s.name == text for s in list_studies(home)[0])


def pick(home: Home, text: str, model: str | None = None, treebank: str | None = None) -> Picked:
    if not names_run(home, text):
        return best_run(load_results(home, study_named(home, text)), model, treebank)
    if names_study(home, text):
        raise InputError(f"{text!r} names both a run and a study. Give more of its id.")
    if model or treebank:
        raise InputError("--model and --treebank choose within a study, and a run has one of each.")
    return Picked(find_run(home, text))


def study_named(home: Home, text: str) -> Study:
    if not names_study(home, text):
        raise InputError(
            f"There is no run or study {text!r} in {home.root}. `treeprobe studies` lists the studies, and "
            "`treeprobe show STUDY --runs` their runs."
        )
    return find_study(home, text)


def task_of(home: Home, run: Run) -> Task | None:
    """Of the latest study that asked for it."""
    tasks = (task for study in list_studies(home)[0] for task in study.tasks)
    return next((task for task in tasks if any(planned.id == run.id for planned in task.runs)), None)


def only_treebank(results: Results, treebank: str | None) -> str:
    if not results.method.task.trees:
        raise InputError(f"Study {results.study.id} is of another task, and predicts no trees.")
    if treebank is None and len(results.treebanks) > 1:
        raise InputError(
            f"Study {results.study.id} has several treebanks ({', '.join(results.treebanks)}). Name a run "
            "(`treeprobe show STUDY --runs`), or when saving choose one with --treebank."
        )
    return results.dataset(results.name.full(treebank or results.treebanks[0])).name


def model_named(results: Results, treebank: str, text: str) -> str:
    """By either of its names in the study, or else as it was typed."""
    tasks = [task for task in results.tasks(treebank) if not task.model.control]
    found = [task for task in tasks if results.name.full(text) == task.model.name]
    found = found or [task for task in tasks if text in (task.model.weights.source, *task.request.models)]
    if len(found) != 1:
        names = ", ".join(results.name(task.label) for task in tasks)
        raise InputError(
            f"{text!r} does not name one model of study {results.study.id}. Choose from {names}."
        )
    return found[0].model.name


def best_run(results: Results, model: str | None = None, treebank: str | None = None) -> Picked:
    """The best model's best run on dev, among the runs that have their weights."""
    treebank, study = only_treebank(results, treebank), results.study
    named = model_named(results, treebank, model) if model else None
    runs = [result for result in results.select(treebank, named) if not result.task.model.control]
    if not runs:
        raise InputError(
            f"Study {study.id} has no finished run{f' of {named}' * bool(named)}. "
            f"`treeprobe show {study.id}` says why."
        )
    if not (kept := [result for result in runs if has_weights(results.home, result.run)]):
        raise InputError(f"No such run of study {study.id} kept its weights. Train it with --keep-weights.")
    ranked = [entry.model for entry in rank_models(results, treebank, split="dev").entries]
    metric = results.method.metric()

    def standing(result: Result) -> tuple[int, float]:
        place = ranked.index(result.model) if result.model in ranked else len(ranked)
        return place, -result.run.scores["dev"][metric.name]

    best = min(kept, key=standing)
    run, layer = best.run, f", layer {best.run.layer}" * bool(results.method.layers)
    note = (
        f"Took run {run.id}, the best on dev that has weights: {best.label}, {run.method.label}{layer}, "
        f"seed {run.seed}, {metric.label} {run.scores['dev'][metric.name]:.1f}."
    )
    if not named and ranked and ranked[0] != best.model:
        note += f" {results.name(ranked[0])} ranks higher, and kept no weights."
    return Picked(run, note)
