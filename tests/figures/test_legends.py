"""What tells the points of a scatter apart."""

import numpy as np
import plotly.graph_objects as go
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from probing.analysis.agreement.own_study import own_pairs
from probing.figures.layout.legends import Pen, shapes
from probing.figures.paper.sheet import strokes
from probing.figures.spec.styles import TREEBANK_MARKERS, look
from probing.figures.views.agreement import agreement_scatter


def test_each_treebank_of_the_shipped_study_has_a_shape_of_its_own():
    pairs = own_pairs()
    assert len(set(shapes(agreement_scatter(pairs)).values())) == len({p.treebank for p in pairs.points})


def ink(pen):
    canvas = FigureCanvasAgg(Figure((1, 1), dpi=100))
    for options in strokes(pen, 30):
        canvas.figure.add_artist(Line2D([0.5], [0.5], **options))
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., 0] < 128


@pytest.mark.parametrize("marker", TREEBANK_MARKERS)
def test_every_shape_takes_a_dot_on_screen_and_a_half_fill_on_paper(marker):
    assert go.scatter.Marker(symbol=f"{marker}-dot").symbol
    whole, left, right = (ink(Pen("#000000", marker, half=half)) for half in ("", "left", "right"))
    assert 0.25 < left.sum() / whole.sum() < 0.8
    assert ((left | right) ^ whole).sum() < 0.1 * whole.sum()


def test_two_dozen_models_differ_on_paper_where_a_half_fill_replaces_a_hollow():
    assert len({(each.colour, each.half or each.hollow, each.dotted) for each in map(look, range(24))}) == 24
