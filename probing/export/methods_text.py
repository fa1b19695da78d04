"""The methods paragraph, filled in from what the runs record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.rules import resolve_rule
from probing.analysis.results import Results
from probing.analysis.wording import counted, listed
from probing.figures.latex.escaping import breakable
from probing.figures.views.captions import device_name
from probing.figures.views.other_tasks import settings_notes
from probing.methods.method import Method
from probing.methods.recipes import PROBE_BATCH, ProbeRecipe, TuningRecipe
from probing.methods.table import CONTROLS
from probing.methods.works import ADAMW, ECHO, GREEK_BERT, Paragraph, Work
from probing.request import FULL
from probing.store.identity import is_current, tuned_with
from probing.store.names import Names
from probing.store.records import Dataset, Model

_SPLITS = {"dev": "the development set", "test": "the test set", "5-fold": "the held-out folds"}
_WITH_SUBTYPES = "Scores count punctuation, take a relation as right only with its subtype"
_RULES = {
    "middle": "at their middle layer",
    "best": "at their best layer, which is selected on the development set, by cross-validation where "
    "that set also scores it",
    "mix": "by the layer mix",
    "last": "by these scores",
}


def paragraph(results: Results, borrowed: Sequence[Results] = ()) -> Paragraph:
    """`borrowed` are the runs of other studies that are shown beside these."""
    study, runs = results.study, [result.run for result in results.runs]
    training, rule = study.tasks[0].training, resolve_rule(results)
    task = results.method.task
    rankings = [ranking for ranking in overall(results).rankings if ranking.entries]
    by_models: dict[tuple[tuple[str, str], ...], list[tuple[str, str]]] = {}
    ids: dict[str, str] = {}
    for ranking in rankings:
        models = [results.task(ranking.treebank, entry.model).model for entry in ranking.entries]
        models.sort(key=lambda model: results.slot(model.name))
        ids |= {results.name(model.series or model.name): _hub_id(model) for model in models}
        counts = Counter((each.series, results.name(each.series or each.name)) for each in models)
        names = tuple(
            (f"{counted(n, 'checkpoint')} of " * bool(series), name) for (series, name), n in counts.items()
        )
        by_models.setdefault(names, []).append(
            _data(results.dataset(ranking.treebank), f"{task.unit}s", results.name)
        )

    def introduced(name: str) -> str:
        """With its id, the first time."""
        return name if (hub_id := ids.pop(name, "")) in ("", name) else f"{name} ({hub_id})"

    tried = "; ".join(
        f"{listed([count + introduced(name) for count, name in names])} on {_sized(data)}"
        for names, data in by_models.items()
    )
    splits = listed(sorted({_SPLITS[ranking.split] for ranking in rankings} or {_SPLITS["dev"]}))
    splits = "each target" if study.request.targets else splits
    seeds = sorted({run.seed for run in runs})
    parts: Paragraph = [f"We evaluate {tried}. " if tried else "(No model has finished yet.) "]
    if not task.trees:
        parts += [
            f"The task is {task.label}, one of those that GREEK-BERT was evaluated on",
            GREEK_BERT,
            ". ",
        ]
    parts += _training(results)
    if uncased := [results.name(model.name) for model in study.models if model.uncased and not model.control]:
        parts.append(f"For {listed(uncased)}, words are lower-cased and lose their accents. ")
    parts += _variations(results)
    counting = _WITH_SUBTYPES if study.request.labels == FULL else task.counting
    counting = (
        counting
        if results.method.labelled
        else "Scores are unlabelled, count punctuation only in DSpr and NSpr"
    )
    ranked = "source" if study.request.targets else "model"
    parts.append(
        f"{ranked.capitalize()}s are ranked "
        f"{_RULES.get(rule, f'at layer {rule}')}, on {splits}. {counting}, "
        f"and are {'means over' if len(seeds) > 1 else 'from'} "
        f"{_seeds_text(seeds)}. The 95% intervals come from a paired "
        f"bootstrap over sentences{', with the variance between seeds added' if len(seeds) > 1 else ''}. "
        f"A {ranked}'s rank is one plus the number of {ranked}s that beat it in Holm-corrected paired tests. "
    )
    parts += [
        part for name, c in CONTROLS.items() if name in study.request.controls for part in c.description
    ]
    parts += _borrowed(borrowed, results.name)
    runs += [result.run for each in borrowed for result in each.runs]
    versions = listed(sorted({run.versions.get("treeprobe", "") for run in runs}))
    precisions = listed(sorted({run.training.precision for run in runs} or {training.precision}))
    devices = listed(sorted(set(map(device_name, runs))))
    return [*parts, f"All runs used treeprobe {versions} in {precisions} ({devices})."]


def _seeds_text(seeds: Sequence[int]) -> str:
    return f"{counted(len(seeds), 'seed')} ({', '.join(map(str, seeds))})"


def _hub_id(model: Model) -> str:
    return "" if model.weights.local else model.weights.source


def _borrowed(studies: Sequence[Results], name: Names) -> Paragraph:
    """Each way of training once, however many studies it is spread over."""
    settings: dict[tuple[object, ...], Results] = {}
    for each in (each for each in studies if each.runs):
        task = each.study.tasks[0]
        training = task.training
        key = training.method, training.recipe, training.epochs, training.rank, is_current(task)
        earlier = settings.get(key)
        settings[key] = replace(earlier, runs=earlier.runs + each.runs) if earlier else each
    parts = Paragraph()
    for each in settings.values():
        by_seeds: dict[tuple[int, ...], list[str]] = {}
        for model in dict.fromkeys(result.model for result in each.runs):
            own = {result.run.seed for result in each.runs if result.model == model}
            by_seeds.setdefault(tuple(sorted(own)), []).append(name(model))
        data = _sized([_data(result.task.dataset, "sentences", name) for result in each.runs])
        tried = "; and ".join(
            f"for {listed(models)} on {'the same data' if at else data}, with {_seeds_text(seeds)}"
            for at, (seeds, models) in enumerate(by_seeds.items())
        )
        parts.append(f"For comparison, we also report {each.method.noun}s {tried}. ")
        parts += _training(each)
    return parts


def _variations(results: Results) -> Paragraph:
    study, parts = results.study, Paragraph()
    if echoed := [
        results.name(model.series or model.name) for model in study.models if model.echo and not model.control
    ]:
        parts += [f"Being causal, {listed(list(dict.fromkeys(echoed)))} read each sentence twice", ECHO]
        parts.append(", and the vectors are those of the second copy. ")
    if len(ranks := study.request.probe_rank or ()) > 1:
        parts.append(f"The rank is also varied over {listed(list(map(str, ranks)))}. ")
    if sizes := sorted({task.dataset.own_sentences for task in study.tasks if task.dataset.within}):
        parts.append(f"Learning curves use nested samples of {listed([f'{n:,}' for n in sizes])} sentences. ")
    if any(dataset.shares for dataset in study.datasets):
        parts.append(
            "Where treebanks are joined, the smaller are repeated in each epoch, so that each weighs "
            "about as the "
            "square root of its size. "
        )
    if targets := [
        (results.name(each.name), f"{each.part.sentences:,} sentences") for each in study.datasets[0].targets
    ]:
        parts.append(
            f"Each probe is scored, with no further training, on {_sized(targets)}; a relation that "
            "its source "
            "lacks counts as wrong. "
        )
    return parts


def _sized(treebanks: Sequence[tuple[str, str]]) -> str:
    """Each comes with its sizes, which those that have the same share."""
    by_sizes: dict[str, list[str]] = {}
    for name, sizes in dict.fromkeys(treebanks):
        by_sizes.setdefault(sizes, []).append(name)
    return listed(
        [f"{listed(own)} ({'each with ' * (len(own) > 1)}{sizes})" for sizes, own in by_sizes.items()]
    )


def _data(dataset: Dataset, unit: str, name: Names) -> tuple[str, str]:
    """What is scored, and its sizes."""
    dev, test = (f" of {name(each)}" if each else "" for each in (dataset.dev_from, dataset.test_from))
    if dataset.shares:
        shares = " + ".join(f"{share.sentences:,}" for share in dataset.shares)
        sizes = f"{shares} training {unit}, {dataset.dev.sentences:,}{dev} for development"
    elif dataset.folds:
        sizes = f"{dataset.train.sentences:,} sentences in five-fold cross-validation"
    elif dev:
        sizes = f"{dataset.train.sentences:,} training {unit}, {dataset.dev.sentences:,}{dev} for development"
    else:
        sizes = f"{dataset.train.sentences:,} training and {dataset.dev.sentences:,} development {unit}"
    if dataset.test:
        sizes += f", {dataset.test.sentences:,}{test} for testing"
    splits = ("dev", "test")[: 1 + bool(dataset.test)]
    scored, trained = (
        listed(list(dict.fromkeys(name(dataset.scored_on(s)) for s in splits))),
        dataset.trained(name),
    )
    return f"{scored}, after training on " * (scored != trained) + trained, sizes


def _training(results: Results) -> Paragraph:
    method, training = results.method, results.study.tasks[0].training
    recipe: ProbeRecipe | TuningRecipe
    if method.stacked:
        recipe = training.probe_recipe
        how = _probe(results, recipe)
    else:
        recipe = tuned_with(results.study.tasks[0])
        schedule = (
            _stopped(method, recipe, training.search) if recipe.patience else _scheduled(method, recipe)
        )
        how = ["We use AdamW", ADAMW, schedule, _details(method, recipe)]
    what = (part.format(recipe=recipe) if isinstance(part, str) else part for part in method.description)
    return [*what, *how, *(f"{note} " for note in settings_notes(results))]


def _probe(results: Results, recipe: ProbeRecipe) -> Paragraph:
    parts: Paragraph = []
    if any(result.run.layer == "mix" for result in results.runs):
        parts.append(
            "The layer mix is a softmax-weighted sum of all layers, with separate weights for the two maps. "
        )
        if recipe.alpha_wait:
            parts.append(
                f"These are fixed for {recipe.alpha_wait} steps, and then learn at {recipe.alpha_rate:g} "
                "times the rate of the maps. "
            )
    parts += ["We use AdamW", ADAMW, f" with {PROBE_BATCH} sentences a batch"]
    if recipe.patience:
        return [
            *parts,
            f" and a learning rate of {recipe.rate:g}, divided by ten after each epoch in which development "
            f"loss does not fall. Training stops after {recipe.patience} such epochs in a row or "
            f"{recipe.epochs} in all, and the weights with the lowest development loss are kept. ",
        ]
    changes = ["each dimension is standardised on the training words and halved"] * recipe.standardise
    changes += [
        "pairs of words are weighted by the inverse of their gold distance"
    ] * recipe.favour_near_pairs
    epochs = listed([str(n) for n in sorted({r.run.epochs for r in results.runs + results.aside} - {0})])
    return [
        *parts,
        f" for {epochs} epochs; the learning rate rises linearly to {recipe.rate:g} over the first tenth of "
        "the steps and falls linearly to zero. ",
        *([f"Unlike in the original, {', and '.join(changes)}. "] if changes else []),
    ]


def _rates(method: Method, recipe: TuningRecipe) -> str:
    encoder = f" for the head and {recipe.encoder_rate:g} for the encoder{recipe.scaling}"
    return f"{recipe.head_rate:g}{encoder * method.tunes}"


def _scheduled(method: Method, recipe: TuningRecipe) -> str:
    return (
        f" for {counted(recipe.epochs, 'epoch')} with {recipe.batch} sentences a batch, and keep the last "
        f"weights. The learning rate rises linearly over {recipe.peak:.0%} of the steps to "
        f"{_rates(method, recipe)}, then falls linearly to zero. "
    )


def _stopped(method: Method, recipe: TuningRecipe, searched: bool) -> str:
    settings = [
        *([f"{recipe.units} units a layer"] if recipe.units else []),
        f"batches of {recipe.batch}",
        f"dropout {recipe.dropout:g}",
        f"a learning rate of {_rates(method, recipe)}",
    ]
    chosen = "settings chosen from that paper's grid by development loss" if searched else listed(settings)
    return (
        f" with {chosen}. Training stops after {counted(recipe.patience or 0, 'epoch')} without a lower "
        f"development loss or {recipe.epochs} in all, and the weights with the lowest are kept. "
    )


def _details(method: Method, recipe: TuningRecipe) -> str:
    details = [
        (recipe.patience and recipe.peak, f"The rate rises over {recipe.peak:.0%} of the first epoch. "),
        (recipe.damped, "The rate of each bilinear form is divided by the square root of its dimension. "),
        (recipe.centred, "Word vectors are centred within each sentence. "),
        (recipe.norm, "A layer norm precedes the head. "),
        (recipe.clip, f"Gradients are clipped at {recipe.clip}. "),
        (recipe.frozen_epochs, "The encoder is frozen in the first epoch. "),
        (method.tunes and not recipe.tune_word_embeddings, "The word embeddings stay frozen. "),
    ]
    return "".join(text for applies, text in details if applies)


def as_text(parts: Paragraph) -> str:
    return "".join(part if isinstance(part, str) else f" ({part.short})" for part in parts) + "\n"


def as_latex(parts: Paragraph) -> str:
    """Sloppy, or a model's id would reach into the margin of a narrow column."""
    text = "".join(breakable(p) if isinstance(p, str) else rf"~\citep{{{p.key}}}" for p in parts)
    return f"\\begin{{sloppypar}}\n{text}\n\\end{{sloppypar}}\n"


def as_bibtex(parts: Paragraph) -> str:
    return "\n".join(dict.fromkeys(part.bibtex() for part in parts if isinstance(part, Work)))
