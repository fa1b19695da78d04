"""Past a limit comes a quick refusal, or the loss of one sentence."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest

from probing.corpus.formats import limits
from probing.errors import InputError
from tests.corpus.samples import GOOD, block, read, row, tree

CAPPED_READING = """
import resource, sys
from probing.errors import InputError
from probing.corpus.formats.conllu.reader import read_file

with open("/proc/self/statm") as status:
    cap = int(status.read().split()[0]) * resource.getpagesize() + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
try:
    read_file(sys.argv[1])
except InputError as error:
    print(error)
"""


def sparse_file(file):
    file.truncate(limits.MAX_BYTES + 1)


def gzip_bomb(file):
    file.write(gzip.compress(b"a" * 2**22) * (4 * limits.MAX_BYTES // 2**22))


def many_sentences(file):
    file.write(tree(0).encode() * (limits.MAX_SENTENCES + 2))


def many_lines(file):
    file.write(b"#\n" * (limits.MAX_LINES + 1))


def one_long_line(file):
    file.write(GOOD.encode() + b"a" * 20 * limits.MAX_LINE_BYTES)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize(
    ("write", "limit"),
    [
        (sparse_file, "1,024 MiB"),
        (gzip_bomb, "1,024 MiB"),
        (many_sentences, "1,000,000 sentences"),
        (many_lines, "10,000,000 lines"),
        (one_long_line, "1,048,576 bytes"),
    ],
)
def test_too_much_is_refused_under_a_cap_on_memory_and_time(tmp_path, write, limit):
    path = tmp_path / "large.conllu"
    with path.open("wb") as file:
        write(file)
    command = [sys.executable, "-c", CAPPED_READING, path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=Path(__file__).parents[2])
    path.unlink()
    assert f"over the limit of {limit}" in done.stdout, done.stderr


def test_sentences_are_counted_exactly(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SENTENCES", 3)
    assert len(read(GOOD * 3).sentences) == 3
    with pytest.raises(InputError, match="limit of 3 sentences"):
        read(GOOD * 4)


def test_one_overlong_sentence_is_left_out():
    corpus = read(GOOD + tree(*range(limits.MAX_WORDS + 1)) + tree(*range(limits.MAX_WORDS)) + GOOD)
    assert [len(sentence) for sentence in corpus.sentences] == [3, limits.MAX_WORDS, 3]
    (message,) = corpus.messages
    assert "limit of 2,000 words (line 5)" in message.text


def test_a_sentence_with_an_overlong_word_is_left_out():
    longest = "é" * limits.MAX_CHARACTERS
    corpus = read(block(row(1, longest, 0, "root")) + block(row(1, longest + "s", 0, "root")) + GOOD * 2)
    assert [sentence.forms[0] for sentence in corpus.sentences] == [longest, "w1", "w1"]
    (message,) = corpus.messages
    assert "limit of 2,000 characters (line 3" in message.text
    assert len(message.text) < 200
