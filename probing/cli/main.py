"""The `treeprobe` command: runs one handler, and is the one place where its errors are caught."""

import errno
import importlib
import io
import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from probing.cli.arguments import build_parser
from probing.errors import InputError, ModelError, TreeprobeError
from probing.settings import TRUST_VARIABLE


class _Pipe(io.FileIO):
    """Once its reader has left, as `head` does, what is printed is dropped and the work goes on."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is how Windows says it
                raise
            return len(data)


def _prepared(stream: Any) -> Any:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream in (sys.__stdout__, sys.__stderr__) and not stream.isatty():
        stream.flush()
        pipe = _Pipe(stream.fileno(), "w", closefd=False)
        stream = io.TextIOWrapper(io.BufferedWriter(pipe), "utf-8", line_buffering=True)
    stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # Windows would refuse most scripts
    return stream


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 some task failed, 2 input refused, 130 interrupted."""
    words = list(sys.argv[1:] if argv is None else argv)
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)
    answer: dict[str, Any]
    try:
        arguments = build_parser().parse_args(words)
        if getattr(arguments, "trust_remote_code", False):
            os.environ[TRUST_VARIABLE] = "1"
        module, _, function = arguments.handler.partition(":")
        # Imported only now, so that --help answers at once.
        answer = getattr(importlib.import_module(f"probing.cli.{module}"), function)(arguments)
        status = 1 if answer.get("failed") else 0
    except TreeprobeError as error:
        if isinstance(error.__cause__, BrokenPipeError):  # --out named a pipe
            return 0
        print(f"treeprobe: {error}", file=sys.stderr)
        answer, status = _refusal(words, error), 1 if isinstance(error, ModelError) else 2
    except KeyboardInterrupt as stop:
        text = str(stop) or "Stopped."
        print(f"treeprobe: {text}", file=sys.stderr)
        answer, status = {"error": text}, 130
    if "--json" in words:
        print(json.dumps(answer, allow_nan=False))
    return status


def _refusal(words: list[str], error: TreeprobeError) -> dict[str, Any]:
    answer: dict[str, Any] = {"error": str(error)}
    if words[:1] == ["check"]:
        line = error.line if isinstance(error, InputError) else None
        message = {"level": "error", "line": line, "text": str(error)}
        answer |= {"sentences": 0, "words": 0, "skipped": 0, "messages": [message]}
    return answer
