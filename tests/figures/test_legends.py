"""What tells the points of a scatter apart."""

from probing.analysis.agreement.own_study import own_pairs
from probing.figures.layout.legends import shapes
from probing.figures.spec.styles import look
from probing.figures.views.agreement import agreement_scatter


def test_each_treebank_of_the_shipped_study_has_a_shape_of_its_own():
    pairs = own_pairs()
    assert len(set(shapes(agreement_scatter(pairs)).values())) == len({p.treebank for p in pairs.points})


def test_two_dozen_models_differ_on_paper_where_a_half_fill_replaces_a_hollow():
    assert len({(each.colour, each.half or each.hollow, each.dotted) for each in map(look, range(24))}) == 24
