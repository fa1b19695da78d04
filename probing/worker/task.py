"""One task, from its record to its runs or to one plain sentence."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pkgutil import resolve_name

from filelock import FileLock

from probing.errors import DeviceError, StoreError, TreeprobeWarning
from probing.settings import DEVICE_FAULT
from probing.store.embeddings import entries_of, entry_lock
from probing.store.files import writing
from probing.store.home import Home
from probing.store.records import Task, run_id
from probing.store.runs import missing_runs
from probing.store.studies import load_study
from probing.worker.context import Context, Reporter, plain_reason


def do_task(home: Home, study_id: str, index: int) -> int:
    report = Reporter(home, study_id, index)
    try:
        report.begin("loading")
        _do(home, load_study(home, study_id).tasks[index], report)
        report.begin("done")
    except Exception as error:  # whatever it is, the other models go on
        reason = plain_reason(error)
        print(reason, flush=True)  # reaches the runner even when the disk is full
        with suppress(StoreError, OSError):
            report.begin("failed", reason)
        return DEVICE_FAULT if isinstance(error, DeviceError) else 1
    return 0


def _do(home: Home, task: Task, report: Reporter) -> None:
    if any(
        run.id != run_id(task.dataset, task.model, task.training, run.layer, run.seed) for run in task.runs
    ):
        raise StoreError(
            "This study was planned by a treeprobe that trains differently. Start it as a new study."
        )
    with ExitStack() as locks:
        # The locks keep the embeddings from eviction, and two workers from training the same runs.
        with writing(home.embeddings):
            for key in sorted(entries_of(task) if task.training.embeds else [run.id for run in task.runs]):
                locks.enter_context(FileLock(entry_lock(home, key)))
        if runs := missing_runs(home, task):
            resolve_name(task.method.loop)(Context(home, task, report, locks.enter_context(_heard())), runs)


@contextmanager
def _heard() -> Iterator[list[str]]:
    """Collects our warnings, to be stored with the runs. Those of libraries go to the log."""
    heard: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", TreeprobeWarning)
        show = warnings.showwarning
        warnings.showwarning = lambda message, category, *where: (  # type: ignore[assignment]
            heard.append(str(message)) if category is TreeprobeWarning else show(message, category, *where)
        )
        yield heard
