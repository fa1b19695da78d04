"""From New study with several treebanks to the Transfer page, and the further views of Layers."""

import shutil

import pytest

from probing.store.studies import list_studies
from tests.studies.test_grids import _short_recipe, finished, treebanks  # noqa: F401
from tests.ui.test_pages import _as_the_server_is_set, click, filled, text_of, visit  # noqa: F401

pytestmark = pytest.mark.usefixtures("trained_at_once")


@pytest.mark.parametrize(
    ("use", "trained", "targets"),
    [
        ("each", "a b c", ""),
        ("transfer", "b c", "a"),
        ("matrix", "a b c", "a b c"),
        ("added", "a + b + c", ""),
    ],
)
def test_new_study_takes_several_treebanks(home, model, treebanks, use, trained, targets):  # noqa: F811
    given = {"way": "Folder", "folder": treebanks[0], "further-names": "\n".join(treebanks[1:]), "use": use}
    click(
        filled("new_study", given | {"models": [model()], "layers": "middle", "seeds": "1"}),
        "Start the study",
    )
    (study,) = list_studies(home)[0]
    assert " ".join(each.trained_on for each in study.datasets) == trained
    assert " ".join(each.name for each in study.datasets[0].targets) == targets
    shown = text_of(visit("transfer", study=study.id))
    assert ("source for a is" in shown, "Subspace angles" in shown) == (bool(targets),) * 2
    for page in ("ranking", "layers", "trees"):
        assert not visit(page, study=study.id).error
    again = click(visit("ranking", study=study.id), "Change and run again")
    assert again.code[0].value == study.request.command()


def test_a_learning_curve_is_added_to_a_study(home, model):
    app = visit("transfer", study=finished(home, model(), max_train=80).study.id)
    app.session_state["add-curve"] = True
    app.run().session_state["add-curve"] = True
    click(app, "Train the curve")
    shown = text_of(visit("transfer", study=list_studies(home)[0][0].id))
    assert "The last doubling, from 40 to 80 sentences" in shown


def test_layers_has_checkpoints_ranks_and_selectivity_only_where_they_were_asked_for(home, model, tmp_path):
    for step in (1, 2):
        shutil.copytree(model(seed=step), tmp_path / f"step-{step}")
    asked = {"series": (f"Run={tmp_path}/step-*",), "probe_rank": (4, 8), "controls": ("task",)}
    full, plain = (
        finished(home, *models, layers="0,1", **more).study.id
        for models, more in (((), asked), ((model(),), {}))
    )
    for show, title in {
        "steps": "by step and layer",
        "ranks": "by probe rank",
        "selectivity": "Selectivity by",
    }.items():
        assert title in text_of(visit("layers", study=full, show=show))
        assert title not in text_of(visit("layers", study=plain, show=show))
    assert "DSpr by layer" in text_of(visit("layers", study=plain, metric="dspr"))
