"""Heatmaps drawn by Plotly."""

from collections import Counter
from collections.abc import Iterable

from probing.figures.layout.scales import categories, colour_scale
from probing.figures.layout.typography import sans_width, shorten
from probing.figures.screen import parts
from probing.figures.screen.parts import NARROWEST, Json, literal
from probing.figures.spec.charts import Heatmap
from probing.figures.spec.styles import Theme

_COLOUR_BAR = 62


def heatmap(chart: Heatmap, theme: Theme) -> tuple[list[Json], Json]:
    rows, columns = len(chart.row_labels), len(chart.column_labels)
    scale = colour_scale(chart)
    values = [parts.numbers(row) for row in chart.values]
    down, row_height = parts.names_down(chart.row_labels, chart.y_label, theme)
    row_height = max(row_height + 5, min(32, 420 // max(rows, 1))) if rows <= 45 else 12
    names = [shorten(name, 130, parts.SIZE) for name in chart.column_labels]
    if rows > 45:
        down["ticktext"] = [literal(shorten(name, 130, 10)) for name in chart.row_labels]
        down["tickfont"]["size"] = 10
    room = NARROWEST - 50 - min(185, max((sans_width(name, 12) for name in chart.row_labels), default=0))
    widest = max((sans_width(name, parts.SIZE) for name in names), default=0)
    upright = widest + 4 > room / max(columns, 1) and not all(name.isdigit() for name in names)
    across: Json = parts.axis(categories(names), chart.x_label, theme, room, grid=False) | {
        "type": "category",
        "showline": False,
        **(parts.UPRIGHT_IF_NARROW if upright else {"tickangle": 0}),
        "tickfont": {"size": 12 if not upright or columns <= 20 else 10, "color": theme.ink},
    }
    # Where a narrow page cannot hold every name, Plotly shows as many as fit, and more on zooming in.
    if upright and room / columns >= 8.5:
        across["dtick"] = 1
    above = _COLOUR_BAR if chart.value_label else _COLOUR_BAR - 16
    below = (widest + 14 if upright else 30) + 24 * parts.line_count(across["title"]["text"])
    layout = parts.frame(chart, theme, rows * row_height + below, above=above)
    ramp = theme.ramp[::-1] if chart.reverse else theme.ramp
    gap = 1 if max(rows, columns) <= 45 else 0
    trace: Json = {
        "type": "heatmap",
        "x": _distinct(map(literal, names)),
        "y": _distinct(map(literal, chart.row_labels)),
        "z": values,
        "zmin": scale.low,
        "zmax": scale.high,
        "xgap": gap,
        "ygap": gap,
        "colorscale": [[i / (len(ramp) - 1), colour] for i, colour in enumerate(ramp)],
        "hoverongaps": False,
        "hovertemplate": (
            f"{_prefix(chart.y_label)}<b>%{{y}}</b><br>{_prefix(chart.x_label)}<b>%{{x}}</b><br>"
            f"{_prefix(chart.value_label)}%{{z:,.{chart.decimals}f}}<extra></extra>"
        ),
        "colorbar": {
            "orientation": "h",
            "title": {
                "text": literal(shorten(chart.value_label, 380, 12)),
                "side": "top",
                "font": {"size": 12},
            },
            "thickness": 9,
            "lenmode": "pixels",
            "len": 220,
            "x": 1,
            "xanchor": "right",
            "xpad": 0,
            # Anchored by its bottom, the bar makes Plotly push the title off the page.
            "y": 1 + (above - 6) / (max(rows, 1) * row_height),
            "yanchor": "top",
            "ypad": 4,
            "outlinewidth": 0,
            "tickangle": 0,
            "tickfont": {"size": 11, "color": theme.soft},
            **parts.ticks(scale),
        },
    }
    if chart.show_values and columns <= 26:
        trace["text"] = [["" if v is None else f"{v:z.{chart.decimals}f}" for v in row] for row in values]
        trace["texttemplate"] = "%{text}"
    return [trace], layout | {"xaxis": across, "yaxis": down | {"type": "category"}}


def _prefix(label: str) -> str:
    return literal(label).replace("%", "&#37;") + ": " if label else ""


def _distinct(labels: Iterable[str]) -> list[str]:
    """Plotly merges equal categories, so a repeated word gets zero-width spaces after it."""
    seen: Counter[str] = Counter()
    result = []
    for label in labels:
        result.append(label + "\u200b" * (seen[label.rstrip("\u200b")] + 1))
        seen[label.rstrip("\u200b")] += label.count("\u200b") + 1
    return result
