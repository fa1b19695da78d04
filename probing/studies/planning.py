"""From a request to a study: its datasets, its pinned models, and the id of every run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from probing.analysis.wording import counted
from probing.corpus.sources import Treebank, open_treebank, parse_source
from probing.errors import InputError
from probing.methods.layer_names import Layer, layer_of, resolve_layers
from probing.methods.table import CONTROLS, method_named
from probing.request import Request, Source
from probing.store.caches.embeddings import check_room, layers_needed
from probing.store.caches.machine import Machine
from probing.store.files import digest, holding
from probing.store.home import Home
from probing.store.identity import run_id
from probing.store.inputs.treebanks import save_sentences
from probing.store.inputs.uploads import Uploads
from probing.store.records import Dataset, Failure, Model, PlannedRun, Study, Task, Training
from probing.store.runs import untrained_runs
from probing.store.studies import now, readable_study, save_study
from probing.studies import series
from probing.studies.alignment import places_of
from probing.studies.datasets import Sentences, datasets_of
from probing.studies.models import NEIGHBOUR, baseline_model, pinned_text, resolve_models, twin


@dataclass(frozen=True)
class Plan:
    """A study that is not stored yet. It has no task if every model failed."""

    study: Study
    sentences: Sentences
    uploads: Uploads


def plan_study(
    home: Home,
    request: Request,
    machine: Callable[[], Machine] | None,
    opened: Callable[[Source], Treebank] | None = None,
) -> Plan:
    """`machine` is None where the tasks will run elsewhere; `opened` may serve treebanks already read."""

    def read(sources: Iterable[Source], what: str) -> list[Treebank]:
        found = [opened(source) if opened else from_disk(source) for source in sources]
        names = [treebank.name for treebank in found]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two {what} are called {repeated[0]}. Tell them apart by writing NAME=PATH.")
        return found

    from_disk = cache(
        partial(open_treebank, downloads=home.downloads, task=request.task, encoding=request.encoding)
    )
    treebanks, targets = read(request.treebanks, "treebanks"), read(request.targets, "targets")
    added = read(map(parse_source, request.add_train), "added treebanks")
    sentences: Sentences = {}
    curves = [datasets_of(treebank, request, added, targets, sentences) for treebank in treebanks]
    datasets = [curve[0] for curve in curves]
    models, failed = _models(home, request)
    checkpoints = [model for model in models.values() if model.series]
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

    def placed(s: Source) -> Source:
        dev, test = s.dev and kept(s.dev), s.test and kept(s.test)
        return replace(s, path=kept(s.path), dev=dev, test=test, models=pinned(s.models))

    sources = [placed(treebank.source) for treebank in treebanks]
    settled = replace(
        request,
        precision="fp32" if precision == "auto" else precision,
        name=None,
        tokenizer=borrowed[0] if borrowed else None,
        vectors=request.vectors and baseline[0].weights.source,
        targets=tuple(placed(target.source) for target in targets),
        add_train=tuple(placed(each.source).typed for each in added),
        series=tuple(map(series.absolute, request.series)),
    )
    tasks = []
    for asked, source, treebank, curve in zip(request.treebanks, sources, treebanks, curves, strict=True):
        own = list(dict.fromkeys(models[text] for text in request.models + asked.models if text in models))
        narrowed = replace(settled, treebanks=(replace(source, models=()),), models=("",), series=())
        for task in _tasks(curve, own + checkpoints + baseline, narrowed):
            parts = [sentences[part] for part in task.dataset.embedded.values()]
            places = places_of(task.model, treebank, parts) if task.model.from_file else ()
            tasks.append(replace(task, places=places))
    if checkpoints:  # all that reads one checkpoint comes together, since its vectors are then removed
        order = [model.identity for model in checkpoints]
        tasks.sort(key=lambda task: order.index(at) if (at := task.encoder.identity) in order else len(order))
    if tasks:
        usable = [s for s in sources if s.models or pinned(request.models) or baseline or checkpoints]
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
    study = plan.study
    if study.tasks:
        with holding(home.lock):
            for part, sentences in plan.sentences.items():
                save_sentences(home, part, sentences)
            plan.uploads.keep()
            if (earlier := readable_study(home, study.id)) and earlier.names:
                study = replace(study, names=earlier.names)
            if earlier != study:
                save_study(home, study)
    return study


def _models(home: Home, request: Request) -> tuple[dict[str, Model], list[Failure]]:
    if not request.spec.needs_encoder:
        return {}, []
    steps = {each.typed: each for written in request.series for each in series.checkpoints(written)}
    texts = [*request.models, *(text for source in request.treebanks for text in source.models), *steps]
    found, failed = resolve_models(home, texts, request.tokenizer)
    models, too_shallow = {}, []
    for text, model in found.items():
        if model.from_file and (
            request.spec.tunes or request.targets or request.add_train or not request.spec.task.trees
        ):
            raise InputError(
                f"{model.name} is a file of vectors for one treebank's words. It serves probes and "
                "frozen parsers "
                "on that treebank alone."
            )
        if step := steps.get(text):
            model = replace(model, series=step.series, step=step.step)
        try:
            _layers(request, model)
            models[text] = replace(model, echo=request.echo and model.causal)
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


def _ranks(request: Request) -> list[int | None]:
    """As `Training.rank`. First comes the one that rankings use: the recipe's, or else the highest."""
    if not request.probe_rank:
        return [None]
    usual = request.spec.probe_recipe(request.recipe).rank
    ordered = sorted(request.probe_rank, key=lambda rank: (rank != usual, -rank))
    return [None if rank == usual else rank for rank in ordered]


