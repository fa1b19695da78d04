from itertools import pairwise
from xml.etree import ElementTree

import plotly.graph_objects as go
import pytest

from probing.figures.layout.tree_rows import PAPER, lay_out
from probing.figures.layout.typography import sans_width
from probing.figures.screen.plots import to_plotly
from probing.figures.screen.tree_svg import svg_size, tree_svg
from tests.figures import samples


def svg_texts(tree):
    return list(ElementTree.fromstring(tree_svg(tree)).iterfind("{*}text"))


@pytest.mark.parametrize("chart", samples.charts(), ids=lambda chart: chart.name)
def test_plotly_accepts_what_it_is_given_unchecked(chart):
    go.Figure(to_plotly(chart, dark=True).to_dict())


def test_hostile_words_stay_text():
    assert set(samples.HOSTILE) <= {text.text for text in svg_texts(samples.hostile_items()[1])}


@pytest.mark.parametrize("tree", [*samples.script_trees(), samples.long_tree()], ids=lambda tree: tree.name)
def test_words_run_in_reading_order_inside_the_picture(tree):
    places = [float(text.get("x")) for text in svg_texts(tree)[: len(tree.words)]]
    assert places == sorted(places, reverse=tree.name == "hebrew")
    assert 0 < min(places) < max(places) < svg_size(tree_svg(tree))[0]


def test_wrong_heads_are_dashed():
    tree = samples.long_tree(20)
    wrong = sum(a != b for a, b in zip(tree.gold.heads, tree.predicted.heads, strict=True))
    assert tree_svg(tree).count("stroke-dasharray") == wrong + 1  # and one in the key


@pytest.mark.parametrize("width", [200, 450])
def test_rows_keep_every_word_and_arc(width):
    tree = samples.long_tree()
    rows = lay_out(tree, PAPER, sans_width, width)
    assert [word for row in rows for word in row.words] == tree.words
    assert max(row.width for row in rows) <= width
    assert sum(bool(arc.label) for row in rows for arc in row.arcs) == 2 * len(tree.words)
    tags = sorted(arc.tag for row in rows for arc in row.arcs if arc.tag)
    assert tags[::2] == tags[1::2]
    assert all(a < b for row in rows for a, b in pairwise(row.centres))
