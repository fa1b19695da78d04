"""Second step of reading: from bytes in any usual encoding to lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from probing.corpus.formats import limits
from probing.corpus.formats.report import Report, quote
from probing.corpus.formats.unpack import unpack
from probing.errors import InputError

_SAMPLE = 200_000  # bytes
# For a language that chardet has no model of, such as Wolof, code pages all but tie. The commonest then wins.
_HEAD_START = {"Windows-1252": 1.1}
_RARE = [f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 16)]  # likelier a wrong guess than a right one
_OTHER_FORMATS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html)": "a web page. Download the raw file, not the page that shows it",
    rb"%PDF-": "a PDF document, not text. Use the data file itself",
    rb"\{\\rtf": "rich text (RTF). Save it as plain UTF-8 text",
    rb"\xd0\xcf\x11\xe0": "an Excel or Word file. Save it as tab-separated UTF-8 text",
}


@dataclass(frozen=True)
class FileText:
    """A file as UTF-8 with LF line ends. It stays bytes: one emoji would make a str four times as large."""

    data: bytes
    damaged: frozenset[int] = frozenset()  # lines with bytes that are not UTF-8

    @property
    def ends_with_line_break(self) -> bool:
        return self.data.endswith(b"\n")

    def chunks(self) -> Iterator[str]:
        """A few thousand lines at a time, without the last one's end."""
        return (chunk.decode("utf-8", "replace").removesuffix("\n") for chunk in _chunks(self.data))

    def lines(self) -> Iterator[str]:
        for chunk in self.chunks():
            # Not splitlines(), which also breaks at characters that a word may hold, such as U+2028.
            yield from chunk.split("\n")


def read_text(data: bytes, name: str, report: Report, encoding: str | None = None) -> FileText:
    """Unpacks and decodes a file, and refuses what is not text. `encoding` overrules the one found."""
    data = _as_utf8(unpack(data, name), name, report, encoding)[0]
    text = tidied(data, name)
    if not text.data or text.data.isspace():
        raise InputError(f"{name} is empty.")
    if text.data.count(b"\n") > limits.MAX_LINES:
        raise InputError(f"{name} is over the limit of {limits.MAX_LINES:,} lines. Use a part of it.")
    if not text.damaged:
        _warn_if_encoded_twice(text.data, report)
    return text


def encoding_of(sample: bytes, name: str, report: Report, encoding: str | None) -> str | None:
    """Of a file that is too long to decode at once, from a part of it. None is UTF-8, perhaps damaged."""
    data, encoding = _as_utf8(sample, name, report, encoding, whole=False)
    if data and _is_utf8(data):
        _warn_if_encoded_twice(data, report)
    return encoding


def _as_utf8(
    data: bytes, name: str, report: Report, encoding: str | None, *, whole: bool = True
) -> tuple[bytes, str | None]:
    """With the encoding that it was recoded from, if any."""
    data = data.removeprefix(codecs.BOM_UTF8)
    intact = all(map(_is_utf8, _chunks(data)))
    if encoding is not None:
        recoded = _recoded(data, name, encoding, whole)
        if intact and recoded != data and not data.isascii():
            report.add(f"The file looks like UTF-8, but was read as {encoding}, as asked")
        data = recoded
    elif (b"\0" in data or not (intact or _mostly_utf8(data))) and (encoding := _detected(data)):
        data = _recoded(data, name, encoding, whole)
        if encoding not in ("UTF-16", "UTF-32"):  # which a byte order mark has declared
            _warn_of_guess(data if whole else b"", encoding, report)  # a part has no line numbers
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, data[:1000]):
            raise InputError(f"{name} is {what}.")
    return data, encoding


