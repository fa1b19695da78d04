"""The runs of other studies whose scores an export shows."""

from collections.abc import Sequence
from dataclasses import replace

from probing.analysis.agreement.measured import sentences_of
from probing.analysis.agreement.points import Pairs
from probing.analysis.choice.decision import Choice
from probing.analysis.results import Results, load_results
from probing.store.records import Task
from probing.store.studies import list_studies


def borrowed_results(results: Results, choices: Sequence[Choice], pairs: Sequence[Pairs]) -> list[Results]:
    """Each study cut down to those runs, and under the names that `results` has for models and treebanks."""
    treebanks = {sentences_of(dataset): dataset.name for dataset in results.study.datasets}
    models = {model.identity: model for model in results.study.models}
    chosen = {r.run.id: r.treebank for choice in choices if choice.parsers for r in choice.parsers.runs}
    wanted = {run for each in pairs for p in each.points for run in p.predictor_runs + p.parser_runs}
    wanted = (wanted | set(chosen)) - {result.run.id for result in results.runs + results.aside}

    def narrowed(task: Task) -> Task | None:
        if task.aside or not (runs := tuple(run for run in task.runs if run.id in wanted)):
            return None
        wanted.difference_update(run.id for run in runs)
        treebank = chosen.get(runs[0].id) or treebanks[sentences_of(task.dataset)]
        return replace(
            task, runs=runs, model=models[task.model.identity], dataset=replace(task.dataset, name=treebank)
        )

    found = []
    for study in list_studies(results.home)[0][::-1] if wanted else ():
        if tasks := tuple(filter(None, map(narrowed, study.tasks))):
            found.append(load_results(results.home, replace(study, tasks=tasks, names=results.name.short)))
    return found
