"""Files that are written whole or not at all, and JSON that is checked against a dataclass when read."""

import dataclasses
import errno
import functools
import hashlib
import json
import os
import shutil
import sys
import time
import typing
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from filelock import FileLock, Timeout

from probing.errors import StoreError, TreeprobeError

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")
KEY = "key"  # in a field's metadata: its name in JSON, where that was released under another


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into a plain message."""
    try:
        yield
    except OSError as error:
        advice = "Check the path and its permissions."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            advice = "Finished runs are kept. Free some space (treeprobe cache --clear), then ask again."
        raise StoreError(f"Cannot write {path}: {error.strerror or error}. {advice}") from error


def scratch_name(path: Path) -> Path:
    return path.with_name(f".{path.name[:50]}.{uuid.uuid4().hex[:8]}.part")


@contextmanager
def new_file(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """What is written takes the place of `path` only once it is whole."""
    scratch = scratch_name(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            _replace(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)


def _replace(scratch: Path, path: Path) -> None:
    """Windows refuses for the moment in which another process reads the old file."""
    for _ in range(50 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(0.02)
    scratch.replace(path)


def write_bytes(path: Path, data: bytes, *, durable: bool = True) -> None:
    with new_file(path, durable=durable) as file:
        file.write(data)


@contextmanager
def output_file(path: Path) -> Iterator[IO[bytes]]:
    """One that the user names. A file appears once it is whole; a pipe or device takes it as it comes."""
    with writing(path):
        is_special = path.exists() and not path.is_file()
        with path.open("wb") if is_special else new_file(path.resolve(), durable=False) as file:
            yield file


def write_output(path: Path, data: bytes) -> None:
    with output_file(path) as file:
        file.write(data)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """What is written into it appears all at once. A folder that is already there stays as it is."""
    scratch = scratch_name(path)
    with writing(path):
        scratch.mkdir(parents=True)
        try:
            yield scratch
            scratch.rename(path)
        except OSError:
            if not path.is_dir():
                raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def stamp(path: Path) -> tuple[int, ...]:
    """Changes when the file does."""
    stat = path.stat()
    return stat.st_mtime_ns, stat.st_size, stat.st_ino


def by_key(record: Any) -> dict[str, Any]:
    """One level of a dataclass, as `json.dumps` asks of its `default`."""
    return {
        each.metadata.get(KEY, each.name): getattr(record, each.name) for each in dataclasses.fields(record)
    }


def to_json(value: Any) -> bytes:
    return json.dumps(value, default=by_key, indent=1, allow_nan=False).encode()


def sealed(record: Any) -> bytes:
    """As JSON with a checksum."""
    values = json.loads(to_json(record))
    return to_json(values | {"checksum": digest(values)})


def unsealed(kind: type[T], data: bytes) -> T:
    values = json.loads(data)
    if not isinstance(values, dict) or values.pop("checksum", None) != digest(values):
        raise ValueError("it fails its checksum")
    return from_json(kind, values)


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    write_bytes(path, to_json(value), durable=durable)


def read_or_none(path: Path, kind: type[T]) -> T | None:
    """For files that can be made again: a missing or damaged one reads as nothing."""
    try:
        return from_json(kind, json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return None


def from_json(kind: type[T], value: Any) -> T:
    """Build a dataclass from JSON. A value of the wrong shape raises a ValueError that names its field."""
    from cattrs import transform_error  # here, so that commands that read no record start sooner

    try:
        return _converter().structure(value, kind)
    except (ExceptionGroup, TypeError) as error:
        faults = (fault.rpartition(" @ ") for fault in transform_error(error, "", _describe))
        raise ValueError(
            "; ".join(f"{at.lstrip('.')}: {what}" if at else what for what, _, at in faults)
        ) from error


def _describe(error: BaseException, _: type | None) -> str:
    if isinstance(error, TreeprobeError):  # a record's own check, which cattrs has wrapped
        raise error
    return "missing" if isinstance(error, KeyError) else str(error)


@functools.cache
def _converter() -> "Converter":
    """Left to itself, cattrs makes a number of "3", a text of anything, and a list of a text's letters."""
    from cattrs import Converter, cols, gen
    from cattrs.strategies import configure_union_passthrough

    def renamed(kind: Any) -> dict[str, Any]:
        return {each.name: gen.override(rename=each.metadata.get(KEY)) for each in dataclasses.fields(kind)}

    converter = Converter()
    configure_union_passthrough(str | int | float | bool, converter)
    converter.register_structure_hook(str, _only(str, "a text"))
    converter.register_structure_hook(int, _only(int, "a whole number"))
    converter.register_structure_hook(float, _only((int, float), "a number"))
    converter.register_structure_hook(bool, _only(bool, "true or false"))
    converter.register_structure_hook_factory(
        lambda kind: typing.get_origin(kind) is tuple,
        lambda kind: _only((list, tuple), "a list", cols.homogenous_tuple_structure_factory(kind, converter)),
    )
    converter.register_structure_hook_factory(
        lambda kind: typing.get_origin(kind) is dict,
        lambda kind: _only(dict, "named values", cols.mapping_structure_factory(kind, converter)),
    )
    converter.register_structure_hook_factory(
        dataclasses.is_dataclass,
        lambda kind: _only(
            dict, "named fields", gen.make_dict_structure_fn(kind, converter, **renamed(kind))
        ),
    )
    return converter


def _only(
    accepted: type | tuple[type, ...], expected: str, build: Callable[[Any, Any], Any] | None = None
) -> Callable[[Any, Any], Any]:
    def hook(value: Any, kind: Any) -> Any:
        if not isinstance(value, accepted):
            raise TypeError(f"expected {expected}, found {value!r:.40}")
        return build(value, kind) if build else value

    return hook


@contextmanager
def holding(lock: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with writing(lock):
            stack.enter_context(FileLock(lock))
        yield


def is_locked(path: Path) -> bool:
    """Whether a live process holds this lock. The system frees a dead one's, so this also tells who lives."""
    if not path.exists():
        return False
    try:
        # Long enough to outwait another process that is only asking the same.
        with FileLock(path, timeout=0.02).acquire(poll_interval=0.005):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only home, in which nothing of ours runs
        return False
