"""How alike two treebanks' probes are: the mean principal angle between the row spaces of their maps."""

import functools
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from probing.analysis.maps import raw_maps
from probing.analysis.results import Results
from probing.methods.layer_names import middle_layer
from probing.store.records import Task


@dataclass(frozen=True)
class Angles:
    model: str
    layer: int
    treebanks: tuple[str, str]
    degrees: dict[str, float]  # by map, as means over seeds


def _layer(task: Task) -> int | None:
    """Two probes must read one space, so mixes have no angle. The middle layer, or the nearest to it."""
    middle = middle_layer(task.model.num_layers)
    return min(
        (run.layer for run in task.runs if run.layer != "mix"), key=lambda at: abs(at - middle), default=None
    )


@functools.lru_cache(maxsize=8)
def angles(results: Results) -> list[Angles]:
    """In the space of the raw vectors, between probes of the same seed."""
    from scipy.linalg import orth, svdvals

    found = []
    for model in (model.name for model in results.study.models if not model.control):
        tasks = [
            task for name in results.treebanks for task in results.tasks(name) if task.model.name == model
        ]
        if (layer := _layer(tasks[0])) is None:
            continue
        bases = {
            task.dataset.name: {
                result.run.seed: {
                    name: orth(own.weights[0].T)
                    for name, own in raw_maps(results.home, result.run)[0].items()
                }
                for result in results.of(task)
                if result.run.layer == layer
            }
            for task in tasks
        }
        for one, other in combinations(bases, 2):
            if pairs := [
                (own, bases[other][seed]) for seed, own in bases[one].items() if seed in bases[other]
            ]:
                degrees = {
                    name: fmean(
                        np.degrees(np.arccos(svdvals(a[name].T @ b[name]).clip(0, 1))).mean()
                        for a, b in pairs
                    )
                    for name in pairs[0][0]
                }
                found.append(Angles(model, layer, (one, other), degrees))
    return found
