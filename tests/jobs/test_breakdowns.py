"""`score --by`, against plain counting and against scoring each group as a file of its own."""

import json
from collections import defaultdict
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

import probing
from probing.cli.main import main
from probing.corpus.formats.conllu.writer import to_conllu
from probing.store.fits import pack_arrays, unpack_arrays
from probing.store.opening import open_home
from probing.store.runs import drop_weights
from tests import tiny
from tests.forking import forked_workers
from tests.stimuli import CLAUSES, commented, conditions
from tests.training import plan, remember_cpu, runs_of, work

pytestmark = pytest.mark.filterwarnings("ignore::probing.errors.TreeprobeWarning")
GOLD = tiny.sentences(tiny.DEV)


@pytest.fixture(autouse=True)
def _forking():
    with forked_workers():
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory, model):
    home = remember_cpu(open_home(tmp_path_factory.mktemp("scored")))
    work(home, record := plan(home, model(), layers="1,2", seeds=(1, 2), controls=("neighbour",)))
    return probing.open_study(record.id, home=home.root)


@pytest.fixture
def file(tmp_path):
    return commented(tmp_path / "stimuli.conllu", conditions)


def trained(home, model, **settings):
    record = plan(home, model(), **{"max_train": 8} | settings)
    assert set(work(home, record)) == {""}
    return record


def test_groups_of_words_are_plain_counts_of_the_stored_trees(study, file):
    groups, right = probing.score(study, file, by="relation, arc-length"), defaultdict(list)
    for word in study.words("tiny-bert").itertuples():
        far = abs(word.gold_head - word.id)
        length = "root" if not word.gold_head else str(far) if far < 5 else "5–6" if far < 7 else "7–9"
        hit = (word.gold_head, word.gold_relation) == (word.predicted_head, word.predicted_relation)
        right[word.layer, "relation", word.gold_relation].append(hit)
        right[word.layer, "arc-length", "10+" if word.gold_head and far > 9 else length].append(hit)
    own = groups[groups.model == "tiny-bert"]
    assert {(g.layer, g.by, g.group): (2 * g.words, pytest.approx(g.las)) for g in own.itertuples()} == {
        key: (len(hits), 100 * fmean(hits)) for key, hits in right.items()
    }
    assert list(own.las_low.isna()) == list(own.sentences < 5)
    assert not {"uuas", "dspr"} & set(groups)


def test_a_condition_scores_as_its_sentences_alone_and_those_without_one_are_a_group(study, file, tmp_path):
    groups = probing.score(study, file, by=["condition", "sentence-length"]).query("model == 'tiny-bert'")
    assert groups.groupby(["by", "layer"]).sentences.sum().tolist() == [len(GOLD)] * 4
    own = groups.query("by == 'condition' and layer == 2")
    assert own.group.fillna("none").tolist() == ["<b>a</b> & $x$", "=b", "none"]
    for number, (_, group) in enumerate(own.iterrows()):
        (alone := tmp_path / "alone.conllu").write_text(to_conllu(GOLD[number::3]), "utf-8")
        rows = probing.score(study, alone).query("model == 'tiny-bert' and layer == 2")
        for name in ("las", "uas", "uuas", "relacc", "dspr", "root_acc", "uuas_no_punct"):
            assert group[name] == pytest.approx(rows[name].mean(), abs=1e-4)
            assert group[f"{name}_low"] <= group[name] <= group[f"{name}_high"]


def test_an_interval_is_the_ratio_estimators_and_one_group_has_the_rankings(study, tmp_path):
    groups = probing.score(study, commented(tmp_path / "all.conllu", lambda _: "# k = v"), by="k,relation")
    ranked, group = study.ranking(2).iloc[0], groups.query("by == 'k' and layer == 2").iloc[0]
    assert (group.las_low, group.las_high) == pytest.approx((ranked.low, ranked.high), abs=1e-3)

    group = groups.query("control == 'neighbour' and group == 'det'").iloc[0]
    counts = study.words(group.model).query("gold_relation == 'det'").groupby("sentence").right_head
    hits, words = counts.sum().to_numpy(), counts.size().to_numpy()
    error = 100 * stats.sem(hits - words * hits.sum() / words.sum()) / words.mean()
    assert group.uas - group.uas_low == pytest.approx(stats.t.ppf(0.975, len(hits) - 1) * error, rel=0.1)


def test_a_group_that_is_all_wrong_has_the_exact_binomial_interval(study):
    group = probing.score(study, CLAUSES, by="arc-length").query("control == 'neighbour' and group == '4'")
    exact = stats.binomtest(0, 8).proportion_ci()
    assert group[["sentences", "uas_low", "uas_high"]].values.tolist() == [
        [8, 0, pytest.approx(100 * exact.high)]
    ]


