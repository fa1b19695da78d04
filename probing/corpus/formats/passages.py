"""Reads what perplexity is measured on: lines of text, a treebank's sentences, or pairs, each joined."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

from probing.corpus.formats import limits
from probing.corpus.formats.conllu.reader import read_bytes, report_faults
from probing.corpus.formats.conllu.validation import Fault
from probing.corpus.formats.decode import FileText, read_text
from probing.corpus.formats.pairs import has_header, read_records
from probing.corpus.formats.report import Report, quote
from probing.corpus.sentences import Message, Sentence, comment_in
from probing.errors import InputError


@dataclass(frozen=True)
class Passage:
    text: str
    line: int
    source: str  # what stands for it in the file, with its line ends


@dataclass(frozen=True)
class Passages:
    kind: str  # lines, sentences or pairs
    header: str
    passages: tuple[Passage, ...]
    messages: tuple[Message, ...]

    def written(self, numbers: Iterable[int]) -> str:
        """A file of the same format with these passages alone, in their old order."""
        return self.header + "".join(self.passages[number].source for number in sorted(numbers))


def read_passages(data: bytes, name: str, *, encoding: str | None = None) -> Passages:
    report, header = Report(), ""
    messages: tuple[Message, ...] = ()
    text = read_text(data, name, report, encoding)
    kind = _kind(text, name)
    found: Sequence[Passage | Fault]
    if kind == "sentences":
        corpus, report = read_bytes(data, name, trees=False, encoding=encoding), Report()
        found = [Passage(_text_of(s), s.line, s.source.decode() + "\n\n") for s in corpus.sentences]
        messages = corpus.messages
    elif kind == "pairs":
        header, records = read_records(text, name, report)
        _check_texts([r.fields for r in records if not isinstance(r.fields, Fault)], name)
        found = [
            fields
            if isinstance(fields := r.checked, Fault)
            else Passage(" ".join(fields[:2]), r.line, r.text + "\n")
            for r in records
        ]
    else:
        found = [
            Fault("it has bytes that are not UTF-8", n)
            if n in text.damaged
            else Passage(line, n, line + "\n")
            for n, line in enumerate(text.lines(), 1)
            if line.strip()
        ]
    checked = list(map(_checked, found))
    passages = [each for each in checked if isinstance(each, Passage)]
    faults = [each for each in checked if isinstance(each, Fault)]
    report_faults(len(passages), faults, name, report, "Left out")
    if not passages:
        raise InputError(" ".join([f"{name} has no usable text.", *(m.text for m in report.messages())]))
    report.add(f"The file was read as {kind}", passages[0].line, quote(passages[0].text), level="note")
    return Passages(kind, header and header + "\n", tuple(passages), messages + report.messages())


def _check_texts(rows: Sequence[tuple[str, ...]], name: str) -> None:
    """A column of ids, tags or labels must not be scored as half of a pair."""
    for side in (0, 1):
        if sum(cells[side].isascii() and len(cells[side].split()) < 2 for cells in rows) > len(rows) / 2:
            raise InputError(
                f"{name} is a table whose column {side + 1} holds no text ({quote(rows[0][side])}). "
                "Name its columns premise and hypothesis, or write one text a line without tabs."
            )


def _kind(text: FileText, name: str) -> str:
    lines = [line for line in islice(text.lines(), 200) if line.strip() and not line.startswith("#")]
    if has_header(lines):
        return "pairs"
    if (
        ".conllu" in name.lower()
        or sum(bool(re.match(r"\d+(\t[^\t]*){7}", x)) for x in lines) > len(lines) / 2
    ):
        return "sentences"
    tabbed = sum("\t" in line.strip() for line in lines) > len(lines) / 2
    named = re.search(r"\.(csv|jsonl?)\b", name.lower())
    return "pairs" if tabbed or named or re.match(rb'\s*\{\s*"', text.data) else "lines"


def _text_of(sentence: Sentence) -> str:
    """As it was written, where the treebank says so: a model has never seen `do n't`."""
    return comment_in(sentence.lines, "text") or " ".join(sentence.forms)


def _checked(each: Passage | Fault) -> Passage | Fault:
    if isinstance(each, Fault):
        return each
    words = normalize("NFC", each.text).split()
    if not words:
        return Fault("it has no text", each.line)
    if len(words) > limits.MAX_WORDS or max(map(len, words)) > limits.MAX_CHARACTERS:
        return Fault(
            f"it is over {limits.MAX_WORDS:,} words, or a word over {limits.MAX_CHARACTERS:,} characters",
            each.line,
        )
    return Passage(" ".join(words), each.line, each.source)
