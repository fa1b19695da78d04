"""`python -m probing.worker train HOME STUDY INDEX`, `… serve HOME` or `… machine HOME`."""

import dataclasses
import gc
import json
import os
import sys
import threading
from contextlib import suppress

import psutil

from probing.settings import PARENT_VARIABLE
from probing.store.opening import open_home


def _end_with_parent() -> None:
    """The parent holds the other end of standard input, and the system closes it however the parent ends."""
    if sys.platform == "win32":  # where a read that waits on a pipe makes importing numpy hang
        with suppress(psutil.Error):
            psutil.Process(int(os.environ[PARENT_VARIABLE])).wait()
    else:
        while os.read(0, 1024):
            pass
    os._exit(1)


def main(job: str, root: str, *arguments: str) -> int:
    home = open_home(root)
    if job == "train":
        threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # importing torch makes millions of objects, and no garbage
    from probing.worker import devices, service, task

    gc.freeze()
    gc.enable()
    if job == "train":
        return task.do_task(home, arguments[0], int(arguments[1]))
    if job == "serve":
        service.serve(home)
    else:
        print(json.dumps(dataclasses.asdict(devices.this_machine(home))), flush=True)
    return 0


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stderr.flush()
    os._exit(status)  # everything is on disk, and unloading torch takes a second
