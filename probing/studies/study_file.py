"""A request written as TOML."""

import dataclasses
import re
import tomllib
from pathlib import Path
from typing import Any

from probing.corpus.formats.report import quote
from probing.corpus.sources import DATA, is_release
from probing.errors import InputError
from probing.options import is_there, split_name, text, texts
from probing.request import OPTIONS, Source
from probing.settings import user_path
from probing.store.inputs.hub import without_address
from probing.studies import series

_SHIPPED = {"paper": DATA / "sort-by-structure.toml"}
_KEYS = ["treebanks", "targets", "task", "method", "probe", *OPTIONS]
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?([@+].*)?|\w+://.*")


def read_study_file(name: str) -> dict[str, Any]:
    """What the file sets: fields of a `Request`, and `probe`. Its paths count from its own folder."""
    shipped = name in _SHIPPED and not Path(name).is_file()
    path = _SHIPPED[name] if shipped else user_path(name)
    folder = path.parent.absolute() if path.is_file() and not shipped else Path.cwd()  # a pipe has none
    values = _keys(_toml(path, name), _KEYS, name)
    for key, value in values.items():
        try:
            values[key] = _value(key, value, folder)
        except (InputError, ValueError) as error:
            cause = error if isinstance(error, InputError) else f"it must be {error}, not {value!r}."
            raise InputError(f"{name}, under {key}: {cause}") from error
    return values


def _toml(path: Path, name: str) -> dict[str, Any]:
    try:
        written = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(written)
    except OSError as error:
        raise InputError(f"Cannot read the study file {name}: {error.strerror}.") from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = written.split("\n")[int(place[1]) - 1] if place else written.rstrip().rpartition("\n")[2]
        raise InputError(f"{name} is not valid TOML: {error}. That line is {quote(line)}.") from error
    except ValueError as error:
        raise InputError(f"{name} is not valid TOML in UTF-8: {error}.") from error


def _value(key: str, written: Any, folder: Path) -> Any:
    if key in ("treebanks", "targets"):
        return tuple(_source(each, folder) for each in (written if isinstance(written, list) else [written]))
    value = OPTIONS[key].read(written) if key in OPTIONS else text(written)
    if key == "models":
        return tuple(_named_model(model, folder) for model in value)
    if key == "add_train":
        return tuple(_source(each, folder).typed for each in value)
    if key == "series":
        return tuple(series.absolute(each, folder) for each in value)
    if key == "tokenizer":
        return _model(value, folder)
    return _beside(value, folder) if key == "vectors" else value


def _keys(table: dict[str, Any], known: list[str], name: str) -> dict[str, Any]:
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if unknown := [key for key in values if key not in known]:
        raise InputError(f"{name}: {unknown[0]!r} is not a setting here. These are: {', '.join(known)}.")
    if twice := [key for key in table if "-" in key and key.replace("-", "_") in table]:
        raise InputError(f"{name} sets {twice[0]} twice, once with - and once with _. Keep one.")
    return values


def _source(entry: Any, folder: Path) -> Source:
    if isinstance(entry, str):
        name, path = split_name(entry, folder)
        source = Source(path, name=name)
    elif isinstance(entry, dict) and "path" in entry:
        values = _keys(entry, [field.name for field in dataclasses.fields(Source)], "a treebank")
        models = texts(values.pop("models", ()))
        source = Source(**{key: text(value) for key, value in values.items()}, models=models)
    else:
        raise ValueError("paths, or tables that have a path")
    path = source.path
    return dataclasses.replace(
        source,
        path=path if path == "demo" else _beside(path, folder, is_release(path)),
        dev=source.dev and _beside(source.dev, folder),
        test=source.test and _beside(source.test, folder),
        models=tuple(_named_model(model, folder) for model in source.models),
    )


def _named_model(written: str, folder: Path) -> str:
    name, source = split_name(without_address(written).strip(), folder)
    return f"{name}={_model(source, folder)}" if name else _model(source, folder)


def _model(written: str, folder: Path) -> str:
    source = without_address(written)
    return _beside(source, folder, bool(_HUB_NAME.fullmatch(source)))


def _beside(written: str, folder: Path, may_be_fetched: bool = False) -> str:
    """An absolute path, so that nothing is ever looked for in the current folder; or a name to fetch."""
    if written and (is_there(written, folder) or not may_be_fetched):
        return str(folder / user_path(written))
    if is_there(written):
        raise InputError(
            f"{written} is in the current folder, but paths count from the study file's, {folder}. "
            "Write its whole path, or to download it, start in another folder."
        )
    return written
