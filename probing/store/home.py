"""Where the home is, and which format it has."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from probing.errors import StoreError

FORMAT = 2
_CHECKOUT = Path(__file__).parents[2]
_ID = re.compile(r"[0-9a-f]{8,64}")


@dataclass(frozen=True)
class Home:
    root: Path

    def run(self, run_id: str) -> Path:
        return _place(self.root, "runs", run_id, ".json")

    def bundle(self, run_id: str) -> Path:
        """Where format 1 has a run."""
        return _place(self.root, "runs", run_id)

    def fit(self, fit_id: str) -> Path:
        return _place(self.root, "fits", fit_id)

    def evaluation(self, fit_id: str, trees: str) -> Path:
        return _place(self.fit(fit_id), "", trees, ".npz")

    def study(self, study_id: str) -> Path:
        return self.root / "studies" / _checked(study_id)

    def treebank(self, file_id: str) -> Path:
        return self.root / "treebanks" / f"{_checked(file_id)}.conllu"

    def checkpoint(self, run_id: str) -> Path:
        """Where an unfinished parser keeps its last epoch."""
        return self.root / "checkpoints" / _checked(run_id)

    def entries(self, folder: str) -> dict[str, str]:
        """The names of the files and folders here that go by an id, each with that id."""
        names = os.listdir(path) if (path := self.root / folder).is_dir() else []  # noqa: PTH208
        return {name: key for name in names if _ID.fullmatch(key := name.partition(".")[0])}

    def ids(self, folder: str, prefix: str = "") -> list[str]:
        return sorted({key for key in self.entries(folder).values() if key.startswith(prefix)})

    @property
    def marker(self) -> Path:
        return self.root / "home.json"

    @property
    def lock(self) -> Path:
        """Held while a study is stored, unpacked or deleted, and while the home is migrated."""
        return self.root / "home.lock"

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


def check_format(record: Any, what: str) -> None:
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise ValueError("it has no format version")
    if record["format"] > FORMAT:
        raise StoreError(
            f"{what} was written by a newer treeprobe (format {record['format']}; this one reads up to "
            f"{FORMAT}). Nothing was changed. Upgrade treeprobe, or set TREEPROBE_HOME to another folder."
        )


def default_root() -> str | Path:
    if chosen := os.environ.get("TREEPROBE_HOME"):
        return chosen
    if (_CHECKOUT / "pyproject.toml").exists() and (_CHECKOUT / "app.py").exists():
        return _CHECKOUT / "cache"
    return platformdirs.user_data_path("treeprobe")


@functools.lru_cache(maxsize=100_000)  # a page asks for each of hundreds several times
def _place(root: Path, folder: str, key: str, suffix: str = "") -> Path:
    return root / folder / (_checked(key) + suffix)


def _checked(name: str) -> str:
    """Ids come from URLs and archives too, and must never lead out of the home."""
    if not _ID.fullmatch(name):
        raise StoreError(f"{name!r} is not the id of a run, a study or a treebank.")
    return name
