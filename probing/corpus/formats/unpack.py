"""First step of reading: from a path or an archive to the bytes of one file, within the size limit."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from probing.corpus.formats import limits
from probing.errors import InputError
from probing.settings import user_path

_STEP = 2**16  # larger chunks are slower: each would be fresh memory
_DEPTH = 3
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_ZIP, _TAR = (b"PK\x03\x04", b"PK\x05\x06"), (b"ustar\x0000", b"ustar  \x00")
_OFFICE = {
    "xl/workbook.xml": "an Excel workbook",
    "word/document.xml": "a Word document",
    "content.xml": "an OpenDocument file",
}
_PAPERWORK = ("readme", "license", "licence")


def load(path: str | Path) -> bytes:
    """The bytes of a file, which may be a pipe."""
    path = user_path(path)
    with opened(path) as file, _reading(path):
        _check_size(path.stat().st_size, path.name)
        return file.read() if path.is_file() else _drain(file, path.name)


def opened(path: Path) -> IO[bytes]:
    path = user_path(path)
    with _reading(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name one file in it.")
        return path.open("rb")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


@contextmanager
def reading_archive(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise InputError(f"{name} is an incomplete or damaged archive. Download or copy it again.") from None
    except RuntimeError:  # how zipfile reports a password or a method that it lacks
        raise InputError(f"{name} is encrypted or packed in an unknown way. Unpack it first.") from None


def unpack(data: bytes, name: str) -> bytes:
    """Undoes gzip, bzip2 and xz, and takes the one file of a zip or tar archive. The content decides."""
    _check_size(len(data), name)
    for _ in range(_DEPTH + 1):
        with reading_archive(name):
            inner = _unwrap(data, name)
        if inner is None:
            return data
        data = inner
    raise InputError(f"{name} is an archive inside several archives. Unpack it first.")


def decompressing(file: IO[bytes]) -> IO[bytes]:
    """The file itself, unless it is compressed."""
    start = file.read(16)
    file.seek(0)
    return next((opener(file) for magic, opener in _COMPRESSED.items() if re.match(magic, start)), file)


def is_archive(start: bytes) -> bool:
    """Whether a file that starts so must still be unpacked."""
    return start.startswith(_ZIP) or start[257:265] in _TAR or any(re.match(m, start) for m in _COMPRESSED)


def is_paperwork(name: str) -> bool:
    return name.startswith(".") or (name.lower().startswith(_PAPERWORK) and ".conll" not in name.lower())


def _unwrap(data: bytes, name: str) -> bytes | None:
    for magic, opener in _COMPRESSED.items():
        if re.match(magic, data):
            # Measured before it is kept, so that a small file that unpacks without end costs no memory.
            with opener(io.BytesIO(data)) as stream:
                size = 0
                while chunk := stream.read(_STEP):
                    size += len(chunk)
                    _check_size(size, name)
                stream.seek(0)
                return stream.read(size)
    if data.startswith(_ZIP):
        return _from_zip(data, name)
    if data[257:265] in _TAR:
        return _from_tar(data, name)
    return None


def _from_zip(data: bytes, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [member for member in archive.namelist() if not member.endswith("/")]
        for part, kind in _OFFICE.items():
            if part in names:
                raise InputError(f"{name} is {kind}. Save it as tab-separated UTF-8 text.")
        member = archive.getinfo(_only(names, name))
        _check_size(member.file_size, name)
        with archive.open(member) as stream:
            return _drain(stream, name)


def _from_tar(data: bytes, name: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        member = archive.getmember(_only([each.name for each in archive if each.isfile()], name))
        _check_size(member.size, name)
        return _drain(archive.extractfile(member), name)


def _only(members: Sequence[str], name: str) -> str:
    wanted = [each for each in members if not is_paperwork(PurePosixPath(each).name)]
    wanted = [each for each in wanted if each.lower().endswith(".conllu")] or wanted
    if not wanted:
        raise InputError(f"{name} is an archive with no data file in it.")
    if len(wanted) > 1:
        some = ", ".join(wanted[:3]) + (", …" if len(wanted) > 3 else "")
        raise InputError(f"{name} holds {len(wanted)} files ({some}). Unpack it and name the one to read.")
    return wanted[0]


def _drain(stream: Any, name: str) -> bytes:
    kept = io.BytesIO()
    while chunk := stream.read(_STEP):
        kept.write(chunk)
        _check_size(kept.tell(), name)
    return kept.getvalue()


def _check_size(size: int, name: str) -> None:
    if size > limits.MAX_BYTES:
        raise InputError(
            f"{name} is over the limit of {limits.MAX_BYTES // 2**20:,} MiB of text. Use a part of it."
        )
