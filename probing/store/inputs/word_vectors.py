"""fastText's text format, `.vec` or `.vec.gz`: a word and its numbers on each line."""

import gzip
import zlib
from collections.abc import Collection, Generator
from contextlib import closing
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np

from probing.corpus.formats.limits import MAX_LINE_BYTES
from probing.errors import InputError
from probing.settings import user_path
from probing.store.home import Home
from probing.store.inputs.model_files import fingerprint
from probing.store.records import Location

_NOT_VECTORS = "Use fastText's text format (.vec or .vec.gz), not a .bin model."


def pin_vectors(home: Home, text: str) -> Location:
    """Looks at the first lines only, so that a wrong file is refused before any work."""
    path = user_path(text).absolute()
    with closing(_entries(path)) as entries:
        for number, _, numbers, width in islice(entries, 3):
            _vector(path, number, numbers, width)
    return Location(str(path), fingerprint(home, [path]), local=True)


def read_vectors(home: Home, place: Location, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Only the numbers of the wanted words are parsed and kept."""
    path, found = Path(place.source), {}
    if pin_vectors(home, place.source) != place:
        raise InputError(f"{path} has changed since this study began. Start a new one.")
    for number, word, numbers, width in _entries(path):
        if word in wanted and word not in found:
            found[word] = _vector(path, number, numbers, width)
    if not found:
        raise InputError(f"{path.name} has a vector for none of the words. Is it of another language?")
    return found


def _vector(path: Path, line: int, numbers: bytes, width: int) -> np.ndarray:
    try:
        vector = np.array(numbers.split(), np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    if not width or vector.shape != (width,) or not np.isfinite(vector).all():
        raise InputError(
            f"{path.name}: line {line} is not a word and {width or 'its'} numbers. {_NOT_VECTORS}", line
        )
    return vector


def _entries(path: Path) -> Generator[tuple[int, str, bytes, int]]:
    """Each line's number, its word, its numbers as written, and how many there should be."""
    promised = width = seen = 0
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
                cells = line.removeprefix(b"\xef\xbb\xbf").split(None, 1)
                if len(cells) == 2 and not width and cells[0].isdigit() and cells[1].strip().isdigit():
                    promised, width = map(int, cells)
                elif cells:
                    width, seen = width or len(line.split()) - 1, seen + 1
                    yield (
                        number,
                        normalize("NFC", cells[0].decode(errors="replace")),
                        b"".join(cells[1:]),
                        width,
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    if not seen or seen < promised:
        raise InputError(
            f"{path.name} is cut short: it has {seen:,} of {promised or 'its'} words. Copy it again."
        )
