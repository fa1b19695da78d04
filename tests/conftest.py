"""Homes, small models, and studies that train inside the test's own process."""

import functools
import json
import os

# Small matrices gain nothing from threads, and workers started by the tests inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

from probing.cli.main import main
from probing.store.opening import open_home
from tests import tiny
from tests.training import remember_cpu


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
