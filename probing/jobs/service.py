"""Questions that need a model or a tokenizer, put to a worker that stays warm."""

import json
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from probing.corpus.examples import halves
from probing.corpus.formats.conllu.writer import Tree, predicted_text
from probing.corpus.formats.unpack import load
from probing.corpus.sentences import Message, Sentence
from probing.errors import InputError, ModelError
from probing.jobs.workers import death_text, start_module
from probing.store.caches.tokens import TokenReport, tokens_memo
from probing.store.files import by_key, from_json, read_or_none, write_json
from probing.store.home import Home
from probing.store.records import Model
from probing.store.runs import find_run

Forms = Sequence[Sequence[str]]
_IDLE_SECONDS = 900  # after which the worker gives its memory back


class Service:
    """Safe to share between threads. The worker starts at the first question, and again if it dies."""

    def __init__(self, home: Home, device: str = "auto") -> None:
        self._home, self._device = home, device
        self._worker: subprocess.Popen[str] | None = None
        self._timer: threading.Timer | None = None
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._worker:
                self._worker.kill()
                with suppress(OSError):
                    self._worker.communicate()
            self._worker = None

    def predict(self, run_id: str, sentences: Forms) -> list[Tree]:
        return [(heads, names) for heads, names in self._ask("predict", run_id, sentences, self._device)]

    def distances(self, run_id: str, words: Sequence[str]) -> list[list[float]]:
        return self._ask("distances", run_id, words, self._device)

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
        report = read_or_none(memo, TokenReport)
        if report is None:
            report = from_json(TokenReport, self._ask("tokens", model, sentences))
            write_json(memo, report, durable=False)
        return report

    def _ask(self, *question: object) -> Any:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._worker is None or self._worker.poll() is not None:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
                self._worker = start_module(
                    "probing.worker", "serve", self._home.root, variables=None, **pipes
                )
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
            self._timer = threading.Timer(_IDLE_SECONDS, self.close)
            self._timer.daemon = True
            self._timer.start()
        answer = json.loads(line)
        if "error" in answer:
            raise (InputError if answer["refused"] else ModelError)(answer["error"])
        return answer["value"]


def parse_file(
    home: Home, run: str, source: Path | bytes, device: str, encoding: str | None = None
) -> tuple[str, tuple[Message, ...]]:
    """CoNLL-U with the trees of the run whose id starts with `run`."""
    run_id = find_run(home, run).id
    data, name = (load(source), source.name) if isinstance(source, Path) else (source, "The sentences")
    with Service(home, device) as service:
        return predicted_text(
            data,
            name,
            lambda sentences: service.predict(run_id, [s.forms for s in sentences]),
            encoding=encoding,
        )
