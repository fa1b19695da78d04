"""Which kind of input a file to be parsed is, where the user has not said, and its sentences."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from probing.corpus.formats.conllu.columns import STANDARD, Columns, header_names
from probing.corpus.formats.conllu.reader import CheckedBlock, entries_of
from probing.corpus.formats.plain.reading import columns_error, read_raw, read_tokens, read_words
from probing.corpus.formats.report import Report
from probing.corpus.formats.streaming import TextStream
from probing.errors import InputError

_SAMPLE_LINES = 2000
_ROW = re.compile(r'\s*"?([0-9]{1,4})(?:\.0+)?"?[ ,;|]')
_MARK_APART = re.compile(r"\s[^\w\s]+\Z")
_MARK_ATTACHED = re.compile(r"\w[.!?,;:]+(?:\s|\Z)|\w[。，！？]")
_READ_AS = {
    "tokens": "one tokenized sentence a line",
    "words": "one word a line",
    "text": "raw text",
}


def entries_to_parse(
    text: TextStream, name: str, kind: str | None, report: Report
) -> tuple[Columns, Iterator[CheckedBlock]]:
    """`kind` is one of `INPUTS`. Whatever is inferred of plain text is reported."""
    sample = list(islice(text.head.lines(), _SAMPLE_LINES))
    lines = [line.strip() for line in sample if line.strip() and not line.startswith("#")]
    if kind == "conllu" or (kind is None and _is_conllu(text, name, lines)):
        try:
            return entries_of(text, name, report)
        except InputError as error:
            raise InputError(f"{error} For plain text, use --input text or tokens.", error.line) from None
    if kind and len(lines) > 1 and all(re.match(r"[0-9.-]+\t", line) for line in lines):
        raise InputError(f"{name} has numbered lines with columns. If it is CoNLL-U, use --input conllu.")
    if kind == "tokens" and len(lines) > 1 and all("\t" in line and " " not in line for line in lines):
        raise columns_error(name, [line.strip() for line in sample].index(lines[0]) + 1, lines[0])
    found = kind or _plain_kind(lines)
    if found == "tokens" and _one_word_a_line(lines):
        found = "words"
    if found != kind:
        report.add(f"The input was read as {_READ_AS[found]}; --input says otherwise", level="note")
    numbered = _sound_lines(text, name)
    if found == "words":
        return Columns(STANDARD), read_words(numbered, name)
    return Columns(STANDARD), read_tokens(numbered) if found == "tokens" else read_raw(
        numbered, sample, report
    )


def _is_conllu(text: TextStream, name: str, lines: Sequence[str]) -> bool:
    """Or any other table, which that reader repairs or refuses."""
    if ".conll" in name.lower() or b"global.columns" in text.head.data:
        return True
    if lines and header_names(re.split(r'[\s,;|"]+', lines[0].strip('"'))):
        return True
    numbers = [int(row[1]) for line in lines if (row := _ROW.match(line))]
    # Numbered lines of text start at 1 only once, and have no column of empty cells.
    rows = len(numbers) if numbers.count(1) > 1 or any(re.search("[ ,;|]_", line) for line in lines) else 0
    return 2 * (rows + sum("\t" in line for line in lines)) > len(lines)


def _plain_kind(lines: Sequence[str]) -> str:
    if _one_word_a_line(lines) and 2 * sum(bool(_MARK_ATTACHED.search(line)) for line in lines) < len(lines):
        return "words"
    apart = sum(bool(_MARK_APART.search(line)) for line in lines)
    return "tokens" if apart > 2 * sum(bool(_MARK_ATTACHED.search(line)) for line in lines) else "text"


def _one_word_a_line(lines: Sequence[str]) -> bool:
    """A few words, such as 10 000, hold a space."""
    single = sum(" " not in line and len(line.split()) < 3 for line in lines)
    return len(lines) > 1 and 10 * single >= 9 * len(lines)


def _sound_lines(text: TextStream, name: str) -> Iterator[tuple[int, str]]:
    if text.first_damaged:
        raise InputError(
            f"{name}: line {text.first_damaged} has bytes that are not UTF-8. Correct it, or name the file's "
            "encoding with --encoding.",
            text.first_damaged,
        )
    return enumerate(text.lines(), 1)
