"""Bookkeeping of the embedding cache: entries, the size cap, and least-recently-used eviction."""

import contextlib
import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from probing.errors import InputError, StoreError
from probing.settings import ALGORITHMS
from probing.store.files import KEY, digest, is_locked, read_or_none, write_json, writing
from probing.store.home import Home
from probing.store.records import Model, Part, PlannedRun, Task

GB = 10**9
_DEFAULT_CAP = 30 * GB
_SPARE = GB // 4  # of the disk, left for runs


@dataclass(frozen=True)
class LayerFile:
    words: int = 0  # written so far
    crc: int = 0


@dataclass(frozen=True)
class Manifest:
    """What one entry holds: the vectors of one model for one set of sentences, a file a layer."""

    model: str
    words: int
    parameters: int
    order_crc: int
    seconds_a_layer: float = field(default=0.0, metadata={KEY: "seconds_a_block"})
    layers: dict[str, LayerFile] = field(default_factory=dict)
    fragmentation: float | None = None

    def has(self, layer: int) -> bool:
        return self.layers.get(str(layer), LayerFile()).words == self.words


@dataclass(frozen=True)
class CachedVectors:
    key: str
    model: str
    layers: tuple[int, ...]
    bytes: int
    used: float
    in_use: bool


@dataclass(frozen=True)
class _Limit:
    bytes: int


def entry_key(model: Model, part: Part, precision: str) -> str:
    return digest(model.identity, part.text, precision, ALGORITHMS["embedding"])


def entry_lock(home: Home, key: str) -> Path:
    """Held while an entry is written or read. It lies outside the entry, which eviction removes."""
    return home.embeddings / "locks" / f"{key}.lock"


def read_manifest(home: Home, key: str) -> Manifest | None:
    return read_or_none(home.embeddings / key / "manifest.json", Manifest)


def layers_needed(task: Task, runs: Collection[PlannedRun]) -> list[int]:
    if not task.method.embeds:
        return []
    if any(run.layer == "mix" for run in runs):
        return list(range(task.model.num_layers + 1))
    return sorted({int(run.layer) for run in runs})


def entries_of(task: Task) -> dict[str, Part]:
    return {entry_key(task.encoder, p, task.training.precision): p for p in task.dataset.embedded.values()}


def bytes_needed(home: Home, task: Task, layers: Collection[int]) -> int:
    """What this task has yet to write."""
    words = 0
    for key, part in entries_of(task).items():
        done = manifest.layers if (manifest := read_manifest(home, key)) else {}
        words += sum(part.words - done.get(str(layer), LayerFile()).words for layer in layers)
    return words * task.model.hidden_size * (4 if task.training.precision == "fp32" else 2)


def cap(home: Home) -> int:
    limit = read_or_none(home.root / "cache-cap.json", _Limit)
    return limit.bytes if limit else _DEFAULT_CAP


def set_cap(home: Home, gigabytes: float) -> None:
    if not 0 < gigabytes < float("inf"):
        raise InputError("The cache's cap is a number of gigabytes above 0.")
    write_json(home.root / "cache-cap.json", _Limit(int(gigabytes * GB)))
    _evict(home, sum(entry.bytes for entry in list_entries(home)) - cap(home), ())


def list_entries(home: Home) -> list[CachedVectors]:
    """Least recently used first."""
    entries = []
    for key in home.ids("embeddings"):
        folder, manifest = home.embeddings / key, read_manifest(home, key)
        with contextlib.suppress(FileNotFoundError):  # another process is evicting it
            entries.append(
                CachedVectors(
                    key=key,
                    model=manifest.model if manifest else "(unfinished)",
                    layers=tuple(sorted(map(int, manifest.layers))) if manifest else (),
                    bytes=sum(path.stat().st_size for path in folder.iterdir()),
                    used=folder.stat().st_mtime,
                    in_use=is_locked(entry_lock(home, key)),
                )
            )
    return sorted(entries, key=lambda entry: entry.used)


def mark_used(home: Home, key: str) -> None:
    os.utime(home.embeddings / key)


def check_room(home: Home, task: Task, layers: Collection[int]) -> None:
    """Refuse a task that would not fit even with every other entry evicted."""
    need, own, entries = bytes_needed(home, task, layers), entries_of(task), list_entries(home)
    total = need + sum(entry.bytes for entry in entries if entry.key in own)
    room = shutil.disk_usage(home.root).free - _SPARE + sum(e.bytes for e in entries if e.key not in own)
    what = f"The embeddings of {task.model.name} on {task.dataset.name} need {total / GB:.3g} GB"
    ways = "ask for fewer layers (the mix needs them all), or for fewer sentences with --max-train"
    if need and total > cap(home):
        raise StoreError(
            f"{what}, over the cache's cap of {cap(home) / GB:.3g} GB. Raise it with "
            f"`treeprobe cache --cap {total // GB + 1}`, {ways}."
        )
    if need and need > room:
        raise StoreError(
            f"{what}, and the disk has room for {max(room, 0) / GB:.3g} GB. Set TREEPROBE_HOME to a "
            f"larger disk, {ways}."
        )


def make_room(home: Home, task: Task, layers: Collection[int]) -> None:
    """Entries in use are never evicted, so tasks that run side by side may together pass the cap."""
    check_room(home, task, layers)
    if need := bytes_needed(home, task, layers):
        over_cap = sum(entry.bytes for entry in list_entries(home)) + need - cap(home)
        over_disk = need + _SPARE - shutil.disk_usage(home.root).free
        _evict(home, max(over_cap, over_disk), entries_of(task))


def clear(home: Home, keep: Collection[str] = ()) -> int:
    """Remove every other entry that is not in use, and return the bytes freed."""
    return _evict(home, float("inf"), keep)


def discard(home: Home, keys: Collection[str]) -> None:
    """The caller holds their locks."""
    for key in keys:
        shutil.rmtree(home.embeddings / key, ignore_errors=True)


def _evict(home: Home, amount: float, keep: Collection[str]) -> int:
    freed = 0
    for entry in list_entries(home):
        if freed < amount and entry.key not in keep:
            folder, lock = home.embeddings / entry.key, FileLock(entry_lock(home, entry.key), timeout=0)
            with writing(folder), contextlib.suppress(Timeout, FileNotFoundError), lock:
                shutil.rmtree(folder)
                freed += entry.bytes
    return freed
