"""Where a model keeps syntax: scores by layer, the mix and its weights, and each relation by layer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from probing.analysis.errors.mistakes import commonest_relations
from probing.analysis.errors.words import predicted_of, scored_of
from probing.analysis.ranking.standing import best_layer
from probing.analysis.results import Result, Results
from probing.errors import StoreError
from probing.methods.layer_names import Layer
from probing.methods.method import Method
from probing.methods.metrics import RELACC, Metric
from probing.store.records import Model, Task


@dataclass(frozen=True)
class Spread:
    """One number over seeds."""

    mean: float
    std: float | None
    low: float  # the lowest seed
    high: float


@dataclass(frozen=True)
class Curve:
    task: Task
    layers: dict[int, Spread]
    best: int | None  # by dev, whichever split the curve shows
    mix: Spread | None
    alpha: dict[str, tuple[Spread, ...]]  # `structure` and `relations`, by layer; empty without a mix

    @property
    def model(self) -> Model:
        return self.task.model


@dataclass(frozen=True)
class RelationLayers:
    relations: tuple[str, ...]  # commonest first
    words: tuple[int, ...]
    layers: tuple[Layer, ...]
    accuracy: np.ndarray  # [relations, layers]; NaN where a layer's predictions are damaged


def spread(values: Sequence[float]) -> Spread:
    mean = fmean(values)
    std = math.dist(values, [mean] * len(values)) / math.sqrt(len(values) - 1) if len(values) > 1 else None
    return Spread(mean, std, min(values), max(values))


def finished_layers(results: Results, task: Task) -> dict[Layer, list[Result]]:
    """The runs of each layer whose seeds have all finished, so that every mean is over the same seeds."""
    layers: dict[Layer, list[Result]] = {}
    for result in results.of(task):
        layers.setdefault(result.run.layer, []).append(result)
    seeds = len({run.seed for run in task.runs})
    order = sorted(layers, key=lambda layer: np.inf if layer == "mix" else layer)
    return {layer: layers[layer] for layer in order if len(layers[layer]) == seeds}


def layer_curves(
    results: Results, treebank: str, metric: str | None = None, split: str = "dev"
) -> list[Curve]:
    """A curve for each model and control that has finished a layer."""
    score, split = results.method.metric(metric), results.split(treebank, split)
    curves = []
    for task in results.tasks(treebank):
        if not (layers := finished_layers(results, task)):
            continue
        scores = {
            at: spread([r.run.scores[split].get(score.name, np.nan) for r in runs])
            for at, runs in layers.items()
        }
        alphas = [result.run.alpha for result in layers.pop("mix", []) if result.run.alpha]
        best = best_layer([r for runs in layers.values() for r in runs], score) if layers else None
        curves.append(
            Curve(
                task=task,
                layers={at: each for at, each in scores.items() if isinstance(at, int)},
                best=best if isinstance(best, int) else None,
                mix=scores.get("mix"),
                alpha={
                    part: tuple(map(spread, zip(*(alpha[part] for alpha in alphas), strict=True)))
                    for part in (alphas[0] if alphas else ())
                },
            )
        )
    return curves


def word_metrics(method: Method) -> list[Metric]:
    """Those that can be broken down by relation, with that of the relation itself first."""
    return sorted((metric for metric in method.metrics if metric.by_word), key=lambda each: each != RELACC)


def relations_by_layer(
    results: Results, treebank: str, model: str, metric: Metric, split: str = "dev"
) -> RelationLayers:
    """Each layer's score on the words of each gold relation, as a mean over seeds."""
    split = results.split(treebank, split)
    layers = finished_layers(results, results.task(treebank, model))
    scored = scored_of(results.home, results.dataset(treebank).scored[split])
    order = commonest_relations(scored)
    sizes = np.bincount(scored.gold.labels)[order]
    accuracy = np.full((len(order), len(layers)), np.nan)
    for column, runs in enumerate(layers.values()):
        try:
            right = np.mean([predicted_of(results.home, run, split).hits(metric) for run in runs], axis=0)
        except StoreError:
            continue
        accuracy[:, column] = metric.scale * np.bincount(scored.gold.labels, right)[order] / sizes
    names = tuple(scored.relations[at] for at in order)
    return RelationLayers(names, tuple(sizes.tolist()), tuple(layers), accuracy)
