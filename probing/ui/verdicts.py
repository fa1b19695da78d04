"""The sentences that Layers and Tokens lead with."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from probing.analysis.layers import Curve, layer_curves
from probing.analysis.results import Results
from probing.analysis.wording import listed
from probing.figures.spec.charts import Heatmap, LineChart
from probing.figures.spec.tables import number_text
from probing.methods.metrics import Metric
from probing.store.caches.tokens import TokenReport


def layers_verdict(
    results: Results, treebank: str, metric: Metric, split: str, models: Collection[str]
) -> str:
    """The peaks are those on dev, as the chart's rings are. Empty where no model has a curve."""
    peaks = [
        (curve.layers[curve.best].mean, curve.best, curve.model)
        for curve in layer_curves(results, treebank, metric.name, split)
        if curve.model.name in models and curve.best is not None and len(curve.layers) > 1
    ]
    peaks.sort(key=lambda peak: -metric.sign * peak[0])
    places = [
        f"{results.name(model.name)} at layer {layer} of {model.num_layers} "
        f"({number_text(score, metric.decimals)})"
        for score, layer, model in peaks
    ]
    where = "" if split == "dev" else f" The layers are chosen on dev, and scored on {split}."
    return f"{metric.label} peaks for {listed(places, 3)}.{where}" if places else ""


def peaks_verdict(chart: LineChart, score: str, axis: str, decimals: int = 1) -> str:
    """Where each line is highest, as the chart shows it."""
    peaks = []
    for line in chart.lines:
        scores = np.array(line.y, float)
        peaks.append((float(np.nanmax(scores)), line.x[int(np.nanargmax(scores))], line.label))
    peaks.sort(key=lambda peak: -peak[0])
    places = [f"{label} at {axis} {x:,} ({number_text(y, decimals)})" for y, x, label in peaks]
    return f"{score} is highest for {listed(places, 3)}."


def alpha_verdict(name: str, curve: Curve) -> str:
    means = {part: [each.mean for each in weights] for part, weights in curve.alpha.items()}
    places = [f"layer {own.index(max(own))} most for {part}" for part, own in means.items()]
    return f"The mix of {name} weights {listed(places, 3)}."


def relations_verdict(name: str, heatmap: Heatmap) -> str:
    """Of the three most frequent relations."""
    places = []
    for relation, row in zip(heatmap.row_labels[:3], heatmap.values, strict=False):
        known = [(v, at) for v, at in zip(row, heatmap.column_labels, strict=True) if v and not math.isnan(v)]
        if best := max((each for each in known if each[1] != "mix"), key=lambda each: each[0], default=None):
            places.append(f"{relation.rpartition(' ')[0]} at layer {best[1]}")
    return f"In {name}, {heatmap.value_label} is highest for {listed(places, 3)}." if places else ""


def tokens_verdict(reports: Mapping[str, TokenReport]) -> str:
    shown = {model: round(report.fragmentation, 2) for model, report in reports.items()}
    fewest, most = min(shown.values()), max(shown.values())
    least = [model for model in shown if shown[model] == fewest]
    against = f", against up to {most:.2f} for the others" * (most > fewest)
    return f"{listed(least, 3)} make{'s' * (len(least) == 1)} {fewest:.2f} subwords per word{against}."
