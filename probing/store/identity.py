"""The ids of fits and runs: hashes of all that decides their results."""

from dataclasses import asdict, replace

from probing.methods.layer_names import Layer
from probing.methods.recipes import TuningRecipe
from probing.methods.table import method_named
from probing.settings import ALGORITHMS
from probing.store.files import digest
from probing.store.records import Dataset, Model, PlannedRun, RunLink, Task, Training

# Format 1 knew a recipe by its name alone. With the values that it had then, a run keeps the id that it had.
_RECIPES_OF_FORMAT_1 = frozenset(
    {
        "ce9173af0df9db57fb03",  # DepProbe, paper
        "5f41552b345f4302c6f7",  # DepProbe, robust
        "863a5c375cead05ac7cf",  # fine-tuned parser, paper
        "5a45a6700c8338a54cb9",  # fine-tuned parser, robust
        "4209a9c0cd59bd229d28",  # linear probe
        "5a81a62c761649750df1",  # fine-tuned encoder
        "f7f596e3489c06524a47",  # fine-tuned encoder, searched
        "a5f4bd722d9ab5c4c016",  # baseline
        "9e6ca642d6fc84dbcd9e",  # BiLSTM-CNN-CRF, searched
        "a3358a0481192b0f045d",  # Decomposable Attention, searched
    }
)


def recipe_id(training: Training) -> str:
    """A value that is off counts as absent, so a recipe can gain a field that is off by default."""
    method = training.spec
    recipe = training.probe_recipe if method.stacked else method.recipes[training.recipe]
    values = {name: value for name, value in asdict(recipe).items() if value}
    return digest(training.recipe, values, dict(method.grid) if training.search else None)


def keeps_weights(model: Model, training: Training) -> bool:
    """Whether every such fit does. A baseline's table of given word vectors is made from every split."""
    method = method_named(training.task, training.method, model.control)
    return training.keep_weights if method.tunes else method.needs_encoder or not model.weights.source


def fit_id(task: Task | RunLink, layer: Layer, seed: int) -> str:
    """A fit without weights is scored only as it is trained, so all that it is scored on belongs to it."""
    dataset, training = task.dataset, task.training
    watches_dev = task.method.recipes and training.spec.recipes[training.recipe].patience
    seen = [dataset.train, *[dataset.dev] * bool(watches_dev)]
    return digest(
        [part.trees for part in (seen if keeps_weights(task.model, training) else dataset.parts.values())],
        _settings(dataset, task.model, training, layer, seed),
        recipe_id(training),
    )


def link_of(task: Task, run: PlannedRun) -> RunLink:
    alone = replace(task.request, seeds=(run.seed,), rank_by=None)
    return RunLink(
        id=run.id,
        dataset=task.dataset,
        model=task.model,
        training=task.training,
        layer=run.layer,
        seed=run.seed,
        command=(replace(alone, layers=str(run.layer)) if task.method.layers else alone).command(),
        fit=fit_id(task, run.layer, run.seed),
    )


def run_id(dataset: Dataset, model: Model, training: Training, layer: Layer, seed: int) -> str:
    return digest(
        {split: part.trees for split, part in dataset.parts.items()},
        *_settings(dataset, model, training, layer, seed),
        *{recipe_id(training)} - _RECIPES_OF_FORMAT_1,
    )


def is_current(task: Task) -> bool:
    """Whether this version would train its runs as the one that planned them did."""
    return all(
        run.id == run_id(task.dataset, task.model, task.training, run.layer, run.seed) for run in task.runs
    )


def tuned_with(task: Task) -> TuningRecipe:
    """The recipe of the version that planned it."""
    recipe = task.training.spec.tuning_recipe(task.training.recipe, task.training.epochs)
    return recipe if is_current(task) else recipe.unstabilised


def _settings(
    dataset: Dataset, model: Model, training: Training, layer: Layer, seed: int
) -> tuple[object, ...]:
    method = method_named(training.task, training.method, model.control)
    return (
        dataset.folds,
        model.identity,
        (training.method, training.recipe, training.precision, training.epochs, training.keep_weights),
        (layer, seed),
        (ALGORITHMS["embedding"], method.version),
        *(() if method.task.trees else (training.task, training.search)),
    )
