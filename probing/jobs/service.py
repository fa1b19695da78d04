"""Questions that need a model or a tokenizer, put to a worker that stays warm."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from probing.corpus.examples import halves
from probing.corpus.formats.conllu.writer import ScoredTree, Tree
from probing.corpus.sentences import Sentence
from probing.errors import InputError, ModelError
from probing.jobs.workers import SHAPE_CACHES, death_text, start_module
from probing.store.caches.tokens import TokenReport, remembered_tokens, tokens_memo
from probing.store.files import by_key, from_json, write_json, writing
from probing.store.home import Home
from probing.store.records import Model

Forms = Sequence[Sequence[str]]
_IDLE_SECONDS = 900  # after which the worker gives its memory back
_FEW_SHAPES = dict.fromkeys(SHAPE_CACHES, "16")  # so that memory does not grow over a long file


class Service:
    """Safe to share between threads. The worker starts at the first question, and again if it dies."""

    def __init__(self, home: Home | None, device: str = "auto") -> None:
        """Without a home it serves saved folders, and what the worker measures lasts only as long as this."""
        self._home, self._device = home or self._scratch_home(), device
        self._worker: subprocess.Popen[str] | None = None
        self._stop: Callable[[], object] = lambda: None
        self._owner = os.getpid()
        self._timer: threading.Timer | None = None
        self._lock = threading.RLock()

    def _scratch_home(self) -> Home:
        with writing(Path(tempfile.gettempdir())):
            root = tempfile.mkdtemp(prefix="treeprobe-")
        weakref.finalize(self, _unless_forked, os.getpid(), lambda: shutil.rmtree(root, ignore_errors=True))
        return Home(Path(root))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._stop()
            self._worker = None

    def predict(self, run_id: str, sentences: Forms) -> list[Tree]:
        return [tree[:2] for tree in self.parse(run_id, sentences)]

    def parse(
        self, parser: str | Path, sentences: Forms, probabilities: bool = False
    ) -> list[Tree | ScoredTree]:
        """By a run's id, or by a saved folder."""
        question = "predict saved" if isinstance(parser, Path) else "predict"
        return list(map(tuple, self._ask(question, str(parser), sentences, self._device, probabilities)))

    def save(self, run_id: str, folder: Path, name: str) -> None:
        self._ask("save", run_id, str(folder), name)

    def distances(self, run_id: str, words: Sequence[str]) -> list[list[float]]:
        return self._ask("distances", run_id, words, self._device)

    def depths(self, run_id: str, words: Sequence[str]) -> list[float]:
        return self._ask("depths", run_id, words, self._device)

    def evaluate(self, run_ids: Sequence[str], gold: Sequence[Sentence], trees: str) -> None:
        sentences = [(each.forms, each.heads, each.relations, each.tags) for each in gold]
        self._ask("evaluate", run_ids, sentences, trees, self._device)

    def checks(self) -> list[dict[str, Any]]:
        return self._ask("check", self._device)

    def subwords(self, model: Model, words: Sequence[str]) -> list[list[str]]:
        return self._ask("subwords", model, words)

    def perplexities(self, model: Model, sentences: Forms, precision: str) -> list[float]:
        return self._ask("perplexity", model, sentences, self._device, precision)

    def tokens(self, model: Model, sentences: Forms) -> TokenReport:
        """Remembered in the home, so that only the first asking needs the worker."""
        sentences = [half for forms in sentences for half in halves(forms)]  # a pair's boundary is no word
        memo = tokens_memo(self._home, model, sentences)
        report = remembered_tokens(memo)
        if report is None:
            report = from_json(TokenReport, self._ask("tokens", model, sentences))
            write_json(memo, report, durable=False)
        return report

    def _ask(self, *question: object) -> Any:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._worker is None or self._owner != os.getpid() or self._worker.poll() is not None:
                pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
                self._worker = start_module(
                    "probing.worker", "serve", self._home.root, defaults=_FEW_SHAPES, **pipes
                )
                self._owner = os.getpid()  # a fork must not talk to its parent's worker, nor end it
                self._stop = weakref.finalize(self, _unless_forked, self._owner, partial(_end, self._worker))
            worker, line = self._worker, ""
            assert worker.stdin
            assert worker.stdout
            try:
                with suppress(OSError):
                    print(json.dumps(question, default=by_key), file=worker.stdin, flush=True)
                    line = worker.stdout.readline()
            finally:
                if not line:  # dead or interrupted: its answer must not be taken for the next one's
                    self.close()
            if not line:
                raise ModelError(death_text(worker.returncode))
            self._timer = threading.Timer(_IDLE_SECONDS, _close, [weakref.ref(self)])
            self._timer.daemon = True
            self._timer.start()
        answer = json.loads(line)
        if "error" in answer:
            raise (InputError if answer["refused"] else ModelError)(answer["error"])
        return answer["value"]


def _close(service: weakref.ref[Service]) -> None:
    """The timer holds no service alive: one that nobody uses ends its worker at once."""
    if alive := service():
        alive.close()


def _end(worker: subprocess.Popen[str]) -> None:
    worker.kill()
    with suppress(OSError):
        worker.communicate()


def _unless_forked(owner: int, action: Callable[[], None]) -> None:
    if os.getpid() == owner:
        action()
