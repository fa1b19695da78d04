"""Opening a home: bringing it to today's format, and finishing what a killed process left half done."""

import json
import os
import shutil
from contextlib import suppress

from probing.errors import InputError, StoreError, TreeprobeError
from probing.settings import user_path
from probing.store import fits
from probing.store.deleting import finish_deleting
from probing.store.files import holding, is_locked, write_json
from probing.store.home import FORMAT, Home, check_format, default_root
from probing.store.runs import BUNDLE, is_whole, load_run, save_bundled
from probing.store.studies import runner_lock


def open_home(root: str | os.PathLike[str] | None = None) -> Home:
    home = Home(user_path(root or default_root()).absolute())
    if not home.marker.exists():
        write_json(home.marker, {"format": FORMAT})
    try:
        check_format(marked := json.loads(home.marker.read_bytes()), f"The home {home.root}")
    except (OSError, ValueError) as error:
        raise StoreError(f"{home.marker} is damaged. Delete that one file; runs and studies stay.") from error
    # A home that is full or read-only is read as it is, and the next opening tries again.
    with suppress(TreeprobeError, OSError):
        bundled = (key for name, key in home.entries("runs").items() if name == key)
        if marked["format"] < FORMAT or any(is_whole(home, run_id) for run_id in bundled):
            _migrate(home, marked["format"])
        finish_deleting(home)
    return home


def _migrate(home: Home, found: int) -> None:
    """From format 1, a run at a time. Each is readable throughout, in the one layout or the other."""
    if found < FORMAT and any(is_locked(runner_lock(home, study)) for study in home.ids("studies")):
        return  # its workers may be of the earlier version, and would refuse the new format
    with holding(home.lock):
        write_json(home.marker, {"format": FORMAT})
        for run_id in home.ids("runs"):
            with suppress(InputError):  # of a method that this treeprobe lacks
                _migrate_run(home, run_id)


def _migrate_run(home: Home, run_id: str) -> None:
    """A damaged one stays where it is, and is named as damaged."""
    folder = home.bundle(run_id)
    if folder.exists() and is_whole(home, run_id):
        if not home.run(run_id).exists():
            save_bundled(
                home, load_run(home, run_id), fits.unpack_arrays(folder / BUNDLE[1]), folder / BUNDLE[2]
            )
        shutil.rmtree(folder)
