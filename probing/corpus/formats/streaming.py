"""A text of any size, read a few thousand lines at a time."""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from probing.corpus.formats import limits
from probing.corpus.formats.decode import FileText, encoding_of, read_text, tidied
from probing.corpus.formats.report import Report
from probing.corpus.formats.unpack import decompressing, is_archive, opened, reading_archive
from probing.errors import InputError

STANDARD_INPUT = Path("-")
_WHOLE = 2**21  # bytes; a shorter text is decoded at once
_PIECE = 2**18


class TextStream:
    """It is read through once as it is made, so that a file is refused before any work is done on it."""

    def __init__(self, pieces: Callable[[], Iterator[FileText]]) -> None:
        self._pieces = pieces
        self.damaged: set[int] = set()
        self.line_count = 0
        for at, piece in enumerate(pieces()):
            if not at:
                self.head = piece  # by which the format is found
            self.damaged |= piece.damaged
            self.ends_with_line_break = piece.ends_with_line_break
            self.line_count += piece.data.count(b"\n") + (not piece.ends_with_line_break)

    @property
    def first_damaged(self) -> int | None:
        return min(self.damaged, default=None)

    def chunks(self) -> Iterator[str]:
        return (chunk for piece in self._pieces() for chunk in piece.chunks())

    def lines(self) -> Iterator[str]:
        return (line for piece in self._pieces() for line in piece.lines())


@contextmanager
def open_text(
    source: Path | bytes, name: str, report: Report, encoding: str | None = None
) -> Iterator[TextStream]:
    """As `read_text`. A pipe is first copied to a temporary file; a zip or tar archive is read whole."""
    with ExitStack() as stack:
        file: IO[bytes]
        if isinstance(source, bytes):
            file = io.BytesIO(source)
        else:
            file = sys.stdin.buffer if source is STANDARD_INPUT else stack.enter_context(opened(source))
            if source is STANDARD_INPUT or not file.seekable():
                file = _copied(file, stack.enter_context(tempfile.TemporaryFile()), name)
        with reading_archive(name):
            file = stack.enter_context(decompressing(file))
            head = file.read(_WHOLE)
            if is_archive(head):
                head += file.read(limits.MAX_BYTES)
        if len(head) < _WHOLE or is_archive(head):
            whole = read_text(head, name, report, encoding)
            yield TextStream(lambda: iter([whole]))
        else:
            found = encoding_of(_telling_sample(file, head, name), name, report, encoding)
            yield TextStream(lambda: _pieces(file, name, found, "\n" if b"\n" in head else "\r"))


def _copied(pipe: IO[bytes], copy: IO[bytes], name: str) -> IO[bytes]:
    try:
        shutil.copyfileobj(pipe, copy)
        copy.seek(0)
    except OSError as error:
        raise InputError(f"{name} cannot be copied to a temporary file: {error.strerror}.") from error
    return copy


def _telling_sample(file: IO[bytes], head: bytes, name: str) -> bytes:
    """The start of the file, or else its first stretch that is not plain ASCII."""
    with reading_archive(name):
        sample = head
        while sample.isascii() and b"\0" not in sample and (following := file.read(_WHOLE)):
            sample = following
        # UTF-16 and UTF-32 show themselves at once; other encodings are cut after a line.
        return sample if b"\0" in sample else sample + file.readline(limits.MAX_LINE_BYTES)


def _pieces(file: IO[bytes], name: str, encoding: str | None, line_end: str) -> Iterator[FileText]:
    """Without an `encoding` it is UTF-8, in which stray bytes cost only their lines."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding or "utf-8", "surrogateescape", line_end)
    before = 0
    try:
        while True:
            with reading_archive(name):
                try:
                    piece = text.read(_PIECE) + text.readline(limits.MAX_LINE_BYTES + 1)
                except UnicodeError:  # as in UTF-16, where not every byte can be escaped
                    raise _undecodable(name, f"a line after line {before}", encoding) from None
            if not piece:
                return
            part = tidied(piece.removeprefix("\ufeff").encode(errors="surrogateescape"), name, before)
            if encoding and part.damaged:
                raise _undecodable(name, f"line {min(part.damaged)}", encoding)
            yield part
            before += part.data.count(b"\n")
    finally:
        if not file.closed:
            text.detach()  # or it would close the file, which is read again


def _undecodable(name: str, place: str, encoding: str | None) -> InputError:
    return InputError(
        f"{name}: {place} has bytes that are not {encoding}. Name the right encoding with --encoding, "
        "or save the file as UTF-8."
    )
