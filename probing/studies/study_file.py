"""A request written as TOML."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any

from probing.corpus.sources import DATA, parse_source
from probing.errors import InputError
from probing.request import Request, Source
from probing.settings import user_path, without_suffixes
from probing.store.files import from_json

_SHIPPED = {"paper": DATA / "sort-by-structure.toml"}


def read_study_file(name: str) -> dict[str, Any]:
    """The fields of a `Request` that the file sets. Its paths count from the file's own folder."""
    path = _SHIPPED[name] if name in _SHIPPED and not Path(name).is_file() else user_path(name)
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {name}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{name} is not valid TOML in UTF-8: {error}.") from error
    values = _fields(written, Request, name)
    try:
        if "treebanks" in values:
            values["treebanks"] = [_source(entry, path) for entry in _listed(values["treebanks"])]
        if "models" in values:
            values["models"] = [_beside(path, model) for model in _listed(values["models"])]
        for key in {"tokenizer", "vectors"} & values.keys():
            values[key] = _beside(path, values[key])
        for key in {"layers", "rank_by"} & values.keys():
            values[key] = ",".join(map(str, _listed(values[key])))
        whole = from_json(Request, {"treebanks": [{"path": "demo"}], "models": [""]} | values)
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{name} has a value of the wrong kind: {error}.") from error
    return {key: getattr(whole, key) for key in values}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _fields(table: dict[str, Any], kind: type, name: str) -> dict[str, Any]:
    known = [field.name for field in dataclasses.fields(kind)]
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if unknown := [key for key in values if key not in known]:
        raise InputError(f"{name}: {unknown[0]!r} is not a setting here. These are: {', '.join(known)}.")
    return values


def _source(entry: str | dict[str, Any], file: Path) -> dict[str, Any]:
    values = (
        dataclasses.asdict(parse_source(entry))
        if isinstance(entry, str)
        else _fields(entry, Source, file.name)
    )
    values |= {key: _beside(file, values[key]) for key in ("path", "dev", "test") if values.get(key)}
    return values | {"models": [_beside(file, model) for model in values.get("models", ())]}


def _beside(file: Path, text: str) -> str:
    name, equals, rest = text.rpartition("=")
    there = any((file.parent / each).exists() for each in (rest, without_suffixes(rest)))
    return f"{name}{equals}{(file.parent / rest).absolute()}" if rest != "demo" and there else text
