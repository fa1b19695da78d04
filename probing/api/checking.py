"""What each argument of the public functions may be. The options of a request are read by `make_request`."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

from probing import options
from probing.errors import InputError
from probing.request import DEVICES

P = ParamSpec("P")
T = TypeVar("T")


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise ValueError("a path or a name")
    return options.text(value)


def _device(value: Any) -> str:
    options.check_one_of("device", name := options.text(value), DEVICES)
    return name


def _short_names(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ValueError("a dict from model to short name")
    return {options.text(model): "" if short == "" else options.text(short) for model, short in value.items()}


_TEXTS = ("run", "name", "probe", "task", "method", "metric", "by", "width", "precision", "encoding")
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("home", "out", "csv", "model", "tokenizer"), _path),
    **dict.fromkeys((*_TEXTS, "labels"), options.text),
    **dict.fromkeys(("frozen", "published"), options.switch),
    "device": _device,
    **dict.fromkeys(("exclude", "files"), options.texts),
    "study": lambda value: value if hasattr(value, "ranking") else options.text(value),  # or a Study
    "setting": options.count,
    "short_names": _short_names,
}


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Reads its arguments by their names, so that a wrong one is an InputError. None is the default."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        given = signature.bind(*arguments, **named)
        for name in _READERS.keys() & given.arguments.keys():
            value, default = given.arguments[name], signature.parameters[name].default
            try:
                usual = value is None and default is not inspect.Parameter.empty
                given.arguments[name] = default if usual else _READERS[name](value)
            except ValueError as error:
                raise InputError(f"{name} must be {error}, not {value!r:.60}.") from None
        return function(*given.args, **given.kwargs)

    return call
