"""Parses a file of any size, or sentences, with a stored run or a saved folder."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path

from probing.corpus.formats.conllu.writer import predicted_parts
from probing.corpus.formats.plain.kinds import entries_to_parse
from probing.corpus.formats.report import Report
from probing.corpus.formats.streaming import STANDARD_INPUT, open_text
from probing.jobs.keeping.picking import names_run, names_study, pick
from probing.jobs.service import Service
from probing.settings import user_path
from probing.store.home import Home
from probing.store.saved import is_saved, read_saved


@dataclass(frozen=True)
class ParserPlace:
    home: Home | None  # none for a folder
    parser: str | Path  # a run's id, or the folder
    note: str = ""


def find_parser(text: str, open_home: Callable[[], Home]) -> ParserPlace:
    """A saved folder goes before a study of the same name. The home is opened only if it is needed."""
    folder = user_path(text).absolute()
    if not is_saved(folder):
        home = open_home()
        is_path = folder.exists() or "/" in text or "\\" in text
        if not is_path or names_run(home, text) or names_study(home, text):
            picked = pick(home, text)
            return ParserPlace(home, picked.run.id, picked.note)
    read_saved(folder)
    return ParserPlace(None, folder)


def parsed_parts(
    service: Service,
    parser: str | Path,
    source: Path | bytes,
    report: Report,
    *,
    kind: str | None = None,
    encoding: str | None = None,
    probabilities: bool = False,
) -> Generator[tuple[str, int, int]]:
    """CoNLL-U part by part, each with how many lines of the input are done, and how many it has."""
    name = "The sentences" if isinstance(source, bytes) else source.name
    name = "Standard input" if source is STANDARD_INPUT else name
    with open_text(source, name, report, encoding) as text:
        for part, line in predicted_parts(
            text,
            *entries_to_parse(text, name, kind, report),
            name,
            lambda sentences: service.parse(parser, [each.forms for each in sentences], probabilities),
            report,
            probabilities=probabilities,
        ):
            yield part, line, text.line_count
