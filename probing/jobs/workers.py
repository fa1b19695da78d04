"""Starting worker processes. This side never imports them, so it never loads torch."""

import functools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from probing.errors import ModelError, StoreError
from probing.settings import DEVICE_FAULT, PARENT_VARIABLE, TASK_DONE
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
# oneDNN and torch keep code for each shape of batch. Their usual 1,024 break up the heap, by gigabytes.
SHAPE_CACHES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
# A step of fine-tuning frees all its gradients, and the next needs as much again.
_TRAINING = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)} | dict.fromkeys(
    SHAPE_CACHES, "128"
)


def start_module(
    module: str,
    *arguments: object,
    defaults: dict[str, str] | None = None,
    variables: dict[str, str] | None = None,
    **streams: Any,
) -> subprocess.Popen[str]:
    """In a process group of its own, so that Ctrl-C reaches the parent alone."""
    environment = _DEFAULTS | (defaults or {}) | dict(os.environ) | (variables or {})
    environment |= {"PYTHONIOENCODING": "utf-8", PARENT_VARIABLE: str(os.getpid())}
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
    """A process that does one task after another, so that it imports torch once. It ends when this one does.

    A task that fails takes the process with it, and the next gets a new one.
    """

    def __init__(self, home: Home, gpu: str | None = None) -> None:
        self._home, self.gpu, self._started = home, gpu, False

    def warm_up(self) -> None:
        """Has it import transformers, before there is a task."""
        self._send()

    def begin(self, study_id: str, index: int) -> None:
        self._place, self.index = (self._home, study_id, index), index
        write_status(*self._place, TaskStatus("loading"))  # the worker cannot say so until torch is imported
        with writing(path := log_path(*self._place)):
            path.touch()
        self._send(study_id, index)
        self._said = ""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _send(self, *words: object) -> None:
        if not self._started or self._process.poll() is not None:
            self.stop()
            self._process: subprocess.Popen[str] = start_module(
                *("probing.worker", "train", self._home.root),
                defaults=_TRAINING,
                variables=None if self.gpu is None else {"CUDA_VISIBLE_DEVICES": self.gpu},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,  # until it has a task, and with that a log
            )
            self._started = True
        with suppress(OSError):  # it has died, which `outcome` will tell
            print(*words, file=self._process.stdin, flush=True)

    def _listen(self) -> None:
        for line in filter(None, map(str.strip, self._process.stdout or ())):
            self._said = line
            if line == TASK_DONE:
                return
        self._process.wait()

    def ended(self, wait: float | None = 0) -> bool:
        """Whether its task has."""
        self._listener.join(wait)
        return not self._listener.is_alive()

    @property
    def was_asked_to_end(self) -> bool:
        """By the signals with which Slurm cancels, pre-empts or warns. That is no failure of the task."""
        return sys.platform != "win32" and self._process.returncode in (-signal.SIGTERM, -signal.SIGUSR2)

    @property
    def device_failed(self) -> bool:
        return self._process.returncode == DEVICE_FAULT

    def outcome(self) -> str:
        """Once its task has ended: why it failed, or nothing."""
        if self._said == TASK_DONE:
            return ""
        told = self._said if self._process.returncode > 0 else ""  # a signal leaves no last words
        reason = read_status(*self._place).error or told or death_text(self._process.returncode)
        with suppress(StoreError):
            write_status(*self._place, TaskStatus("failed", error=reason))
        return reason

    def stop(self) -> None:
        if not self._started:
            return
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