def test_the_command_adds_groups_and_changes_nothing_else(study, file, capsys, monkeypatch):
    monkeypatch.setenv("TREEPROBE_HOME", str(study._home.root))

    def printed(*flags):
        assert main(["score", study.id, str(file), *flags]) == 0
        return capsys.readouterr()

    plain, grouped = (json.loads(printed("--json", *by).out) for by in ((), ("--by", "condition")))
    assert [row["group"] for row in grouped.pop("groups")[:3]] == ["<b>a</b> & $x$", "=b", None]
    assert grouped == plain
    shown = printed("--by", "condition,relation")
    assert all(text in shown.out for text in ("<b>a</b> & $x$", "(not given)", "best layer on dev"))
    assert "tiny-bert on stimuli.conllu" not in shown.err
    monkeypatch.setenv("FORCE_COLOR", "1")  # which makes rich take a pipe for a terminal
    monkeypatch.setenv("TERM", "xterm")
    assert "tiny-bert on stimuli.conllu" in printed().err


def test_a_bad_key_is_refused_before_any_worker_starts(study, tmp_path, monkeypatch):
    monkeypatch.setattr("probing.jobs.service.start_module", lambda *_, **__: pytest.fail("a worker started"))
    with pytest.raises(probing.InputError, match=r"'conditon'.*arc-length.*condition and item"):
        probing.score(study, CLAUSES, by="relation,conditon")
    twice = commented(tmp_path / "twice.conllu", lambda _: "# k = a\n# k = b")
    with pytest.raises(probing.InputError, match="line 1 gives k more than one value"):
        probing.score(study, twice, by="k")
    with pytest.raises(probing.InputError, match="by must be text"):
        probing.score(study, CLAUSES, by=1.5)


def test_a_comment_spelt_like_a_built_in_key_takes_a_hash_and_numbers_come_in_order(study, tmp_path):
    file = commented(tmp_path / "r.conllu", lambda number: f"# relation = {(10, 9)[number % 2]}")
    with pytest.warns(UserWarning, match="write #relation"):
        assert "nsubj" in set(probing.score(study, file, by="relation").group)
    assert list(probing.score(study, file, by="#relation").group[:2]) == ["9", "10"]


def test_runs_without_weights_are_passed_over_with_a_note(home, model, command):
    record = trained(home, model, seeds=(1, 2))
    drop_weights(home, runs_of(home, record)[0])
    status, answer = command("score", record.id, CLAUSES, "--by", "condition")
    assert (status, answer["failed"], [row["seed"] for row in answer["results"]]) == (0, [], [2])
    assert [row["seeds"] for row in answer["groups"]] == [[2], [2]]
    assert any("only seed 2 could be scored" in message["text"] for message in answer["messages"])


def test_an_old_evaluation_gains_the_new_scores_and_keeps_its_trees(home, model):
    (run,) = runs_of(home, record := trained(home, model))
    arrays = unpack_arrays(path := home.evaluation(run.fit, run.dataset.dev.trees))
    del arrays["sums"]
    arrays["labels"] = arrays["labels"][::-1]  # as if another device had predicted otherwise
    path.write_bytes(pack_arrays(arrays))
    assert probing.score(record.id, tiny.DEV).dspr[0] == pytest.approx(run.scores["dev"]["dspr"], abs=1e-5)
    assert np.array_equal(unpack_arrays(path)["labels"], arrays["labels"])


def test_ranks_and_sizes_stay_apart_and_a_control_task_is_not_scored(home, model, command, capsys):
    record = trained(home, model, probe_rank=(2, 4), max_train=(4, 8), controls=("task",))
    wanted = {(row["probe_rank"], row["train_sentences"]) for row in command("show", record.id)[1]["results"]}
    status, answer = command("score", record.id, CLAUSES, "--by", "sentence-length")
    for rows in (answer["results"], answer["groups"]):
        assert sorted((row["probe_rank"], row["train_sentences"]) for row in rows) == sorted(wanted)
    assert (status, len(wanted) > 2, any("selectivity" in row for row in answer["results"])) == (
        0,
        True,
        False,
    )
    main(["score", record.id, str(CLAUSES)])
    table = capsys.readouterr().out
    assert ("Probe rank" in table, "±" in table, table.count(CLAUSES.name)) == (True, False, len(wanted))


def test_a_structural_probe_has_the_share_of_edges_found_for_each_relation(home, model):
    study = probing.open_study(trained(home, model, method="structural").id)
    groups = probing.score(study, CLAUSES, by="relation,condition").set_index("group")
    found = 100 * study.words(file=CLAUSES).groupby("gold_relation").edge_found.mean().drop("root")
    assert dict(groups.uuas[found.index]) == pytest.approx(dict(found))
    assert np.isnan(groups.uuas["root"])
    assert -1 <= groups.nspr_low["object relative"] <= groups.nspr_high["object relative"] <= 1


def test_tags_are_broken_down_by_sentence_length_only(home, model):
    record = trained(home, model, task="upos")
    groups = probing.score(record.id, tiny.DEV, by="sentence-length")
    overall = runs_of(home, record)[0].scores["dev"]["accuracy"]
    assert np.average(groups.accuracy, weights=groups.words) == pytest.approx(overall)
    assert 100 * probing.open_study(record.id).words().right_tag.mean() == pytest.approx(overall)
    with pytest.raises(probing.InputError, match="by sentence-length, not by 'relation'"):
        probing.score(record.id, tiny.DEV, by="relation")
