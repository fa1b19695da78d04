"""The scatter of probe against parser, and the table of how well they agree."""

from collections.abc import Mapping

import numpy as np

from probing.analysis.agreement.ordering import MIN_POINTS, Agreement, Within, agree
from probing.analysis.agreement.points import Pair, Pairs
from probing.analysis.agreement.published import MULTILINGUAL
from probing.analysis.wording import listed
from probing.figures.spec.charts import Point, ScatterChart, Trend
from probing.figures.spec.tables import Cell, Score, Table
from probing.figures.views.captions import file_name

_OUTLIER = 2.0  # standard deviations of the residuals
_MOST_OUTLIERS = 5


def agreement_scatter(pairs: Pairs, slots: Mapping[str, int] | None = None) -> ScatterChart:
    """`slots` keeps the colours that models have in a study; other models get free ones."""
    everyone = pairs.points + pairs.left_out
    groups = {point.model: _group(pairs, point.model) for point in everyone}
    styles = dict(slots or {})
    # Sorted, so that leaving a model out changes no colour and no marker.
    for label in sorted({groups[model] or model for model in groups} - set(styles), key=_multilingual_first):
        styles[label] = max(styles.values(), default=-1) + 1
    ordered = sorted(everyone, key=lambda point: (point.treebank, styles[groups[point.model] or point.model]))
    several = len({point.treebank for point in everyone}) > 1
    fit, outliers = _fit(pairs.points)
    left_out = set(pairs.left_out)
    points = [
        Point(
            x=point.predictor,
            y=point.parser,
            model=pairs.name(point.model),
            style=styles[groups[point.model] or point.model],
            shape=pairs.name(point.treebank) if several else "",
            group=groups[point.model],
            x_error=point.predictor_std,
            y_error=point.parser_std,
            label=_label(pairs, point, several) if point in outliers else "",
            faded=point in left_out,
        )
        for point in ordered
    ]
    found, each = agree(pairs), "treebank and model" if several else "model"
    agreed = "" if found.pearson is None else f" (ρ = {found.pearson:.2f}, τw = {found.tau_w:.2f})"
    caption = [
        f"Fine-tuned parser LAS against {pairs.predictor.noun} {pairs.metric.label} for each {each}{agreed}."
    ]
    if any(point.x_error or point.y_error for point in points):
        caption.append("Whiskers: SD over seeds.")
    if outliers:
        caption.append(f"Labelled: over {_OUTLIER:g} SD from the fit.")
    if pairs.left_out:
        caption.append(f"Faded and excluded: {_left_out(pairs)}.")
    return ScatterChart(
        name=file_name(pairs.predictor.noun, pairs.metric.name, "against-parser", pairs.source),
        title=f"{pairs.predictor.noun.capitalize()} against fine-tuned parser",
        x_label=f"{pairs.predictor.noun.capitalize()} {pairs.metric.label}",
        y_label="Fine-tuned parser LAS",
        caption=" ".join([*caption, pairs.description]),
        points=points,
        fit=fit,
    )


def agreement_table(pairs: Pairs) -> Table:
    """The predictor beside the baseline of taking the bigger model."""
    found = agree(pairs)
    name = f"{pairs.predictor.noun.capitalize()} {pairs.metric.label}"
    rows: list[list[Cell]] = [[name, found.n, *_pooled(found), *within_cells(found.within)]]
    if found.by_size:
        rows.append(["Bigger model", found.n, None, None, None, None, *within_cells(found.by_size)])
    left_out = f" Left out: {_left_out(pairs)}." if pairs.left_out else ""
    return Table(
        name=file_name("agreement", pairs.predictor.noun, pairs.metric.name, pairs.source),
        title=f"How well the {pairs.predictor.noun} predicts the fine-tuned parser",
        caption=(
            f"Predicting fine-tuned LAS. Pooled: Pearson's ρ and weighted Kendall's τw, with its permutation "
            "p-value. Within treebanks: model pairs ordered correctly, best parser selected, and mean LAS "
            f"lost by the selection.{left_out} {pairs.description}"
        ),
        columns=[
            "Predictor",
            "Points",
            "ρ",
            "τw",
            "p",
            "(τw + 1) / 2",
            "Pairs right",
            "Best picked",
            "LAS lost",
        ],
        rows=rows,
        decimals=2,
    )


def _pooled(found: Agreement) -> list[Cell]:
    if found.p_value is None:
        return [None] * 4
    p_value = "< 0.001" if found.p_value < 0.001 else Score(found.p_value, decimals=3)
    return [found.pearson, found.tau_w, p_value, found.p_better]


def within_cells(within: Within) -> list[Cell]:
    if not within.treebanks:
        return [None] * 3
    share = f" ({within.pairs_right / within.pairs:.0%})" if within.pairs else ""
    right, picks = f"{within.pairs_right:.1f}".removesuffix(".0"), f"{round(within.best_picks, 2):g}"
    return [f"{right} of {within.pairs}{share}", f"{picks} of {within.treebanks}", within.las_lost]


def _left_out(pairs: Pairs) -> str:
    return listed(list(dict.fromkeys(pairs.name(point.model) for point in pairs.left_out)), 8)


def _group(pairs: Pairs, model: str) -> str:
    return "language-specific" if pairs.source == "published" and model not in MULTILINGUAL else ""


def _multilingual_first(label: str) -> tuple[int, str]:
    return (MULTILINGUAL.index(label) if label in MULTILINGUAL else len(MULTILINGUAL), label)


def _label(pairs: Pairs, point: Pair, several: bool) -> str:
    return pairs.name(point.model) + f" ({pairs.name(point.treebank)})" * several


def _fit(points: tuple[Pair, ...]) -> tuple[Trend | None, list[Pair]]:
    """The least-squares line, and the points farthest from it."""
    x, y = np.array([p.predictor for p in points]), np.array([p.parser for p in points])
    if len(points) < MIN_POINTS or np.ptp(x) == 0:
        return None, []
    slope = float(np.cov(x, y)[0, 1] / x.var(ddof=1))
    intercept = float(y.mean() - slope * x.mean())
    misses = y - slope * x - intercept
    far = np.flatnonzero(abs(misses) > max(_OUTLIER * misses.std(ddof=2), 1e-6))
    farthest = sorted(far, key=lambda at: -abs(misses[at]))[:_MOST_OUTLIERS]
    return Trend(slope, intercept), [points[at] for at in farthest]
