"""A saved parser: the time of its second call, its rate beside the bare encoder's, and its memory.

python -m benchmarks.predicting UD_Wolof-WTB [--model ID] [--words N] [--clock cpu]
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import accumulate, count, takewhile
from pathlib import Path

import psutil

import probing
from benchmarks.measuring import Targets, treeprobe
from probing.corpus.formats.report import Report
from probing.corpus.sources import open_treebank, parse_source
from probing.jobs.keeping.parsing import parsed_parts
from probing.jobs.service import Service
from probing.store.home import Home
from probing.store.opening import open_home
from probing.store.saved import read_saved

Forms = Sequence[Sequence[str]]
_ROUNDS = 2


def cpu_seconds() -> float:
    """Of this process and its workers. Other work on the machine disturbs it less than the wall clock."""
    me = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (me, *me.children()))


def write_text(path: Path, patterns: Forms, words: int) -> Forms:
    """The treebank again and again, with a new word in each sentence, as a real text has."""
    lengths = accumulate(len(patterns[at % len(patterns)]) for at in count())
    numbers = range(len(list(takewhile(lambda total: total <= words, lengths))))
    plain = (["".join(form.split()) for form in patterns[at % len(patterns)]] for at in numbers)
    sentences = [[f"{first}{at}", *rest] for at, (first, *rest) in enumerate(plain)]
    path.write_text("".join(" ".join(forms) + "\n" for forms in sentences), encoding="utf-8")
    return sentences


def second_call(folder: Path, sentences: Forms) -> float:
    with probing.load(folder) as parser:
        parser(sentences[:1])
        seconds = []
        for forms in sentences[1:21]:
            began = time.perf_counter()
            parser([forms])
            seconds.append(time.perf_counter() - began)
    print(f"20 calls, a sentence each: median {statistics.median(seconds):.3f} s, most {max(seconds):.3f} s")
    return seconds[0]


def share_of_rate(
    home: Home, folder: Path, file: Path, sentences: Forms, clock: Callable[[], float]
) -> float:
    """From file to CoNLL-U, against words to vectors in the same precision. Neither includes loading."""
    from probing.worker.saved.parsing import FolderParser

    encoder, words = FolderParser(home, folder, "auto").encoder, sum(map(len, sentences))
    with Service(home) as service:
        service.parse(folder, sentences[:1])
        works = {
            "Bare encoder": lambda: encoder.stream(sentences, [encoder.model.num_layers]),
            "Parser": lambda: parsed_parts(service, folder, file, Report(), kind="tokens"),
        }
        seconds = dict.fromkeys(works, 0.0)
        for name, work in [*works.items()] * _ROUNDS:  # in turns, so that a busy moment hits both
            began = clock()
            for _ in work():
                pass
            seconds[name] += clock() - began
    for name, spent in seconds.items():
        print(f"{name}: {_ROUNDS * words / spent:,.0f} words a second, in {read_saved(folder).precision}")
    return seconds["Bare encoder"] / seconds["Parser"]


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("treebank")
    options.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    options.add_argument(
        "--words", type=int, default=40_000, help="of the smaller file; the larger has 5 times as many"
    )
    options.add_argument("--clock", choices=("wall", "cpu"), default="wall", help="for the rates")
    options.add_argument("--no-memory", action="store_true")
    arguments, targets = options.parse_args(), Targets()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        home, folder, file = open_home(root / "home"), root / "parser", root / "text.txt"
        # Frozen, to be quick. Once saved, a fine-tuned parser runs the same code.
        training = "--frozen --recipe robust --seeds 1 --max-train 300 --max-dev 20"
        trained = treeprobe(
            home.root, "parser", arguments.treebank, "--model", arguments.model, *training.split()
        )
        treeprobe(home.root, "save", trained.answer["study"], "--out", folder)
        patterns = [
            s.forms for s in open_treebank(parse_source(arguments.treebank), home.downloads).train.sentences
        ]
        sentences = write_text(file, patterns, arguments.words)
        targets.check("Second call, seconds", second_call(folder, sentences), most=0.2)
        clock = cpu_seconds if arguments.clock == "cpu" else time.perf_counter
        share = share_of_rate(home, folder, file, sentences, clock)
        targets.check("Share of the bare encoder's rate", share, least=0.8)
        if not arguments.no_memory:
            peaks = []
            for words in (arguments.words, 5 * arguments.words):
                write_text(file, patterns, words)
                parsed = treeprobe(
                    home.root, "predict", folder, file, "--input", "tokens", "--out", root / "out"
                )
                print(f"{words:,} words: {parsed.seconds:.0f} s, {parsed.peak_gb:.3f} GB")
                peaks.append(parsed.peak_gb)
            targets.check("Memory for five times the words, as a multiple", peaks[1] / peaks[0], most=1.1)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
