"""A whole study's export."""

import csv
import io
import json
import re
import shlex
import subprocess
import sys
import zipfile

import pytest

from probing.analysis.results import load_results
from probing.corpus.evaluation import evaluate_files
from probing.errors import TreeprobeError
from probing.export import methods_text
from probing.export.bundle import bundle
from probing.request import Source
from probing.store.opening import open_home
from probing.store.studies import load_study
from tests import outside, tiny
from tests.forking import forked_workers
from tests.stored import make_study
from tests.training import las, plan, remember_cpu, runs_of, work

NAMES = ["org/50%", "a_b", "$x$", "<x>", "=1+1"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    home = open_home(tmp_path_factory.mktemp("home"))
    options = {
        "names": NAMES,
        "words": [*NAMES, "the", "river"],
        "sentences": 40,
        "blocks": [12, 12, 6, 6, 4],
    }
    make_study(home, method="parser", name="Parsers", **options)
    results = load_results(home, make_study(home, controls=("neighbour",), **options))
    made, folder = bundle(results), tmp_path_factory.mktemp("export")
    made.save(folder)
    return results, made, folder


def rows_of(made, name):
    return list(csv.DictReader(io.StringIO(made.files[name].decode("utf-8-sig"))))


def test_every_figure_table_and_tree_compiles_in_two_columns(exported):
    _, made, folder = exported
    subprocess.run(
        [outside.program("pdflatex"), "-interaction=nonstopmode", "-no-shell-escape", "all.tex"],
        cwd=folder,
        capture_output=True,
    )
    log = (folder / "all.log").read_text(errors="replace")
    assert "Output written" in log
    assert re.findall(r"^(?:!|Overfull|Missing character|.*too large).*", log, re.MULTILINE) == []
    stems = {
        name.rpartition(".")[0] for name in made.files if name.endswith((".pdf", ".tex")) and "/" in name
    }
    assert len(stems) > 20
    assert [stem for stem in stems if stem not in made.files["all.tex"].decode()] == []
    fonts = subprocess.run([outside.program("pdffonts"), folder / "all.pdf"], capture_output=True, text=True)
    assert "Type 3" not in fonts.stdout


def test_exported_numbers_are_the_stored_ones(exported):
    results, made, folder = exported
    rows = rows_of(made, "data/runs.csv")
    assert [(row["run"], float(row["las"])) for row in rows] == [
        (r.run.id, r.run.scores["dev"]["las"]) for r in results.runs
    ]
    assert {row["model"] for row in rows} >= {*NAMES[:4], "'=1+1"}
    traced = json.loads(made.files["provenance.json"])["runs"]
    assert [run["scores"] for run in traced] == [result.run.scores for result in results.runs]

    runs = [result.run for result in results.select(model="a_b", layer=6)]
    table = next(content for name, content in made.files.items() if re.match(r"tables/ranking.*\.md", name))
    assert f"{sum(las(runs)) / 3:.1f} ±" in table.decode()
    (path,) = (folder / "predictions").glob(f"*{runs[0].id[:6]}.conllu")
    assert evaluate_files(results.home.treebank(runs[0].dataset.dev.file), path)[0] == runs[0].scores["dev"]


def test_exporting_twice_gives_the_same_bytes(home, command, tmp_path):
    study = make_study(home, models=2, layers="middle", sentences=20)
    words = ["export", study.id, "--short-name", "One=org/model-1", "--out"]
    assert command(*words, tmp_path / "here.zip")[0] == 0
    subprocess.run([sys.executable, "-m", "probing", *words, tmp_path / "there.zip"], check=True)
    assert (tmp_path / "here.zip").read_bytes() == (tmp_path / "there.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "here.zip") as archive:
        table = next(archive.read(name) for name in archive.namelist() if name.endswith(".md")).decode()
    assert ("One" in table, "model-1" in table) == (True, False)


def test_a_missing_font_costs_only_the_pictures(home, monkeypatch):
    def lacking(*_):
        raise TreeprobeError("Install Noto Serif Hebrew.")

    monkeypatch.setattr("probing.figures.paper.drawing.picture_files", lacking)
    made = bundle(load_results(home, make_study(home, models=1, layers="middle")))
    assert "Install Noto Serif Hebrew" in made.notes[0]
    assert {name.rpartition(".")[2] for name in made.files if name.startswith("trees/")} == {"tex", "conllu"}


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        (
            {"layers": "mix", "folds": True},
            ["five-fold", "layer mix", "lowest development loss"],
            "standardised",
        ),
        ({"layers": "middle", "recipe": "robust", "seeds": (7,)}, ["standardised", "from 1 seed (7)"], "mix"),
        ({"method": "parser", "test": True}, ["biaffine", "20 epochs", "for testing"], "DepProbe"),
    ],
)
def test_the_methods_paragraph_follows_the_settings(home, settings, said, unsaid):
    paragraph = methods_text.paragraph(load_results(home, make_study(home, names=["a_b"], **settings)))
    text, latex = methods_text.as_text(paragraph), methods_text.as_latex(paragraph)
    assert [phrase for phrase in said if phrase not in text] == []
    assert (unsaid in text, "a_b" in latex) == (False, False)
    assert re.findall(r"citep\{(.*?)\}", latex) == re.findall(
        r"@\w+\{(.*),", methods_text.as_bibtex(paragraph)
    )


