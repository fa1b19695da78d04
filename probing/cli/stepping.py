"""A moving line on a terminal, for work whose steps are few and long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from probing.cli.output import console
from probing.figures.layout.typography import printable


@contextmanager
def stepping(first: str) -> Iterator[Callable[[str, float], None]]:
    """Gives a function to tell what is being done, and the share of all that is done."""
    screen = console(stderr=True)
    if not screen.is_terminal:
        yield lambda *_: None
        return
    text = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), BarColumn(24), TimeElapsedColumn(), text)
    with Progress(*columns, console=screen, transient=True, refresh_per_second=4) as progress:
        line = progress.add_task(first, total=1.01)  # a line that is complete stops its clock
        yield lambda doing, done: progress.update(
            line, description=printable(doing), completed=done, refresh=True
        )
