"""What decides a run's identity, and what a request becomes."""

import shutil
from dataclasses import replace

import pytest

from probing.analysis.agreement.published import published_pairs
from probing.corpus.sentences import Message
from probing.corpus.sources import open_treebank
from probing.errors import InputError
from probing.jobs.workers import measured_machine
from probing.request import Request, Source
from probing.store.caches.embeddings import entries_of, entry_key
from probing.store.deleting import delete_study
from probing.store.records import Location
from probing.studies.estimates import estimate
from probing.studies.follow_up import plan_parsers
from probing.studies.study_file import read_study_file
from probing.studies.suggestions import guess_language, recipe_advice, suggested_models
from tests import tiny
from tests.training import CPU, plan, work


def identity(study):
    (task,) = study.tasks
    return task.runs[0].id, set(entries_of(task))


def copy_of_train(folder, old="", new=""):
    (folder / "other.conllu").write_text(tiny.TRAIN.read_text("utf-8").replace(old, new, 1), "utf-8")
    return Source(str(folder / "other.conllu"), dev=str(tiny.DEV))


def test_names_and_comments_do_not_change_a_run(home, model, tmp_path):
    moved = shutil.copytree(model(), tmp_path / "moved")
    source = copy_of_train(tmp_path, "# sent_id", "# note\n# sent_id")
    assert identity(plan(home, f"mine={moved}", source=source)) == identity(plan(home, model()))


def test_the_cache_and_the_store_notice_a_changed_word_model_or_precision(home, model, tmp_path):
    run, entries = identity(plan(home, model()))
    changed = [
        plan(home, model(), source=copy_of_train(tmp_path, "\tThe\t", "\tThy\t")),
        plan(home, model(seed=1)),
        plan(home, model(), precision="bf16"),
    ]
    assert [(r == run, len(e & entries)) for r, e in map(identity, changed)] == [
        (False, 1),
        (False, 0),
        (False, 0),
    ]
    task = changed[0].tasks[0]
    revisions = [replace(task.model, weights=Location("org/model", commit)) for commit in ("a1", "b2")]
    assert len({entry_key(each, task.dataset.dev, "fp32") for each in revisions}) == 2


def test_a_changed_tree_or_setting_is_a_new_run_on_the_same_embeddings(home, model, tmp_path):
    run, entries = identity(plan(home, model()))
    relabelled = {"source": copy_of_train(tmp_path, "\tnsubj\t", "\tobj\t")}
    for settings in (relabelled, {"seeds": (2,)}, {"recipe": "robust"}, {"layers": "1"}):
        other, same = identity(plan(home, model(), **settings))
        assert (other != run, same) == (True, entries)


def test_two_folders_of_one_name_stay_distinct(home, model, tmp_path):
    folders = [shutil.copytree(model(seed=n), tmp_path / f"run{n}" / "checkpoint-1000") for n in (1, 2)]
    study = plan(home, *folders)
    assert [each.name for each in study.models] == ["run1/checkpoint-1000", "run2/checkpoint-1000"]
    assert study.tasks[0].runs != study.tasks[1].runs


def test_weights_that_change_after_planning_are_not_used(home, model, tmp_path):
    folder = shutil.copytree(model(), tmp_path / "growing")
    study = plan(home, folder)
    shutil.copy(f"{model(seed=1)}/model.safetensors", folder)
    assert "have changed since this study began" in work(home, study)[0]
    with pytest.raises(InputError, match="changed since it was probed"):
        plan_parsers(home, study, "demo", ["growing"], lambda: measured_machine(home))


def test_deleting_a_study_keeps_the_runs_that_another_uses(home, model):
    wide, narrow = plan(home, model(), layers="1,2"), plan(home, model())
    work(home, wide)
    delete_study(home, wide.id)
    assert (home.ids("studies"), home.ids("runs")) == ([narrow.id], [narrow.tasks[0].runs[0].id])


def test_the_estimate_counts_only_what_is_missing(home, model):
    one, every = plan(home, model()), plan(home, model(), layers="all")
    (small,), (large,) = estimate(home, one, CPU), estimate(home, every, CPU)
    assert small.embedding < large.embedding
    assert small.training < large.training
    work(home, one)
    written = sum(
        path.stat().st_size for kind in ("fits", "embeddings") for path in (home.root / kind).rglob("*.*")
    )
    assert 0.5 < small.bytes / written < 2
    assert estimate(home, one, CPU)[0].seconds == 0
    assert estimate(home, plan(home, model(), seeds=(5,)), CPU)[0].embedding == 0


