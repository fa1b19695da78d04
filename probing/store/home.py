"""Where the home is, and which format it has."""

import functools
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from probing.errors import StoreError
from probing.settings import user_path
from probing.store.files import write_json

FORMAT = 1
_CHECKOUT = Path(__file__).parents[2]
_ID = re.compile(r"[0-9a-f]{8,64}")


@dataclass(frozen=True)
class Home:
    root: Path

    def run(self, run_id: str) -> Path:
        return _run_folder(self.root, run_id)

    def study(self, study_id: str) -> Path:
        return self.root / "studies" / _checked(study_id)

    def treebank(self, file_id: str) -> Path:
        return self.root / "treebanks" / f"{_checked(file_id)}.conllu"

    def checkpoint(self, run_id: str) -> Path:
        """Where an unfinished parser keeps its last epoch."""
        return self.root / "checkpoints" / _checked(run_id)

    def ids(self, folder: str, prefix: str = "") -> list[str]:
        """The runs or studies here whose id starts with `prefix`."""
        paths = (self.root / folder).glob("*")
        return sorted(p.name for p in paths if _ID.fullmatch(p.name) and p.name.startswith(prefix))

    @property
    def downloads(self) -> Path:
        return self.root / "downloads"

    @property
    def uploads(self) -> Path:
        return self.root / "uploads"

    @property
    def embeddings(self) -> Path:
        return self.root / "embeddings"

    def memo(self, kind: str, key: str) -> Path:
        """A remembered measurement, safe to delete."""
        return self.root / "memos" / f"{kind}-{key}.json"


def open_home(root: str | os.PathLike[str] | None = None) -> Home:
    home = Home(user_path(root or _default_root()).absolute())
    marker = home.root / "home.json"
    if not marker.exists():
        write_json(marker, {"format": FORMAT})
    try:
        check_format(json.loads(marker.read_bytes()), f"The home {home.root}")
    except (OSError, ValueError) as error:
        raise StoreError(f"{marker} is damaged. Delete that one file; runs and studies stay.") from error
    return home


def check_format(record: Any, what: str) -> None:
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise ValueError("it has no format version")
    if record["format"] > FORMAT:
        raise StoreError(
            f"{what} was written by a newer treeprobe (format {record['format']}; this one reads up to "
            f"{FORMAT}). Nothing was changed. Upgrade treeprobe, or set TREEPROBE_HOME to another folder."
        )


def _default_root() -> str | Path:
    if chosen := os.environ.get("TREEPROBE_HOME"):
        return chosen
    if (_CHECKOUT / "pyproject.toml").exists() and (_CHECKOUT / "app.py").exists():
        return _CHECKOUT / "cache"
    return platformdirs.user_data_path("treeprobe")


@functools.lru_cache(maxsize=20_000)  # a page asks for each of hundreds several times
def _run_folder(root: Path, run_id: str) -> Path:
    return root / "runs" / _checked(run_id)


def _checked(name: str) -> str:
    """Ids come from URLs and archives too, and must never lead out of the home."""
    if not _ID.fullmatch(name):
        raise StoreError(f"{name!r} is not the id of a run, a study or a treebank.")
    return name
