"""A study's progress on standard error: bars on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from statistics import fmean

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from probing.cli.output import console, warn
from probing.errors import StoreError
from probing.figures.layout.typography import printable
from probing.jobs.progress import Progress, study_progress
from probing.methods.layer_names import middle_layer
from probing.store.home import Home
from probing.store.records import Study, Task
from probing.store.runs import load_run
from probing.studies.estimates import duration_text

_LOG_EVERY = 60  # seconds
_MOST_BARS = 12


@contextmanager
def watching(home: Home, study: Study) -> Iterator[Callable[[], None]]:
    """Gives a function to call several times a second. It also tells each model's score once there is one."""
    screen = console(stderr=True)
    with _bars(screen) if screen.is_terminal else _lines() as draw:
        drawn, told = (
            0.0,
            {each.task.runs for each in study_progress(home, study).tasks if each.stage == "done"},
        )

        def tick() -> None:
            nonlocal drawn
            if time.monotonic() - drawn > 0.5:
                draw(progress := study_progress(home, study))
                for each in progress.tasks if progress.active else ():
                    if each.stage == "done" and each.task.runs not in told:
                        told.add(each.task.runs)
                        with suppress(StoreError):  # the report at the end names a damaged run
                            screen.print(printable(f"{each.name}: {_score(home, each.task)}"), soft_wrap=True)
                drawn = time.monotonic()

        yield tick


def _score(home: Home, task: Task) -> str:
    """The mean over seeds, at the middle layer if that was trained."""
    layers, metric = [run.layer for run in task.runs], task.method.metric()
    layer = middle if (middle := middle_layer(task.model.num_layers)) in layers else layers[0]
    mean = fmean(load_run(home, run.id).scores["dev"][metric.name] for run in task.runs if run.layer == layer)
    where = " with the mix" if layer == "mix" else f" at layer {layer}"
    return f"dev {metric.noun} {metric.text(mean)}{where * bool(task.method.layers)}."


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
