"""Writes CoNLL-U. Predictions go into the user's own lines, so that their other cells stay."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from probing.corpus.formats.conllu.blocks import Block
from probing.corpus.formats.conllu.columns import STANDARD, Columns, declared_names
from probing.corpus.formats.conllu.completing import Completer
from probing.corpus.formats.conllu.reader import account_for, read_entries
from probing.corpus.formats.report import Report, quote
from probing.corpus.labels import base_relation
from probing.corpus.sentences import Message, Sentence, source_of
from probing.errors import InputError

Tree = tuple[Sequence[int], Sequence[str]]  # heads and relations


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
    data: bytes,
    name: str,
    parse: Callable[[Sequence[Sentence]], Sequence[Tree]],
    *,
    encoding: str | None = None,
) -> tuple[str, tuple[Message, ...]]:
    """The user's file with the trees that `parse` gives. What cannot be parsed passes through."""
    report = Report()
    columns, reading = read_entries(data, name, report, trees=False, encoding=encoding)
    blocks, sentences, faults = [], [], []
    for entry in reading:
        sentence = entry.words_only()
        entry.block.cells.clear()  # the cells of a whole file would take several times its size
        blocks.append((entry.block, sentence))
        if sentence is not None:
            sentences.append(sentence)
        elif entry.fault:
            faults.append(entry.fault)
    account_for(sentences, faults, name, report, "Copied without a prediction")
    trees = list(parse(sentences))
    if len(trees) != len(sentences):
        raise ValueError(f"{len(trees)} trees for {len(sentences)} sentences")

    names = _output_names(columns)
    remaining, complete = iter(trees), Completer((sentence.sent_id for sentence in sentences), report)
    parts = []
    for block, sentence in blocks:
        rows = _widen(block.rows, len(columns.names), len(names))
        if sentence is not None:
            tree = next(remaining)
            _check_length(sentence, tree)
            rows = _patch(rows, names, tree)
        lines = _block_lines(block, rows)
        if sentence is not None and names[: len(STANDARD)] == STANDARD:
            lines = complete(lines, block.line)
        if lines:
            parts.append("\n".join(lines) + "\n\n")
    declare = columns.declared and (
        names != STANDARD or any(map(declared_names, blocks[0][0].comments))  # a header row says no more
    )
    declaration = f"# global.columns = {' '.join(names)}\n" if declare else ""
    return declaration + "".join(parts), report.messages()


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


def _output_names(columns: Columns) -> tuple[str, ...]:
    if not columns.declared:
        return STANDARD + columns.names[len(STANDARD) :]
    named = tuple("_".join(name.split()) or f"COLUMN:{at}" for at, name in enumerate(columns.names, 1))
    return named + tuple(name for name in ("HEAD", "DEPREL") if name not in named)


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
