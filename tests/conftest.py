"""Homes, small models, and studies that train inside the test's own process."""

import functools
import json
import os
from collections import Counter

# Small matrices gain nothing from threads, and workers started by the tests inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

from probing.cli.main import main
from probing.store.opening import open_home
from tests import tiny
from tests.training import remember_cpu

SLOW = ("test_browser_keeping", "test_browser", "test_slurm", "test_wheel", "test_faults", "test_pretend")


def pytest_collection_modifyitems(items):
    """A slow file that starts last would leave the other cores idle. After those, the largest go first."""
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.stem not in SLOW, -sizes[item.path]))


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TREEPROBE_HOME", str(tmp_path / "home"))
    return remember_cpu(open_home())


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Gives the folder of a small model, by its family."""
    root = tmp_path_factory.mktemp("models")

    @functools.cache
    def folder(family="bert", **options):
        name = "-".join([f"tiny-{family}", *(f"{key}{value}" for key, value in options.items())])
        return str(tiny.save_model(root / name, family, **options))

    return folder


@pytest.fixture
def command(home, capsys):
    """Runs a command with --json, and gives its exit status and its one JSON object."""

    def run(*words):
        capsys.readouterr()
        status = main([*map(str, words), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run
