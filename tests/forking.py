"""Real workers that start in a moment: forks of this process, which has already imported torch."""

import os
import runpy
import subprocess
import sys
import traceback
from contextlib import contextmanager
from unittest import mock


@contextmanager
def forked_workers():
    """Where a fork is not safe, workers start as they always do."""
    if sys.platform != "linux" or os.environ.get("OMP_NUM_THREADS") != "1":
        yield
        return
    with mock.patch("subprocess.Popen", _Forking):
        yield


class _Forking(subprocess.Popen):
    def __init__(self, args, *rest, **options):
        if isinstance(args, list) and "probing.worker" in args:
            import transformers.modeling_utils  # noqa: F401

            # Popen has laid the pipes by the time it calls this, which never returns for the exec to follow.
            options["preexec_fn"] = lambda: _work(args[args.index("probing.worker") :], options["env"])
        super().__init__(args, *rest, **options)


def _work(words, variables):
    try:
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        os.environ.update(variables)
        sys.stdin, sys.stdout, sys.stderr = (
            os.fdopen(number, mode, encoding="utf-8", closefd=False) for number, mode in enumerate("rww")
        )
        sys.argv = words
        runpy.run_module(words[0], run_name="__main__")
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # a worker ends its own process, so this is one that failed
