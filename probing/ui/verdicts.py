"""The sentences that Layers and Tokens lead with."""

from collections.abc import Collection, Mapping

from probing.analysis.layers import layer_curves
from probing.analysis.results import Results
from probing.analysis.wording import listed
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


def tokens_verdict(reports: Mapping[str, TokenReport]) -> str:
    shown = {model: round(report.fragmentation, 2) for model, report in reports.items()}
    fewest, most = min(shown.values()), max(shown.values())
    least = [model for model in shown if shown[model] == fewest]
    against = f", against up to {most:.2f} for the others" * (most > fewest)
    return f"{listed(least, 3)} make{'s' * (len(least) == 1)} {fewest:.2f} subwords per word{against}."
