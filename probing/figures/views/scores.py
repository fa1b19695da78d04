"""The table of a study's runs on further data."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from probing.analysis.layers import spread
from probing.figures.spec.tables import Cell, Score, Table
from probing.request import FULL
from probing.store.records import Study


def scores_table(study: Study, rows: Sequence[Mapping[str, Any]]) -> Table:
    labels, metrics = {task.model.name: task.label for task in study.tasks}, study.method.metrics
    seeds = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["data"]):
        layer = str(row["layer"]) if row["model"] == labels[row["model"]] else None
        seeds[row["data"], row["treebank"], labels[row["model"]], layer].append(row)
    cells: list[list[Cell]] = []
    for key, own in seeds.items():
        found = (spread([row[metric.name] for row in own]) for metric in metrics)
        cells.append(
            [*key, *(Score(s.mean, s.std, decimals=m.decimals) for s, m in zip(found, metrics, strict=True))]
        )
    caption = ["Mean ± standard deviation over seeds."] * (len(study.request.seeds) > 1)
    caption += ["Relations are scored with subtypes."] * (study.request.labels == FULL)
    return Table(
        name="scores",
        columns=["Scored on", "Trained on", "Model", "Layer", *(metric.label for metric in metrics)],
        rows=cells,
        caption=" ".join(caption),
    )
