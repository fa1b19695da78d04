"""A request written as TOML."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any

from probing.corpus.sources import DATA, parse_source
from probing.errors import InputError
from probing.options import text, texts
from probing.request import OPTIONS, Request, Source
from probing.settings import user_path, without_suffixes

_SHIPPED = {"paper": DATA / "sort-by-structure.toml"}


def read_study_file(name: str) -> dict[str, Any]:
    """What the file sets: fields of a `Request`, and `probe`. Its paths count from its own folder."""
    path = _SHIPPED[name] if name in _SHIPPED and not Path(name).is_file() else user_path(name)
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {name}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{name} is not valid TOML in UTF-8: {error}.") from error
    values = _keys(written, [field.name for field in dataclasses.fields(Request)] + ["probe"], name)
    for key, value in values.items():
        try:
            values[key] = _value(key, value, path)
        except (InputError, ValueError) as error:
            cause = error if isinstance(error, InputError) else f"it must be {error}, not {value!r}."
            raise InputError(f"{name}, under {key}: {cause}") from error
    return values


def _value(key: str, written: Any, file: Path) -> Any:
    if key == "treebanks":
        return tuple(_source(entry, file) for entry in (written if isinstance(written, list) else [written]))
    value = OPTIONS[key].read(written) if key in OPTIONS else text(written)
    if key == "models":
        return tuple(_beside(file, model) for model in value)
    return _beside(file, value) if key in ("tokenizer", "vectors") and value else value


def _keys(table: dict[str, Any], known: list[str], name: str) -> dict[str, Any]:
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if unknown := [key for key in values if key not in known]:
        raise InputError(f"{name}: {unknown[0]!r} is not a setting here. These are: {', '.join(known)}.")
    return values


def _source(entry: Any, file: Path) -> Source:
    if isinstance(entry, str):
        source = parse_source(entry)
    elif isinstance(entry, dict) and "path" in entry:
        values = _keys(entry, [field.name for field in dataclasses.fields(Source)], "a treebank")
        models = texts(values.pop("models", ()))
        source = Source(**{key: text(value) for key, value in values.items()}, models=models)
    else:
        raise ValueError("paths, or tables that have a path")
    return dataclasses.replace(
        source,
        path=_beside(file, source.path),
        dev=source.dev and _beside(file, source.dev),
        test=source.test and _beside(file, source.test),
        models=tuple(_beside(file, model) for model in source.models),
    )


def _beside(file: Path, written: str) -> str:
    name, equals, rest = written.rpartition("=")
    there = any((file.parent / each).exists() for each in (rest, without_suffixes(rest)))
    return f"{name}{equals}{(file.parent / rest).absolute()}" if rest != "demo" and there else written
