"""Stimuli and structural probes on the Trees page."""

import pytest

import probing
from probing.figures.rendering import formats, render
from probing.figures.spec.trees import TreeDiagram
from probing.store.runs import drop_weights
from probing.ui import stimuli, tree_views
from probing.ui.session import service
from probing.ui.text import literal
from tests.forking import forked_workers
from tests.stimuli import CLAUSES, commented, conditions
from tests.training import plan, runs_of, work
from tests.ui.test_pages import _as_the_server_is_set, checked, click, text_of, upload, visit  # noqa: F401


@pytest.fixture
def drawn(monkeypatch):
    """The latest item under each name."""
    items, show = {}, tree_views.show

    def recording(item, *arguments, **options):
        items[item.name] = item
        return show(item, *arguments, **options)

    for module in (stimuli, tree_views):
        monkeypatch.setattr(module, "show", recording)
    with forked_workers():
        yield items
        service.clear()


def uploaded(study, name, data, **view):
    app = visit("trees", study=study.id, show="stimuli", **view)
    return upload(app, "upload-stimuli", name, data)


@pytest.mark.filterwarnings("ignore::probing.errors.TreeprobeWarning")
def test_stimuli_are_scored_drawn_and_kept(home, model, drawn, tmp_path):
    work(home, study := plan(home, model(), layers="all,mix", max_train=8, controls=("neighbour",)))
    file = commented(tmp_path / "s.conllu", conditions)
    app = uploaded(study, "*s*.conllu", file.read_bytes(), table="True", other=study.tasks[-1].model.name)
    rows = probing.score(study.id, file).query("model == 'tiny-bert'")
    groups = probing.score(study.id, file, by="condition").query("model == 'tiny-bert' and layer == 2")
    assert f"On *s*.conllu, tiny-bert (layer 2) scores {rows.las[2]:.1f} LAS" in text_of(app)
    curve, bars = drawn["stimuli-s-conllu-las-by-layer"], drawn["stimuli-s-conllu-las-by-condition"]
    assert [*curve.lines[0].y, curve.references[0].y] == pytest.approx(list(rows.las))
    assert bars.categories == ["<b>a</b> & $x$ (12)", "=b (11)", "(not given) (11)"]
    assert bars.series[0].high == pytest.approx(list(groups.las_high))
    assert sum(isinstance(item, TreeDiagram) for item in drawn.values()) == 2

    for show in ("sentences", "stimuli"):
        app = checked(app.segmented_control("choose-show").set_value(show).run())
    app = checked(app.selectbox("choose-by").set_value("relation").run())
    assert len(drawn["stimuli-s-conllu-las-by-relation-and-layer-tiny-bert"].column_labels) == 5
    assert all(render(item, formats(item)[0]) for item in drawn.values())
    assert "To compare conditions" in text_of(click(app, literal("*s*.conllu")))


def test_a_file_without_trees_is_refused_and_can_be_replaced(home, model, drawn):
    work(home, study := plan(home, model(), max_train=8))
    app = uploaded(study, "plain.txt", b"Only words are here.\n")
    assert ("plain" in app.error[0].value, drawn) == (True, {})
    assert not upload(app, "upload-stimuli", "c.conllu", CLAUSES.read_bytes()).error


def test_a_structural_probe_shows_depths_and_no_label_is_wrong(home, model, drawn):
    work(home, study := plan(home, model(), method="structural", max_train=8))
    app = checked(
        uploaded(study, "c.conllu", CLAUSES.read_bytes()).toggle("choose-distances").set_value(True).run()
    )
    (tree,) = (item for item in drawn.values() if isinstance(item, TreeDiagram))
    gold, predicted = (line.y for line in drawn["depths-1-subject"].lines)
    assert gold == [2, 1, 3, 2, 4, 3, 0, 1]
    assert predicted.index(min(predicted)) == tree.predicted.heads.index(0)
    assert {*tree.gold.relations, *tree.predicted.relations} == {""}
    gold, found = (
        {frozenset(arc) for arc in enumerate(t.heads, 1) if arc[1]} for t in (tree.gold, tree.predicted)
    )
    assert f"{len(gold & found)} of 7 undirected edges" in tree.caption
    assert {"distances-gold-1-subject", "distances-predicted-1-subject"} <= drawn.keys()
    app = checked(app.selectbox("choose-by").set_value("arc-length").run())
    assert f"scores {probing.score(study.id, CLAUSES).uuas[0]:.1f} UUAS (95%" in text_of(app)
    assert drawn["stimuli-c-conllu-uuas-by-arc-length"].categories[0] == "1 (64)"
    for view in ("sentences", "typed"):
        assert list(checked(app.segmented_control("choose-show").set_value(view).run()).error) == []


def test_a_typed_sentence_goes_to_the_seed_that_kept_its_weights(home, model, drawn):
    work(home, study := plan(home, model(), max_train=8, seeds=(1, 2)))
    drop_weights(home, runs_of(home, study)[0])
    app = checked(
        visit("trees", study=study.id, show="typed").text_input("choose-typed").input("It rains.").run()
    )
    assert (list(app.error), "with seed 2" in text_of(app)) == ([], True)
