"""A chart, tree or table as the bytes of a file: the one door for downloads and exports.

matplotlib and Plotly are imported only when a format needs them. The same item gives the same bytes.
"""

from probing.errors import InputError
from probing.figures.latex.booktabs import table_latex
from probing.figures.latex.document import latex_document
from probing.figures.latex.tikz import tree_latex
from probing.figures.layout.page import points
from probing.figures.plain_files import csv_text, table_csv, table_markdown, tree_conllu
from probing.figures.spec.charts import Chart
from probing.figures.spec.items import Item
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import TreeDiagram

__all__ = [
    "MIME",
    "Item",
    "csv_text",
    "formats",
    "latex_document",
    "plotly_js_bytes",
    "render",
    "render_all",
]

MIME = {
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "png": "image/png",
    "csv": "text/csv",
    "html": "text/html",
    "tex": "application/x-tex",
    "md": "text/markdown",
    "conllu": "text/plain",
}
_PICTURES = ("pdf", "svg", "png")


def formats(item: Item) -> tuple[str, ...]:
    """The file suffixes that the item can take, the most useful first."""
    if isinstance(item, Table):
        return ("tex", "md", "csv")
    if isinstance(item, TreeDiagram):
        return ("svg", "pdf", "tex", "conllu")
    return ("pdf", "svg", "png", "csv", "html")


def render(item: Item, format: str, width: str = "column") -> bytes:
    """One file. `width` is "column" (7.7 cm) or "full" (16 cm)."""
    if format not in formats(item):
        raise InputError(f"{item.name} cannot be saved as {format!r}. Choose {', '.join(formats(item))}.")
    return _render(item, (format,), width, None)[format]


def render_all(item: Item, width: str = "column", plotly_js: str | None = None) -> dict[str, bytes]:
    """Every format of the item, from one layout.

    `plotly_js` is the path, relative to the HTML file, at which the caller saves `plotly_js_bytes()`.
    Without it each HTML file carries its own copy, of about 5 MB.
    """
    return _render(item, formats(item), width, plotly_js)


def plotly_js_bytes() -> bytes:
    from plotly.offline import get_plotlyjs

    return get_plotlyjs().encode()


def _render(item: Item, wanted: tuple[str, ...], width: str, plotly_js: str | None) -> dict[str, bytes]:
    points(width)  # refuses an unknown width, also for the formats that have none
    pictures: dict[str, bytes] = {}
    if not isinstance(item, Table) and (drawn := [format for format in wanted if format in _PICTURES]):
        from probing.figures.paper.drawing import picture_files

        pictures = picture_files(item, drawn, width)
    return {
        format: pictures[format] if format in pictures else _text(item, format, width, plotly_js).encode()
        for format in wanted
    }


def _text(item: Item, format: str, width: str, plotly_js: str | None) -> str:
    if isinstance(item, Table):
        if format == "tex":
            return table_latex(item, width)
        return table_markdown(item) if format == "md" else table_csv(item)
    if isinstance(item, TreeDiagram):
        return tree_latex(item, width) if format == "tex" else tree_conllu(item)
    return csv_text(item.rows()) if format == "csv" else _html(item, plotly_js)


def _html(chart: Chart, plotly_js: str | None) -> str:
    from probing.figures.screen.html import chart_html

    return chart_html(chart, plotly_js)
