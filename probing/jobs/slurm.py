"""A study as a Slurm job array, one task a model and treebank, into a home that the nodes share."""

import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from probing.errors import InputError, ModelError, StoreError
from probing.jobs.marks import Attempt, Slurm, read_attempt, reset, write_attempt
from probing.jobs.workers import TaskWorker
from probing.store.home import Home
from probing.store.inputs.model_files import fetch_model
from probing.store.opening import open_home
from probing.store.records import Study
from probing.store.status import TaskStatus, write_status
from probing.store.studies import now, runner_lock

_ALIVE = {"PENDING", "RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED", "REQUEUED", "RESIZING", "SIGNALING"}
_OURS = ("array", "output", "error", "signal", "wrap")
_ASK_EVERY = 2.0  # seconds; every user of the cluster shares its controller
_GRACE = 1.0  # seconds
_answers: dict[tuple[str, ...], tuple[float, dict[str, str]]] = {}


@dataclass(frozen=True)
class _Job:
    root: str
    study_id: str
    index: int

    def __call__(self) -> None:
        worker = TaskWorker(open_home(self.root))
        worker.begin(self.study_id, self.index)
        worker.ended(wait=None)
        worker.stop()
        if worker.was_asked_to_end:
            time.sleep(_GRACE)  # submitit's handler of the same signal may be about to queue the job again
            raise ModelError("Slurm ended the worker.")
        if reason := worker.outcome():
            raise ModelError(reason)

    def checkpoint(self) -> Any:
        """submitit calls this at pre-emption or the time limit, and queues the job again. Workers resume."""
        return _submitit().helpers.DelayedSubmission(self)


def _submitit() -> Any:
    try:
        import submitit
    except ImportError as error:
        raise InputError("--slurm needs submitit: pip install 'treeprobe[slurm]'.") from error
    return submitit


def check_slurm() -> None:
    _submitit()
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Use --slurm on a cluster's login node.")


def submit(home: Home, study: Study, wanted: Slurm) -> None:
    """Send the tasks that lack runs and have no living job."""
    check_slurm()
    with FileLock(runner_lock(home, study.id)):
        earlier = read_attempt(home, study.id)
        alive = living_tasks(earlier)
        jobs = [earlier.jobs[index] if index in alive else "" for index in range(len(study.tasks))]
        ready = [index for index in reset(home, study, keep=alive) if _fetched(home, study, index)]
        if ready:
            executor = _submitit().SlurmExecutor(home.study(study.id) / "slurm", max_num_timeout=10)
            executor.update_parameters(**_parameters(study, wanted))
            try:
                with executor.batch():
                    sent = [executor.submit(_Job(str(home.root), study.id, index)) for index in ready]
            except _submitit().core.utils.FailedJobError as error:
                raise InputError(f"Slurm refused the study: {' '.join(str(error).split())}") from error
            for index, job in zip(ready, sent, strict=True):
                jobs[index] = str(job.job_id)
        write_attempt(home, study.id, Attempt(now(), slurm=wanted, jobs=tuple(jobs)))


def _parameters(study: Study, wanted: Slurm) -> dict[str, object]:
    gpus = wanted.gpus or int(bool(wanted.gpu_type))
    parameters = {
        "job_name": f"treeprobe-{study.id}",
        "partition": wanted.partition,
        "account": wanted.account,
        "qos": wanted.qos,
        "time": wanted.minutes,
        "mem": f"{round(wanted.memory_gb * 1024)}M",
        "cpus_per_task": wanted.cpus,
        "gres": ":".join(filter(None, ["gpu", wanted.gpu_type, str(gpus)])) if gpus else None,
    }
    further = dict(map(_option, wanted.sbatch))
    if further.keys() & {"mem_per_cpu", "mem_per_gpu"}:  # sbatch takes one way of asking for memory
        del parameters["mem"]
    if any("\n" in str(value) for value in (parameters | further).values()):
        raise InputError("An option of Slurm cannot hold a line break.")
    given = {name: value for name, value in parameters.items() if value is not None}
    return given | {"signal_delay_s": 30, "additional_parameters": further}


def _option(text: str) -> tuple[str, str | bool]:
    """In submitit's spelling, so that it takes the place of our own value for that option."""
    name, equals, value = text.removeprefix("--").partition("=")
    if not re.fullmatch(r"[a-z][a-z-]+", name):
        raise InputError(f"{text!r} is no long option of sbatch. Write, say, --sbatch constraint=a100.")
    if name in _OURS:
        raise InputError(f"sbatch's --{name} cannot be changed: treeprobe follows its jobs by it.")
    return name.replace("-", "_"), value if equals else True


def _fetched(home: Home, study: Study, index: int) -> bool:
    """Nodes are often offline, so the files are fetched here."""
    try:
        fetch_model(home, study.tasks[index].model)
    except ModelError as error:
        write_status(home, study.id, index, TaskStatus("failed", error=str(error)))
        return False
    return True


def job_states(attempt: Attempt) -> dict[str, str]:
    """From squeue, since submitit asks sacct alone, which knows nothing where accounting is off."""
    if not any(attempt.jobs) or not shutil.which("squeue"):
        return {}
    asked, states = _answers.get(attempt.jobs, (-_ASK_EVERY, dict.fromkeys(attempt.jobs, "PENDING")))
    if time.monotonic() - asked >= _ASK_EVERY:
        arrays = ",".join({job.partition("_")[0] for job in attempt.jobs if job})
        answer = _slurm("squeue", "-h", "-r", "-t", "all", "-o", "%i %T", "-j", arrays)
        # A controller that does not answer says nothing about the jobs; one that has forgotten them does.
        if answer.returncode == 0 or "Invalid job id" in answer.stderr:
            states = dict(line.split()[:2] for line in answer.stdout.splitlines())
        _answers[attempt.jobs] = (time.monotonic(), states)
    return states


def living_tasks(attempt: Attempt) -> set[int]:
    states = job_states(attempt)
    return {index for index, job in enumerate(attempt.jobs) if job and states.get(job) in _ALIVE}


def cancel_jobs(attempt: Attempt) -> None:
    if jobs := [attempt.jobs[index] for index in living_tasks(attempt)]:
        if (answer := _slurm("scancel", *jobs)).returncode:
            raise StoreError(f"Slurm did not cancel the study: {answer.stderr.strip()}")
        _answers.pop(attempt.jobs, None)


def _slurm(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)
