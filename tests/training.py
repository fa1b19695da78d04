"""Studies that train in this process, which spares each test the seconds that a worker takes to start."""

import os
import time

from probing.jobs.workers import measured_machine
from probing.request import Request, Source
from probing.store.caches.machine import Device, Machine, machine_path
from probing.store.files import write_json
from probing.store.runs import load_run
from probing.store.status import read_status
from probing.studies.planning import plan_study, store_plan

CPU = Device("cpu", "test CPU", 1, {"fp32": 50.0}, 1e-6)


def remember_cpu(home):
    write_json(machine_path(home), Machine((CPU,)), durable=False)
    return home


def plan(home, *models, source=None, **settings):
    request = Request((source or Source("demo"),), tuple(map(str, models)), **{"seeds": (1,)} | settings)
    return store_plan(home, plan_study(home, request, lambda: measured_machine(home)))


def work(home, study):
    """The reason that each task failed for, or an empty text."""
    from probing.worker.task import do_task

    indices = range(len(study.tasks))
    return [read_status(home, study.id, i).error if do_task(home, study.id, i) else "" for i in indices]


def runs_of(home, study):
    return [load_run(home, planned.id) for task in study.tasks for planned in task.runs]


def train(home, *models, **settings):
    study = plan(home, *models, **settings)
    assert (study.failed, set(work(home, study))) == ((), {""})
    return runs_of(home, study)


def las(runs):
    return [run.scores["dev"]["las"] for run in runs]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def without_network():
    return os.environ | {"HF_HUB_OFFLINE": "1"}
