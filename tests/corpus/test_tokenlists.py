"""To and from the conllu library."""

import conllu
import pytest

from probing.api.values import conllu_of
from probing.corpus.formats.conllu.tokenlists import to_tokenlists
from probing.errors import InputError
from tests.corpus.samples import GOOD, RICH, block, read, row, tree, trees


def from_tokenlists(tokenlists):
    return read(conllu_of(tokenlists).decode())


def test_token_lists_are_those_that_the_library_parses():
    ours, theirs = to_tokenlists(read(RICH + GOOD).sentences), conllu.parse(RICH + GOOD)
    assert [(list(each), each.metadata) for each in ours] == [(list(each), each.metadata) for each in theirs]


def test_token_lists_give_the_sentences_of_their_file():
    assert from_tokenlists(conllu.parse(RICH + GOOD)).sentences == read(RICH + GOOD).sentences


def test_a_form_with_two_spaces_survives_both_ways():
    sentences = read(block(row(1, "a  b", 0, "root"))).sentences
    assert from_tokenlists(to_tokenlists(sentences)).sentences == sentences


def test_fields_are_taken_by_name():
    tokens = conllu.TokenList([conllu.Token(deprel="root", head=0, form="Go", id=1)])
    assert trees(from_tokenlists([tokens]).sentences) == [(("Go",), (0,), ("root",))]


def test_token_lists_are_checked_like_a_file():
    corpus = from_tokenlists(conllu.parse(GOOD + tree(2, 1)))
    assert (corpus.skipped, corpus.messages[0].line) == (1, 5)
    with pytest.raises(InputError, match="index 0 has a tab"):
        from_tokenlists([conllu.TokenList([conllu.Token(id=1, form="a\tb")])])
