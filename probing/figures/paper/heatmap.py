"""Heatmaps drawn by matplotlib."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize

from probing.figures.layout.page import TALLEST
from probing.figures.layout.scales import colour_scale, floats, known
from probing.figures.layout.typography import shorten
from probing.figures.paper.fonts import Fonts
from probing.figures.paper.frame import Frame, names_across, names_down, thinned
from probing.figures.paper.sheet import SMALL, Sheet, height_of, wrapped
from probing.figures.spec.charts import Heatmap
from probing.figures.spec.styles import LIGHT
from probing.figures.spec.tables import number_text

_BAR = 120


def heatmap(chart: Heatmap, width: float, fonts: Fonts) -> Axes:
    rows, columns = max(len(chart.row_labels), 1), max(len(chart.column_labels), 1)
    down, needed = names_down(chart.row_labels, width, fonts)
    room = (TALLEST - 170) / rows
    if needed > room:
        names = [shorten(name, 0.46 * width, SMALL, fonts.measure) for name in chart.row_labels]
        down, needed = replace(down, labels=names), 0
    cell_width = Frame(chart, fonts, width, down, rows * SMALL).plot_width / columns
    cell_height = min(room, max(needed + 1.5, SMALL, min(cell_width, 16)))
    frame = Frame(chart, fonts, width, thinned(down, cell_height), rows * cell_height)
    label = wrapped(chart.value_label, width - 2, SMALL, fonts)
    across, upright = names_across(chart.column_labels, frame)
    axes = frame.draw(across, upright=upright, extra=20 + height_of(label, SMALL))
    axes.spines[:].set_visible(False)
    axes.tick_params(length=1.5)

    scale = colour_scale(chart)
    norm = Normalize(scale.low, scale.high)
    ramp = LinearSegmentedColormap.from_list("ramp", LIGHT.ramp[:: -1 if chart.reverse else 1])
    values = np.array([floats(row) for row in chart.values])
    if values.size:
        # Thousands of squares make a slow, large file; at 300 dpi their edges are as sharp as pixels.
        many = values.size > 600
        edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
        gaps = "none" if many else "white"
        axes.pcolormesh(*edges, values, cmap=ramp, norm=norm, edgecolors=gaps, linewidth=0.3, rasterized=many)
    texts = {place: number_text(v, chart.decimals) for place, v in np.ndenumerate(values) if known(v)}
    fits = frame.plot_width / columns - 1.5
    if (
        chart.show_values
        and cell_height >= SMALL
        and all(fonts.measure(t, SMALL) <= fits for t in texts.values())
    ):
        for (row, column), text in texts.items():
            red, green, blue, _ = ramp(norm(values[row, column]))
            ink = "white" if 0.3 * red + 0.59 * green + 0.11 * blue < 0.52 else "black"
            axes.text(column, row, text, size=SMALL, color=ink, ha="center", va="center")

    sheet = axes.figure
    assert isinstance(sheet, Sheet)
    height = sheet.get_figheight() * 72
    centre = min(
        frame.left + frame.plot_width / 2, width - max(_BAR + 30, fonts.measure(label, SMALL)) / 2 - 1
    )
    top = height - 18 - height_of(label, SMALL)
    bar = sheet.add_axes(((centre - _BAR / 2) / width, 1 - (top + 5) / height, _BAR / width, 5 / height))
    bar.imshow([np.linspace(0, 1, 256)], cmap=ramp, aspect="auto", extent=(scale.low, scale.high, 0, 1))
    step = 1 + (sum(fonts.measure(tick, SMALL) + 4 for tick in scale.labels) > _BAR)
    bar.set_xticks(scale.ticks[::step], scale.labels[::step])
    bar.set_yticks([])
    bar.spines[:].set_visible(False)
    sheet.write(centre, top + 23, label, SMALL, ha="center")
    return axes