def test_the_repeat_command_gives_the_same_scores_in_an_empty_home(
    home, model, command, tmp_path, monkeypatch
):
    (path := tmp_path / "it's $mine.conllu").write_bytes(tiny.TRAIN.read_bytes())
    study = plan(
        home,
        f"my model={model()}",
        source=Source(str(path)),
        max_train=64,
        layers="1,mix",
        controls=("random",),
    )
    work(home, study)
    monkeypatch.setattr("probing.export.bundle.study_items", lambda _: [])
    script = bundle(load_results(home, study)).files["repeat.sh"].decode()
    empty = remember_cpu(open_home(tmp_path / "empty"))
    monkeypatch.setenv("TREEPROBE_HOME", str(empty.root))
    with forked_workers():
        status, answer = command(*shlex.split(script, comments=True)[1:])
    assert (status, answer["study"]) == (0, study.id)
    assert las(runs_of(empty, load_study(empty, study.id))) == pytest.approx(
        las(runs_of(home, study)), abs=0.3
    )


@pytest.mark.parametrize("listed", [True, False], ids=["listed", "as version 0.1 wrote it"])
def test_an_export_replaces_an_earlier_one_and_nothing_else(exported, home, tmp_path, monkeypatch, listed):
    def held():
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    exported[1].save(folder := tmp_path / "paper")
    record = json.loads((folder / "provenance.json").read_bytes())
    names = record.pop("files")
    if not listed:
        (folder / "choice.txt").unlink()  # which that version did not write
    (outside_it := tmp_path / "thesis.tex").write_text("mine")
    (folder / "provenance.json").write_text(
        json.dumps(record | ({"files": [*names, "../thesis.tex"]} if listed else {}))
    )
    mine = dict.fromkeys(["main.tex", "figures/mine.pdf", "predictions/mine-abcdef.conllu"], b"mine")
    for name, content in mine.items():
        (folder / name).write_bytes(content)
    with (folder / "all.tex").open("a") as document:
        document.write(r"\includegraphics{figures/mine.pdf}")
    monkeypatch.setattr("probing.export.bundle.study_items", lambda _: [])
    made = bundle(load_results(home, make_study(home, models=1, layers="middle", sentences=8)))
    made.save(folder)
    assert (held(), outside_it.exists()) == (made.files | mine, True)


def test_an_export_overwrites_no_file_of_the_users(exported, tmp_path):
    (tmp_path / "references.bib").write_text("mine")
    with pytest.raises(TreeprobeError, match="bib is not from an earlier export"):
        exported[1].save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
