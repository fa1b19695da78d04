"""From a request to a study: its datasets, its pinned models, and the id of every run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from probing.analysis.wording import counted
from probing.corpus.sentences import Sentence
from probing.corpus.sources import Treebank, open_treebank, split
from probing.errors import InputError
from probing.methods.layer_names import Layer, layer_of, resolve_layers
from probing.methods.table import CONTROLS
from probing.request import Request, Source
from probing.store.caches.embeddings import check_room, layers_needed
from probing.store.caches.machine import Machine
from probing.store.files import digest, holding
from probing.store.home import Home
from probing.store.identity import run_id
from probing.store.inputs.treebanks import describe, save_sentences
from probing.store.inputs.uploads import Uploads
from probing.store.records import Dataset, Failure, Model, Part, PlannedRun, Study, Task, Training
from probing.store.runs import untrained_runs
from probing.store.studies import now, readable_study, save_study
from probing.studies.models import NEIGHBOUR, baseline_model, pinned_text, random_twin, resolve_models


@dataclass(frozen=True)
class Plan:
    """A study that is not stored yet. It has no task if every model failed."""

    study: Study
    sentences: dict[Part, Sequence[Sentence]]
    uploads: Uploads


def plan_study(
    home: Home,
    request: Request,
    machine: Callable[[], Machine] | None,
    opened: Callable[[Source], Treebank] | None = None,
) -> Plan:
    """`machine` is None where the tasks will run elsewhere; `opened` may serve treebanks already read."""
    treebanks = [
        opened(s) if opened else open_treebank(s, home.downloads, request.task, encoding=request.encoding)
        for s in request.treebanks
    ]
    names = [treebank.name for treebank in treebanks]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two treebanks are called {repeated[0]}. Tell them apart by writing NAME=PATH.")
    sentences: dict[Part, Sequence[Sentence]] = {}
    datasets = [_dataset(treebank, request, sentences) for treebank in treebanks]
    models, failed = _models(home, request)
    baseline = [] if request.spec.needs_encoder else [baseline_model(home, request.task, request.vectors)]
    kept = (uploads := Uploads(home)).kept
    baseline = [replace(m, weights=replace(m.weights, source=kept(m.weights.source))) for m in baseline]
    precision = "fp32" if baseline else request.precision
    if machine and (models or baseline):
        device = machine().device(request.device)
        precision = device.best_precision if precision == "auto" else precision

    def pinned(texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(pinned_text(models[text]) for text in texts if text in models))

    borrowed = [model.tokenizer.pinned for model in models.values() if model.tokenizer != model.weights]
    sources = [
        replace(
            s,
            path=kept(s.path),
            dev=s.dev and kept(s.dev),
            test=s.test and kept(s.test),
            models=pinned(s.models),
        )
        for s in (treebank.source for treebank in treebanks)
    ]
    settled = replace(request, precision="fp32" if precision == "auto" else precision, name=None)
    settled = replace(settled, tokenizer=borrowed[0] if borrowed else None)
    settled = replace(settled, vectors=request.vectors and baseline[0].weights.source)
    tasks = []
    for asked, source, dataset in zip(request.treebanks, sources, datasets, strict=True):
        own = list(dict.fromkeys(models[text] for text in request.models + asked.models if text in models))
        narrowed = replace(settled, treebanks=(replace(source, models=()),), models=("",))
        tasks += _tasks(dataset, own + baseline, narrowed)
    if tasks:
        usable = [source for source in sources if source.models or pinned(request.models) or baseline]
        settled = replace(settled, treebanks=tuple(usable), models=pinned(request.models))
    outline = [(task.dataset.name, task.model.name, [run.id for run in task.runs]) for task in tasks]
    study_id = digest(outline, [failure.model for failure in failed], request.rank_by)[:12]
    usual = _name(request, datasets, len(set(models.values())))
    study = Study(study_id, request.name or usual, now(), settled, tuple(tasks), tuple(failed))
    while earlier := readable_study(home, study.id):
        if not request.name or earlier.name in (request.name, usual):
            name = request.name or earlier.name
            study = replace(study, name=name, created=earlier.created, palette=earlier.palette)
            study = trusting(study) if earlier.request.trust_remote_code else study
            break
        # The earlier one keeps the name that its user gave it. This one is another, of the same runs.
        study = replace(study, id=digest(study.id, request.name)[:12])
    for task in tasks:
        check_room(home, task, layers_needed(task, untrained_runs(home, task)))
    return Plan(study, sentences, uploads)


def trusting(study: Study) -> Study:
    """With --trust-remote-code in the commands that repeat it. That grants nothing by itself."""
    tasks = tuple(replace(t, request=replace(t.request, trust_remote_code=True)) for t in study.tasks)
    return replace(study, request=replace(study.request, trust_remote_code=True), tasks=tasks)


def store_plan(home: Home, plan: Plan) -> Study:
    if plan.study.tasks:
        with holding(home.lock):
            for part, sentences in plan.sentences.items():
                save_sentences(home, part, sentences)
            plan.uploads.keep()
            if readable_study(home, plan.study.id) != plan.study:
                save_study(home, plan.study)
    return plan.study


def _dataset(treebank: Treebank, request: Request, sentences: dict[Part, Sequence[Sentence]]) -> Dataset:
    splits = split(
        treebank, request.max_train, request.max_dev, may_fold=request.spec.folds, labels=request.labels
    )
    parts = [
        describe(splits.train),
        *(describe(each, scored=True) for each in (splits.dev, splits.test) if each),
    ]
    sentences.update(zip(parts, (splits.train, splits.dev, splits.test), strict=False))
    test = parts[2] if splits.test else None
    return Dataset(
        *(treebank.name, parts[0], parts[1], test, splits.folds, splits.messages, splits.sampled_from),
        dev_from=treebank.dev_from,
        test_from=treebank.test_from,
    )


def _models(home: Home, request: Request) -> tuple[dict[str, Model], list[Failure]]:
    if not request.spec.needs_encoder:
        return {}, []
    texts = [*request.models, *(text for source in request.treebanks for text in source.models)]
    found, failed = resolve_models(home, texts, request.tokenizer)
    models, too_shallow = {}, []
    for text, model in found.items():
        try:
            _layers(request, model)
            models[text] = model
        except InputError as error:
            too_shallow.append(Failure(model.name, f"{model.name} {error}"))
    if too_shallow and not models:
        raise InputError(too_shallow[0].error)
    return models, failed + too_shallow


def _layers(request: Request, model: Model) -> tuple[Layer, ...]:
    if not request.spec.layers:
        return (model.num_layers,)
    layers = resolve_layers(request.layers, model.num_layers)
    rule = request.rank_by or ""
    needed = layer_of(rule, model.num_layers)
    if (needed is not None and needed not in layers) or (rule == "best" and layers == ("mix",)):
        raise InputError(
            f"cannot be ranked by {rule}, which is not among the layers asked for ({request.layers})."
        )
    return layers


def _training(request: Request) -> Training:
    """Its epochs are those of a fixed schedule, or the limit that the user set on one that watches dev."""
    method, epochs = request.spec, None
    if not method.stacked:
        recipe = method.tuning_recipe(request.recipe, request.epochs)
        epochs = request.epochs if recipe.patience else recipe.epochs
    keep = request.keep_weights and method.tunes
    return Training(
        method.name, request.recipe, request.precision, epochs, keep, request.task, request.search
    )


def _tasks(dataset: Dataset, models: list[Model], request: Request) -> list[Task]:
    training = _training(request)

    def task(model: Model, typed: Model, layers: Sequence[Layer], seeds: Sequence[int]) -> Task:
        runs = [
            PlannedRun(run_id(dataset, model, training, layer, seed), layer, seed)
            for layer in layers
            for seed in seeds
        ]
        controls = (model.control,) if model.control else ()
        return Task(
            dataset,
            model,
            training,
            tuple(runs),
            replace(request, models=(pinned_text(typed),) if typed.num_layers else (), controls=controls),
        )

    tasks = [task(model, model, _layers(request, model), request.seeds) for model in models]
    for control in (control for name, control in CONTROLS.items() if name in request.controls and models):
        if control.method:
            tasks.append(task(NEIGHBOUR, models[0], (0,), request.seeds[:1]))
        else:
            tasks += [
                task(random_twin(model), model, _layers(request, model), request.seeds) for model in models
            ]
    return tasks


def _name(request: Request, datasets: Sequence[Dataset], models: int) -> str:
    def named(dataset: Dataset) -> str:
        treebanks = dict.fromkeys([dataset.name, *map(dataset.scored_on, dataset.scored)])
        trained, *others = (name.removeprefix("UD_") for name in treebanks)
        return f"{trained} to {' and '.join(others)}" if others else trained

    where = " + ".join(map(named, datasets)) if len(datasets) < 3 else f"{len(datasets)} treebanks"
    method = request.spec
    if not method.task.trees:
        return f"{where}: {method.task.label}, {method.label}"
    return f"{where}: {method.noun}s of {counted(models, 'model')}"
