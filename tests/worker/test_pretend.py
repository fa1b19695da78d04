"""Every job on a pretend device: the CPU's scores, few launches, and no waiting inside an epoch."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from probing.request import Source
from tests import tiny
from tests.heads.downstream import data
from tests.worker import pretend_jobs

SMALL = {"max_train": 40, "max_dev": 20}


@pytest.fixture(scope="module")
def apart():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield lambda function, *arguments, **options: process.submit(function, *arguments, **options).result()


@pytest.fixture
def agree(apart, tmp_path):
    def check(models, settings, **options):
        here, there = (
            apart(pretend_jobs.run, tmp_path / str(pretend), models, settings, pretend=pretend, **options)
            for pretend in (False, True)
        )
        assert (here.device[:3], there.device[:7]) == ("cpu", "pretend")
        assert there.reads > 0
        assert there.reads_inside_epochs == ()
        assert there.losses == pytest.approx(here.losses, rel=1e-3)
        assert there.scores == [pytest.approx(scores, abs=1.0) for scores in here.scores]
        assert np.mean([a == b for a, b in zip(here.trees, there.trees, strict=True)] or 1) > 0.9

    return check


def test_the_pretend_device_refuses_a_tensor_in_the_wrong_place_and_counts_reads(apart):
    text, reads = apart(pretend_jobs.faults)
    assert ("on the same device" in text, reads) == (True, 4)


def test_it_passes_the_check_of_a_new_device(apart):
    assert [check.ok or check for check in apart(pretend_jobs.checks)] == [True] * 3


@pytest.mark.parametrize("room", [1e9, 1], ids=["vectors on the device", "vectors on the host"])
def test_all_layers_and_the_mix(agree, model, room):
    agree([model()], {"layers": "all,mix", "seeds": (1, 2), "max_train": 32}, room=room, parses=True)


def test_five_folds_of_two_seeds_on_standardised_vectors(agree, model):
    agree([model()], {"source": Source(str(tiny.DEV)), "recipe": "robust", "seeds": (1, 2)}, parses=True)


@pytest.mark.parametrize(
    ("method", "recipe"), [("parser", "paper"), ("parser", "robust"), ("frozen-parser", "robust")]
)
def test_parsers(agree, model, method, recipe):
    settings = {"method": method, "recipe": recipe, "epochs": 2, "keep_weights": True}
    agree([model("llama" if recipe == "robust" else "bert")], settings | SMALL, parses=True)


# The pretend device has no LSTM, which the tagger needs.
@pytest.mark.parametrize(
    ("task", "method"), [("upos", "probe"), ("ner", "finetune"), ("nli", "finetune"), ("nli", "baseline")]
)
def test_other_tasks(agree, model, tmp_path, task, method):
    source = {"source": Source(data.write_data(tmp_path, task))}
    agree([model()] * (method != "baseline"), {"task": task, "method": method, "epochs": 2} | source | SMALL)


def test_three_seeds_take_hardly_more_launches_than_one(apart, model, tmp_path):
    one, three = (
        apart(
            pretend_jobs.run,
            tmp_path / str(seeds),
            [model()],
            {"layers": "all,mix", "seeds": seeds},
            pretend=True,
        )
        for seeds in ((1,), (1, 2, 3))
    )
    assert one.launches > 1000
    assert three.launches <= 1.2 * one.launches
