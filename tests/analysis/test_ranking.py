"""Results and rankings of stored studies."""

import json
import subprocess
import sys
from dataclasses import replace
from statistics import fmean, stdev

import pytest

from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import rank_models, ranking_rows
from probing.analysis.ranking.rules import resolve_rule, rules_of
from probing.analysis.results import load_results, result_rows
from probing.errors import InputError
from probing.figures.spec.tables import is_bold
from probing.figures.views.ranking import ranking_table
from probing.store.opening import open_home
from tests.stored import file_of, make_study
from tests.training import plan

BANK = "Treebank-1"


@pytest.fixture
def home(tmp_path):
    return open_home(tmp_path)


def made(home, layers="middle", **options):
    return load_results(home, make_study(home, layers=layers, **options))


def test_scores_are_the_means_of_the_stored_runs(home):
    results = made(home)
    for metric in ("las", "uas", "uuas", "relacc"):
        ranking = rank_models(results, BANK, metric=metric)
        assert [entry.model for entry in ranking.entries] == ["org/model-1", "org/model-2", "org/model-3"]
        for entry in ranking.entries:
            stored = [result.run.scores["dev"][metric] for result in results.select(BANK, entry.model)]
            assert (entry.score, entry.std) == pytest.approx((fmean(stored), stdev(stored)))
            assert (entry.low + entry.high) / 2 == pytest.approx(entry.score)
            assert entry.gap == pytest.approx(ranking.entries[0].score - entry.score)
    ranking = rank_models(results, BANK)
    assert [entry.rank for entry in ranking.entries] == [1, 2, 3]
    assert ranking.verdict.startswith("model-1 is best")
    assert not ranking.notes
    assert ranking.entries[0].seconds == 8 + 3 * 2


def test_close_models_share_a_rank(home):
    ranking = rank_models(made(home, quality=[0.7, 0.7, 0.3]), BANK)
    assert [entry.rank for entry in ranking.entries] == [1, 1, 3]
    assert "not significantly different" in ranking.verdict
    assert ranking.entries[1].gap_low < 0 < ranking.entries[1].gap_high


def test_a_low_score_that_keeps_its_rank_by_erratic_seeds_is_explained(home):
    results = made(home, quality=[0.8, 0.6, [0.05, 0.4, 0.75]])
    ranking = rank_models(results, BANK)
    assert [entry.rank for entry in ranking.entries] == [1, 2, 1]
    (note,) = ranking.notes
    assert note.endswith("would settle: model-3.")
    table = ranking_table(results, ranking)
    assert [is_bold(row[3]) for row in table.rows] == [True, False, False]
    assert "settle" not in table.caption


def test_rows_give_test_scores_and_keep_dev(home):
    results = made(home, "mix", test=True, models=1)
    row, run = json.loads(json.dumps(result_rows(results)))[0], results.runs[0].run
    assert (row["split"], row["layer"], row["las"]) == ("test", "mix", run.scores["test"]["las"])
    assert row["dev"] == run.scores["dev"]
    assert sum(row["alpha"]["structure"]) == pytest.approx(1)
    assert ranking_rows(results)[0]["split"] == "test"
    assert rank_models(results, BANK, split="dev").split == "dev"


def test_names_come_from_the_study_and_not_from_shared_runs(home):
    study = make_study(home, models=1, layers="middle", folds=True)
    task = study.tasks[0]
    task = replace(task, model=replace(task.model, name="mine"), dataset=replace(task.dataset, name="bank"))
    results = load_results(home, replace(study, tasks=(task,)))
    for row in result_rows(results) + ranking_rows(results):
        assert (row["model"], row["treebank"], row["split"]) == ("mine", "bank", "5-fold")


@pytest.mark.parametrize(
    ("options", "rules", "default"),
    [
        ({"layers": "all,mix"}, ("middle", "best", "mix", "0", "1", "2"), "middle"),
        ({"layers": "middle"}, ("middle",), "middle"),
        ({"layers": "mix"}, ("mix",), "mix"),
        ({"layers": "0,mix"}, ("mix", "0"), "0"),
        ({"layers": "0,2"}, ("best", "0", "2"), "best"),
        ({"layers": "middle,mix", "rank_by": "mix"}, ("middle", "mix"), "mix"),
        ({"layers": "middle", "rank_by": "mix"}, ("middle",), "middle"),
        ({"method": "parser"}, ("last",), "last"),
    ],
)
def test_the_default_rule_is_the_fairest_that_the_study_allows(home, options, rules, default):
    results = made(home, models=2, blocks=[2, 4], seeds=[1], sentences=6, **options)
    assert (rules_of(results), resolve_rule(results)) == (rules, default)
    assert len(rank_models(results, BANK).entries) == 2


