"""What a worker tells of its progress and of its failure."""

import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import replace

from probing.encoders.arithmetic import is_out_of_memory
from probing.errors import TreeprobeError
from probing.store.home import Home
from probing.store.inputs.hub import cause_of, without_tokens
from probing.store.status import Stage, TaskStatus, write_status
from probing.store.studies import now


def plain_reason(error: BaseException) -> str:
    """One sentence for the user. What is no fault of theirs leaves its traceback in the log."""
    if isinstance(error, TreeprobeError):
        return without_tokens(str(error))
    print(without_tokens("".join(traceback.format_exception(error))), file=sys.stderr)
    if is_out_of_memory(error):
        return "It ran out of memory: close other programs, or try --precision bf16 or a smaller model."
    return f"It failed unexpectedly ({type(error).__name__}: {cause_of(error)})."


class Reporter:
    """Writes the task's status a few times a second."""

    def __init__(self, home: Home, study_id: str, index: int) -> None:
        self._place = (home, study_id, index)
        self._status = TaskStatus()
        self._began = self._written = 0.0

    def begin(self, stage: Stage, error: str = "") -> None:
        self._status, self._began = TaskStatus(stage, error=error), time.monotonic()
        write_status(*self._place, self._status)
        print(f"{now()} {stage} {error}".strip(), file=sys.stderr, flush=True)

    def __call__(self, fraction: float) -> None:
        moment = time.monotonic()
        if moment - self._written > 0.4:
            spent = moment - self._began
            left = spent * (1 - fraction) / fraction if spent > 5 and fraction > 0.02 else None
            write_status(*self._place, replace(self._status, fraction=fraction, stage_seconds_left=left))
            self._written = moment


def part_of(
    report: Callable[[float], None], before: float, size: float, whole: float
) -> Callable[[float], None]:
    """Reports progress through one stretch of the whole."""
    return lambda share: report((before + share * size) / whole)
