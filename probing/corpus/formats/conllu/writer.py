"""Writes CoNLL-U. Predictions go into the user's own lines, so that their other cells stay."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from probing.corpus.formats.conllu.blocks import Block
from probing.corpus.formats.conllu.cells import as_comment, find_dialect
from probing.corpus.formats.conllu.columns import STANDARD, Columns, declared_names
from probing.corpus.formats.conllu.completing import Completer
from probing.corpus.formats.conllu.probabilities import Probabilities, with_probabilities
from probing.corpus.formats.conllu.reader import CheckedBlock, account_for, entries_of, list_faults
from probing.corpus.formats.report import Report, quote
from probing.corpus.formats.streaming import TextStream, open_text
from probing.corpus.labels import base_relation
from probing.corpus.sentences import Message, Sentence, comment_in, source_of
from probing.errors import InputError

Tree = tuple[Sequence[int], Sequence[str]]  # heads and relations
ScoredTree = tuple[Sequence[int], Sequence[str], Probabilities]
Parse = Callable[[Sequence[Sentence]], Sequence[Tree | ScoredTree]]

_ROWS_AT_ONCE = 20_000  # enough to fill the encoder's batches with sentences of like length


def to_conllu(sentences: Iterable[Sentence]) -> str:
    return b"".join((each.source or source_of(lines_of(each))) + b"\n\n" for each in sentences).decode()


def complete_conllu(sentences: Sequence[Sentence], report: Report | None = None) -> str:
    """For other programs to read: every sentence has an id of its own, and its text."""
    complete = Completer((sentence.sent_id for sentence in sentences), report or Report())
    return "".join("\n".join(complete(lines_of(each), each.line)) + "\n\n" for each in sentences)


def lines_of(sentence: Sentence) -> tuple[str, ...]:
    """The sentence's own lines, or plain ones where it came from no file."""
    if sentence.source:
        return sentence.lines
    for cell in (*sentence.forms, *sentence.relations):
        if not cell or cell != cell.strip(" ") or any(mark in cell for mark in "\t\n\r\0"):
            raise InputError(
                f"CoNLL-U cannot hold {quote(cell)}: a word or relation is not empty, "
                "and has no tab, no line break and no space at its ends."
            )
    blanks = ("_",) * len(sentence)
    words = zip(sentence.forms, sentence.heads or blanks, sentence.deprels or blanks, strict=True)
    rows = [
        f"{number}\t{form}\t_\t_\t_\t_\t{head}\t{relation}\t_\t_"
        for number, (form, head, relation) in enumerate(words, 1)
    ]
    comments = [f"# sent_id = {sentence.sent_id}"] if sentence.sent_id else []
    return (*comments, f"# text = {' '.join(sentence.forms)}", *rows)


def with_tree(sentence: Sentence, heads: Sequence[int], relations: Sequence[str]) -> Sentence:
    """The sentence with another tree. In its lines only HEAD and DEPREL change."""
    _check_length(sentence, (heads, relations))
    return replace(
        sentence,
        heads=tuple(map(int, heads)),
        relations=tuple(base_relation(str(relation)) for relation in relations),
        written=tuple(map(str, relations)),
        source=source_of(_patch(sentence.lines, STANDARD, (heads, relations))),
    )


def predicted_text(
    data: bytes, name: str, parse: Parse, *, encoding: str | None = None
) -> tuple[str, tuple[Message, ...]]:
    """CoNLL-U with the trees that `parse` gives, all at once."""
    report = Report()
    with open_text(data, name, report, encoding) as text:
        parts = predicted_parts(text, *entries_of(text, name, report), name, parse, report)
        return "".join(part for part, _ in parts), report.messages()


