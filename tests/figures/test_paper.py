import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

from probing.analysis.agreement.own_study import own_pairs
from probing.errors import TreeprobeError
from probing.figures import rendering
from probing.figures.paper.drawing import to_matplotlib
from probing.figures.screen.plots import to_plotly
from probing.figures.spec.charts import BarChart, Heatmap, IntervalChart, Line, LineChart, ScatterChart
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views.agreement import agreement_scatter
from tests.figures import samples

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def written(figure):
    """Each piece of text with its box, in points."""
    figure.set_dpi(288)
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    return [(text, Text.get_window_extent(text, renderer).padded(-3)) for text in texts]


@pytest.mark.parametrize(
    ("item", "width"),
    [(item, "column") for item in (*samples.charts(), *samples.crowded_charts(), samples.long_tree(25))]
    + [(samples.scatter(), "full"), (samples.weights(), "full")],
    ids=lambda value: getattr(value, "name", value),
)
def test_text_is_legible_inside_the_figure_and_apart(item, width):
    figure = to_matplotlib(item, width)
    assert figure.get_figwidth() * 2.54 == pytest.approx({"column": 7.7, "full": 16}[width])
    texts = written(figure)
    assert min(text.get_size() for text, _ in texts) >= 7
    assert [text for text, box in texts if not all(figure.bbox.contains(*c) for c in box.corners())] == []
    assert [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.overlaps(other)] == []


@pytest.mark.parametrize("width", ["column", "full"])
def test_no_scatter_label_is_lost(width):
    chart = samples.scatter()
    figure = to_matplotlib(chart, width)
    assert sum(bool(text.get_text()) for text in figure.axes[0].texts) == 46
    assert {point.label for point in chart.points} <= {t.get_text().split()[-1] for t, _ in written(figure)}


@pytest.mark.parametrize("width", ["column", "full"])
def test_no_label_lies_over_a_point_of_the_shipped_study(width):
    chart = agreement_scatter(own_pairs())
    figure = to_matplotlib(chart, width)
    axes, texts = figure.axes[0], written(figure)
    places = axes.transData.transform([(point.x, point.y) for point in chart.points])
    assert {box.count_contains(places) for text, box in texts if text in axes.texts} == {0}


def test_both_renderers_get_the_same_data():
    def paper(chart):
        return to_matplotlib(chart).axes[0]

    def named(axes):
        return [line.get_xydata().tolist() for line in axes.lines if not line.get_label().startswith("_")]

    def hovered(chart):
        traces = [t for t in to_plotly(chart).data if isinstance(t.hovertext, tuple | list)]
        return [[list(point) for point in zip(t.x, t.y, strict=True)] for t in traces]

    for chart, data in (
        (c := samples.curves(), [[[x, y] for x, y in zip(k.x, k.y, strict=True)] for k in c.lines]),
        (c := samples.ranking(), [[[row.value, place]] for place, row in enumerate(c.intervals)]),
        (c := samples.scatter(5), [[[point.x, point.y]] for point in c.points]),
    ):
        assert named(paper(chart)) == hovered(chart) == data
    chart = samples.bars()
    heights = [list(bars.datavalues) for bars in paper(chart).containers]
    assert heights == [list(trace.y) for trace in to_plotly(chart).data] == [s.values for s in chart.series]
    chart = samples.weights()
    cells = paper(chart).collections[0].get_array().tolist()
    assert cells == [list(row) for row in to_plotly(chart).data[0].z] == chart.values


def test_files_are_the_same_from_threads_and_under_the_users_style():
    chart = samples.ranking(2)
    first = rendering.render_all(chart, "column", "../plotly.js")
    assert tuple(first) == rendering.formats(chart)
    assert set(first) <= set(rendering.MIME)
    assert b'src="../plotly.js"' in first["html"]
    assert Image.open(io.BytesIO(first["png"])).info["dpi"] == pytest.approx((300, 300), abs=0.01)
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "red"}), ThreadPoolExecutor(2) as pool:
        again = list(pool.map(lambda _: rendering.render_all(chart, "column", "../plotly.js"), range(2)))
        assert matplotlib.rcParams["font.size"] == 30
    assert again == [first, first]


def test_files_are_the_same_from_another_process():
    code = (
        "import sys; from probing.figures import rendering; from tests.figures import samples;"
        "sys.stdout.buffer.writelines(rendering.render_all(samples.script_trees()[0]).values())"
    )
    other = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert other == b"".join(rendering.render_all(samples.script_trees()[0]).values())


def test_a_figure_saved_by_its_user_has_no_type_3_font():
    file = io.BytesIO()
    to_matplotlib(samples.ranking(2)).savefig(file, format="pdf")
    assert b"/CIDFontType2" in file.getvalue()
    assert b"/Type3" not in file.getvalue()


@pytest.mark.parametrize("item", samples.hostile_items()[:2], ids=lambda item: item.name)
def test_hostile_words_stay_text_in_svg(item):
    titles = ElementTree.fromstring(rendering.render(item, "svg")).iter("{http://www.w3.org/2000/svg}title")
    assert set(samples.HOSTILE) <= {title.text for title in titles}


@pytest.mark.parametrize(
    ("sentence", "font"),
    [
        ("كىچىك مۈشۈك ئۇخلايدۇ", "NotoNaskhArabic"),
        ("చిన్న పిల్లి నిద్రపోతోంది", "NotoSerifTelugu"),
        ("ἡ γαλῆ καθεύδει", "DejaVuSerif"),
    ],
    ids=["uyghur", "telugu", "polytonic"],
)
def test_a_script_gets_its_font(sentence, font):
    """A glyph that no font has would be a warning, and so an error here."""
    assert f"+{font}".encode() in rendering.render(samples.tree("script", sentence.split()), "pdf")


@pytest.fixture
def only_own_fonts_listed(monkeypatch):
    own = [font for font in font_manager.fontManager.ttflist if matplotlib.get_data_path() in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)


@pytest.mark.usefixtures("only_own_fonts_listed")
def test_a_font_installed_after_matplotlib_is_found():
    assert b"Telugu" in rendering.render(samples.tree("telugu", ["కొత్త", "ఖతి"]), "pdf")


@pytest.mark.usefixtures("only_own_fonts_listed")
def test_a_missing_font_is_named(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.raises(TreeprobeError, match=r"Install Noto Serif CJK KR .*fonts-noto-cjk"):
        rendering.render(samples.tree("korean", ["글꼴", "없음"]), "pdf")


@pytest.mark.parametrize(
    "item",
    [
        LineChart(name="no lines", lines=[]),
        LineChart(
            name="gaps", lines=[Line("", ["1", "4+"], [None, float("nan")], best=0), Line("b", [], [])]
        ),
        BarChart(name="no bars", categories=[], series=[]),
        IntervalChart(name="no rows", intervals=[]),
        ScatterChart(name="no points", points=[]),
        replace(samples.scatter(1), name="one point", log_x=True),
        Heatmap(name="no cells", row_labels=[], column_labels=[], values=[]),
        TreeDiagram(name="no arcs", words=["a\x00", "b\u200d"]),
    ],
    ids=lambda item: item.name,
)
def test_little_or_no_data_still_draws(item):
    assert rendering.render(item, "pdf").startswith(b"%PDF")
    assert rendering.render(item, rendering.formats(item)[-1])
