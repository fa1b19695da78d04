"""Dev scores of one method from all studies of a home: one for each treebank, model and setting."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from probing.analysis.layers import Spread, spread
from probing.analysis.wording import counted, listed
from probing.errors import StoreError
from probing.methods.layer_names import middle_layer
from probing.methods.method import Method
from probing.methods.metrics import Metric
from probing.store.home import Home
from probing.store.identity import is_current, tuned_with
from probing.store.names import Names, names_among
from probing.store.records import Dataset, Model, Run, Study, Task
from probing.store.runs import has_run, load_run

Sentences = tuple[str, str, bool]


@dataclass(frozen=True)
class Measured:
    task: Task  # of the first study that asked for it
    model: str
    setting: str  # what must match for two scores to be compared, in words
    runs: tuple[Run, ...]  # one for each seed

    @property
    def sentences(self) -> Sentences:
        return sentences_of(self.task.dataset)

    def place(self, name: Names) -> str:
        return f"{name(self.model)} on {name(self.task.dataset.title())}"

    @property
    def hyperparameters(self) -> str:
        """For captions, whose readers do not know a recipe by its name."""
        method, training = self.task.method, self.task.training
        subtypes = ", relations with subtypes" * self.task.dataset.dev.subtypes
        if method.stacked:
            probe = method.probe_recipe(training.recipe)
            facts = [f"learning rate {probe.rate:g}", *["early stopping"] * bool(probe.patience)]
            return ", ".join(facts + ["standardised vectors"] * probe.standardise) + subtypes
        recipe = tuned_with(self.task)
        rate = recipe.encoder_rate if method.tunes else recipe.head_rate
        return f"{counted(recipe.epochs, 'epoch')}, learning rate {rate:g}{recipe.scaling}{subtypes}"

    def score(self, metric: Metric) -> Spread:
        return spread([run.scores["dev"][metric.name] for run in self.runs])


def sentences_of(dataset: Dataset) -> Sentences:
    """All that decides a dev score; a test set changes nothing."""
    return (dataset.train.trees, dataset.dev.trees, dataset.folds)


def measure(home: Home, studies: Sequence[Study], method: Method) -> tuple[list[Measured], list[str]]:
    """Probes count at the middle layer only. Also gives a message for each damaged run."""
    found: dict[tuple[object, ...], tuple[Task, dict[int, Run]]] = {}
    problems: dict[str, str] = {}
    for task in (task for study in studies for task in study.tasks):
        if task.method is not method or task.model.control or task.aside:
            continue
        key = (sentences_of(task.dataset), task.model.identity, _setting(task))
        _, by_seed = found.setdefault(key, (task, {}))
        for planned in task.runs:
            counts = not method.layers or planned.layer == middle_layer(task.model.num_layers)
            if counts and planned.seed not in by_seed and has_run(home, planned.id):
                try:
                    by_seed[planned.seed] = load_run(home, planned.id)
                except StoreError as error:
                    problems[planned.id] = f"{task.model.name} on {task.dataset.name}: {error}"
    names = distinct_names(task.model for task, runs in found.values() if runs)
    scores = [
        Measured(task, names[task.model.identity], _setting(task), tuple(runs[seed] for seed in sorted(runs)))
        for task, runs in found.values()
        if runs
    ]
    return scores, list(problems.values())


def names_for(scores: Sequence[Measured], studies: Sequence[Study]) -> Names:
    """For their models and titles. Of the names that `studies` were given, the first counts."""
    datasets = {score.task.dataset.title(): score.task.dataset for score in scores}
    treebanks = (
        each for d in datasets.values() for each in (d.name, d.scored_on("dev"), *(s.name for s in d.shares))
    )
    return with_titles(names_among((score.model for score in scores), treebanks, studies), datasets.values())


def with_titles(name: Names, datasets: Iterable[Dataset]) -> Names:
    return Names((*name.short, *((each.title(), str(each.title(name=name))) for each in datasets)))


def one_sample_each(scores: Sequence[Measured], name: Names) -> tuple[dict[Sentences, str], list[str]]:
    """Names for the sentences to use: of samples that share a name, the one with most models, then words."""
    models = Counter(score.sentences for score in scores)
    datasets = {score.sentences: score.task.dataset for score in reversed(scores)}
    names: dict[Sentences, str] = {}
    dropped = []
    for key in sorted(models, key=lambda key: (-models[key], -datasets[key].train.words)):
        dataset = datasets[key]
        if dataset.title() in names.values():
            sizes = f"{dataset.train.sentences:,} train, {dataset.dev.sentences:,} dev"
            dropped.append(f"{name(dataset.title())} ({sizes})")
        else:
            names[key] = dataset.title()
    return names, [f"Left out other sentences under the same name: {listed(dropped, 6)}."] if dropped else []


def seeds_text(scores: Sequence[Measured]) -> str:
    counts = sorted({len(score.runs) for score in scores}) or [0]
    return counted(counts[0], "seed") if len(counts) == 1 else f"{counts[0]} to {counts[-1]} seeds"


def _setting(task: Task) -> str:
    epochs = task.training.epochs
    length = f" for {counted(epochs, 'epoch')}" if epochs else ""
    length += f" at rank {task.training.rank}" if task.training.rank else ""
    length += " by an earlier treeprobe" * (not is_current(task))
    return f"{task.training.recipe} recipe{length}{' and subtypes' * task.dataset.dev.subtypes}"


def distinct_names(models: Iterable[Model]) -> dict[tuple[object, ...], str]:
    """By identity. Studies may call one model by several names, or several revisions by one."""
    names: dict[tuple[object, ...], str] = {}
    for model in models:
        if model.identity not in names:
            revised = f"{model.name}@{model.weights.revision[:7]}"
            tokenizer = f"{model.name} with the tokenizer {PurePath(model.tokenizer.source).name}"
            choices = [model.name, revised, tokenizer, f"{revised} ({len(names) + 1})"]
            names[model.identity] = next(name for name in choices if name not in names.values())
    return names
