"""Studies with more axes than models and layers: sizes, ranks, checkpoints, targets and added treebanks."""

import io
import shlex
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import subspace_angles

from probing.analysis.maps import raw_maps
from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import load_results, result_rows
from probing.analysis.sweeps import by_rank, by_size, by_step, last_doubling, sweeps
from probing.corpus.formats.conllu.writer import to_conllu
from probing.corpus.labels import with_control_labels
from probing.encoders.encoder import Encoder
from probing.errors import InputError
from probing.figures.layout.scales import colour_scale
from probing.figures.views.contents import study_items
from probing.figures.views.transfer import angle_heatmaps
from probing.jobs.workers import measured_machine
from probing.methods.metrics import LAS
from probing.request import Source
from probing.store import archive
from probing.store.caches.embeddings import list_entries
from probing.store.inputs.treebanks import load_sentences
from probing.store.opening import open_home
from probing.store.runs import has_weights, load_weights
from probing.store.studies import load_study
from probing.studies.follow_up import plan_after
from probing.studies.series import checkpoints
from probing.training import stacked
from tests import tiny
from tests.forking import forked_workers
from tests.training import plan, remember_cpu, runs_of, train, work

TRAIN, DEV = tiny.sentences(tiny.TRAIN), tiny.sentences(tiny.DEV)


@pytest.fixture(autouse=True)
def _short_recipe(monkeypatch):
    monkeypatch.setattr("probing.methods.recipes.ProbeRecipe.epochs_for", lambda *_: 12)


@pytest.fixture
def passes(monkeypatch):
    """The number of sentences in each pass of an encoder."""
    seen, stream = [], Encoder.stream
    monkeypatch.setattr(
        Encoder, "stream", lambda e, own, *rest: seen.append(len(own)) or stream(e, own, *rest)
    )
    return seen


def write(path, sentences):
    path.parent.mkdir(exist_ok=True)
    path.write_text(to_conllu(sentences), "utf-8")
    return str(path)


def finished(home, *models, **settings):
    study = plan(home, *models, **{"recipe": "robust"} | settings)
    assert (study.failed, set(work(home, study))) == ((), {""})
    assert load_study(home, study.id) == study
    return load_results(home, study)


def names_of_items(results):
    return " ".join(item.name for item, _ in study_items(results))


def again(results):
    """The runs that the same request plans from the home's own copies of the sentences."""
    home, study = results.home, results.study
    return [
        task.runs
        for task in plan_after(home, study, study.request, lambda: measured_machine(home)).study.tasks
    ]


def test_a_learning_curve_takes_one_pass_and_gives_the_fits_of_each_size_alone(home, model, passes, tmp_path):
    results = finished(home, model(), max_train=(20, 40, 80))
    assert passes == [80, len(DEV)]
    rows = {row["train_sentences"]: row for row in result_rows(results)}
    (alone,) = train(remember_cpu(open_home(tmp_path / "other")), model(), recipe="robust", max_train=20)
    assert (rows[20]["run"], rows[20]["las"]) == (alone.id, pytest.approx(alone.scores["dev"]["las"]))
    assert rank_models(results, "demo").entries[0].score == rows[80]["las"]
    (curve,) = sweeps(results, "demo", by_size)
    gain = f"from 40 to 80 sentences, gained tiny-bert {rows[80]['las'] - rows[40]['las']:.1f} LAS (95%"
    assert gain in last_doubling(curve, LAS)
    assert "las-by-training-sentences" in names_of_items(results)
    assert again(results) == [task.runs for task in results.study.tasks]


def test_a_curve_says_where_the_sentences_end(home, model):
    study = plan(home, model(), max_train=(50, 5000, 9000))
    assert [task.dataset.train.sentences for task in study.tasks] == [len(TRAIN), 50]
    assert "its learning curve ends there" in study.datasets[0].messages[-1].text