def _tasks(curve: list[Dataset], models: list[Model], request: Request) -> list[Task]:
    ranks = _ranks(request)

    def task(model: Model, typed: Model, dataset: Dataset = curve[0], rank: int | None = ranks[0]) -> Task:
        training = replace(_training(request), rank=rank)
        method = method_named(request.task, request.method, model.control)
        layers, seeds = (
            (_layers(request, typed), request.seeds) if method.recipes else ((0,), request.seeds[:1])
        )
        runs = [
            PlannedRun(run_id(dataset, model, training, layer, seed), layer, seed)
            for layer in layers
            for seed in seeds
        ]
        narrowed = replace(
            request,
            models=(pinned_text(typed),) if typed.hidden_size else (),
            controls=(model.control,) if model.control else (),
            max_train=dataset.own_sentences if dataset.within else request.max_train,
            probe_rank=request.probe_rank and (training.probe_recipe.rank,),
        )
        aside = dataset is not curve[0] or rank != ranks[0] or method.random_labels
        return Task(dataset, model, training, tuple(runs), narrowed, aside)

    tasks = [task(model, model, dataset, rank) for model in models for dataset in curve for rank in ranks]
    last = {model.series or model: model for model in models if not model.from_file}  # a series has one shape
    for name, control in CONTROLS.items():
        if name not in request.controls or not models:
            continue
        if control.method and not control.method.needs_encoder:
            tasks.append(task(NEIGHBOUR, models[0]))
        else:
            tasks += [
                task(twin(model, name), model) for model in (models if control.method else last.values())
            ]
    return tasks


def _name(request: Request, datasets: Sequence[Dataset], models: int) -> str:
    def named(dataset: Dataset) -> str:
        scored = {
            dataset.scored_on(split): 0
            for split in ("dev", "test")
            if dataset.scored_on(split) != dataset.name
        }
        trained, *others = (name.replace("UD_", "") for name in (dataset.trained_on, *scored))
        return f"{trained} to {' and '.join(others)}" if others else trained

    where = " + ".join(map(named, datasets)) if len(datasets) < 3 else f"{len(datasets)} treebanks"
    method = request.spec
    if targets := [target.name.removeprefix("UD_") for target in datasets[0].targets]:
        return (
            f"Transfer from {where} to "
            f"{' + '.join(targets) if len(targets) < 3 else f'{len(targets)} targets'}"
        )
    if not method.task.trees:
        return f"{where}: {method.task.label}, {method.label}"
    return f"{where}: {method.noun}s of {counted(models, 'model')}"
