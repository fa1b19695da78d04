"""Fifth step of reading: groups the lines of a file into blocks, each a sentence or only comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from probing.corpus.formats import limits
from probing.corpus.formats.conllu.columns import Columns, declared_names
from probing.corpus.formats.conllu.rows import ConlluLine, read_row
from probing.corpus.formats.conllu.validation import NUMBERS, Fault
from probing.corpus.formats.decode import FileText
from probing.corpus.formats.delimited import TABS, Dialect
from probing.corpus.formats.report import Report, quote
from probing.corpus.formats.streaming import TextStream
from probing.corpus.sentences import comment_in
from probing.errors import InputError

_WORD_LIKE_CELLS = 4
_HEADS = {*NUMBERS, "_"}
_IDS = [f"\n{number}" for number in range(1, limits.MAX_WORDS + 1)]
_BETWEEN = re.compile(r"\n([1-9][0-9]{0,3})([-.])[1-9][0-9]{0,8}")
_COMMENTS = re.compile(r"\n*(?:#.*\n)*")


@dataclass(slots=True)
class Block:
    """Lines in the file's own column order, with tabs between their cells."""

    line: int = 0
    comments: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)  # words, ranges and empty nodes
    strays: list[tuple[int, ConlluLine]] = field(default_factory=list)  # with the number of rows before each
    word_lines: list[int] = field(default_factory=list)  # they stop at the first fault
    # Of those words, one after another, so that a column is a slice. IDs are not to be read from here.
    cells: list[str] = field(default_factory=list)
    ragged: bool = False  # whether a row has more or fewer cells than there are columns
    fault: Fault | None = None
    loose_end: Fault | None = None  # a line that may be a damaged last word, unless a word follows it

    def fail(self, fault: Fault) -> None:
        self.fault = self.fault or fault


def read_blocks(
    text: FileText | TextStream, dialect: Dialect, columns: Columns, name: str, report: Report
) -> Iterator[Block]:
    grouper = _Grouper(text, columns, name, report)
    width, head = len(columns.names), columns.find("HEAD") or 0
    plain = dialect == TABS and columns.names[0] == "ID" and not text.damaged
    number, line = 0, ""
    for chunk in text.chunks():
        for at, paragraph in enumerate(chunk.split("\n\n")):
            if at:
                number += 1
                grouper.blank()
            if plain and grouper.is_between_sentences and (whole := _whole(paragraph, number, width, head)):
                grouper.begin(whole)
                number, line = number + paragraph.count("\n") + 1, ""
            else:
                for line in paragraph.split("\n"):
                    number += 1
                    grouper.add(read_row(line, number, dialect, columns, report), number)
            yield from grouper.done
            grouper.done.clear()
    block = grouper.block
    if block.word_lines[-1:] == [number] and not text.ends_with_line_break:
        relation = columns.find("DEPREL")
        if relation is not None and len(dialect.split(line)) == relation + 1 < width:
            block.fail(Fault("the file stops inside the sentence", number))
    yield from grouper.finish(number)


def _whole(paragraph: str, before: int, width: int, head: int) -> Block | None:
    """Most sentences need no repair. Checking that by column spares the work for each line."""
    top = found[0] if (found := _COMMENTS.match(paragraph)) else ""
    body = paragraph[len(top) :]
    rows = body.split("\n")
    tabbed = "\n" + "\t\n".join(rows)  # each ID keeps a line break, which shows that its row starts there
    cells = tabbed.split("\t")
    if len(cells) != width * len(rows) or not all(cells) or "global.columns" in top:
        return None
    if " " in body and (" \t" in tabbed or "\t " in tabbed or body[-1] == " "):
        return None
    first = before + top.count("\n") + 1
    lines, ids = list(range(first, first + len(rows))), cells[::width]
    if ids != _IDS[: len(ids)]:
        words, open_range = 0, False
        for label in ids:
            if words < limits.MAX_WORDS and label == _IDS[words]:
                words, open_range = words + 1, False
            elif (match := _BETWEEN.fullmatch(label)) and int(match[1]) == words + (match[2] == "-"):
                del cells[words * width : (words + 1) * width], lines[words]
                open_range |= match[2] == "-"
            else:
                return None
        if open_range:
            return None
    if not _HEADS.issuperset(cells[head::width]):
        return None
    comments = [comment.rstrip(" \t") for comment in top.split("\n") if comment]
    return Block(first - len(comments), comments, rows, [], lines, cells)