@pytest.mark.parametrize("method", ["probe", "structural"])
def test_ranks_train_as_one_stack_and_as_each_does_alone(home, model, tmp_path, monkeypatch, method):
    stacks, train_stack = [], stacked.train_stack
    monkeypatch.setattr(
        "probing.worker.loops.stacking.train_stack", lambda *a: stacks.append(a) or train_stack(*a)
    )
    results = finished(home, model(), method=method, probe_rank=(2, 8, 32))
    assert len(stacks) == 1
    assert [row["probe_rank"] for row in result_rows(results)] == [32, 8, 2]
    assert list(sweeps(results, "demo", by_rank)[0].points) == [2, 8, 32]
    other = remember_cpu(open_home(tmp_path / "other"))
    (alone,) = train(other, model(), method=method, recipe="robust", probe_rank=(2,))
    assert alone.id == results.aside[-1].run.id
    np.testing.assert_allclose(
        load_weights(home, alone := runs_of(home, results.study)[-1])["maps"],
        load_weights(other, alone)["maps"],
        atol=2e-3,
    )


def test_selectivity_is_relacc_minus_the_control_tasks_accuracy(home, model, passes):
    results = finished(home, model(), layers="0,2", controls=("task",))
    assert len(passes) == 2
    rows = result_rows(results)
    assert [row["selectivity"] for row in rows] == [row["relacc"] - row["control_accuracy"] for row in rows]
    wanted = [name for each in with_control_labels(DEV, TRAIN) for name in each.relations]
    control = results.aside[0].run
    found = np.array(control.labels)[
        np.load(home.evaluation(control.fit, control.dataset.dev.trees))["labels"]
    ]
    assert rows[0]["control_accuracy"] == pytest.approx(100 * np.mean(found == wanted))
    assert (len(rows), rank_models(results, "demo").controls) == (2, ())
    assert "selectivity-by-layer" in names_of_items(results)


def test_a_word_type_has_one_control_label_drawn_as_often_as_the_relations_occur():
    many = [replace(TRAIN[0], forms=tuple(f"w{n}" for n in range(20_000)) * 2)]
    (drawn,) = (each.relations for each in with_control_labels(many, TRAIN))
    assert drawn[:20_000] == drawn[20_000:]
    real = Counter(name for each in TRAIN for name in each.relations)
    for name, count in real.items():
        assert drawn.count(name) / len(drawn) == pytest.approx(count / real.total(), abs=0.01)


def test_a_series_is_in_the_order_of_its_steps_with_one_control_and_leaves_no_vectors(home, model, tmp_path):
    for step, seed in ((1000, 1), (20, 2), (300, 3)):
        shutil.copytree(model(seed=seed), tmp_path / "run[2]" / f"checkpoint-{step}")
    results = finished(
        home, series=(f"Mine={tmp_path}/run[2]/checkpoint-*",), layers="0,1", controls=("random",)
    )
    rows = [(row["series"], row["step"], row.get("control")) for row in result_rows(results) if row["layer"]]
    assert rows == [("Mine", 20, None), ("Mine", 300, None), ("Mine", 1000, None), ("Mine", 1000, "random")]
    assert (list_entries(home), set(results.study.slots.values())) == ([], {0})
    assert list(sweeps(results, "demo", by_step)[0].points) == [20, 300, 1000]
    assert "las-by-step-and-layer" in names_of_items(results)


def test_patterns_of_revisions_and_those_that_are_refused(tmp_path):
    found = [(each.step, each.source) for each in checkpoints("P=org/pythia-70m@step{1000, 0,64}")]
    assert found == [(step, f"org/pythia-70m@step{step}") for step in (0, 64, 1000)]
    (tmp_path / "checkpoint-best").mkdir()
    refused = {"org/a": "no series", f"A={tmp_path}/x*": "No folder", f"A={tmp_path}/c*": "no step number"}
    for written, cause in (refused | {"A=org/a@{a1,b1}": "both have step 1"}).items():
        with pytest.raises(InputError, match=cause):
            checkpoints(written)


def test_an_added_treebank_is_cut_and_the_small_one_repeated(home, model, tmp_path, monkeypatch):
    monkeypatch.setattr("probing.studies.datasets._ALWAYS_ADDED", 20)
    source = Source(write(tmp_path / "mine.conllu", TRAIN[:8]), str(tiny.DEV))
    results = finished(home, model(), source=source, add_train=(write(tmp_path / "big.conllu", TRAIN[8:]),))
    (dataset,) = results.study.datasets
    seen = Counter(each.forms for each in load_sentences(home, dataset.train))
    assert ({seen[each.forms] for each in TRAIN[:8]}, seen.total()) == ({3}, 3 * 8 + 80)
    assert f"8 sentences of mine 3 times, and 80 of the {len(TRAIN) - 8}" in dataset.messages[-1].text
    assert (dataset.dev.sentences, result_rows(results)[0]["trained_on"]) == (len(DEV), "mine + big")
    assert again(results) == [task.runs for task in results.study.tasks]


