"""Homes written by released versions open whole. The folders here are never regenerated or edited."""

import contextlib
import errno
import io
import json
import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from filelock import FileLock

from probing.store import files
from probing.store.archive import unpack, write_zip
from probing.store.fits import unpack_arrays
from probing.store.home import FORMAT, Home
from probing.store.identity import fit_id, run_id
from probing.store.opening import open_home
from probing.store.runs import is_whole, load_array, load_run, load_weights, missing_runs
from probing.store.studies import list_studies, runner_lock

HOMES = Path(__file__).parent / "homes"
FIRST, REMOVE = HOMES / "format-1", shutil.rmtree


@pytest.fixture
def old(tmp_path, command, monkeypatch):
    """A copy of the home of format 1, which commands use."""
    monkeypatch.setenv("TREEPROBE_HOME", str(tmp_path / "old"))
    return Home(shutil.copytree(FIRST, tmp_path / "old"))


def holds(found, stored):
    """A record may gain fields."""
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    if not isinstance(stored, dict):
        return found == stored
    return all(holds(found[key], value) for key, value in stored.items())


def assert_as_stored(home):
    """Against the files of format 1, read plainly."""
    assert home.ids("runs") == sorted(path.name for path in (FIRST / "runs").iterdir())
    for folder in (FIRST / "runs").iterdir():
        run, record = load_run(home, folder.name), json.loads((folder / "run.json").read_text("utf-8"))
        assert holds(json.loads(files.to_json(run)), record | {"format": run.format})
        assert is_whole(home, run.id)
        np.testing.assert_equal(load_weights(home, run), unpack_arrays(folder / "weights.npz"))
        for name, array in unpack_arrays(folder / "predictions.npz").items():
            np.testing.assert_equal(load_array(home, run, *name.split(".")), array)


def assert_migrated(home):
    assert json.loads(home.marker.read_text()) == {"format": FORMAT}
    assert (len(home.ids("fits")), [p for p in home.root.glob("runs/[!.]*") if p.is_dir()]) == (4, [])
    assert_as_stored(home)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_home_of_each_format_opens_whole(version, command, tmp_path, monkeypatch):
    home = open_home(shutil.copytree(HOMES / f"format-{version}", tmp_path / "old"))
    monkeypatch.setenv("TREEPROBE_HOME", str(home.root))
    expected = json.loads((HOMES / f"format-{version}.json").read_text("utf-8"))
    studies, problems = list_studies(home)
    assert ({study.id for study in studies}, problems) == (set(expected), [])
    for study_id, rows in expected.items():
        status, answer = command("show", study_id)
        assert (status, answer["state"]) == (0, "done")
        assert [row.items() >= old.items() for row, old in zip(answer["results"], rows, strict=True)] == [
            True
        ] * len(rows)
        assert answer["ranking"]
    for run in (load_run(home, each) for each in home.ids("runs")):
        assert is_whole(home, run.id)
        assert load_weights(home, run) or run.method.tunes
    assert command("correlate")[1]["n"] == 1


def test_old_runs_keep_their_ids_and_their_fits_serve_new_studies(old):
    assert_migrated(open_home())
    for task in (task for study in list_studies(old)[0] for task in study.tasks):
        assert missing_runs(old, task) == []
        for run in task.runs:
            same_id = run_id(task.dataset, task.model, task.training, run.layer, run.seed) == run.id
            shared = load_run(old, run.id).fit == fit_id(task, run.layer, run.seed)
            assert same_id == shared == (not task.method.tunes)  # its parser is of an earlier algorithm


@pytest.mark.parametrize(
    "fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")], ids=["killed", "full"]
)
@pytest.mark.parametrize("step", ["fsync", "rename", "replace", "unlink", "rmdir"])
def test_a_migration_stopped_at_any_step_loses_nothing_and_goes_on(tmp_path, monkeypatch, fault, step):
    works = getattr(os, step)
    for allowed in range(100):
        home, calls = Home(shutil.copytree(FIRST, tmp_path / str(allowed))), []

        def limited(*arguments, calls=calls, allowed=allowed, **options):
            calls.append(1)
            if len(calls) > allowed:
                raise fault
            return works(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(os, step, limited)
            if isinstance(fault, OSError):
                open_home(home.root)
            else:  # nothing is tidied up after a kill
                patch.setattr(files.shutil, "rmtree", lambda path, **quiet: quiet or REMOVE(path))
                with contextlib.suppress(KeyboardInterrupt):
                    open_home(home.root)
        assert_as_stored(home)
        assert_migrated(open_home(home.root))
        if len(calls) <= allowed:
            break
    assert 3 < allowed < 99


def test_a_damaged_run_is_named_and_left_where_it_is(old, command):
    path = old.bundle("e5994d8b7d28e090ec07") / "run.json"
    path.write_text(changed := path.read_text("utf-8").replace('"las": 6.06', '"las": 7.06'), "utf-8")
    status, answer = command("show", "9ad8869a0c6e")
    assert (status, len(answer["results"]), len(old.ids("fits"))) == (1, 2, 3)
    assert path.read_text("utf-8") == changed


def test_a_home_is_not_migrated_under_a_running_study(old):
    with FileLock(runner_lock(old, "9ad8869a0c6e")):
        assert_as_stored(open_home())
        assert json.loads(old.marker.read_text()) == {"format": 1}
    assert_migrated(open_home())


def test_a_run_that_an_earlier_version_adds_later_is_migrated_too(old):
    late = old.bundle("e5994d8b7d28e090ec07").rename(old.root / "late")
    open_home()
    late.rename(old.bundle("e5994d8b7d28e090ec07"))
    assert_migrated(open_home())


def test_without_hard_links_the_weights_are_copied(old, monkeypatch):
    monkeypatch.setattr(os, "link", mock.Mock(side_effect=OSError(errno.EPERM, "no links here")))
    assert_migrated(open_home())


def test_packs_of_format_1_open_whole(home):
    for folder in (FIRST / "studies").iterdir():
        record = json.loads(data := (folder / "study.json").read_bytes())
        runs = [FIRST / "runs" / run["id"] for task in record["tasks"] for run in task["runs"]]
        paths = [*FIRST.glob("treebanks/*"), *(path for run in runs for path in run.iterdir())]
        members = [("study.json", data), *((p.relative_to(FIRST).as_posix(), p.read_bytes()) for p in paths)]
        write_zip(file := io.BytesIO(), members)
        assert unpack(home, file, "old.zip").id == folder.name
    assert_as_stored(home)
