"""A series of checkpoints, from a pattern of folders or of Hub revisions to its models, by step."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from probing.errors import InputError
from probing.settings import user_path

_EXAMPLES = "NAME=runs/checkpoint-* or NAME=ID@step{1000,2000}"
_BRACES = re.compile(r"(.*)\{([^{}]+)\}(.*)")


@dataclass(frozen=True)
class Checkpoint:
    series: str
    step: int
    source: str

    @property
    def typed(self) -> str:
        return f"{self.series} step {self.step}={self.source}"


def absolute(written: str, folder: Path = Path()) -> str:
    """With a pattern of folders counted from this one. A pattern of revisions stays as it is."""
    name, _, pattern = written.partition("=")
    if not pattern or ("@" in pattern and "*" not in pattern and not pattern.startswith((".", "~", "/"))):
        return written
    return f"{name}={(folder / user_path(pattern)).absolute()}"


def checkpoints(written: str) -> list[Checkpoint]:
    """A checkpoint's step is the last number in what `*` or the braces stand for."""
    name, _, pattern = absolute(written).partition("=")
    if braces := _BRACES.fullmatch(pattern):
        found = {braces[1] + word.strip() + braces[3]: word for word in braces[2].split(",")}
    elif "*" in pattern:
        pieces = pattern.split("*")
        paths = glob.glob("*".join(map(glob.escape, pieces)))  # noqa: PTH207
        varied = re.compile("(.*)".join(map(re.escape, pieces)))
        found = {
            path: " ".join(m.groups())
            for path in paths
            if Path(path).is_dir() and (m := varied.fullmatch(path))
        }
    else:
        raise InputError(f"{written!r} is no series. Write {_EXAMPLES}, in quotes.")
    if not name or not found:
        raise InputError(f"No folder matches {pattern}." if name else f"A series needs a name: {_EXAMPLES}.")
    by_step: dict[int, str] = {}
    for source, varying in sorted(found.items()):
        if not (numbers := re.findall("[0-9]+", varying)):
            raise InputError(
                f"{source} has no step number in its name. Narrow the pattern of the series {name}."
            )
        if (first := by_step.setdefault(int(numbers[-1]), source)) != source:
            raise InputError(f"{first} and {source} both have step {int(numbers[-1])}. Narrow the pattern.")
    return [Checkpoint(name, step, by_step[step]) for step in sorted(by_step)]