def test_parsers_after_folds_come_with_probes_on_their_split(home, model, tmp_path):
    path = shutil.copy(tiny.TRAIN, tmp_path / "gone.conllu")
    study = plan(home, model(), source=Source(str(path)))
    fresh = plan(home, model(), source=Source(str(path)), method="parser", recipe="robust")
    path.unlink()
    probes, parsers = plan_parsers(home, study, "gone", ["tiny-bert"], lambda: measured_machine(home))
    assert probes.study.datasets[0].parts == parsers.study.datasets[0].parts
    assert parsers.study.tasks[0].runs == fresh.tasks[0].runs
    notes = [" ".join(m.text for m in each.datasets[0].messages) for each in (study, parsers.study)]
    assert [("five folds" in text, "held out" in text) for text in notes] == [(True, False), (False, True)]


def test_parsers_keep_their_models_colours_and_get_a_middle_layer_probe(home, model):
    study = plan(home, f"a={model()}", f"b={model(seed=1)}", layers="mix")
    probes, parsers = plan_parsers(home, study, "demo", ["b"], lambda: measured_machine(home))
    assert [run.layer for run in probes.study.tasks[0].runs] == [2]
    assert parsers.study.slots["b"] == study.slots["b"] == 1


def test_the_shipped_study_file_names_the_papers_46_pairs():
    request = Request(**read_study_file("paper"))
    pairs = {(source.name, model) for source in request.treebanks for model in request.models + source.models}
    assert pairs == {(point.treebank, point.model) for point in published_pairs().points}
    assert len(pairs) == 46


def test_a_study_file_counts_paths_from_its_own_folder(tmp_path):
    shutil.copy(tiny.TRAIN, tmp_path / "a.conllu")
    (tmp_path / "s.toml").write_text(
        'treebanks = ["A=a.conllu", "demo"]\nmodels = "x/y"\nlayers = [4, "mix"]\nmax-train = 9'
    )
    assert read_study_file(str(tmp_path / "s.toml")) == {
        "treebanks": (Source(str(tmp_path / "a.conllu"), name="A"), Source("demo")),
        "models": ("x/y",),
        "layers": "4,mix",
        "max_train": 9,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sedes = [1]", "not a setting"),
        ("seeds = 'x'", "under seeds: it must be a list of seeds"),
        ("models = [", "not valid TOML"),
        ("treebanks = [3]", "under treebanks: it must be paths"),
        ("[[treebanks]]\nname = 'a'", "tables that have a path"),
        ("controls = 'shuffled'", "under controls: 'shuffled' is not a control"),
        ("max-train = 1.5", "under max_train: it must be a whole number"),
        ("keep_weights = 'no'", "under keep_weights: it must be true or false"),
    ],
)
def test_a_bad_study_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_study_file(str(tmp_path / "s.toml"))


def test_models_and_recipes_are_suggested(home, model, tmp_path):
    (tmp_path / "x.conllu").write_text("1\tλόγος\t_\t_\t_\t_\t0\troot\t_\t_\n", "utf-8")
    language = guess_language(open_treebank(Source(str(tmp_path / "x.conllu")), tmp_path))
    assert suggested_models(language)[0] == "nlpaueb/bert-base-greek-uncased-v1"
    assert "GPT-2" in recipe_advice(plan(home, model("gpt2")))
    assert recipe_advice(plan(home, model("gpt2"), recipe="robust")) is None


@pytest.mark.parametrize("coded", [True, False], ids=["with a later note", "as version 0.1 stored it"])
def test_a_follow_up_replaces_the_note_on_folds_and_no_other(home, model, coded):
    study = plan(home, model(), source=Source(str(tiny.TRAIN)))
    (task,), other = study.tasks, Message("note", None, "Something else.")
    (folded,) = (message for message in task.dataset.messages if message.code)
    messages = (folded, other) if coded else (other, replace(folded, code=""))
    study = replace(study, tasks=(replace(task, dataset=replace(task.dataset, messages=messages)),))
    *_, parsers = plan_parsers(home, study, task.dataset.name, ["tiny-bert"], lambda: measured_machine(home))
    texts = [message.text for message in parsers.study.datasets[0].messages]
    assert (other.text in texts, folded.text in texts) == (True, False)
