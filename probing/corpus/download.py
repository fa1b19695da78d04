"""Downloads one release of a Universal Dependencies treebank, whole or not at all."""

import gzip
import re
import shutil
import tarfile
import tempfile
import zlib
from pathlib import Path, PurePosixPath

from probing.errors import InputError, StoreError

URL = "https://github.com/UniversalDependencies/{name}/archive/refs/tags/r{version}.tar.gz"
MAX_DOWNLOAD_BYTES = 2 * 2**30
MAX_UNPACKED_BYTES = 4 * 2**30
TIMEOUT = 30  # seconds without a byte

_STEP = 2**20
_WANTED = re.compile(r"\w[\w.+-]{0,200}\.conllu|LICENSE\.txt|README(\.md|\.txt)?", re.ASCII)
_CREATIVE_COMMONS = re.compile(r"creativecommons\.org/licenses/([a-z-]+)/(\d\.\d)")


def fetch_release(name: str, version: str, into: Path) -> Path:
    """The folder with the CoNLL-U files, licence and README of a release such as UD_Korean-GSD 2.9."""
    if not re.fullmatch(r"UD_\w{1,60}(-\w{1,60})?", name, re.ASCII):
        raise InputError(f"{name!r} is not the name of a UD treebank. Write it like UD_Korean-GSD.")
    if not re.fullmatch(r"\d{1,2}\.\d{1,3}", version, re.ASCII):
        raise InputError(f"{version!r} is not a UD release. Write it like {name}@2.9.")
    release = f"{name}@{version}"
    folder = into / release
    if _finished(folder):
        return folder
    try:
        into.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=into) as scratch:
            archive, files = Path(scratch, "release.tar.gz"), Path(scratch, "files")
            _download(URL.format(name=name, version=version), archive, release)
            _extract(archive, files, release)
            _publish(files, folder)
    except OSError as error:
        raise StoreError(f"{release} cannot be saved in {into}: {error.strerror or error}.") from None
    return folder


def licence(folder: Path) -> str:
    """A treebank's licence in a few words, such as "CC BY-SA 4.0"."""
    for readme in sorted(folder.glob("README*")):
        # The last one, since the machine-readable metadata close the file.
        if stated := re.findall(r"(?m)^Licen[sc]e:[ \t]*(\S.*)", _text(readme)):
            return _short(stated[-1])
    text = _text(folder / "LICENSE.txt")
    if link := _CREATIVE_COMMONS.search(text):
        return f"CC {link[1].upper()} {link[2]}"
    return _short(text.strip().split("\n\n")[0]) or "no licence stated"


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 120 else line[:119] + "…"


def _finished(folder: Path) -> bool:
    return any(folder.glob("*.conllu"))


def _download(url: str, target: Path, release: str) -> None:
    # Imported here because they load ssl, which a worker does not need.
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import urlopen

    try:
        response = urlopen(url, timeout=TIMEOUT)
    except HTTPError as error:
        error.close()
        if error.code == 404:
            raise InputError(
                f"{release} was not found. Check the name and the release at universaldependencies.org."
            ) from None
        raise InputError(f"{release} cannot be downloaded: HTTP {error.code}. Try again later.") from None
    except (OSError, HTTPException) as error:
        raise InputError(
            f"{release} cannot be downloaded ({getattr(error, 'reason', error)}). Check the network, "
            f"or fetch {url} on another machine and give the unpacked folder."
        ) from None
    with response, target.open("wb") as file:
        while True:
            _check_size(max(file.tell(), response.length or 0), MAX_DOWNLOAD_BYTES, release)
            try:
                chunk = response.read(_STEP)
            except (OSError, HTTPException):
                raise _cut_short(release) from None
            if not chunk:
                return
            file.write(chunk)


def _extract(archive: Path, files: Path, release: str) -> None:
    files.mkdir()
    try:
        with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                _check_size(member.offset_data + member.size, MAX_UNPACKED_BYTES, release)
                parts = PurePosixPath(member.name).parts
                # Deeper folders hold sources and drafts that are not part of the release.
                wanted = member.isfile() and len(parts) == 2 and _WANTED.fullmatch(parts[1])
                if wanted and (source := tar.extractfile(member)):
                    with (files / parts[1]).open("wb") as file:
                        shutil.copyfileobj(source, file)
            # tarfile takes a cut between two files for the end; gzip's checksum does not.
            while stream.read(_STEP):
                _check_size(stream.tell(), MAX_UNPACKED_BYTES, release)
    except (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError):
        raise _cut_short(release) from None
    if not _finished(files):
        raise InputError(f"{release} has no CoNLL-U files. Choose another release.")


def _publish(files: Path, folder: Path) -> None:
    if folder.is_dir() and not _finished(folder):  # its treebank files were deleted
        shutil.rmtree(folder)
    try:
        files.rename(folder)
    except OSError:
        if not _finished(folder):  # otherwise another process fetched it meanwhile
            raise


def _check_size(size: int, limit: int, release: str) -> None:
    if size > limit:
        raise InputError(
            f"{release} is over the limit of {limit // 2**20:,} MiB. Download it and give its folder."
        )


def _cut_short(release: str) -> InputError:
    return InputError(f"The download of {release} was cut short or damaged, and nothing was kept. Try again.")
