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
import types
import typing
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from filelock import FileLock, Timeout

from probing.errors import StoreError

T = TypeVar("T")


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


def write_output(path: Path, data: bytes) -> None:
    """A file that the user names, which may also be a link, a pipe or a device such as /dev/stdout."""
    if path.exists() and not path.is_file():
        with writing(path):
            path.write_bytes(data)
    else:
        write_bytes(path.resolve(), data, durable=False)


def write_folder(path: Path, files: dict[str, bytes]) -> None:
    """Create a folder with all of these files at once. One that is already there stays as it is."""
    scratch = scratch_name(path)
    with writing(path):
        scratch.mkdir(parents=True)
        try:
            for name, data in files.items():
                write_bytes(scratch / name, data)
            scratch.rename(path)
        except OSError:
            if not path.is_dir():
                raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def to_json(value: Any) -> bytes:
    return json.dumps(value, default=dataclasses.asdict, indent=1, allow_nan=False).encode()


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    write_bytes(path, to_json(value), durable=durable)


def read_or_none(path: Path, kind: type[T]) -> T | None:
    """For files that can be made again: a missing or damaged one reads as nothing."""
    try:
        return from_json(kind, json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return None


def from_json(kind: type[T], value: Any) -> T:
    """Build a dataclass from JSON. A value of the wrong shape raises ValueError."""
    try:
        return _builder(kind)(value)  # type: ignore[arg-type]
    except (TypeError, AttributeError) as error:
        raise ValueError(str(error)) from error


@functools.cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = {name: _builder(hint) for name, hint in typing.get_type_hints(kind).items()}
        return lambda value: kind(**{k: fields[k](v) for k, v in value.items() if k in fields})
    if origin is tuple:
        item = _builder(arguments[0])
        return lambda value: tuple(map(item, _expect(value, isinstance(value, list | tuple), "a list")))
    if origin is dict:
        item = _builder(arguments[1])
        return lambda value: {key: item(each) for key, each in value.items()}
    if origin is typing.Literal:
        return lambda value: _expect(value, value in arguments, " or ".join(arguments))
    if origin in (typing.Union, types.UnionType):
        return functools.partial(_first_that_fits, [_builder(each) for each in arguments])
    accepted = (int, float) if kind is float else kind
    return lambda value: _expect(value, isinstance(value, accepted), kind.__name__)


def _expect(value: Any, fits: bool, expected: str) -> Any:
    if not fits:
        raise TypeError(f"expected {expected}, found {value!r:.40}")
    return value


def _first_that_fits(builders: list[Callable[[Any], Any]], value: Any) -> Any:
    errors = []
    for build in builders:
        try:
            return build(value)
        except (TypeError, AttributeError) as error:
            errors.append(error)
    raise errors[0]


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
