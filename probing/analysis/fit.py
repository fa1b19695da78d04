"""Whether a parser was trained for long enough, and learnt at all."""

from collections.abc import Sequence

from probing.analysis.results import Result, Results
from probing.analysis.wording import counted, listed
from probing.methods.recipes import suited_epochs
from probing.store.records import Run, Task

_POOR = 1.0  # nats a word, for its head and relation together, in the last epoch
_FLAT = 0.9  # of the first epoch's loss
_LEAST_EPOCHS, _LEAST_STEPS = 3, 100  # before which a loss that hardly falls may be a slow start


def fit_notes(results: Results) -> list[str]:
    notes = []
    for treebank in results.treebanks if results.method.tunes and results.method.task.trees else ():
        poor = [r for r in results.select(treebank) if r.run.history.get("train_loss", (0,))[-1] > _POOR]
        if slow := [r for r in poor if not collapsed(r.task, r.run)]:
            run, epochs = slow[0].run, suited_epochs(results.dataset(treebank).train.sentences)
            if run.training.recipe == "robust":
                epochs = max(epochs, 2 * run.epochs)
            notes.append(
                f"After {counted(run.epochs, 'epoch')} on {results.name(treebank)}, the training loss of "
                f"{_names(slow)} is still high, so the score understates it. "
                f"Try the robust recipe for {epochs} epochs."
            )
        if flat := [r for r in poor if collapsed(r.task, r.run)]:
            notes.append(
                f"On {results.name(treebank)}, the training loss of {_names(flat)} hardly fell. Its training "
                "may have collapsed, and then its score says nothing of the model. Try another seed."
            )
    return notes


def _names(runs: Sequence[Result]) -> str:
    return listed(list(dict.fromkeys(result.label for result in runs)), 4)


def steps_of(task: Task) -> int:
    recipe = task.training.spec.tuning_recipe(task.training.recipe, task.training.epochs)
    return recipe.epochs * recipe.steps_an_epoch(task.dataset.train.sentences)


def collapsed(task: Task, run: Run) -> bool:
    """Whether its loss stayed high, and hardly fell."""
    losses = run.history.get("train_loss", ())
    long_enough = len(losses) >= _LEAST_EPOCHS and steps_of(task) >= _LEAST_STEPS
    return long_enough and losses[-1] > max(_POOR, _FLAT * losses[0])
