"""One task, from its record to its runs or to one plain sentence."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module

from filelock import FileLock

from probing.errors import DeviceError, StoreError, TreeprobeWarning
from probing.settings import DEVICE_FAULT
from probing.store.caches.embeddings import entries_of, entry_lock
from probing.store.files import writing
from probing.store.fits import load_fit
from probing.store.home import Home
from probing.store.identity import fit_id, link_of, run_id
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Run, RunLink, Task
from probing.store.runs import link_run, missing_runs, untrained_runs
from probing.store.studies import load_study
from probing.worker.context import Context
from probing.worker.predicting import evaluate
from probing.worker.reporting import Reporter, plain_reason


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
    fits = [fit_id(task, run.layer, run.seed) for run in task.runs]
    with ExitStack() as locks:
        # The locks keep the embeddings from eviction, and two workers from training the same fits.
        with writing(home.embeddings):
            for key in sorted(entries_of(task) if task.method.embeds else fits):
                locks.enter_context(FileLock(entry_lock(home, key)))
        if runs := untrained_runs(home, task):
            import_module(task.method.loop).train(
                Context(home, task, report, locks.enter_context(_heard())), runs
            )
        if links := [link_of(task, run) for run in missing_runs(home, task)]:
            report.begin("embedding")
            _evaluate(home, task, links)


def _evaluate(home: Home, task: Task, links: list[RunLink]) -> None:
    """Runs whose fits the home already has."""
    runs = [Run(**vars(link), **vars(load_fit(home, link.fit)), scores={}) for link in links]
    for part in task.dataset.scored.values():
        evaluate(home, runs, load_sentences(home, part), part.trees, task.request.device)
    for link in links:
        link_run(home, link)


@contextmanager
def _heard() -> Iterator[list[str]]:
    """Collects our warnings, to be stored with the runs. Those of libraries go to the log."""
    heard: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", TreeprobeWarning)
        show = warnings.showwarning
        warnings.showwarning = lambda message, category, *where: (
            heard.append(str(message)) if category is TreeprobeWarning else show(message, category, *where)
        )
        yield heard
