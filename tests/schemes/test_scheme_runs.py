"""Probes and parsers on other schemes than UD's: what they learn, write, export and are captioned with."""

import shutil
from dataclasses import replace

import pytest
import torch

from probing.analysis.agreement.measured import measure
from probing.analysis.errors.words import predicted_of
from probing.analysis.ranking.ranks import rank_models, ranking_rows
from probing.analysis.results import load_results, result_rows
from probing.corpus.evaluation import evaluate_files
from probing.corpus.formats.conllu.reader import read_bytes, read_file
from probing.corpus.formats.conllu.writer import predicted_text
from probing.export.data import prediction_files, run_rows
from probing.export.methods_text import as_text, paragraph
from probing.figures.views.ranking import ranking_table
from probing.figures.views.sentence import tree_diagram
from probing.heads.decoding import best_labels
from probing.jobs.workers import measured_machine
from probing.methods.metrics import LAS
from probing.request import Source
from probing.store.inputs.treebanks import describe, load_sentences, save_sentences, spelt_labels
from probing.studies.follow_up import plan_parsers
from probing.worker.predicting import predict
from tests import tiny
from tests.schemes.official import CASES, official_scores
from tests.training import plan, work

PRAGUE, SUD, STRAY = (
    CASES / n for n in ("prague_labels.conll", "sud_train.conllu", "stray_root_train.conllu")
)
METHODS = {
    "probe": {"recipe": "robust", "controls": ("neighbour",)},
    "parser": {"recipe": "robust", "epochs": 12, "keep_weights": True},
    "frozen-parser": {"recipe": "robust", "epochs": 12},
}


def trained(home, model, path, method="probe", **settings):
    """It is scored on a copy of its training file, so that a small random model gets much right."""
    source = Source(str(path), shutil.copy(path, home.root.parent / f"dev-{path.name}").as_posix())
    study = plan(home, model(), source=source, method=method, **METHODS[method] | settings)
    assert set(work(home, study)) == {""}
    return load_results(home, study)


def parsed(home, run, path):
    def parse(sentences):
        return list(predict(home, run.id, [sentence.forms for sentence in sentences], "cpu"))

    return predicted_text(path.read_bytes(), path.name, parse)[0].encode()


def arcs(data):
    """Whether the head is 0, and the label, of every word."""
    rows = (line.split("\t") for line in data.decode().split("\n") if line[:1].isdigit())
    return {(cells[6] == "0", cells[7]) for cells in rows}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("path", "labels"),
    [
        (PRAGUE, "universal"),
        (SUD, "full"),
        (STRAY, "universal"),
        (CASES / "several_roots.conll", "universal"),
    ],
    ids=["prague", "sud", "stray", "several"],
)
def test_predictions_and_exports_score_as_the_run_did(home, model, tmp_path, method, path, labels):
    results = trained(home, model, path, method, labels=labels)
    (exported,) = dict(prediction_files(results)).values()
    for result in results.runs:
        written = parsed(home, result.run, path)
        stored = {name: result.run.scores["dev"][name] for name in ("las", "uas", "uuas", "relacc")}
        assert evaluate_files(path, written, labels=labels)[0] == stored
        assert 100 * predicted_of(home, result).hits(LAS).mean() == pytest.approx(stored["las"])
        assert (False, "root") not in arcs(written)
    first = results.runs[0].run
    assert exported == parsed(home, first, path)
    if path == PRAGUE:
        (tmp_path / "out").write_bytes(exported)
        assert official_scores(path, tmp_path / "out")["las"] == pytest.approx(first.scores["dev"]["las"])
        assert {(True, "Pred"), (True, "Coord"), (False, "AuxK")} <= arcs(exported) <= arcs(path.read_bytes())
        diagram = tree_diagram(results, results.runs[0], 0)
        assert tuple(diagram.gold.relations) == ("Sb_Co", "Coord", "Sb_Co", "AuxK")
    if path == SUD:
        assert {(False, "comp:obj"), (False, "comp:obl")} <= arcs(exported)


def test_an_export_takes_no_label_from_the_gold_file(home, model, tmp_path):
    dev = tmp_path / "dev.conllu"
    dev.write_text(PRAGUE.read_text().replace("\tPred\t", "\tExD\t"))
    study = plan(home, model(), source=Source(str(PRAGUE), str(dev)), max_train=8)
    work(home, study)
    results = load_results(home, study)
    (exported,) = dict(prediction_files(results)).values()
    assert b"ExD" not in exported
    assert evaluate_files(dev, exported)[0].items() <= results.runs[0].run.scores["dev"].items()


