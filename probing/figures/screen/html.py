"""A chart as an interactive page that needs no network."""

import json
from html import escape
from urllib.parse import quote

from plotly.offline import get_plotlyjs

from probing.figures.layout.typography import printable
from probing.figures.screen.plots import plotly_json
from probing.figures.spec.charts import Chart

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>body {{ max-width: 1000px; margin: 2em auto; font: 14px/1.5 Arial, sans-serif; }}</style>
{library}
</head>
<body>
<div id="chart"></div>
<p>{caption}</p>
<script>Plotly.newPlot("chart", {figure});</script>
</body>
</html>
"""


def chart_html(chart: Chart, plotly_js: str | None = None) -> str:
    """`plotly_js` is the relative path of a copy of plotly.js; without it the page holds its own."""
    figure = plotly_json(chart) | {"config": {"responsive": True, "displaylogo": False}}
    if plotly_js is None:
        library = f"<script>{get_plotlyjs()}</script>"
    else:
        library = f'<script src="{quote(plotly_js)}" charset="utf-8"></script>'
    return _PAGE.format(
        title=escape(printable(chart.title or chart.name)),
        caption=escape(printable(chart.caption)),
        library=library,
        figure=json.dumps(figure, sort_keys=True, default=float).replace("<", "\\u003c"),
    )
