"""A model's score along one more axis than its layers: training sentences, probe rank, or training step."""

import functools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from probing.analysis.ranking.ranks import RankedModel, entries_of
from probing.analysis.ranking.rules import resolve_rule
from probing.analysis.ranking.standing import standing_of
from probing.analysis.results import Results
from probing.errors import StoreError
from probing.methods.metrics import Metric
from probing.store.records import Task

Axis = Callable[[Task, Task], int | None]  # where a task lies on the sweep of a main task, if it does


def by_size(task: Task, main: Task) -> int | None:
    alike = (task.model, task.training) == (main.model, main.training)
    return task.dataset.own_sentences if alike else None


def by_rank(task: Task, main: Task) -> int | None:
    alike = (task.model, task.dataset) == (main.model, main.dataset)
    return task.training.probe_recipe.rank if alike and task.method.stacked else None


def by_step(task: Task, main: Task) -> int | None:
    return task.model.step if task.model.series == main.model.series and not task.aside else None


@dataclass(frozen=True)
class Sweep:
    label: str
    model: str  # whose colour it has
    points: dict[int, RankedModel]  # ascending; gaps are to the last


@functools.lru_cache(maxsize=128)
def sweeps(
    results: Results,
    treebank: str,
    axis: Axis,
    rule: str | None = None,
    metric: str | None = None,
    split: str | None = None,
) -> list[Sweep]:
    """Those that have at least two finished points."""
    rule, score, split = (
        resolve_rule(results, rule),
        results.method.metric(metric),
        results.split(treebank, split),
    )
    tasks = [task for task in results.study.tasks if task.dataset.name == treebank and not task.model.control]
    mains = {task.model.series or task.model.name: task for task in tasks if not task.aside}  # a series' last
    found = []
    for main in mains.values():
        standings = {}
        for task in tasks:
            with suppress(StoreError):
                if (at := axis(task, main)) is not None and (
                    own := standing_of(results, task, rule, score, split)
                ):
                    standings[at] = own
        if len(places := sorted(standings, reverse=True)) > 1:
            entries = entries_of([standings[at] for at in places], 1, score)
            label = results.name(main.model.series if axis is by_step else main.model.name)
            found.append(Sweep(label, main.model.name, dict(zip(places[::-1], entries[::-1], strict=True))))
    return found


def last_doubling(curve: Sweep, metric: Metric) -> str:
    """From the sample that is nearest to half of the largest."""
    *smaller, most = curve.points
    half = min(smaller, key=lambda size: abs(math.log2(2 * size / most)))
    entry = curve.points[half]
    gain = f"{metric.text(entry.gap or 0)} {metric.noun}"
    if entry.gap_low is not None and entry.gap_high is not None:
        gain += f" (95% interval {metric.text(entry.gap_low)} to {metric.text(entry.gap_high)})"
    if 2 * half == most:
        return f"The last doubling, from {half:,} to {most:,} sentences, gained {curve.label} {gain}."
    doubling = metric.text((entry.gap or 0) / math.log2(most / half))
    return f"From {half:,} to {most:,} sentences {curve.label} gained {gain}, which is {doubling} a doubling."