def test_roots_and_other_words_choose_among_their_own_labels():
    scores = torch.tensor([[1.0, 2, 9, 0], [9, 8, 1, 2]])
    assert best_labels(scores, torch.tensor([0, 1]), 2).tolist() == [1, 3]


def test_merged_labels_are_named_unless_they_are_subtypes_of_ud(home, model):
    def said(source, **settings):
        messages = plan(home, model(), source=source, **settings).datasets[0].messages
        return [message.text for message in messages if "--labels full" in message.text]

    assert "comp:obj and comp:obl are merged" in said(Source(str(SUD)))[0]
    assert said(Source(str(SUD)), labels="full") == said(Source("demo")) == []


def test_full_labels_are_in_the_caption_the_methods_the_command_and_what_follows(home, model, command):
    results = trained(home, model, SUD, labels="full")
    (treebank,), study = results.treebanks, results.study
    assert "with subtypes" in ranking_table(results, rank_models(results, treebank)).caption
    assert "only with its subtype" in as_text(paragraph(results))
    assert "with subtypes" in measure(home, [study], study.method)[0][0].hyperparameters
    assert "--labels full" in study.request.command()
    (row,) = [row for row in command("score", study.id, SUD)[1]["results"] if "control" not in row]
    assert row["las"] == results.runs[0].run.scores["dev"]["las"] > 0
    parsers = plan_parsers(home, study, treebank, ["tiny-bert"], lambda: measured_machine(home))[-1].study
    assert parsers.datasets[0].parts == study.datasets[0].parts


@pytest.mark.parametrize(
    ("path", "released", "kept"),
    [
        (tiny.DEV, "4e084e5427047cca1160", True),
        (SUD, "558bd5fa8aa895e7a131", True),
        (PRAGUE, "84dd25e8dcd634116459", False),
        (STRAY, "8e0bd941004c0f702d02", False),
    ],
    ids=["demo", "sud", "prague", "stray"],
)
def test_an_id_moves_exactly_where_the_result_does(path, released, kept):
    assert (describe(read_file(path).sentences).trees == released) == kept


def test_case_alone_moves_the_id():
    data = SUD.read_bytes()
    one, other = (
        describe(read_bytes(each, "a").sentences) for each in (data, data.replace(b"subj", b"Subj"))
    )
    assert one.trees != other.trees


def test_lower_case_labels_of_a_released_run_are_spelt_when_written(home):
    sentences = read_file(PRAGUE).sentences
    part = replace(describe(sentences), roots=1, spelt=False)
    assert list(spelt_labels(home, part, ("pred", "auxk"))) == ["pred", "auxk"]  # its copy is gone
    save_sentences(home, part, sentences)
    assert list(spelt_labels(home, part, ("pred", "auxk"))) == ["Pred", "AuxK"]
    assert load_sentences(home, part)[0].relations == ("sb_co", "coord", "sb_co", "auxk")


@pytest.mark.parametrize("split", ["dev", "test"])
def test_a_score_on_another_treebank_names_both(home, model, tmp_path, split):
    for name in ("UD_Here/xx-ud-train", "UD_Here/xx-ud-dev", "UD_There/yy-ud-dev"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(tiny.DEV, tmp_path / f"{name}.conllu")
    source = Source(str(tmp_path / "UD_Here"), **{split: str(tmp_path / "UD_There/yy-ud-dev.conllu")})
    work(home, study := plan(home, model(), source=source, max_train=8))
    results = load_results(home, study)
    table = ranking_table(results, rank_models(results, "UD_Here"))
    assert study.name.startswith("Here to There: ")
    assert table.title == "Ranking on There (trained on Here)"
    assert f"There {split} (34 sentences; trained on 8 of Here)" in table.caption
    assert " There, after training on Here" in as_text(paragraph(results))
    for rows in (ranking_rows(results), result_rows(results), run_rows([results])):
        assert (rows[-1]["treebank"], rows[-1]["scored_on"]) == ("UD_Here", "UD_There")
    parsers = plan_parsers(home, study, "UD_Here", ["tiny-bert"], lambda: measured_machine(home))[-1].study
    assert parsers.datasets[0].scored_on(split) == "UD_There"
