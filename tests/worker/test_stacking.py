"""Stacks of probes side by side on a CPU."""

import pytest
import torch

from probing.errors import NotFiniteError
from probing.store.opening import open_home
from probing.store.runs import load_weights
from probing.worker.loops import stacking
from tests.training import plan, remember_cpu, train, work


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    assert torch.get_num_threads() == 2
    torch.set_num_threads(before)


@pytest.mark.usefixtures("two_threads")
def test_stacks_in_threads_give_the_weights_of_each_alone(home, model, tmp_path):
    settings = {"layers": "all,mix", "seeds": (1, 2, 3)}
    together = train(home, model(), **settings)
    torch.set_num_threads(1)
    alone = train(other := remember_cpu(open_home(tmp_path / "other")), model(), **settings)
    torch.set_num_threads(2)
    for found, expected in zip(together, alone, strict=True):
        assert (load_weights(home, found)["maps"] == load_weights(other, expected)["maps"]).all()


@pytest.mark.usefixtures("two_threads")
def test_a_stack_that_fails_stops_the_others_and_gives_its_reason(home, model, monkeypatch):
    def first_fails(stack, _data, _dev, report, _epochs):
        while 1 not in stack.seeds:
            report(0.5)
        raise NotFiniteError("The first stack's reason.")

    monkeypatch.setattr(stacking, "train_stack", first_fails)
    assert work(home, plan(home, model(), seeds=(1, 2, 3))) == ["The first stack's reason."]
