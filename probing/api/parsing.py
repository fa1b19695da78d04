"""Parsing with a stored run or a saved folder, and saving one."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from probing.api.checking import checked
from probing.api.study import Study
from probing.api.values import Place, Words, check_encoding, file_or_conllu, raw_text_of, warn, warn_of
from probing.corpus.formats.conllu.reader import read_bytes
from probing.corpus.formats.conllu.tokenlists import to_tokenlists
from probing.corpus.formats.names import INPUTS, TOOLKITS
from probing.corpus.formats.report import Report
from probing.errors import InputError
from probing.jobs.keeping.parsing import find_parser, parsed_parts
from probing.jobs.keeping.saving import Written, save_parser
from probing.jobs.keeping.toolkits import save_for
from probing.jobs.service import Service
from probing.options import check_one_of
from probing.settings import user_path
from probing.store.home import Home
from probing.store.opening import open_home
from probing.store.saved import read_saved

if TYPE_CHECKING:
    from conllu import TokenList


class Parser:
    """A saved parser, loaded in a process of its own. That ends with this object, or on `close`."""

    def __init__(self, folder: Path, device: str) -> None:
        self._folder, self._service = folder, Service(None, device)
        self.labels = read_saved(folder).labels
        self._service.parse(folder, [])  # loads it, so that a fault shows now and the first call is quick

    def __repr__(self) -> str:
        return f"<Parser {self._folder}>"

    def __call__(
        self,
        sentences: Words,
        *,
        input: str | None = None,
        probabilities: bool = False,
        encoding: str | None = None,
    ) -> list["TokenList"]:
        """Takes what `predict` takes."""
        return _parsed(self._service, self._folder, sentences, input, probabilities, encoding)

    def close(self) -> None:
        """Gives its memory back. A later call loads it again."""
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@checked
def load(folder: Place, *, device: str = "auto") -> Parser:
    """The parser that `save` wrote there. It needs no home, no other model and no network."""
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"folder must be a path, not {folder!r:.60}.")
    return Parser(user_path(folder).absolute(), device)


def predict(
    run: Place | Study,
    sentences: Words,
    *,
    input: str | None = None,
    probabilities: bool = False,
    device: str = "auto",
    encoding: str | None = None,
    home: Place | None = None,
) -> list["TokenList"]:
    """The sentences with the heads and relations of a run, a study's best run or a saved folder."""
    named, device, home = _arguments(*_by_name(run, home), device)
    found = find_parser(named, lambda: open_home(home))
    warn(filter(None, [found.note]))
    return _parsed(_warm(found.home, device), found.parser, sentences, input, probabilities, encoding)


def save(
    run: str | Study,
    out: Place,
    *,
    model: str | None = None,
    treebank: str | None = None,
    toolkit: str | None = None,
    home: Place | None = None,
) -> list[Path]:
    """As `treeprobe save`, whose `--for` is `toolkit`."""
    named, home = _by_name(run, home)
    return _save(named, out, toolkit, treebank, model, home)


def _by_name(run: Place | Study, home: Place | None) -> tuple[Place, Place | None]:
    return (run.id, home or run._home.root) if isinstance(run, Study) else (run, home)


@checked
def _arguments(run: Place, home: Place | None = None, device: str = "auto") -> tuple[str, str, Place | None]:
    return os.fspath(run), device, home


@checked
def _save(
    run: Place,
    out: Place,
    toolkit: str | None,
    treebank: str | None,
    model: str | None = None,
    home: Place | None = None,
) -> list[Path]:
    write: Callable[..., Written] = save_parser
    if toolkit is not None:
        check_one_of("toolkit", toolkit, TOOLKITS)
        write = functools.partial(save_for, toolkit)
    written = write(open_home(home), os.fspath(run), user_path(out), model=model, treebank=treebank)
    warn(written.notes)
    return written.files


@functools.lru_cache(maxsize=2)
def _warm(home: Home | None, device: str) -> Service:
    """Its worker keeps the model between calls, and ends once it is dropped from here."""
    return Service(home, device)


@checked
def _parsed(
    service: Service,
    parser: str | Path,
    sentences: Words,
    kind: str | None,
    probabilities: bool,
    encoding: str | None = None,
) -> list["TokenList"]:
    check_encoding(encoding, sentences)
    if kind is not None:
        check_one_of("kind of input", kind, INPUTS)
    if not isinstance(probabilities, bool):
        raise InputError(f"probabilities must be true or false, not {probabilities!r:.60}.")
    if isinstance(sentences, str | os.PathLike):
        source: Path | bytes = Path(sentences)
    elif isinstance(sentences, Sequence) and not sentences and isinstance(parser, Path):
        return []
    else:
        source, kind = (
            (raw_text_of(sentences), kind) if kind == "text" else (file_or_conllu(sentences), "conllu")
        )
    report = Report()
    parts = parsed_parts(
        service, parser, source, report, kind=kind, encoding=encoding, probabilities=probabilities
    )
    text = "".join(part for part, _, _ in parts)
    warn_of(report.messages())
    return to_tokenlists(read_bytes(text.encode(), "The predictions", trees=False).sentences)