def predicted_parts(
    text: TextStream,
    columns: Columns,
    entries: Iterable[CheckedBlock],
    name: str,
    parse: Parse,
    report: Report,
    *,
    probabilities: bool = False,
) -> Iterator[tuple[str, int]]:
    """The user's lines with the trees that `parse` gives, part by part, each with the line that it reached.

    What cannot be parsed passes through.
    """
    names = _output_names(columns, probabilities)
    complete, usable, faults = Completer(_sentence_ids(text), report), 0, []
    for batch in _batches(entries):
        sentences = [entry.sentence for entry in batch if entry.sentence is not None]
        faults += [entry.fault for entry in batch if entry.fault]
        parts = []
        if not usable:
            account_for(sentences, faults, name, Report(), "")  # refuses a file that has nothing to parse
            # A header row says no more than the standard does.
            if columns.declared and (names != STANDARD or any(map(declared_names, batch[0].block.comments))):
                parts.append(f"# global.columns = {' '.join(names)}\n")
        usable += len(sentences)
        trees = list(parse(sentences)) if sentences else []
        if len(trees) != len(sentences):
            raise ValueError(f"{len(trees)} trees for {len(sentences)} sentences")
        remaining = iter(trees)
        for block, sentence, _ in batch:
            rows = _widen(block.rows, len(columns.names), len(names))
            if sentence is None:
                lines = _block_lines(block, rows)
            else:
                lines = _parsed_lines(block, rows, names, sentence, next(remaining), complete)
            if lines:
                parts.append("\n".join(lines) + "\n\n")
        yield "".join(parts), batch[-1].block.line if batch else text.line_count
    list_faults(usable, faults, report, "Copied without a prediction")


def _batches(entries: Iterable[CheckedBlock]) -> Iterator[list[CheckedBlock]]:
    """The first holds a sentence, if any does. A tree that is to be replaced is no fault."""
    batch, rows, begun = [], 0, False
    for entry in entries:
        sentence = entry.words_only()
        entry.block.cells.clear()
        batch.append(CheckedBlock(entry.block, sentence, entry.fault if sentence is None else None))
        rows, begun = rows + (len(entry.block.rows) or 1), begun or sentence is not None
        if begun and rows >= _ROWS_AT_ONCE:
            yield batch
            batch, rows = [], 0
    yield batch


def _sentence_ids(text: TextStream) -> Iterator[str]:
    dialect = find_dialect(text.head)
    comments = (as_comment(line, dialect) for line in text.lines() if "sent_id" in line)
    return (comment_in([comment], "sent_id") for comment in comments if comment)


def _parsed_lines(
    block: Block,
    rows: list[str],
    names: tuple[str, ...],
    sentence: Sentence,
    tree: Tree | ScoredTree,
    complete: Completer,
) -> list[str]:
    _check_length(sentence, tree[:2])
    lines = _block_lines(block, _patch(rows, names, tree[:2]))
    if names[: len(STANDARD)] == STANDARD:
        lines = complete(lines, block.line)
    return with_probabilities(lines, names, tree[2] if len(tree) > 2 else None)


def _check_length(sentence: Sentence, tree: Tree) -> None:
    if not len(sentence) == len(tree[0]) == len(tree[1]):
        raise ValueError(f"{len(tree[0])} heads and {len(tree[1])} relations for {len(sentence)} words")


def _patch(lines: Iterable[str], names: Sequence[str], tree: Tree) -> list[str]:
    number, head, relation = names.index("ID"), names.index("HEAD"), names.index("DEPREL")
    patched = []
    for line in lines:
        cells = line.split("\t")
        if not line.startswith("#") and cells[number].isdigit():
            word = int(cells[number]) - 1
            cells[head], cells[relation] = str(int(tree[0][word])), str(tree[1][word])
        patched.append("\t".join(cells))
    return patched


def _output_names(columns: Columns, misc: bool) -> tuple[str, ...]:
    if not columns.declared:
        return STANDARD + columns.names[len(STANDARD) :]
    named = tuple("_".join(name.split()) or f"COLUMN:{at}" for at, name in enumerate(columns.names, 1))
    return named + tuple(name for name in ("HEAD", "DEPREL", *["MISC"] * misc) if name not in named)


def _widen(rows: list[str], width: int, wanted: int) -> list[str]:
    """A row of another width is the fault that its sentence was not parsed for, and stays as it is."""
    padding = "\t_" * (wanted - width)
    return [row + padding if row.count("\t") == width - 1 else row for row in rows] if padding else rows


def _block_lines(block: Block, rows: list[str]) -> list[str]:
    comments = [comment for comment in block.comments if declared_names(comment) is None]
    strays = [(at, row.text) for at, row in block.strays if row.kind != "header"]
    if not block.fault:  # as comments, titles and tags are kept and the result is still CoNLL-U
        return [*comments, *(f"# {text}" for _, text in strays), *rows]
    in_order = [(at, 0, text) for at, text in strays] + [(at, 1, row) for at, row in enumerate(rows)]
    return [*comments, *(text for _, _, text in sorted(in_order, key=lambda item: item[:2]))]
