"""A whole study's export."""

import csv
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from collections import defaultdict

import pytest

from probing.analysis.results import load_results
from probing.corpus.evaluation import evaluate_files
from probing.errors import TreeprobeError
from probing.export import methods_text
from probing.export.bundle import bundle
from probing.figures.rendering import latex_document, render
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import TreeDiagram
from probing.figures.views.contents import study_items
from probing.jobs.workers import measured_machine
from probing.request import Request, Source
from probing.store.names import rename
from probing.store.opening import open_home
from probing.store.studies import load_study
from probing.studies.planning import plan_study, store_plan
from tests import outside, tiny
from tests.forking import forked_workers
from tests.stored import make_study
from tests.training import las, plan, remember_cpu, runs_of, work

HUB_IDS = ["google-bert/bert-base-multilingual-cased", "sentence-transformers/paraphrase-MiniLM-L3-v2"]
NAMES = [*HUB_IDS, "a_b", "$x$/<x>² 50% şışß", "=1+1"]
FOLDERS = defaultdict(lambda: "figures", {Table: "tables", TreeDiagram: "trees"})
BANKS = ["UD_Hebrew-HTB", "UD_Greek-GDT"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """With a fine-tuned choice, whose parsers are another study's."""
    home = open_home(tmp_path_factory.mktemp("home"))
    options = {"words": [*NAMES[2:], "the", "river"], "sentences": 40, "treebanks": BANKS[:1]}
    depths = [12, 12, 6, 6, 4]
    make_study(home, method="parser", name="Parsers", names=NAMES[:4], blocks=depths[:4], **options)
    study = make_study(home, controls=("neighbour",), names=NAMES, blocks=depths, **options)
    results = load_results(home, study)
    made, folder = bundle(results), tmp_path_factory.mktemp("export")
    made.save(folder)
    return results, made, folder


def rows_of(made, name):
    return list(csv.DictReader(io.StringIO(made.files[name].decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def paper(exported, tmp_path_factory, model):
    """That export, and one item of each kind that only other studies have, in one document."""
    results, made, _ = exported
    made.save(folder := tmp_path_factory.mktemp("paper"))
    home, named = remember_cpu(open_home(folder / "home")), f"{HUB_IDS[0]}={model()}"
    small = {"max_train": 20, "max_dev": 12, "seeds": (1,)}
    for step in (1, 2):
        shutil.copytree(model(seed=step), folder / "runs" / f"step-{step}")
    sources = tuple(
        Source(str(path), name=name) for path, name in zip((tiny.TRAIN, tiny.DEV), BANKS, strict=True)
    )
    requests = [
        Request(sources[:1], (), series=(f"Run={folder}/runs/step-*",), layers="1,2", **small),
        Request(
            sources[:1], (named,), probe_rank=(4, 8), controls=("task",), **small | {"max_train": (10, 20)}
        ),
        Request(sources, (named,), targets=sources, **small),
        Request(sources[:1], (named,), task="upos", epochs=1, **small),
    ]
    studies = [store_plan(home, plan_study(home, each, lambda: measured_machine(home))) for each in requests]
    for study in studies:
        work(home, study)
    for study in studies[1:]:
        rename(home, study, {HUB_IDS[0]: "mBERT"})
    two = {"names": HUB_IDS, "treebanks": BANKS, "sentences": 12, "layers": "middle"}
    studies += [make_study(home, method=method, **two) for method in ("parser", "frozen-parser")][1:]

    def kind(item):
        return item.title.partition(" on ")[0].partition(" of ")[0], type(item)

    entries = [(item, f"{FOLDERS[type(item)]}/{item.name}", width) for item, width in study_items(results)]
    known = {kind(item) for item, _, _ in entries}
    for study in studies:
        for item, width in study_items(load_results(home, load_study(home, study.id))):
            if kind(item) not in known and not isinstance(item, TreeDiagram):
                known.add(kind(item))
                suffix = "tex" if isinstance(item, Table) else "pdf"
                (folder / f"{item.name}.{suffix}").write_bytes(render(item, suffix, width))
                entries.append((item, item.name, width))
    (folder / "items.tex").write_text(latex_document(entries), "utf-8")
    assert latex_document(entries[: len(study_items(results))]).encode() == made.files["all.tex"]
    return folder, [item for item, _, _ in entries]


def test_the_paper_has_every_kind_of_item_and_its_captions_hold_no_advice(paper):
    kinds = "ranking-table ranking-ud gaps score-by-size score-by-time layer-table las-by-layer las-by-depth"
    kinds += (
        " relations-by-layer alpha-ud alpha-structure choice errors-by-relation las-by-arc confusion tree-"
    )
    kinds += (
        " probe-las-against agreement probe-las-and frozen-parser-table treebanks sources transfer angles"
    )
    kinds += (
        " las-by-training-sentences las-by-probe-rank las-by-training-step las-by-step selectivity classes"
    )
    assert [kind for kind in kinds.split() if not any(item.name.startswith(kind) for item in paper[1])] == []
    unwanted = r"say little|rough|Try |recipe|piece|behind|too close|neighbour|UD_|(\b\w+ \w+ \w+\b).*\. \1"
    assert [item.caption for item in paper[1] if re.search(unwanted, item.caption)] == []


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_the_paper_compiles_in_two_columns_and_names_each_id_once(paper, engine):
    folder, _ = paper
    start = r"\usepackage{natbib}\begin{document}\input{methods}\clearpage"
    source = (folder / "items.tex").read_text("utf-8").replace(r"\begin{document}", start)
    (folder / f"{engine}.tex").write_text(source, "utf-8")

    def output(program, *words):
        done = subprocess.run([outside.program(program), *words], cwd=folder, capture_output=True)
        return done.stdout.decode(errors="replace")

    output(engine, "-interaction=nonstopmode", "-no-shell-escape", f"{engine}.tex")
    log = (folder / f"{engine}.log").read_text(errors="replace")
    assert "Output written" in log
    assert re.findall(r"^(?:!|Overfull|Missing character|.*too large).*", log, re.MULTILINE) == []
    assert "Type 3" not in output("pdffonts", f"{engine}.pdf")
    methods, _, rest = output("pdftotext", "-raw", f"{engine}.pdf", "-").partition("\f")
    assert "[?]" not in methods + rest
    methods, rest, *ids = (re.sub(r"[-\s]", "", text) for text in (methods, rest, *HUB_IDS))
    assert [(methods.count(each), rest.count(each)) for each in ids] == [(1, 0)] * len(ids)
    assert "mBERT" in rest


def test_every_score_comes_from_runs_that_the_provenance_has(exported, tmp_path):
    results, made, _ = exported
    traced = {run["id"] for run in json.loads(made.files["provenance.json"])["runs"]}
    assert {row["run"] for row in rows_of(made, "data/runs.csv")} == traced
    assert b"we also report parsers for mBERT, MiniLM-L3" in made.files["methods.txt"]
    shutil.copytree(results.home.root, tmp_path / "home")
    home = open_home(tmp_path / "home")
    for run in set(home.ids("runs")) - traced:
        home.run(run).unlink()
    assert study_items(load_results(home, results.study)) == study_items(results)


def test_an_export_follows_the_rule_and_keeps_advice_in_its_notes(home, monkeypatch):
    monkeypatch.setattr(
        "probing.figures.paper.drawing.picture_files", lambda _, formats, __: dict.fromkeys(formats, b"")
    )
    made = bundle(load_results(home, make_study(home, models=1, blocks=2, seeds=(1, 2))), rule="mix")
    assert {row["rule"] for row in rows_of(made, "data/ranking.csv")} == {"mix"}
    assert b"ranked by the layer mix" in made.files["methods.txt"]
    assert "tables/ranking-table-treebank-1-dev-las-mix.tex" in made.files
    assert [name for name, content in made.files.items() if b"Two seeds say" in content] == ["notes.txt"]


def test_exported_numbers_are_the_stored_ones(exported):
    results, made, folder = exported
    rows = [row for row in rows_of(made, "data/runs.csv") if row["study"] == results.study.id]
    assert [(row["run"], float(row["las"])) for row in rows] == [
        (r.run.id, r.run.scores["dev"]["las"]) for r in results.runs
    ]
    assert {row["model"] for row in rows} >= {*NAMES[:-1], "'=1+1"}
    assert (rows[0]["model_short"], rows[0]["treebank_short"]) == ("mBERT", "Hebrew-HTB")
    traced = json.loads(made.files["provenance.json"])["runs"][: len(rows)]
    assert [run["scores"] for run in traced] == [result.run.scores for result in results.runs]

    runs = [result.run for result in results.select(model="a_b", layer=3)]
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
        for name in ("choice.txt", "notes.txt", "data/names.csv"):  # which that version did not write
            (folder / name).unlink()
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
