"""A task, from its record to its runs or to one plain sentence."""

import functools
import gc
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module

from filelock import FileLock

from probing.encoders.loading.networks import import_models
from probing.errors import DeviceError, StoreError, TreeprobeWarning
from probing.settings import DEVICE_FAULT, TASK_DONE
from probing.store.caches.embeddings import discard, entries_of, entry_lock
from probing.store.files import writing
from probing.store.fits import is_sound, load_fit
from probing.store.home import Home
from probing.store.identity import fit_id, is_current, link_of
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Run, RunLink, Study, Task
from probing.store.runs import link_run, missing_runs, untrained_runs
from probing.store.status import log_path
from probing.store.studies import load_study
from probing.worker.context import Context
from probing.worker.loops.readers import forget_models
from probing.worker.memory import give_back
from probing.worker.predicting import evaluate
from probing.worker.reporting import Reporter, plain_reason


def do_tasks(home: Home) -> int:
    """One for each line of standard input. A failure ends the process, so nothing of it reaches the next.

    An empty line says that a model will be loaded.
    """
    for line in sys.stdin:
        if not line.strip():
            with suppress(Exception):  # the task will meet the same, and report it
                import_models()
            gc.freeze()  # no collection need walk the modules again
            continue
        study_id, index = line.split()
        with log_path(home, study_id, int(index)).open("ab") as log:
            os.dup2(log.fileno(), 2)
        if status := do_task(home, study_id, int(index)):
            return status
        print(f"\n{TASK_DONE}", flush=True)
        forget_models()
        give_back()
    return 0


def do_task(home: Home, study_id: str, index: int) -> int:
    report = Reporter(home, study_id, index)
    try:
        report.begin("loading")
        study = load_study(home, study_id)
        _do(home, study, study.tasks[index], report)
        report.begin("done")
    except Exception as error:  # whatever it is, the other models go on
        reason = plain_reason(error)
        print(reason, flush=True)  # reaches the runner even when the disk is full
        with suppress(StoreError, OSError):
            report.begin("failed", reason)
        return DEVICE_FAULT if isinstance(error, DeviceError) else 1
    return 0


def _do(home: Home, study: Study, task: Task, report: Reporter) -> None:
    if not is_current(task):
        raise StoreError(
            "This study was planned by a treeprobe that trains differently. Start it as a new study."
        )
    fits = [fit_id(task, run.layer, run.seed) for run in task.runs]
    with ExitStack() as locks:
        # The locks keep the embeddings from eviction, and two workers from training the same fits.
        with writing(home.embeddings):
            for key in sorted(entries_of(task) if task.method.embeds else fits):
                locks.enter_context(FileLock(entry_lock(home, key)))
        heard = locks.enter_context(_heard())
        context = functools.cache(lambda: Context(home, task, report, heard, trial=bool(study.decides)))
        if runs := untrained_runs(home, task):
            ranks = [
                (other, untrained_runs(home, other)) for other in study.tasks if _is_rank_of(other, task)
            ]
            import_module(task.method.loop).train(context(), runs, *ranks)
        if links := [link_of(task, run) for run in missing_runs(home, task)]:
            report.begin("embedding")
            _evaluate(home, task, links, context)
        if task.model.series:  # the vectors of forty checkpoints would fill a disk
            waiting = (other for other in study.tasks if other.encoder.identity == task.encoder.identity)
            needed = {key for other in waiting if missing_runs(home, other) for key in entries_of(other)}
            discard(home, entries_of(task).keys() - needed)


def _is_rank_of(other: Task, task: Task) -> bool:
    """Whether it is the same probe at another rank. Those train with it, in one stack."""
    return (other.dataset, other.model) == (task.dataset, task.model) and other.training != task.training


def _evaluate(home: Home, task: Task, links: list[RunLink], context: Callable[[], Context]) -> None:
    """Runs whose fits the home already has."""
    runs = [Run(**vars(link), **vars(load_fit(home, link.fit)), scores={}) for link in links]
    lacking = {
        split: part
        for split, part in task.dataset.scored.items()
        if not all(is_sound(home.evaluation(run.fit, part.trees)) for run in runs)
    }
    if lacking and task.method.stacked:  # through the cache, so that several fits share one pass
        import_module(task.method.loop).score(context(), runs, list(lacking))
    for part in lacking.values():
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
