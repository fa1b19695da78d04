"""Pairs from the user's own runs, over all studies of a home."""

from probing.analysis.agreement.measured import (
    Measured,
    measure,
    names_for,
    one_sample_each,
    seeds_text,
    sentences_of,
    with_titles,
)
from probing.analysis.agreement.points import Pair, Pairs
from probing.analysis.wording import counted, listed
from probing.errors import InputError
from probing.methods.method import Method
from probing.methods.metrics import LAS, Metric
from probing.methods.table import DEPPROBE, PARSER
from probing.store.home import Home
from probing.store.names import Names, names_of
from probing.store.records import Study
from probing.store.studies import list_studies

_Match = tuple[Measured, Measured]  # a predictor and its parser


def stored_pairs(
    home: Home,
    method: Method = DEPPROBE,
    *,
    metric: Metric = LAS,
    setting: str | None = None,
    study: Study | None = None,
) -> Pairs:
    """The method, a probe at the middle layer, against parsers with the same sentences and model, on dev.

    `metric` is the method's. One setting of recipes and epochs is used: the one with most pairs, or one
    named from `Pairs.settings`. With `study`, only its treebanks, models and setting count, by its names.
    """
    noun = f"middle-layer {method.noun}" if method.layers else method.noun
    studies, notes = list_studies(home)
    sides = []
    for side in (method, PARSER):
        own = study is not None and study.method is side
        # Oldest first, so that a new study renames no point.
        scores, problems = measure(home, ([study] if study else []) + ([] if own else studies[::-1]), side)
        if study is not None:
            asked = {(sentences_of(task.dataset), task.model.identity) for task in study.tasks}
            scores = [score for score in scores if _key(score) in asked]
        sides.append(scores)
        notes += problems
    predictors, parsers = sides
    name = (
        names_for(predictors + parsers, studies)
        if study is None
        else with_titles(names_of(study), study.datasets)
    )

    by_setting: dict[str, list[_Match]] = {}
    for predictor in predictors:
        for parser in parsers:
            if _key(predictor) == _key(parser):
                label = f"{method.noun} with the {predictor.setting}, parser with the {parser.setting}"
                by_setting.setdefault(label, []).append((predictor, parser))
    if setting is not None and setting not in by_setting:
        raise InputError(f"No stored pairs have the setting {setting!r}.")
    settings = sorted(by_setting, key=lambda label: (label != setting, -len(by_setting[label]), label))
    matches = by_setting[settings[0]] if settings else []
    notes += [
        f"Left out {counted(len(by_setting[s]), 'pair')} of another setting: {s}." for s in settings[1:]
    ]

    treebanks, dropped = one_sample_each([predictor for predictor, _ in matches], name)
    matches = [match for match in matches if match[0].sentences in treebanks]
    notes += dropped + _unmatched(predictors, parsers, noun, name)
    points = tuple(_pair(treebanks[match[0].sentences], match, metric, study) for match in matches)
    description = "No stored runs make a pair."
    if matches:
        split = listed(sorted({match[0].task.dataset.split_name("dev") for match in matches}))
        told = []
        for kind, scored in zip((noun, "fine-tuned parser"), zip(*matches, strict=True), strict=True):
            details = [scored[0].hyperparameters] * (study is None)  # a study's methods give them
            told.append(f"{kind}s ({', '.join([*details, seeds_text(scored)])})")
        how = " and ".join(told)
        where = listed(list(dict.fromkeys(name(point.treebank) for point in points)), 6)
        description = f"{how[0].upper()}{how[1:]} on {where} ({split})."
    return Pairs(
        source="stored",
        description=description,
        points=points,
        predictor=method,
        metric=metric,
        notes=tuple(notes),
        settings=tuple(settings),
        name=name,
    )


def _key(score: Measured) -> tuple[object, ...]:
    return (score.sentences, score.task.model.identity)


def _pair(treebank: str, match: _Match, metric: Metric, study: Study | None) -> Pair:
    predictor, parser = match
    x, y, model = predictor.score(metric), parser.score(LAS), predictor.task.model
    name = predictor.model
    if study is not None:
        name = next(each.name for each in study.models if each.identity == model.identity)
        treebank = next(each.title() for each in study.datasets if sentences_of(each) == predictor.sentences)
    runs = tuple(run.id for run in predictor.runs), tuple(run.id for run in parser.runs)
    size = predictor.runs[0].parameters
    return Pair(
        treebank, name, x.mean, y.mean, x.std, y.std, model.num_layers, model.hidden_size, size, *runs
    )


def _unmatched(predictors: list[Measured], parsers: list[Measured], noun: str, name: Names) -> list[str]:
    notes = []
    for scores, others, missing in ((predictors, parsers, "parser"), (parsers, predictors, noun)):
        keys = set(map(_key, others))
        if alone := list(dict.fromkeys(score.place(name) for score in scores if _key(score) not in keys)):
            notes.append(f"No {missing} on the same sentences for {listed(alone, 6)}.")
    folded = {score.place(name) for score in predictors if score.task.dataset.folds}
    if folded & {score.place(name) for score in parsers if not score.task.dataset.folds}:
        notes.append(
            "Probes scored by folds cannot meet parsers scored on a held-out part: give both a dev file."
        )
    return notes
