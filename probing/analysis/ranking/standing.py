"""What stands for one model under a layer rule: its runs, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probing.analysis.predictions import stacked_terms
from probing.analysis.ranking.rules import layers_for
from probing.analysis.results import Result, Results
from probing.analysis.statistics import bootstrap
from probing.methods.layer_names import Layer
from probing.methods.metrics import Metric
from probing.store.records import Task


@dataclass(frozen=True)
class Standing:
    task: Task
    layer: Layer
    seeds: tuple[int, ...]
    terms: np.ndarray  # of the metric that ranks: [2, layers, seeds, sentences]
    by_seed: dict[str, list[float]]  # every metric, with each sentence at its cross-fitted layer
    scored: tuple[Result, ...]  # the runs that those come from
    trained: tuple[Result, ...]  # all that the rule needed


def best_layer(runs: Sequence[Result], metric: Metric) -> Layer:
    """The layer with the best mean dev score; of equals, the first."""
    by_layer: dict[Layer, list[float]] = {}
    for result in runs:
        by_layer.setdefault(result.run.layer, []).append(
            metric.sign * result.run.scores["dev"].get(metric.name, 0)
        )
    return max(by_layer, key=lambda layer: round(sum(by_layer[layer]) / len(by_layer[layer]), 9))


def merit_samples(terms: Sequence[np.ndarray], metric: Metric) -> list[bootstrap.Sample]:
    """From each model's [2, layers, seeds, sentences]. Scores are signed, so that higher is better."""
    totals = terms[0][1, 0, 0]
    shared = all((each[1] == totals).all() for each in terms)  # those of F1 differ by run
    hits = [metric.sign * metric.scale / 100 * each[0] for each in terms]
    return bootstrap.resample(hits, totals if shared else [each[1] for each in terms])


def standing_of(results: Results, task: Task, rule: str, metric: Metric, split: str) -> Standing | None:
    """None until every run that the rule needs has finished. Damaged predictions raise."""
    layers = layers_for(task, rule)
    seeds = sorted({run.seed for run in task.runs})
    found = {(r.run.layer, r.run.seed): r for r in results.of(task)}
    if not layers or any((layer, seed) not in found for layer in layers for seed in seeds):
        return None

    def terms_at(some: Sequence[Layer], wanted: Metric) -> np.ndarray:
        return stacked_terms(results.home, [[found[at, s].run for s in seeds] for at in some], split, wanted)

    trained = tuple(found[layer, seed] for layer in layers for seed in seeds)
    layer = best_layer(trained, metric)
    candidates = layers if split == "dev" else [layer]
    terms = terms_at(candidates, metric)
    places, chosen = np.unique(bootstrap.cross_fit(metric.sign * terms[0], terms[1]), return_inverse=True)
    used = [candidates[at] for at in places]
    by_seed = {}
    for each in dict.fromkeys([*results.method.metrics, metric]):
        picked = np.take_along_axis(terms_at(used, each), chosen[None, None, None], axis=1)[:, 0]
        by_seed[each.name] = list(map(each.ratio, *picked))  # from [2, seeds, sentences]
    scored = tuple(found[at, seed] for at in used for seed in seeds)
    return Standing(task, layer, tuple(seeds), terms, by_seed, scored, trained)
