"""What the benchmarks share: a command's time and memory, and the verdict on a target."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from probing.store.opening import open_home
from probing.store.records import Run
from probing.store.runs import load_run

TREEPROBE = [sys.executable, "-m", "probing"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float  # resident, summed over the command and its children
    peak_unmapped_gb: float  # the same without mapped files, which the system can drop at will (Linux)
    output: str

    @property
    def answer(self) -> dict[str, Any]:
        return json.loads(self.output)


def measure(command: list[str] | str, home: Path | None = None, checkout: Path | None = None) -> Measured:
    environment = os.environ | ({"TREEPROBE_HOME": str(home)} if home else {})
    peak = unmapped = 0
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = psutil.Popen(
            command, shell=isinstance(command, str), stdout=output, env=environment, cwd=checkout
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                usage = [each.memory_info() for each in (process, *process.children(recursive=True))]
                peak = max(peak, sum(each.rss for each in usage))
                unmapped = max(unmapped, sum(each.rss - getattr(each, "shared", 0) for each in usage))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        seconds = time.perf_counter() - began
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Measured(seconds, peak / 1e9, unmapped / 1e9, output.read())


def treeprobe(home: Path, *words: object, checkout: Path | None = None) -> Measured:
    """With `checkout`, it is that one's treeprobe."""
    return measure([*TREEPROBE, *map(str, words), "--json"], home, checkout)


def runs_of(home: Path, measured: Measured) -> list[Run]:
    return [load_run(open_home(home), row["run"]) for row in measured.answer["results"]]


class Targets:
    """Prints each figure beside its target, and remembers whether all were met."""

    def __init__(self) -> None:
        self.status = 0

    def check(
        self, what: str, value: float, *, least: float | None = None, most: float | None = None
    ) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        bounds = [
            f"{word} {bound:g}"
            for word, bound in (("at least", least), ("at most", most))
            if bound is not None
        ]
        print(f"{what}: {value:.2f} ({', '.join(bounds)}: {'met' if met else 'MISSED'})", flush=True)
        self.status |= not met
