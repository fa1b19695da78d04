"""What stands for one model under a layer rule: its runs, and their counts for each sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probing.analysis.predictions import counts_of
from probing.analysis.ranking.rules import layers_for
from probing.analysis.results import Result, Results
from probing.analysis.statistics.bootstrap import cross_fit
from probing.corpus.scoring import COUNTS, scores
from probing.corpus.tag_scoring import tag_score
from probing.methods.layer_names import Layer
from probing.store.records import Task

_HITS = {"las": "labelled", "uas": "heads", "uuas": "edges", "relacc": "relations"}


@dataclass(frozen=True)
class Standing:
    task: Task
    layer: Layer
    seeds: tuple[int, ...]
    counts: np.ndarray  # [seeds, sentences, 5]
    candidates: np.ndarray  # [layers, seeds, sentences, 5], which `counts` are cross-fitted from
    scored: tuple[Result, ...]  # the runs that `counts` come from
    trained: tuple[Result, ...]  # all that the rule needed


def hits(counts: np.ndarray, metric: str) -> np.ndarray:
    return counts[..., COUNTS.index(_HITS[metric]) if metric in _HITS else 1]


def totals(counts: np.ndarray, metric: str) -> np.ndarray:
    """What the hits are out of: words, for UUAS edges, and in other tasks gold plus predicted items."""
    return counts[..., 0] - int(metric == "uuas")


def out_of(counts: Sequence[np.ndarray], metric: str) -> np.ndarray | list[np.ndarray]:
    """For `bootstrap.resample`, from each model's [layers, seeds, sentences, …]. Only F1's differ by run."""
    return [totals(each, metric) for each in counts] if metric == "f1" else totals(counts[0][0, 0], metric)


def score_of(counts: np.ndarray, metric: str) -> float:
    return scores(counts)[metric] if metric in _HITS else tag_score(counts)


def best_layer(runs: Sequence[Result], metric: str) -> Layer:
    """The layer with the highest mean dev score; of equals, the first."""
    by_layer: dict[Layer, list[float]] = {}
    for result in runs:
        by_layer.setdefault(result.run.layer, []).append(result.run.scores["dev"][metric])
    return max(by_layer, key=lambda layer: round(sum(by_layer[layer]) / len(by_layer[layer]), 9))


def standing_of(results: Results, task: Task, rule: str, metric: str, split: str) -> Standing | None:
    """None until every run that the rule needs has finished. Damaged predictions raise."""
    layers = layers_for(task, rule)
    seeds = sorted({run.seed for run in task.runs})
    found = {(r.run.layer, r.run.seed): r for r in results.select(task.dataset.name, task.model.name)}
    if not layers or any((layer, seed) not in found for layer in layers for seed in seeds):
        return None
    trained = tuple(found[layer, seed] for layer in layers for seed in seeds)
    layer = best_layer(trained, metric)
    candidates = layers if split == "dev" else [layer]
    # [layers, seeds, sentences, 5]
    counts = np.array(
        [[counts_of(results.home, found[at, s].run, split) for s in seeds] for at in candidates]
    )
    chosen = cross_fit(hits(counts, metric), totals(counts, metric))  # [sentences]
    picked = np.take_along_axis(counts, chosen[None, None, :, None], axis=0)[0]
    scored = tuple(found[candidates[at], seed] for at in np.unique(chosen) for seed in seeds)
    return Standing(task, layer, tuple(seeds), picked, counts, scored, trained)