class _Grouper:
    """A block stays open until the next word line shows where the lines after its last word belong."""

    def __init__(self, text: FileText | TextStream, columns: Columns, name: str, report: Report) -> None:
        self.damaged, self.columns, self.name, self.report = text.damaged, columns, name, report
        self.id = columns.names.index("ID")
        self.block = Block()
        self.waiting = Block()  # comments and strays that came after the last row
        self.closed = False  # whether a blank line came after the last row
        self.after_zero = False  # whether the last word had the ID 0
        self.done: list[Block] = []

    @property
    def is_between_sentences(self) -> bool:
        return self.closed or not (self.block.line or self.waiting.line)

    def begin(self, block: Block) -> None:
        self._end()
        self.block, self.after_zero = block, False

    def add(self, row: ConlluLine, number: int) -> None:
        if row.kind == "blank":
            self.blank()
        elif row.kind in ("word", "between"):
            self._place(row, number)
        else:
            if self.closed:
                self._end()
            self._aside(row, number)

    def finish(self, number: int) -> list[Block]:
        if self.block.word_lines and not self.closed and _stops_early(self.block, self.columns):
            self.block.fail(Fault("the file stops inside the sentence", number))
        self.blank()
        self._end()
        return self.done

    def blank(self) -> None:
        self._adopt()
        self.closed = bool(self.block.rows)
        if not self.closed:
            self._end()

    def _end(self) -> None:
        if self.block.line:
            if self.block.loose_end:
                self.block.fail(self.block.loose_end)
            self.done.append(self.block)
            self.block = Block()
        self.closed = False

    def _adopt(self) -> None:
        if self.waiting.line:
            self.block.line = self.block.line or self.waiting.line
            self.block.comments += self.waiting.comments
            self.block.strays += [(len(self.block.rows), row) for _, row in self.waiting.strays]
            self.waiting = Block()

    def _aside(self, row: ConlluLine, number: int) -> None:
        self.waiting.line = self.waiting.line or number
        if row.kind == "comment":
            if "global.columns" in row.text and declared_names(row.text) not in (None, self.columns.names):
                raise InputError(
                    f"{self.name}: line {number} declares other columns than the lines before it have. "
                    "Keep the two parts in separate files.",
                    number,
                )
            if number in self.damaged:
                self.report.add("Bytes that are not UTF-8 were replaced in comments", number)
            self.waiting.comments.append(row.text)
            return
        self.waiting.strays.append((0, row))
        if row.kind == "header":
            self.report.add("A row of column names was skipped", number)
            return
        self.report.add("Text that is neither a word line nor a comment was skipped", number, quote(row.text))
        word_like = row.text[:1].isdigit() or sum(map(bool, row.cells or ())) >= _WORD_LIKE_CELLS
        if word_like and self.block.rows:
            self.block.loose_end = Fault("the last line is not a readable word", number, quote(row.text))

    def _place(self, row: ConlluLine, number: int) -> None:
        cells = row.cells or []
        label = cells[self.id]
        if self.closed and self.block.word_lines and NUMBERS.get(label) == len(self.block.word_lines) + 1:
            self.report.add("A blank line inside a sentence was ignored", number - 1)
            self.closed = False
        elif self.closed:
            self._end()
        elif self._restarts(label):
            self.report.add("A blank line is missing: a new sentence starts where IDs restart at 1", number)
            self._end()
        self._adopt()
        block = self.block
        block.line = block.line or number
        block.rows.append(row.text)
        block.ragged |= row.text.count("\t") + 1 != len(self.columns.names)
        if row.kind == "word":
            self.after_zero = label == "0"
        if row.kind == "word" and not block.fault:
            block.loose_end = None
            block.fault = self._fault(row, label, number)
            if not block.fault:
                block.cells += cells[: len(self.columns.names)]
                block.word_lines.append(number)
        elif row.kind == "between" and "-" in label and not block.fault:
            block.loose_end = Fault("a multiword range has no words after it", number, quote(label))

    def _restarts(self, label: str) -> bool:
        """Where IDs count from 0, a new sentence at 1 would be the old one without its first word."""
        first = label in ("1", "0.1") or label.startswith("1-")
        return first and not self.after_zero and bool(self.block.word_lines or self.block.fault)

    def _fault(self, row: ConlluLine, label: str, number: int) -> Fault | None:
        expected = len(self.block.word_lines) + 1
        if not row.fits and len(row.cells or ()) == len(self.columns.names):
            return Fault("a cell holds a tab", number)
        if not row.fits:
            found = row.text.count("\t") + 1
            return Fault(
                f"a word line does not have {len(self.columns.names)} cells", number, f"{found} found"
            )
        if number in self.damaged:
            return Fault("a word line has bytes that are not UTF-8", number)
        if label != str(expected):
            return Fault("word IDs do not count up from 1", number, f"{label} where {expected} belongs")
        if expected > limits.MAX_WORDS:
            return Fault(f"the sentence is over the limit of {limits.MAX_WORDS:,} words", self.block.line)
        return None


def _stops_early(block: Block, columns: Columns) -> bool:
    """A file cut between two lines may leave a valid tree; only the `# text` comment shows the loss."""
    at = columns.names.index("FORM")
    written = "".join("".join(block.cells[at :: len(columns.names)]).split())
    whole = "".join(comment_in(block.comments, "text").split())
    return whole != written and whole.startswith(written)