@pytest.fixture
def treebanks(tmp_path):
    """Three with train and dev. The last calls its subjects by another name."""
    for at, name in enumerate("abc"):
        for split, sentences in (("train", TRAIN), ("dev", DEV)):
            path = tmp_path / name / f"{name}-{split}.conllu"
            write(path, sentences[at::3])
            path.write_text(
                path.read_text("utf-8").replace("nsubj", "sb" if name == "c" else "nsubj"), "utf-8"
            )
    return [str(tmp_path / name) for name in "abc"]


def test_transfer_trains_once_a_source_and_embeds_each_split_once(home, model, passes, treebanks, tmp_path):
    sources = tuple(map(Source, treebanks))
    first = finished(home, model(), source=sources[0], targets=sources[:2])
    for source in sources:
        results = finished(home, model(), source=source, targets=sources)
    assert (len(passes), len(home.ids("fits"))) == (6, 3)
    assert first.runs[0].run.scores["to a"] == first.runs[0].run.scores["dev"]
    lacking = [
        (target.unseen_words, "nsubj" in target.unseen) for target in results.study.datasets[0].targets
    ]
    subjects = sum(each.relations.count("nsubj") for each in DEV[::3])
    assert (lacking[0][0] >= subjects, lacking[0][1], lacking[2][1]) == (True, True, False)
    assert again(results) == [task.runs for task in results.study.tasks]
    archive.pack(home, results.study, packed := io.BytesIO())
    other = open_home(tmp_path / "other")
    assert result_rows(load_results(other, archive.unpack(other, packed, "it"))) == result_rows(results)


def test_the_transfer_command(home, model, command, treebanks):
    words = ["transfer", *treebanks, "--model", model(), "--seeds", "1", "--recipe", "robust"]
    with forked_workers():
        status, answer = command(*words, "--to", treebanks[0], "--to", tiny.DEV)
        scored = command("score", answer["study"], tiny.DEV)[1]["results"]
    pairs = {(row["source"], row["target"]): row["las"] for row in answer["results"]}
    assert (status, len(pairs)) == (0, 6)
    assert [pairs[name, "demo-dev"] for name in "abc"] == pytest.approx([row["las"] for row in scored])
    for target in ("a", "demo-dev"):
        ranked = [row["score"] for row in answer["ranking"] if row["target"] == target]
        assert ranked == pytest.approx(sorted((pairs[name, target] for name in "abc"), reverse=True))
    results = load_results(home, study := load_study(home, answer["study"]))
    a, b = (raw_maps(home, result.run)[0]["relations"].weights[0].T for result in results.runs[:2])
    assert answer["angles"][0]["relations"] == pytest.approx(np.degrees(subspace_angles(a, b)).mean())
    assert command(*shlex.split(study.request.command())[1:])[1]["study"] == study.id
    assert "transfer-las-middle" in names_of_items(results)
    structure, relations = map(colour_scale, angle_heatmaps(results, results.runs[0].model))
    assert structure != relations
    assert "--to" in command(*words)[1]["error"]
    assert "one target" in command(*words, "--to", "demo", "--to", tiny.DEV, "--dev", tiny.DEV)[1]["error"]


def test_a_source_that_is_its_own_target_is_scored_on_what_it_was_not_trained_on(home, model):
    (dataset,) = plan(
        home, model(), source=Source(str(tiny.TRAIN)), targets=(Source(str(tiny.TRAIN)),)
    ).datasets
    assert (dataset.folds, dataset.targets[0].part) == (False, dataset.dev)


def test_a_parser_keeps_the_weights_of_its_best_seed_unless_asked_for_all(home, model):
    settings = {"method": "parser", "recipe": "robust", "epochs": 1, "seeds": (1, 2, 3)}
    runs = train(home, model(), **settings)
    best = max(runs, key=lambda run: run.scores["dev"]["las"])
    assert [run.id for run in runs if has_weights(home, run)] == [best.id]
    train(home, model(), **settings | {"seeds": (best.seed, 4, 5)})
    assert has_weights(home, best)
    assert all(has_weights(home, run) for run in train(home, model(), **settings, keep_weights=True))
