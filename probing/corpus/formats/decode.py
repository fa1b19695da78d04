"""Second step of reading: from bytes in any usual encoding to lines of text."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from probing.corpus.formats import limits
from probing.corpus.formats.report import Report, quote
from probing.errors import InputError

_SAMPLE = 2**20
# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OTHER_FORMATS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html)": "a web page. Download the raw file, not the page that shows it",
    rb"%PDF-": "a PDF document, not text. Use the data file itself",
    rb"\{\\rtf": "rich text (RTF). Save it as plain UTF-8 text",
    rb"\xd0\xcf\x11\xe0": "an Excel or Word file. Save it as tab-separated UTF-8 text",
}


@dataclass(frozen=True)
class Text:
    """A file as UTF-8 with LF line ends. It stays bytes: one emoji would make a str four times as large."""

    data: bytes
    damaged: frozenset[int] = frozenset()  # lines with bytes that are not UTF-8
    first_line: int = 1  # where this is a part of a file

    def lines(self) -> Iterator[str]:
        for piece in _pieces(self.data):
            # Not splitlines(), which also breaks at characters that a word may hold, such as U+2028.
            yield from piece.decode("utf-8", "replace").removesuffix("\n").split("\n")


def decode(data: bytes, name: str, report: Report) -> Text:
    """Finds the encoding and the line ends, and refuses what is not text."""
    data = _from_wide(data, name, report).removeprefix(codecs.BOM_UTF8)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, data[:1000]):
            raise InputError(f"{name} is {what}.")
    if b"\0" in data:
        raise InputError(f"{name} is not text: it holds binary data. Use a plain UTF-8 text file.")
    # DOS ends a file with Ctrl-Z, and files joined with `cat` keep their marks.
    data = _unify_line_ends(data.removesuffix(b"\x1a"))
    if b"\xef" in data:  # one byte is found many times faster than four
        data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n")
    if not data or data.isspace():
        raise InputError(f"{name} is empty.")
    _check_lines(data, name)
    if all(map(_is_utf8, _pieces(data))):
        _warn_if_encoded_twice(data, report)
        return Text(data)
    if _mostly_utf8(data):
        lines = (line for piece in _pieces(data) for line in piece.removesuffix(b"\n").split(b"\n"))
        return Text(data, frozenset(number for number, line in enumerate(lines, 1) if not _is_utf8(line)))
    return Text(_from_windows(data, name, report))


def count_lines(data: bytes | memoryview) -> int:
    """The line ends in some text. Several times as fast as `bytes.count`."""
    codes = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(codes[at : at + _SAMPLE] == 10)) for at in range(0, len(codes), _SAMPLE))


def _pieces(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _SAMPLE) + 1 or len(data)
        yield data[start:end]
        start = end


def _from_wide(data: bytes, name: str, report: Report) -> bytes:
    encoding = next((encoding for mark, encoding in _MARKS.items() if data.startswith(mark)), None)
    if encoding is None:
        # Text that is mostly digits and tabs has a zero in every other byte.
        even, odd = data[:4000:2].count(0), data[1:4000:2].count(0)
        if max(even, odd) <= len(data[:4000]) / 4 or min(even, odd) > max(even, odd) / 10:
            return data
        encoding = "utf-16-be" if even > odd else "utf-16-le"
        report.add("The file has no byte order mark, and was read as UTF-16")
    try:
        return data.decode(encoding).encode()
    except UnicodeError:
        raise InputError(f"{name} is damaged or incomplete {encoding.upper()}. Save it as UTF-8.") from None


def _unify_line_ends(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    # CRLF written through Windows' text mode ends every line in CR CR LF.
    ending = b"\r\r\n" if data.count(b"\r\r\n") == data.count(b"\n") else b"\r\n"
    return data.replace(ending, b"\n").replace(b"\r", b"\n")


def _check_lines(data: bytes, name: str) -> None:
    if count_lines(data) > limits.MAX_LINES:
        raise InputError(f"{name} is over the limit of {limits.MAX_LINES:,} lines. Use a part of it.")
    start = 0
    while len(data) - start > limits.MAX_LINE_BYTES:
        end = data.rfind(b"\n", start, start + limits.MAX_LINE_BYTES + 1)
        if end < 0:
            line = data.count(b"\n", 0, start) + 1
            raise InputError(
                f"{name}: line {line} is over the limit of {limits.MAX_LINE_BYTES:,} bytes. "
                "Check that this is the right file and that it has its line breaks.",
                line,
            )
        start = end + 1


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _mostly_utf8(data: bytes) -> bool:
    """Whether this is UTF-8 with some damage. Other encodings give valid sequences only by chance."""
    good = bad = 0
    for piece in _pieces(data):
        # Not final: a file that was cut inside its last character is no sign of another encoding.
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(piece)
        broken = text.count("\ufffd")
        bad += broken
        good += len(text) - len(text.encode("ascii", "ignore")) - broken
    return good >= bad


def _from_windows(data: bytes, name: str, report: Report) -> bytes:
    first = re.search(rb"[\x80-\xff]", data)
    at = first.start() if first else 0
    line = data.count(b"\n", 0, at) + 1
    refusal = InputError(
        f"{name} is not UTF-8 (line {line}), and its encoding cannot be told. Save it as UTF-8.", line
    )
    # Western languages have an accent here and there; whole words of high bytes are another script.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", data[at : at + _SAMPLE])]
    if sum(run for run in runs if run > 2) > sum(runs) / 3:
        raise refusal
    try:
        converted = data.decode("cp1252").encode()
    except UnicodeDecodeError:
        raise refusal from None
    word = re.split(rb"\s", data[max(at - 20, 0) : at])[-1] + re.split(rb"\s", data[at : at + 20])[0]
    report.add(
        "The file is not UTF-8 and was read as Windows-1252. If its letters look wrong, save it as UTF-8",
        line,
        quote(word.decode("cp1252")),
    )
    return converted


def _warn_if_encoded_twice(data: bytes, report: Report) -> None:
    sample = next(_pieces(data))
    if sample.isascii():
        return
    text = sample.decode()
    for encoding in ("cp1252", "latin-1"):
        try:
            text.encode(encoding).decode()
        except UnicodeError:
            continue
        report.add(
            "The letters look garbled, as when UTF-8 is opened as Windows-1252 and saved again "
            "(Ã© for é). They were read as they stand: use the original file"
        )
        return
