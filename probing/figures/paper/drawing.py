"""Charts and trees drawn by matplotlib, at the size at which an ACL paper prints them."""

import io
import re
from collections.abc import Sequence

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from probing.figures.layout.page import points
from probing.figures.paper import plots
from probing.figures.paper.fonts import Fonts, fonts_for
from probing.figures.paper.heatmap import heatmap
from probing.figures.paper.sheet import settings
from probing.figures.paper.tree_plot import tree_pages, tree_sheet
from probing.figures.spec.charts import BarChart, Chart, Heatmap, IntervalChart, LineChart, ScatterChart
from probing.figures.spec.items import drawn_text
from probing.figures.spec.trees import TreeDiagram


def to_matplotlib(item: Chart | TreeDiagram, width: str = "column") -> Figure:
    """A figure 7.7 cm ("column") or 16 cm ("full") wide, and as high as it needs. pyplot does not know it."""
    with settings():
        return _figures(item, points(width))[0]


def picture_files(item: Chart | TreeDiagram, formats: Sequence[str], width: str) -> dict[str, bytes]:
    """PDF, SVG or PNG, without dates. A tree that is higher than a page has several in its PDF."""
    files = {}
    with settings():
        figure, pages = _figures(item, points(width))
        for format in formats:
            file = io.BytesIO()
            if format == "pdf":
                with PdfPages(file, metadata={"CreationDate": None}) as pdf:
                    for page in pages:
                        pdf.savefig(page)
            elif format == "svg":
                figure.savefig(file, format="svg", metadata={"Date": None})
            else:
                figure.savefig(file, format="png", pil_kwargs={"compress_level": 3})
            files[format] = file.getvalue()
    if "svg" in files:
        # Letters are outlines, which need no font. As titles their words can still be found and read aloud.
        files["svg"] = re.sub(rb"<!-- (.*?) -->", rb"<title>\1</title>", files["svg"])
    return files


def _figures(item: Chart | TreeDiagram, width: float) -> tuple[Figure, Sequence[Figure]]:
    """The whole picture, and its pages."""
    fonts = fonts_for(drawn_text(item))
    with settings(fonts):
        if not isinstance(item, TreeDiagram):
            figure = _chart(item, width, fonts)
            return figure, [figure]
        pages = tree_pages(item, width, fonts)
        whole = tree_sheet(item, [row for rows in pages for row in rows], width, fonts)
        return whole, [tree_sheet(item, rows, width, fonts) for rows in pages] if pages[1:] else [whole]


def _chart(chart: Chart, width: float, fonts: Fonts) -> Figure:
    match chart:
        case LineChart():
            axes = plots.lines(chart, width, fonts)
        case BarChart():
            axes = plots.bars(chart, width, fonts)
        case IntervalChart():
            axes = plots.intervals(chart, width, fonts)
        case ScatterChart():
            axes = plots.scatter(chart, width, fonts)
        case Heatmap():
            axes = heatmap(chart, width, fonts)
    assert isinstance(axes.figure, Figure)
    return axes.figure