def tidied(data: bytes, name: str, before: int = 0) -> FileText:
    """Whole lines of UTF-8, which have `before` others in front of them in their file."""
    if b"\0" in data:
        raise InputError(f"{name} is not text: it holds binary data. Use a plain UTF-8 text file.")
    # DOS ends a file with Ctrl-Z, and files joined with `cat` keep their marks.
    data = _unify_line_ends(data.removesuffix(b"\x1a")).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    _check_lines(data, name, before)
    if all(map(_is_utf8, _chunks(data))):
        return FileText(data)
    lines = enumerate(io.BytesIO(data), before + 1)
    return FileText(data, frozenset(number for number, line in lines if not _is_utf8(line)))


def _chunks(data: bytes) -> Iterator[bytes]:
    """Whole lines, a few thousand at a time."""
    stream = io.BytesIO(data)
    return iter(lambda: stream.read(_SAMPLE) + stream.readline(), b"")


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _mostly_utf8(data: bytes) -> bool:
    """UTF-8 with a stray byte, which chardet takes for a code page. Those give valid UTF-8 only by chance."""
    # Not final: a file that was cut inside its last character is no sign of another encoding.
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))


def _detected(data: bytes) -> str | None:
    import chardet  # here, since it is compiled, and a worker reads UTF-8 only

    first = re.search(rb"[\x80-\xff]", data)
    start = max(first.start() - 1000, 0) // 4 * 4 if first else 0
    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    guesses = chardet.detect_all(
        data[start : start + _SAMPLE],
        ignore_threshold=True,
        encoding_era=eras,
        exclude_encodings=_RARE,
        prefer_superset=True,
    )
    best = max(guesses, key=lambda each: each["confidence"] * _HEAD_START.get(each["encoding"] or "", 1))
    return None if best["encoding"] == "utf-8" else best["encoding"]


def _recoded(data: bytes, name: str, encoding: str, whole: bool) -> bytes:
    try:
        return data.decode(encoding, "strict" if whole else "ignore").removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        line = len(re.split("\r\n|\r|\n", data[: error.start].decode(encoding, "replace")))
        raise InputError(
            f"{name}: line {line} has bytes that are not {encoding}, so the file is damaged or in another "
            "encoding. Name the right one with --encoding, or save it as UTF-8.",
            line,
        ) from None
    except (LookupError, ValueError):
        raise InputError(
            f"{quote(encoding)} is not the name of a text encoding, such as utf-8, cp1252 or euc-kr."
        ) from None


def _warn_of_guess(data: bytes, encoding: str, report: Report) -> None:
    word = re.search(rb"\S{0,20}[\x80-\xff]\S{0,40}", data)
    report.add(
        f"The file is not UTF-8 and was read as {encoding}. "
        "If its letters look wrong, name its encoding with --encoding, or save it as UTF-8",
        _unify_line_ends(data[: word.start()]).count(b"\n") + 1 if word else None,
        quote(word[0].decode(errors="ignore")) if word else "",
    )


def _warn_if_encoded_twice(data: bytes, report: Report) -> None:
    sample = next(_chunks(data)).decode()
    for encoding in () if sample.isascii() else ("cp1252", "latin-1"):
        try:
            sample.encode(encoding).decode()
        except UnicodeError:
            continue
        report.add(
            "The letters look garbled, as when UTF-8 is opened as Windows-1252 and saved again "
            "(Ã© for é). They were read as they stand: use the original file"
        )
        return


def _unify_line_ends(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    # CRLF written through Windows' text mode ends every line in CR CR LF.
    ending = b"\r\r\n" if data.count(b"\r\r\n") == data.count(b"\n") else b"\r\n"
    return data.replace(ending, b"\n").replace(b"\r", b"\n")


def _check_lines(data: bytes, name: str, before: int) -> None:
    start = 0
    while len(data) - start > limits.MAX_LINE_BYTES:
        end = data.rfind(b"\n", start, start + limits.MAX_LINE_BYTES + 1)
        if end < 0:
            line = before + data.count(b"\n", 0, start) + 1
            raise InputError(
                f"{name}: line {line} is over the limit of {limits.MAX_LINE_BYTES:,} bytes. "
                "Check that this is the right file and that it has its line breaks.",
                line,
            )
        start = end + 1
