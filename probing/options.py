"""What an option of a request is, and how its value is read from a flag, a study file or a Python call."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from probing.errors import InputError
from probing.methods.layer_names import layer_words
from probing.methods.method import Method
from probing.settings import user_path, without_suffixes

_PLAINLY_A_PATH = re.compile(r"(?:\.\.?|~|[A-Za-z]:)?[/\\]")


@dataclass(frozen=True)
class Option:
    help: str
    read: Callable[[Any], Any]  # raises ValueError with what it takes, or InputError with a whole sentence
    takes: Callable[[Method], bool]
    metavar: str | None = None
    _: KW_ONLY
    choices: Callable[[Method], tuple[str, ...]] | None = None
    strict: bool = False  # a method that does not take it refuses it
    repeats: bool = True  # the command that repeats a study has it
    stated: bool = False  # even at its default
    repeated_as: str = ""  # its flag, if that is given once for each value
    name: str = ""  # these two are its field's
    default: Any = None

    @property
    def flag(self) -> str:
        return self.repeated_as or "--" + self.name.replace("_", "-")

    def value(self, written: Any) -> Any:
        if written is None or (self.default is None and isinstance(written, str) and not written):
            return self.default
        try:
            return self.read(written)
        except ValueError as error:
            raise InputError(f"{self.flag[2:]} must be {error}, not {written!r}.") from None

    def words(self, value: Any) -> list[str]:
        """On a command line."""
        return [
            word for each in (value if self.repeated_as else [value]) for word in flag_words(self.flag, each)
        ]


def flag_words(flag: str, value: object) -> list[str]:
    if not value:
        return []
    if value is True:
        return [flag]
    joined = ",".join(texts(value))
    return [f"{flag}={joined}"] if joined.startswith("-") else [flag, joined]


def is_there(path: str, folder: Path = Path()) -> bool:
    """Whether a path exists, counted from this folder. A model's may end in +lang-… and +uncased."""
    return any(each and os.path.lexists(folder / user_path(each)) for each in (path, without_suffixes(path)))


def split_name(written: str, folder: Path = Path()) -> tuple[str | None, str]:
    """`NAME=SOURCE`, where both may hold `=` themselves, as the folders of a sweep do: runs/lr=3e-5."""
    cuts = [(written[:at], written[at + 1 :]) for at in range(1, len(written) - 1) if written[at] == "="]
    if not cuts or is_there(written, folder):
        return None, written
    if plain := [cut for cut in cuts if _PLAINLY_A_PATH.match(cut[1])]:
        return plain[0]
    first = cuts[0][0]
    start = glob.escape(str(folder / user_path(first))) + "=*"
    if _PLAINLY_A_PATH.match(first) or ("/" in first and glob.glob(start)):  # noqa: PTH207
        return None, written  # a path that is missing, and is reported whole
    found = (cut for cut in cuts if is_there(cut[1], folder) or re.fullmatch("demo|UD_[^=]+", cut[1]))
    return next(found, cuts[0])


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike | Integral) or isinstance(value, bool):
        raise ValueError("text")
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(text, _listed(value)))


def words(value: Any, what: str, choices: Collection[str]) -> tuple[str, ...]:
    """A list, or one text with commas."""
    found = tuple(word.strip() for each in texts(value) for word in each.split(","))
    for word in found:
        check_one_of(what, word, choices)
    return found


def switch(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("true or false")
    return bool(value)


def _whole(value: Any) -> int | None:
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if isinstance(value, str) or (number == value and value is not True) else None


def count(value: Any) -> int:
    if (number := _whole(value)) is None or number < 1:
        raise ValueError("a whole number, 1 or more")
    return number


def counts(value: Any) -> tuple[int, ...]:
    written = value.split(",") if isinstance(value, str) else _listed(value)
    found = [number for number in map(_whole, written) if number is not None and number > 0]
    if not found or len(found) < len(written):
        raise ValueError("a whole number, 1 or more, or several with commas")
    return tuple(sorted(set(found)))


def sizes(value: Any) -> int | tuple[int, ...]:
    found = counts(value)
    return found if len(found) > 1 else found[0]


def seeds(value: Any) -> tuple[int, ...]:
    written = value.split(",") if isinstance(value, str) else _listed(value)
    found = tuple(seed for seed in map(_whole, written) if seed is not None and 0 <= seed < 2**32)
    if not found or len(set(found)) < len(written):
        raise ValueError("a list of seeds from 0 to 4294967295, each once, such as 692,710,932")
    return found


def layers(value: Any) -> str:
    layer_words(joined := ",".join(texts(value)))
    return joined


def layer_rule(value: Any) -> str:
    if not (rule := ",".join(texts(value))).isdecimal() and rule not in ("middle", "best", "mix"):
        raise ValueError("middle, best, mix or a layer's number")
    return rule


def parse_duration(written: str) -> float:
    """Seconds. A bare number is minutes, as with Slurm."""
    if not (found := re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*(s|m|min|h|d)?\s*", written)):
        raise InputError(f"{written!r} is not a time such as 90s, 10m or 2h.")
    return float(found[1]) * {"s": 1, "h": 3600, "d": 86400}.get(found[2], 60)


def check_one_of(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{value!r} is not a {what}. Choose from {', '.join(choices)}.")
