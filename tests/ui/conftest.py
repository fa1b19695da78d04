"""A home full of made-up studies, and studies that train as soon as a page starts them."""

import pytest

from probing.jobs.service import Service
from probing.store.caches.tokens import BrokenWord, TokenReport
from probing.store.opening import open_home
from tests.stored import make_study
from tests.training import remember_cpu, work


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    home = remember_cpu(open_home(tmp_path_factory.mktemp("full")))
    for method in ("parser", "frozen-parser"):
        make_study(home, method=method, treebanks=2, name=method)
    return home, make_study(home, treebanks=2, controls=("random", "neighbour"), name="Probes")


@pytest.fixture
def full(stored, monkeypatch):
    def tokens(_service, _model, sentences):
        counts = tuple(1 + len(word) // 4 for forms in sentences for word in forms)
        return TokenReport(counts, 2, 100, "LATIN", 80, (BrokenWord("<b>", ("<", "b", ">"), 1),), counts)

    monkeypatch.setenv("TREEPROBE_HOME", str(stored[0].root))
    monkeypatch.setattr(Service, "tokens", tokens)
    return stored[1]


@pytest.fixture
def trained_at_once(monkeypatch):
    monkeypatch.setattr("probing.ui.forms.launching.run_detached", work)
    monkeypatch.setattr("probing.ui.progress.resume", work)
