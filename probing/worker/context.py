"""What every kind of task shares: its sentences, its device, its progress, and saving a run."""

import importlib.metadata
import platform
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from probing.corpus.gold import label_set
from probing.corpus.scoring import count_correct, scores
from probing.encoders.arithmetic import Arithmetic, choose_arithmetic, is_out_of_memory
from probing.errors import TreeprobeError
from probing.store.home import Home
from probing.store.hub import cause_of, without_tokens
from probing.store.records import PlannedRun, Run, Task
from probing.store.runs import Arrays, save_run
from probing.store.status import Stage, TaskStatus, write_status
from probing.store.studies import now
from probing.store.treebanks import load_sentences
from probing.version import VERSION
from probing.worker.devices import chosen_device, require

Parsed = Mapping[str, np.ndarray | tuple[np.ndarray, np.ndarray]]  # flat heads and labels, by split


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


@dataclass(frozen=True)
class Effort:
    epochs: int = 0
    parameters: int = 0
    seconds: float = 0.0
    embedding_seconds: float = 0.0


class Context:
    def __init__(self, home: Home, task: Task, report: Reporter, warnings: list[str]) -> None:
        self.home, self.task, self.report, self.warnings = home, task, report, warnings
        self.sentences = {split: load_sentences(home, part) for split, part in task.dataset.parts.items()}
        self.forms = {split: [s.forms for s in sentences] for split, sentences in self.sentences.items()}
        self.lengths = {split: np.array(list(map(len, forms))) for split, forms in self.forms.items()}
        train = self.sentences["train"]
        self.labels = tuple(sorted({tag for s in train for tag in s.tags})) or label_set(train)
        self.device = chosen_device(home, task.request.device)
        self.arithmetic: Arithmetic = choose_arithmetic(self.device, task.training.precision)
        self._versions = {"treeprobe": VERSION, "python": platform.python_version()} | {
            name: importlib.metadata.version(name)
            for name in ("torch", "transformers", "tokenizers", "numpy")
        }

    def require(self, part: str) -> None:
        require(self.home, self.device, self.task.training.precision, part)

    def save(
        self,
        planned: PlannedRun,
        parsed: Parsed,
        weights: Arrays,
        effort: Effort,
        history: dict[str, Sequence[float]] | None = None,
        alpha: dict[str, tuple[float, ...]] | None = None,
    ) -> None:
        """Scores predicted trees, and saves them."""
        predictions: Arrays = {}
        for split, (heads, labels) in parsed.items():
            gold = self.sentences[split]
            counts = count_correct(
                self.lengths[split],
                [head for sentence in gold for head in sentence.heads],
                np.array([name for sentence in gold for name in sentence.relations], object),
                heads,
                np.array(self.labels, object)[labels],
            )
            predictions |= {f"{split}.heads": heads, f"{split}.labels": labels, f"{split}.counts": counts}
        by_split = {split: scores(predictions[f"{split}.counts"]) for split in parsed}
        self.save_scored(planned, predictions, by_split, weights, effort, history or {}, {}, alpha)

    def save_scored(
        self,
        planned: PlannedRun,
        predictions: Arrays,
        by_split: dict[str, dict[str, float]],
        weights: Arrays,
        effort: Effort,
        history: Mapping[str, Sequence[float]],
        settings: dict[str, float],
        alpha: dict[str, tuple[float, ...]] | None = None,
    ) -> None:
        task = self.task
        alone = replace(task.request, seeds=(planned.seed,), rank_by=None)
        if task.training.method == "probe" and task.model.control != "neighbour":
            alone = replace(alone, layers=str(planned.layer))
        run = Run(
            *(planned.id, task.dataset, task.model, task.training, planned.layer, planned.seed),
            scores=by_split,
            labels=self.labels,
            epochs=effort.epochs,
            parameters=effort.parameters,
            seconds=effort.seconds,
            embedding_seconds=effort.embedding_seconds,
            device=f"{self.device.kind}: {self.device.name}",
            versions=self._versions,
            command=alone.command(),
            created=now(),
            alpha=alpha,
            warnings=tuple(dict.fromkeys(self.warnings)),
            history={name: tuple(values) for name, values in history.items() if values},
            settings=settings,
        )
        save_run(self.home, run, predictions, weights)
