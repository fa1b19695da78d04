"""A study's progress on standard error: bars on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from probing.cli.output import console, warn
from probing.figures.layout.typography import printable
from probing.jobs.progress import Progress, study_progress
from probing.store.home import Home
from probing.store.records import Study
from probing.studies.estimates import duration_text

_LOG_EVERY = 60  # seconds
_MOST_BARS = 12


@contextmanager
def watching(home: Home, study: Study) -> Iterator[Callable[[], None]]:
    """Gives a function to call several times a second."""
    screen = console(stderr=True)
    with _bars(screen) if screen.is_terminal else _lines() as draw:
        drawn = 0.0

        def tick() -> None:
            nonlocal drawn
            if time.monotonic() - drawn > 0.5:
                draw(study_progress(home, study))
                drawn = time.monotonic()

        yield tick


@contextmanager
def counting(total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """For work that is no study. Gives a function to tell how many more are done."""
    screen, began = console(stderr=True), time.monotonic()
    done, said = 0, began
    with (
        Live(console=screen, auto_refresh=False, transient=True)
        if screen.is_terminal
        else nullcontext() as live
    ):

        def advance(more: int) -> None:
            nonlocal done, said
            done, moment = done + more, time.monotonic()
            left = duration_text((moment - began) * (total / done - 1))
            text = f"{done:,} of {total:,} {unit}, about {left} left."
            if live:
                live.update(Group(ProgressBar(total, done, width=24), Text(), Text(text)), refresh=True)
            elif moment - said > _LOG_EVERY:
                warn(text)
                said = moment

        yield advance


@contextmanager
def _bars(screen: Console) -> Iterator[Callable[[Progress], None]]:
    def picture(progress: Progress) -> Group:
        grid = Table.grid(padding=(0, 2))
        unfinished = [task for task in progress.tasks if task.stage != "done"]
        for task in (progress.tasks if len(progress.tasks) <= _MOST_BARS else unfinished)[:_MOST_BARS]:
            grid.add_row(
                Text(printable(task.name)), ProgressBar(1, task.fraction, width=24), Text(task.summary)
            )
        return Group(grid, Text(progress.summary))

    with Live(console=screen, auto_refresh=False, transient=True) as live:
        yield lambda progress: live.update(picture(progress), refresh=True)


@contextmanager
def _lines() -> Iterator[Callable[[Progress], None]]:
    said, when = "", 0.0

    def draw(progress: Progress) -> None:
        nonlocal said, when
        busy = [task for task in progress.tasks if task.stage in ("loading", "embedding", "training")]
        doing = "; ".join(f"{task.name}: {task.stage}" for task in busy) or progress.state
        if progress.active and doing != "running" and (doing != said or time.monotonic() - when > _LOG_EVERY):
            warn(f"{doing}. {progress.summary}" if busy else progress.summary)
            said, when = doing, time.monotonic()

    yield draw