def test_dev_chooses_the_best_layer_and_test_scores_it(home):
    results = made(home, "all", models=1, test=True, quality=[0.0], sentences=20)

    def mean(layer, split):
        return fmean(result.run.scores[split]["las"] for result in results.select(layer=layer))

    chosen = max(range(5), key=lambda layer: mean(layer, "dev"))
    assert chosen != max(range(5), key=lambda layer: mean(layer, "test"))
    [entry] = rank_models(results, BANK, rule="best").entries
    assert (entry.layer, entry.score) == (chosen, pytest.approx(mean(chosen, "test")))
    [entry] = rank_models(results, BANK, rule="best", split="dev").entries
    assert entry.layer == chosen
    assert entry.score <= mean(chosen, "dev") + 1e-9


def test_controls_are_shown_but_never_ranked(home):
    results = made(home, models=2, controls=["random", "neighbour"], quality=[0.7, 0.05])
    ranking = rank_models(results, BANK)
    assert [entry.rank for entry in ranking.entries] == [1, 2]
    assert [entry.rank for entry in ranking.controls] == [None] * 3
    assert len(ranking_rows(results)) == 2
    assert [results.slot(model.name) for model in results.study.models] == [0, 1, -1, -2, -3]


def test_unfinished_and_damaged_runs_hide_no_other_model(home):
    study = make_study(home, models=4, layers="middle")
    first = [task.runs[0].id for task in study.tasks]
    home.run(first[0]).unlink()
    home.run(first[1]).write_text("{")
    file_of(home, first[2], "dev").write_bytes(b"PK\x03\x04")
    results = load_results(home, study)
    assert (len(results.runs), len(results.problems)) == (9, 2)
    ranking = rank_models(results, BANK)
    assert [entry.model for entry in ranking.entries] == ["org/model-4"]
    assert all(f"model-{number}" in " ".join(ranking.notes) for number in (1, 2, 3))


def test_one_seed_and_few_sentences_are_owned_up_to(home):
    ranking = rank_models(made(home, seeds=[1], sentences=2), BANK)
    assert {(entry.std, entry.low, entry.rank) for entry in ranking.entries} == {(None, None, 1)}
    assert "at least 5" in ranking.notes[0]
    assert "one seed" in ranking.notes[1]


@pytest.mark.parametrize("wrong", [{"rule": "mix"}, {"rule": "9"}, {"metric": "f1"}, {"split": "test"}])
def test_what_the_study_lacks_is_refused_with_the_choices(home, wrong):
    with pytest.raises(InputError, match="Choose from"):
        rank_models(made(home, models=1), BANK, **wrong)


def test_means_are_over_the_treebanks_that_every_model_finished(home):
    study = make_study(home, layers="middle", treebanks=3)
    home.run(study.tasks[-3].runs[0].id).unlink()
    found = overall(load_results(home, study))
    assert found.common == ("Treebank-1", "Treebank-2")
    assert [row.mean_rank for row in found.rows] == [1, 2, 3]
    best, second, _ = ([row.entries[name].score for name in found.common] for row in found.rows)
    assert found.rows[1].mean_gap == pytest.approx(fmean(best) - fmean(second))
    assert "Treebank-3" in found.notes[0]


def test_importing_loads_no_heavy_library():
    heavy = "{'torch', 'streamlit', 'plotly', 'matplotlib', 'pandas', 'scipy'}"
    code = f"import sys, probing.figures.views.contents; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_random_control_goes_with_its_own_model_whatever_the_names(home, model):
    study = plan(home, f"a={model()}", f"a+uncased={model()}+uncased", f"ab={model()}", controls=("random",))
    results = load_results(home, study)
    assert [results.controlled(task).model.name for task in study.tasks] == ["a", "a+uncased", "ab"] * 2


def test_the_verdict_says_where_another_rule_names_another_winner(home, command, tmp_path, monkeypatch):
    assert "At the" not in rank_models(made(home, "all,mix"), BANK).verdict
    monkeypatch.setattr("tests.stored.middle_layer", lambda depth: depth if depth == 6 else 2)  # a late peak
    study = make_study(
        home, models=2, layers="all", blocks=[4, 6], quality=[0.7, 0.9], name="late", treebanks=["Late"]
    )
    results = load_results(home, study)
    usual, best = (rank_models(results, "Late", rule=rule) for rule in (None, "best"))
    assert usual.verdict.startswith("model-1 ")
    assert usual.verdict.endswith(" At the best layer, model-2 scores best.")
    assert best.verdict.endswith(" At the middle layer, model-1 scores best.")

    monkeypatch.setenv("TREEPROBE_HOME", str(home.root))
    assert command("show", study.id, "--rank-by", "best")[1]["ranking"] == ranking_rows(results, "best")
    assert "Choose from" in command("show", study.id, "--rank-by", "mix")[1]["error"]
    monkeypatch.setattr("probing.export.bundle.study_items", lambda _: [])
    command("export", study.id, "--rank-by", "best", "--out", tmp_path / "out")
    assert (tmp_path / "out/data/ranking.csv").read_text("utf-8").splitlines()[1].startswith("org/model-2,6,")
    assert "--rank-by best" in (tmp_path / "out/repeat.sh").read_text("utf-8")
