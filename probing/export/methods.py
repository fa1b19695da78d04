"""The methods paragraph, filled in from what the runs record."""

from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.rules import resolve_rule
from probing.analysis.results import Results
from probing.analysis.wording import counted, listed
from probing.export.task_methods import recipe_details, task_paragraph
from probing.figures.latex.escaping import escape
from probing.methods.recipes import PROBE_BATCH, PROBE_RANK, PROBE_RECIPES, parser_recipe
from probing.methods.works import ADAMW, BIAFFINE, DEPPROBE, SORT_BY_STRUCTURE, Paragraph, Work
from probing.store.records import Dataset, Training

_SPLITS = {"dev": "the development set", "test": "the test set", "5-fold": "the held-out folds"}
_RULES = {
    "middle": "at their middle layer",
    "best": "at their best layer, which is chosen on other sentences than those that score it",
    "mix": "by the layer mix",
    "last": "by these scores",
}
_COUNTING = {
    "parsing": "Scores count punctuation and ignore relation subtypes",
    "ner": "Scores are micro F1 over entities with their exact span and type",
}


def paragraph(results: Results) -> Paragraph:
    study, runs = results.study, [result.run for result in results.runs]
    training, rule = study.tasks[0].training, resolve_rule(results)
    rankings = [ranking for ranking in overall(results).rankings if ranking.entries]
    by_models: dict[str, list[str]] = {}
    for ranking in rankings:
        names = listed(sorted((entry.model for entry in ranking.entries), key=results.slot))
        by_models.setdefault(names, []).append(
            _data(results.dataset(ranking.treebank), "pairs" if training.task == "nli" else "sentences")
        )
    tried = "; ".join(f"{names} on {listed(data)}" for names, data in by_models.items())
    splits = listed(sorted({_SPLITS[ranking.split] for ranking in rankings} or {_SPLITS["dev"]}))
    seeds = sorted({run.seed for run in runs})
    versions = listed(sorted({run.versions.get("treeprobe", "") for run in runs}))
    parts: Paragraph = [f"We evaluate {tried}. " if tried else "(No model has finished yet.) "]
    if training.task != "parsing":
        parts += task_paragraph(results, training)
    else:
        parts += _probe(results, training) if training.method == "probe" else _parser(training)
    if uncased := [model.name for model in study.models if model.uncased and not model.control]:
        parts.append(f"For {listed(uncased)}, words are lower-cased and lose their accents. ")
    counting = _COUNTING.get(training.task, "Scores are accuracies")
    parts.append(
        f"Models are ranked {_RULES.get(rule, f'at layer {rule}')}, on {splits}. {counting}, "
        f"and are {'means over' if len(seeds) > 1 else 'from'} "
        f"{counted(len(seeds), 'seed')} ({', '.join(map(str, seeds))}). The 95% intervals come from a paired "
        f"bootstrap over sentences{', with the variance between seeds added' if len(seeds) > 1 else ''}. "
        "A model's rank is one plus the number of models that beat it in Holm-corrected paired tests. "
    )
    if "random" in study.request.controls:
        parts.append("Each architecture is also run with random weights, as a control. ")
    if "neighbour" in study.request.controls:
        parts.append("A baseline attaches each word to its neighbour. ")
    devices = listed(sorted({run.device.partition(": ")[2] or run.device for run in runs}))
    return [*parts, f"All runs used treeprobe {versions} in {training.precision} ({devices})."]


def _data(dataset: Dataset, unit: str) -> str:
    if dataset.folds:
        sizes = f"{dataset.train.sentences:,} sentences in five-fold cross-validation"
    else:
        sizes = f"{dataset.train.sentences:,} training and {dataset.dev.sentences:,} development {unit}"
    return f"{dataset.name} ({sizes}{f', {dataset.test.sentences:,} for testing' if dataset.test else ''})"


def _probe(results: Results, training: Training) -> Paragraph:
    recipe = PROBE_RECIPES[training.recipe]
    parts: Paragraph = [
        *("Following Sort by Structure", SORT_BY_STRUCTURE, ", we train DepProbe", DEPPROBE),
        " on the frozen encoders, with each word as the mean of its subword pieces. One linear map of rank "
        f"{PROBE_RANK} predicts tree distances as squared Euclidean distances, another relations; "
        "the tree is the minimum spanning tree, directed away from the predicted root. ",
    ]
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
    epochs = listed([str(n) for n in sorted({r.run.epochs for r in results.runs} - {0})])
    return [
        *parts,
        f" for {epochs} epochs; the learning rate rises linearly to {recipe.rate:g} over the first tenth of "
        "the steps and falls linearly to zero. Unlike in the original, each dimension is standardised on the "
        "training words and halved, and pairs of words are weighted by the inverse of their gold distance. ",
    ]


def _parser(training: Training) -> Paragraph:
    recipe = parser_recipe(training.method, training.recipe, training.epochs)
    tuned = training.method == "parser"
    rates = f"{recipe.head_rate:g}" + (
        f" for the head and {recipe.encoder_rate:g} for the encoder" if tuned else ""
    )
    return [
        *("We train a biaffine parser", BIAFFINE),
        f" on the last layer of each {'fine-tuned' if tuned else 'frozen'} encoder, with each word as the "
        "mean of its subword pieces, and decode the best single-rooted tree by Chu-Liu-Edmonds. We use AdamW",
        ADAMW,
        f" for {counted(recipe.epochs, 'epoch')} with {recipe.batch} sentences a batch, and keep the last "
        f"weights. The learning rate rises linearly over {recipe.peak:.0%} of the steps to {rates}, then "
        "falls linearly to zero. " + recipe_details(recipe, tuned),
    ]


def as_text(parts: Paragraph) -> str:
    return "".join(part if isinstance(part, str) else f" ({part.short})" for part in parts) + "\n"


def as_latex(parts: Paragraph) -> str:
    return (
        "".join(escape(part) if isinstance(part, str) else rf"~\citep{{{part.key}}}" for part in parts) + "\n"
    )


def as_bibtex(parts: Paragraph) -> str:
    return "\n".join(part.bibtex() for part in parts if isinstance(part, Work))
