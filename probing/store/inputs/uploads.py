"""Data that comes without a file. It waits in a temporary folder, and enters the home only with a study."""

import functools
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from probing.store.files import write_bytes, writing
from probing.store.home import Home
from probing.store.inputs.treebanks import content_id


@functools.cache
def _waiting() -> TemporaryDirectory[str]:
    """Goes when this process ends."""
    return TemporaryDirectory(prefix="treeprobe-", ignore_cleanup_errors=True)


def save_upload(name: str, data: bytes) -> Path:
    """Under its own name, so that a command can name it."""
    safe = "".join("_" if character in "/\\\0" else character for character in name).lstrip(".")[-60:]
    path = Path(_waiting().name, content_id(data), safe or "upload.conllu")
    if not path.exists():
        write_bytes(path, data, durable=False)
    return path


def forget_uploads() -> None:
    for folder in Path(_waiting().name).glob("*"):
        shutil.rmtree(folder, ignore_errors=True)


class Uploads:
    """Those that one study uses."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._places: dict[Path, Path] = {}

    def kept(self, path: str) -> str:
        """Any file, as the stored study will name it."""
        if not Path(path).is_relative_to(waiting := _waiting().name):
            return path
        self._places[Path(path)] = place = self._home.uploads / Path(path).relative_to(waiting)
        return str(place)

    def keep(self) -> None:
        for file, place in self._places.items():
            with writing(place):
                write_bytes(place, file.read_bytes())
