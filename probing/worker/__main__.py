"""`python -m probing.worker train HOME`, `… serve HOME` or `… machine HOME`."""

import dataclasses
import gc
import json
import os
import sys
import threading
import time
from contextlib import suppress

import psutil

from probing.settings import PARENT_VARIABLE
from probing.store.opening import open_home


def _end_with_parent() -> None:
    parent = int(os.environ[PARENT_VARIABLE])
    if sys.platform == "win32":  # where an orphan gets no new parent
        with suppress(psutil.Error):
            psutil.Process(parent).wait()
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
    os._exit(1)


def main(job: str, root: str) -> int:
    home = open_home(root)
    if job == "train":
        threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # importing torch makes millions of objects, and no garbage
    from probing.worker import devices, service, task

    gc.freeze()
    gc.set_threshold(100_000)  # transformers makes as many again
    gc.enable()
    if job == "train":
        return task.do_tasks(home)
    if job == "serve":
        service.serve(home)
    else:
        print(json.dumps(dataclasses.asdict(devices.this_machine(home))), flush=True)
    return 0


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stderr.flush()
    os._exit(status)  # everything is on disk, and unloading torch takes a second
