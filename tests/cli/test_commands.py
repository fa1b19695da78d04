"""The commands, by their JSON and their exit status."""

import subprocess
import sys

import pytest

from probing.cli.main import main
from probing.corpus.formats.conllu.reader import read_file
from probing.request import Source
from tests import outside, tiny
from tests.corpus.test_input_cases import CASES
from tests.stored import make_study
from tests.training import plan, train, work


def test_rank_predict_and_evaluate_agree_and_a_failed_model_stops_no_other(command, model, tmp_path):
    status, answer = command(
        "rank", "demo", "--model", "./nowhere", "--model", model(), "--layers", "middle,mix"
    )
    assert (status, [failure["model"] for failure in answer["failed"]]) == (1, ["./nowhere"])
    rows, (best,) = answer["results"], answer["ranking"]
    assert [(row["layer"], row["seed"]) for row in rows] == [
        (n, s) for n in (2, "mix") for s in (692, 710, 932)
    ]
    assert set(rows[-1]["alpha"]) == {"structure", "relations"}
    assert (best["model"], best["layer"], best["rank"]) == ("tiny-bert", 2, 1)
    assert best["low"] < best["score"] == pytest.approx(sum(row["las"] for row in rows[:3]) / 3)

    assert command("predict", rows[-1]["run"][:10], tiny.DEV, "--out", tmp_path / "out.conllu")[0] == 0
    status, scores = command("evaluate", tiny.DEV, tmp_path / "out.conllu")
    assert (status, scores) == (0, {key: rows[-1][key] for key in ("las", "uas", "uuas", "relacc")})


def test_asking_again_starts_no_worker_and_loads_no_torch(home, model):
    train(home, model())
    code = (
        "import subprocess, sys; subprocess.Popen.__init__ = None; from probing.cli.main import main; "
        f"status = main(['rank', 'demo', '--model', {model()!r}, '--seeds', '1']); "
        "heavy = {'torch', 'transformers', 'streamlit', 'matplotlib'} & set(sys.modules); "
        "sys.exit(status or sorted(heavy) or 0)"
    )
    answer = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, encoding="utf-8")
    assert answer.returncode == 0, answer.stderr
    assert "tiny-bert scores" in answer.stdout
    assert "robust recipe" in answer.stderr


def test_tokens_reports_each_model(command, model):
    status, answer = command("tokens", "demo", "--model", model(), "--model", f"bytes={model('gpt2')}")
    assert (status, [row["model"] for row in answer["models"]]) == (0, ["tiny-bert", "bytes"])
    assert [row["pieces_per_word"] > 1 for row in answer["models"]] == [True, True]
    assert answer["models"][1]["unknown_words"] == 0


