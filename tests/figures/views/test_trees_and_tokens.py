"""A sentence's tree, file and subwords, as a reader gets them."""

import conllu
import pytest

from probing.analysis.results import load_results
from probing.figures import rendering
from probing.figures.latex.escaping import escape
from probing.figures.layout.page import points
from probing.figures.layout.typography import is_right_to_left
from probing.figures.paper.fonts import fonts_for
from probing.figures.paper.tree_plot import tree_pages
from probing.figures.spec.tables import Table
from probing.figures.spec.trees import Arcs, TreeDiagram
from probing.figures.views.sentence import tree_diagram
from probing.figures.views.tokens import split_text
from probing.request import Source
from tests import tiny
from tests.training import plan, work


def test_a_sampled_sentence_keeps_its_number_and_its_columns(home, model, tmp_path):
    blocks = tiny.DEV.read_text("utf-8").strip().split("\n\n")
    blocks.insert(1, "1\tno\t_\t_\t_\t_\t7\tdep\t_\t_")  # left out, and still a sentence of the file
    (dev := tmp_path / "dev.conllu").write_text("\n\n".join(blocks) + "\n\n", "utf-8")
    source = Source(str(tiny.TRAIN), dev=str(dev))
    work(home, study := plan(home, model(), source=source, max_train=10, max_dev=5, seeds=(1,)))
    results = load_results(home, study)
    tree = tree_diagram(results, results.runs[0], 4)
    gold, predicted = conllu.parse(rendering.render(tree, "conllu").decode())
    number, original = next(
        (n, s) for n, s in enumerate(conllu.parse(dev.read_text("utf-8")), 1) if s == gold
    )
    assert number > 5
    assert f"sentence {number} ({original.metadata['sent_id']})" in tree.caption
    assert gold.metadata == original.metadata
    assert predicted.metadata["sent_id"] == original.metadata["sent_id"] + "-predicted"
    assert [(word["lemma"], word["upos"]) for word in predicted] == [
        (w["lemma"], w["upos"]) for w in original
    ]
    assert tuple(word["head"] for word in predicted) == tree.predicted.heads


def test_a_tree_of_nine_words_takes_one_row_of_a_column():
    words = ["The", "students", "quickly", "finished", "their", "homework", "before", "dinner", "."]
    arcs = Arcs(
        [2, 4, 4, 0, 6, 4, 8, 4, 4], ["det", "nsubj", "advmod", "root", "nmod", "obj", "case", "obl", "punct"]
    )
    tree = TreeDiagram(name="t", words=words, gold=arcs, predicted=arcs)
    assert list(map(len, tree_pages(tree, points("column"), fonts_for("a")))) == [1]
    assert rendering.render(tree, "tex").count(rb"\begin{dependency}") == 1


@pytest.mark.parametrize(
    ("sentence", "leftward"),
    [
        ("הוא למד ב Massachusetts Institute of Technology .", True),
        ("Schwarzenegger גר פה .", True),
        ('" 12 חתולים', True),
        ("The word שלום means peace .", False),
        ("12 .", False),
    ],
)
def test_a_long_name_does_not_turn_a_sentence_round(sentence, leftward):
    assert is_right_to_left(sentence.split()) == leftward


def test_letters_and_bytes_of_a_hebrew_word_are_each_set_apart():
    text = split_text(["ש", r"\xd7", r"\x9c", "ום"])
    assert text == "\u2067\u2068ש\u2069 · \u2068\\xd7\u2069 · \u2068\\x9c\u2069 · \u2068ום\u2069\u2069"
    file = rendering.render(Table(name="t", columns=["Split"], rows=[[text]]), "csv").decode()
    assert file.splitlines()[1] == r"ש · \xd7 · \x9c · ום"
    assert escape(split_text(["ש", "ל"])).count(r"\otherscript") == 2
    assert split_text(["a", "##b"]) == "a · ##b"
