"""Predictions go into the user's own lines."""

import numpy as np
import pytest

from probing.corpus.formats.conllu.writer import predicted_text, to_conllu, with_tree
from probing.corpus.sentences import Sentence
from probing.errors import InputError
from tests.corpus.samples import GOOD, RICH, block, read, row, tree, trees


def chains(sentences):
    return [(range(len(sentence)), ["new"] * len(sentence)) for sentence in sentences]


def without_trees(text):
    rows = [line.split("\t") for line in text.split("\n")]
    return [cells[:6] + cells[8:] if cells[0].isdigit() else cells for cells in rows]


def test_only_head_and_deprel_change():
    original = RICH + block("# only a comment") + "# sent_id = 2\n# text = é1 é2\n"
    original += tree("_", "_", stem="e\u0301")
    text, messages = predicted_text(original.encode(), "a", chains)
    assert (without_trees(text), messages) == (without_trees(original), ())
    assert [(s.heads, set(s.relations)) for s in read(text).sentences] == [
        ((0, 1, 2, 3, 4), {"new"}),
        ((0, 1), {"new"}),
    ]


def test_a_sentence_with_another_tree_keeps_its_other_cells():
    changed = with_tree(read(RICH).sentences[0], np.arange(5), ["root", *["obl:tmod"] * 4])
    text = to_conllu([changed])
    assert without_trees(text) == without_trees(RICH)
    assert read(text).sentences == (changed,)


def test_a_sentence_that_cannot_be_parsed_passes_through():
    broken = block(row(1, "a"), row(3, "b"))
    text, (message,) = predicted_text((broken + GOOD).encode(), "a", chains)
    assert text.startswith(broken)
    assert "Copied without a prediction" in message.text


def test_declared_columns_are_kept_and_gain_the_two_of_the_tree():
    original = block("# global.columns = ID FORM NER", "1\tAda\tPER", "2\tran\tO")
    text, _ = predicted_text(original.encode(), "a", chains)
    assert text == block(
        "# global.columns = ID FORM NER HEAD DEPREL", "1\tAda\tPER\t0\tnew", "2\tran\tO\t1\tnew"
    )


def test_numbered_words_become_ten_columns_and_a_title_a_comment():
    text, _ = predicted_text(block("My words", "1\ta", "2\tb").encode(), "a", chains)
    assert text == block(
        "# My words", "# sent_id = s1", "# text = a b", row(1, "a", 0, "new"), row(2, "b", 1, "new")
    )


def test_a_sentence_from_no_file_gets_plain_lines():
    sentence = Sentence(("Hi", "!"), (0, 1), ("root", "punct"), sent_id="x")
    text = to_conllu([sentence])
    assert text.startswith("# sent_id = x\n# text = Hi !\n")
    assert trees(read(text).sentences) == trees([sentence])


@pytest.mark.parametrize("form", ["", "a\tb", "a\nb", " a"])
def test_a_word_that_conllu_cannot_hold_is_refused(form):
    with pytest.raises(InputError, match="cannot hold"):
        to_conllu([Sentence((form,))])


def test_a_tree_of_the_wrong_length_is_an_error():
    with pytest.raises(ValueError, match="for 3 words"):
        predicted_text(GOOD.encode(), "a", lambda _: [([0], ["root"])])