@pytest.mark.parametrize("name", CASES)
def test_check_gives_each_input_case_its_outcome(command, tmp_path, name):
    path, expected = outside.shared("inputs", name), CASES[name]
    status, answer = command("check", path, "--out", tmp_path / "clean.conllu")
    if expected["outcome"] == "refuse":
        assert (status, [message["level"] for message in answer["messages"]]) == (2, ["error"])
        assert not (tmp_path / "clean.conllu").exists()
        return
    assert (status, answer["sentences"], answer["words"]) == (0, expected["sentences"], expected["words"])
    assert bool(answer["messages"]) == (expected["outcome"] == "warn")
    assert read_file(tmp_path / "clean.conllu").words == expected["words"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("rank", "Name a treebank"),
        ("rank demo", "at least one model"),
        ("rank missing.conllu --model MODEL", "missing.conllu"),
        ("rank demo --model MODEL --layers 9", "no layer 9"),
        ("rank demo --model MODEL --layers top", "not a layer"),
        ("rank demo --model MODEL --rank-by mix", "not among the layers"),
        ("rank demo --model MODEL --seeds 1,x", "list of seeds"),
        ("rank demo --model MODEL --max-train 0", "1 or more"),
        ("rank demo --model MODEL --device cuda", "no cuda device"),
        ("rank demo --model MODEL --gpus 1", "go with --slurm"),
        ("rank demo demo --model MODEL", "Two treebanks"),
        ("rank demo --model MODEL --recipe best", "invalid choice"),
        ("predict 123 file", "no run"),
        ("export ../x --out y", "no study"),
        ("unpack ~nobody-here.zip", "Cannot read"),
        ("cache --cap 0", "not a size"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(home, command, model, words, cause):
    status, answer = command(*(model() if word == "MODEL" else word for word in words.split()))
    assert (status, home.ids("studies")) == (2, [])
    assert cause in answer["error"]


def test_check_never_writes_over_its_input(command, tmp_path):
    (path := tmp_path / "mine.conllu").write_bytes(tiny.DEV.read_bytes() + b"1\tbroken\n")
    assert command("check", path, "--out", path)[0] == 2
    assert path.read_bytes().endswith(b"broken\n")


def test_an_estimate_trains_and_stores_nothing(home, command, model):
    status, answer = command("parser", "demo", "--model", model(), "--estimate")
    assert (status, answer["tasks"], home.ids("studies")) == (0, 1, [])
    assert min(answer["seconds"], answer["bytes"]) > 0


def test_flags_override_a_study_file_and_facts_about_the_data_stay_with_the_run(
    home, command, model, tmp_path
):
    runs = train(home, model(), source=Source(str(tiny.TRAIN), dev=str(tiny.TRAIN)), seeds=(5,))
    text = f"models = [{model()!r}]\nseeds = [6]\n[[treebanks]]\npath = {str(tiny.TRAIN)!r}\n"
    (tmp_path / "study.toml").write_text(text)
    _, answer = command("rank", "--study", tmp_path / "study.toml", "--seeds", "5", "--dev", tiny.TRAIN)
    assert [row["run"] for row in answer["results"]] == [runs[0].id]
    assert "also occur in train" in runs[0].dataset.messages[0].text
    assert answer["messages"][0]["text"] == runs[0].dataset.messages[0].text


def test_studies_are_listed_shown_as_typed_and_deleted(home, command, capsys):
    study = make_study(home, names=["[red]x[/red]", ":smile:"], name="[b]one", layers="middle", treebanks=2)
    assert [row["state"] for row in command("studies")[1]["studies"]] == ["done"]
    assert main(["show", "[b]one", "--runs"]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("[b]one", "[red]x[/red]", ":smile:", study.tasks[0].runs[0].id))
    assert command("delete", study.id[:6])[0] == 0
    assert (home.ids("studies"), home.ids("runs")) == ([], [])


def test_cache_shows_and_clears(home, command, model):
    work(home, plan(home, model(), layers="1,2"))
    _, shown = command("cache", "--cap", "2")
    assert ([entry["layers"] for entry in shown["entries"]], shown["cap"]) == ([[1, 2]] * 2, 2 * 10**9)
    _, cleared = command("cache", "--clear")
    assert (cleared["freed"], cleared["bytes"], len(home.ids("runs"))) == (shown["bytes"], 0, 2)


def test_correlate_gives_the_published_figures(command):
    _, answer = command("correlate", "--published", "--exclude", "rembert")
    assert (answer["n"], round(answer["pearson"], 2), round(answer["tau_w"], 2)) == (37, 0.78, 0.78)
    assert (answer["within"]["pairs_right"], answer["by_size"]["pairs_right"]) == (42, 30)
    assert command("correlate")[1]["pearson"] is None


def test_doctor_measures_the_machine_and_asks_the_hub(home, command, monkeypatch):
    monkeypatch.setattr("probing.cli.system.hub_answers", lambda: False)
    status, answer = command("doctor")
    assert (status, answer["home"], answer["hub"]) == (0, str(home.root), False)
    assert answer["devices"][-1]["name"] != "test CPU"
    assert answer["precision"] in answer["devices"][0]["gflops"]


def test_a_name_that_starts_another_studys_id_or_no_name_at_all_deletes_nothing(home, command):
    kept = make_study(home, models=1, layers="middle")
    assert command("delete", "")[0] == 2
    make_study(home, models=1, layers="mix", name=kept.id[:2])
    assert command("delete", kept.id[:2])[0] == 2
    assert len(home.ids("studies")) == 2


def test_a_study_file_for_parsers_is_not_run_as_probes(command, model, tmp_path):
    (path := tmp_path / "s.toml").write_text(
        f'treebanks = ["demo"]\nmodels = [{model()!r}]\nmethod = "parser"'
    )
    assert "treeprobe parser" in command("rank", "--study", path)[1]["error"]


@pytest.mark.parametrize("recipe", ["paper", "robust"])
def test_the_output_names_the_recipe(home, capsys, recipe):
    assert main(["show", make_study(home, models=1, layers="middle", recipe=recipe).id]) == 0
    assert f"the {recipe} recipe" in capsys.readouterr().out
