"""Reads a treebank: whatever is unambiguous, with a message for each repair and each sentence left out."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from sys import intern
from typing import NamedTuple
from unicodedata import is_normalized, normalize

from probing.corpus.formats import limits
from probing.corpus.formats.conllu.blocks import Block, read_blocks
from probing.corpus.formats.conllu.cells import find_dialect
from probing.corpus.formats.conllu.columns import STANDARD, Columns, declared_names, find_columns
from probing.corpus.formats.conllu.roots import (
    ReadSentence,
    allow_several_roots,
    has_several_roots,
    report_stray_roots,
)
from probing.corpus.formats.conllu.validation import (
    NO_HEAD,
    NUMBERS,
    SEVERAL_ROOTS,
    Fault,
    check_forms,
    check_tree,
)
from probing.corpus.formats.decode import FileText, read_text
from probing.corpus.formats.delimited import SEPARATORS, UNQUOTED, Dialect
from probing.corpus.formats.report import Report
from probing.corpus.formats.streaming import TextStream
from probing.corpus.formats.unpack import load
from probing.corpus.labels import base_relation
from probing.corpus.sentences import Corpus, Sentence, comment_in, source_of
from probing.errors import InputError

_MUCH = 0.1  # the share of sentences left out that earns a warning of its own


class CheckedBlock(NamedTuple):
    """One block of a file. With both a sentence and a fault, the words are good and the tree is not."""

    block: Block
    sentence: Sentence | None = None  # its heads and relations are as written, even where they are no tree
    fault: Fault | None = None

    def words_only(self) -> Sentence | None:
        """The sentence, with its tree only if that is valid."""
        if self.sentence is not None and self.fault:
            return replace(self.sentence, heads=(), relations=(), written=())
        return self.sentence


def read_file(path: str | Path, *, trees: bool = True, encoding: str | None = None) -> Corpus:
    """The usable sentences of a file. With `trees=False`, those without a valid tree are kept too."""
    return read_bytes(load(path), Path(path).name, trees=trees, encoding=encoding)


def read_bytes(data: bytes, name: str, *, trees: bool = True, encoding: str | None = None) -> Corpus:
    """As `read_file`, for an upload. `name` appears in messages and decides nothing."""
    report = Report()
    if trees:
        read = read_trees(data, name, report, encoding)
        if has_several_roots(read):
            read = allow_several_roots(read, report, join=True)
    else:
        entries = read_entries(data, name, report, trees=False, encoding=encoding)[1]
        read = [(entry.words_only(), None if entry.sentence else entry.fault) for entry in entries]
    sentences = [sentence for sentence, fault in read if sentence is not None and not fault]
    faults = [fault for _, fault in read if fault]
    account_for(sentences, faults, name, report, "Left out")
    return Corpus(name, tuple(sentences), report.messages(), len(faults))


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Reading makes no cycles, and the collector would go through all earlier sentences again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@_without_collecting()
def read_trees(data: bytes, name: str, report: Report, encoding: str | None) -> list[ReadSentence]:
    """Every sentence of a file, usable or not, with its heads as written."""
    read = []
    for block, sentence, fault in read_entries(data, name, report, trees=True, encoding=encoding)[1]:
        if sentence is not None and (not fault or fault.cause == SEVERAL_ROOTS):
            report_stray_roots(sentence, block.word_lines, report)
        if fault or sentence is not None:
            read.append((sentence, fault))
    return read


def read_entries(
    data: bytes, name: str, report: Report, *, trees: bool, encoding: str | None = None
) -> tuple[Columns, Iterator[CheckedBlock]]:
    """Every block of a file, usable or not. Repairs reach `report` as the entries are taken."""
    text = read_text(data, name, report, encoding)
    dialect, columns = _layout(text, name, report, trees)
    # Counting first words refuses most files that are too long at once, before any line is parsed.
    _check_count(text.data.count(f"\n1{dialect.separator}".encode()), name)
    return columns, _entries(_counted(read_blocks(text, dialect, columns, name, report), name), columns)


def entries_of(text: TextStream, name: str, report: Report) -> tuple[Columns, Iterator[CheckedBlock]]:
    """The same for sentences that are to be parsed, of which there may be any number."""
    dialect, columns = _layout(text.head, name, report, trees=False)
    return columns, _entries(read_blocks(text, dialect, columns, name, report), columns)


def _layout(text: FileText, name: str, report: Report, trees: bool) -> tuple[Dialect, Columns]:
    dialect = find_dialect(text)
    columns = find_columns(text, dialect, name, report, trees=trees)
    if dialect.separator != "\t":
        report.add(f"The columns are separated by {SEPARATORS[dialect.separator]}, not tabs")
    elif dialect.quoted:
        report.add(UNQUOTED)
    return dialect, columns


def account_for(
    sentences: list[Sentence],
    faults: list[Fault],
    name: str,
    report: Report,
    fate: str,
    needed: str = "trees",
) -> None:
    """Reports the sentences that cannot be used, and refuses a file in which no other is left."""
    if not sentences and not faults:
        raise InputError(f"{name} has no words.")
    if not sentences:
        cause, count = Counter(fault.cause for fault in faults).most_common(1)[0]
        first = next(fault for fault in faults if fault.cause == cause)
        raise InputError(
            f"{name} has no usable sentence. In {count:,} of {len(faults):,}, {cause} "
            f"(first in line {first.line}{': ' if first.detail else ''}{first.detail}). "
            f"Correct the file, or use one with words and their {needed}.",
            first.line,
        )
    if all(sentence.forms == ("_",) for sentence in sentences):
        raise InputError(f"{name} has no usable sentence: the text was removed, every form is _.")
    report_faults(len(sentences), faults, name, report, fate)


def report_faults(usable: int, faults: list[Fault], name: str, report: Report, fate: str) -> None:
    _check_count(usable + len(faults), name)
    list_faults(usable, faults, report, fate)


def list_faults(usable: int, faults: list[Fault], report: Report, fate: str) -> None:
    total = usable + len(faults)
    for fault in faults:
        report.add(f"{fate}: {fault.cause}", fault.line, fault.detail, unit="sentence")
    if len(faults) > 1 and len(faults) >= _MUCH * total:
        report.add(
            f"Much of the file cannot be used: {len(faults):,} of {total:,} sentences "
            f"({len(faults) / total:.0%}). The rest may not be typical of it"
        )


def _check_count(sentences: int, name: str) -> None:
    if sentences > limits.MAX_SENTENCES:
        raise InputError(f"{name} is over the limit of {limits.MAX_SENTENCES:,} sentences. Use a part of it.")


def _counted(blocks: Iterator[Block], name: str) -> Iterator[Block]:
    count = 0
    for block in blocks:
        count += bool(block.fault or block.word_lines)
        _check_count(count, name)
        yield block


def _entries(blocks: Iterator[Block], columns: Columns) -> Iterator[CheckedBlock]:
    number = 0
    for block in blocks:
        number += bool(block.fault or block.word_lines)
        if block.word_lines and not block.fault:
            yield _checked(block, columns, number)
        else:
            yield CheckedBlock(block, None, block.fault)


def _checked(block: Block, columns: Columns, number: int) -> CheckedBlock:
    forms, head_cells = _column(block, columns, "FORM"), _column(block, columns, "HEAD")
    if not is_normalized("NFC", " ".join(forms)):
        forms = tuple(normalize("NFC", form) for form in forms)
    if fault := check_forms(forms, block.word_lines):
        return CheckedBlock(block, None, fault)
    heads = tuple(map(NUMBERS.get, head_cells, repeat(NO_HEAD)))
    written = tuple(map(intern, _column(block, columns, "DEPREL")))
    relations = tuple(map(base_relation, written))
    source, sent_id = source_of(_lines(block, columns)), comment_in(block.comments, "sent_id")
    sentence = Sentence(forms, heads, relations, source, block.line, sent_id, (), written, number)
    return CheckedBlock(block, sentence, check_tree(heads, relations, head_cells, block.word_lines))


def _column(block: Block, columns: Columns, name: str) -> tuple[str, ...]:
    at = columns.find(name)
    return ("_",) * len(block.word_lines) if at is None else tuple(block.cells[at :: len(columns.names)])


def _lines(block: Block, columns: Columns) -> tuple[str, ...]:
    if columns.names == STANDARD and not block.ragged:
        return (*block.comments, *block.rows)
    # A declaration of other columns would be false of the ten that are kept.
    comments = [comment for comment in block.comments if declared_names(comment) is None]
    return (*comments, *map(columns.standard, block.rows))
