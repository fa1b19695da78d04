"""Starting worker processes. This side never imports them, so it never loads torch."""

import functools
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from probing.errors import ModelError, StoreError
from probing.settings import DEVICE_FAULT, PARENT_VARIABLE
from probing.store.caches.machine import Machine, machine_path, remembered_machine
from probing.store.files import from_json, writing
from probing.store.home import Home
from probing.store.status import TaskStatus, log_path, read_status, write_status

_BELIEVED_SECONDS = 300
_DEFAULTS = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PYTORCH_ENABLE_MPS_FALLBACK": "1",
    # glibc hands each large tensor back to the system, which must clear its pages again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 29),
    "MALLOC_TOP_PAD_": str(1 << 26),
}


def start_module(
    module: str, *arguments: object, variables: dict[str, str] | None = None, **streams: Any
) -> subprocess.Popen[str]:
    """In a process group of its own, so that Ctrl-C reaches the parent alone."""
    environment = _DEFAULTS | dict(os.environ) | (variables or {}) | {"PYTHONIOENCODING": "utf-8"}
    environment[PARENT_VARIABLE] = str(os.getpid())
    package = Path(__file__).parents[2]
    if (package / "app.py").exists():  # a checkout, which need not be installed
        environment["PYTHONPATH"] = os.pathsep.join(
            filter(None, [str(package), os.environ.get("PYTHONPATH")])
        )
    if sys.platform == "win32":
        streams["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    else:
        streams["start_new_session"] = True
    # -P keeps the current folder off the path: a file called torch.py among a user's data must not run.
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, encoding="utf-8", errors="replace", **streams)


def measured_machine(home: Home, *, again: bool = False) -> Machine:
    """The home remembers no machine whose GPU fails. This process believes such a finding for a while."""
    if again:
        machine_path(home).unlink(missing_ok=True)
        _measured.cache_clear()
    return remembered_machine(home) or _measured(home, time.monotonic() // _BELIEVED_SECONDS)


@functools.lru_cache(maxsize=1)
def _measured(home: Home, _period: float) -> Machine:
    worker = start_module(
        "probing.worker", "machine", home.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    answer, last_words = (text.strip().rpartition("\n")[2] for text in worker.communicate())
    if worker.returncode:
        raise ModelError(
            f"torch does not start on this machine ({last_words or death_text(worker.returncode)})"
        )
    return from_json(Machine, json.loads(answer))


def death_text(code: int) -> str:
    if sys.platform != "win32" and code == -signal.SIGKILL:
        return "The worker was killed, most likely for running out of memory. Finished runs are kept."
    return f"The worker ended without a word (exit status {code}). Finished runs are kept."


class TaskWorker:
    """The worker of one task. It ends when this process does."""

    def __init__(self, home: Home, study_id: str, index: int, gpu: str | None = None) -> None:
        self._place, self.index, self.gpu = (home, study_id, index), index, gpu
        write_status(*self._place, TaskStatus("loading"))  # the worker cannot say so until torch is imported
        path = log_path(*self._place)
        with writing(path), path.open("ab") as log:
            self._process = start_module(
                *("probing.worker", "train", home.root, study_id, index),
                variables=None if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def ended(self, wait: float | None = 0) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(wait)
        return self._process.returncode is not None

    @property
    def was_asked_to_end(self) -> bool:
        """By the signals with which Slurm cancels, pre-empts or warns. That is no failure of the task."""
        return sys.platform != "win32" and self._process.returncode in (-signal.SIGTERM, -signal.SIGUSR2)

    @property
    def device_failed(self) -> bool:
        return self._process.returncode == DEVICE_FAULT

    def outcome(self) -> str:
        """Once it has ended: why it failed, or nothing."""
        said = self._process.communicate()[0].strip().rpartition("\n")[2]
        if self._process.returncode == 0:
            return ""
        reason = read_status(*self._place).error or said or death_text(self._process.returncode)
        with suppress(StoreError):
            write_status(*self._place, TaskStatus("failed", error=reason))
        return reason

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()
