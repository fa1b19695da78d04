"""The commands that work on treebank files: check, predict, evaluate and tokens."""

import bz2
import gzip
import lzma
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unicodedata import normalize

from probing.cli.output import say, show_table, warn, warn_of
from probing.corpus.evaluation import evaluate_files
from probing.corpus.formats.conllu.reader import read_file
from probing.corpus.formats.conllu.writer import complete_conllu
from probing.corpus.formats.report import Report
from probing.corpus.sources import open_treebank, parse_source
from probing.errors import InputError
from probing.figures.views.tokens import tokens_table
from probing.jobs.service import parse_file
from probing.jobs.tokens import survey
from probing.methods.metrics import TREE_METRICS
from probing.request import OPTIONS
from probing.settings import user_path
from probing.store.files import write_output
from probing.store.opening import open_home

_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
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


def write_text(path: Path, text: str) -> None:
    """Compressed, if the name says so."""
    write_output(path, _COMPRESSORS.get(path.suffix.lower(), bytes)(text.encode()))


def predict(arguments: Namespace) -> dict[str, Any]:
    out = other_than(arguments.file, arguments.out) if arguments.out else None
    text, messages = parse_file(
        open_home(), arguments.run, Path(arguments.file), arguments.device, arguments.encoding
    )
    warn_of(messages)
    if out:
        write_text(out, text)
    elif not arguments.json:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    return ({"out": str(out)} if out else {"conllu": text}) | {"messages": [asdict(m) for m in messages]}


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
