"""The collected input cases and the real treebanks, which lie outside the checkout."""

import json

import pytest

from probing.corpus.formats.conllu.reader import read_bytes, read_file
from probing.corpus.formats.conllu.writer import to_conllu
from probing.errors import InputError
from tests.outside import SHARED, shared

_LIST = SHARED / "inputs" / "expected.json"
CASES = json.loads(_LIST.read_text(encoding="utf-8")) if _LIST.exists() else {"clean.conllu": {}}


def trees(corpus):
    return [(sentence.forms, sentence.heads, sentence.relations) for sentence in corpus.sentences]


@pytest.mark.parametrize("name", CASES)
def test_each_case_gets_its_expected_outcome(name):
    path, expected = shared("inputs", name), CASES[name]
    if expected["outcome"] == "refuse":
        with pytest.raises(InputError, match=name) as refusal:
            read_file(path)
        assert refusal.value.line == expected.get("line", refusal.value.line)
        return
    corpus = read_file(path)
    assert (len(corpus.sentences), corpus.words) == (expected["sentences"], expected["words"])
    assert bool(corpus.messages) == (expected["outcome"] == "warn"), corpus.messages
    if "line" in expected:
        assert corpus.messages[0].line == expected["line"]
    if "same_as" in expected:
        assert trees(corpus) == trees(read_file(shared("inputs", expected["same_as"])))
    again = read_bytes(to_conllu(corpus.sentences).encode(), name)
    assert (trees(again), again.messages) == (trees(corpus), ())


@pytest.mark.parametrize(
    "treebank", ["UD_Chinese-GSD", "UD_English-EWT", "UD_Greek-GDT", "UD_Hebrew-HTB", "UD_Korean-GSD"]
)
def test_real_treebanks_are_read_without_a_message_and_written_back_unchanged(treebank):
    for path in shared("treebanks", treebank).glob("*.conllu"):
        corpus = read_file(path)
        assert (corpus.messages, corpus.skipped) == ((), 0)
        written = to_conllu(corpus.sentences).split("\n")
        original = [line.rstrip(" ") for line in path.read_bytes().decode().split("\n")]
        assert [pair for pair in zip(written, original, strict=True) if pair[0] != pair[1]] == []
