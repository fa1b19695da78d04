"""The commands that work on treebank files: check, predict, save, evaluate and tokens."""

import bz2
import gzip
import io
import lzma
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO, Any
from unicodedata import normalize

from probing.cli.output import say, show_table, warn, warn_each, warn_of
from probing.cli.watching import counting
from probing.corpus.evaluation import evaluate_files
from probing.corpus.formats.conllu.reader import read_file
from probing.corpus.formats.conllu.writer import complete_conllu
from probing.corpus.formats.report import Report
from probing.corpus.formats.streaming import STANDARD_INPUT
from probing.corpus.sources import open_treebank, parse_source
from probing.errors import InputError
from probing.figures.views.tokens import tokens_table
from probing.jobs.keeping.parsing import find_parser, parsed_parts
from probing.jobs.keeping.saving import save_parser
from probing.jobs.keeping.toolkits import save_for
from probing.jobs.service import Service
from probing.jobs.tokens import survey
from probing.methods.metrics import TREE_METRICS
from probing.request import OPTIONS
from probing.settings import user_path
from probing.store.files import output_file
from probing.store.opening import open_home

_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file),  # or it would record the scratch file's name
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}


def check(arguments: Namespace) -> dict[str, Any]:
    corpus = read_file(arguments.file, encoding=arguments.encoding)
    writing = Report()
    if arguments.out:
        text = normalize("NFC", complete_conllu(corpus.sentences, writing))
        write_text(other_than(arguments.file, arguments.out), text)
    warn_of(corpus.messages + writing.messages())
    counts = f"{len(corpus.sentences):,} sentences, {corpus.words:,} words, {corpus.skipped:,} left out"
    say(arguments, f"{corpus.name}: {counts}.")
    return {
        "sentences": len(corpus.sentences),
        "words": corpus.words,
        "skipped": corpus.skipped,
        "messages": [asdict(message) for message in corpus.messages],
    } | ({"out_messages": [asdict(message) for message in writing.messages()]} if arguments.out else {})


def other_than(source: str, out: str) -> Path:
    path, read = user_path(out), user_path(source)
    if path.is_file() and read.exists() and path.samefile(read):
        raise InputError(f"--out names {source} itself, whose content would be lost. Name another file.")
    return path


@contextmanager
def _output(path: Path) -> Iterator[IO[bytes]]:
    """Compressed, if the name says so."""
    compress = _COMPRESSORS.get(path.suffix.lower(), nullcontext)
    with output_file(path) as file, compress(file) as written:
        yield written


def write_text(path: Path, text: str) -> None:
    with _output(path) as file:
        file.write(text.encode())


def predict(arguments: Namespace) -> dict[str, Any]:
    source = STANDARD_INPUT if arguments.file == "-" else Path(arguments.file)
    out = other_than(arguments.file, arguments.out) if arguments.out else None
    found, report, kept = find_parser(arguments.run, open_home), Report(), io.BytesIO()
    if found.note:
        report.add(found.note.removesuffix("."), level="note")
    with ExitStack() as stack:
        file = stack.enter_context(_output(out)) if out else kept if arguments.json else sys.stdout.buffer
        parts = parsed_parts(
            stack.enter_context(Service(found.home, arguments.device)),
            found.parser,
            source,
            report,
            kind=arguments.input,
            encoding=arguments.encoding,
            probabilities=arguments.probabilities,
        )
        advance, done = None, 0
        for part, line, lines in stack.enter_context(closing(parts)):
            file.write(part.encode())
            file.flush()
            if out or not sys.stdout.isatty():  # on one screen, a bar would garble the trees
                advance = advance or stack.enter_context(counting(lines, "lines"))
                advance(line - done)
                done = line
    warn_of(messages := report.messages())
    result = {"out": str(out)} if out else {"conllu": kept.getvalue().decode()}
    return result | {"messages": [asdict(message) for message in messages]}


def save(arguments: Namespace) -> dict[str, Any]:
    write = partial(save_for, arguments.toolkit) if arguments.toolkit else save_parser
    out = user_path(arguments.out)
    written = write(open_home(), arguments.run, out, model=arguments.model, treebank=arguments.treebank)
    warn_each("note", written.notes)
    size = sum(path.stat().st_size for path in written.files) / 1e6
    say(arguments, f"Wrote {len(written.files)} files ({size:,.1f} MB) to {out}.")
    if written.run:
        say(arguments, f"Parse with it: treeprobe predict {shlex.quote(str(out))} FILE --out parsed.conllu")
    return asdict(written) | {"files": list(map(str, written.files))}


def evaluate(arguments: Namespace) -> dict[str, Any]:
    scores, messages = evaluate_files(
        arguments.gold,
        arguments.predicted,
        encoding=arguments.encoding,
        labels=OPTIONS["labels"].value(arguments.labels),
    )
    warn_of(messages)
    say(arguments, "  ".join(f"{metric.label} {scores[metric.name]:.2f}" for metric in TREE_METRICS))
    return scores | ({"messages": [asdict(message) for message in messages]} if messages else {})


def tokens(arguments: Namespace) -> dict[str, Any]:
    home = open_home()
    treebank = open_treebank(parse_source(arguments.treebank), home.downloads, encoding=arguments.encoding)
    warn_of((treebank.dev or treebank.train).messages)
    split, reports, failed = survey(home, treebank, arguments.models or (), arguments.tokenizer)
    if reports:
        show_table(arguments, tokens_table(reports, treebank.name, split))
    for failure in failed:
        warn(f"failed: {failure.sentence}")
    return {
        "treebank": treebank.name,
        "split": split,
        "models": [{"model": model} | report.summary() for model, report in reports.items()],
        "failed": [asdict(failure) for failure in failed],
    }
