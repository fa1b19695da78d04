"""On a real GPU, where there is one. CI has none: see test_pretend.py."""

from itertools import product

import numpy as np
import pytest
import torch

from probing.encoders.arithmetic import Arithmetic, choose_arithmetic
from probing.encoders.loading import load_encoder
from probing.errors import ModelError, NotFiniteError
from probing.heads.biaffine.scorer import BiaffineHead
from probing.request import Source
from probing.store.opening import open_home
from probing.store.runs import load_weights
from probing.training import replay
from probing.worker import perplexity
from probing.worker.devices import all_checks, chosen_device
from probing.worker.predicting import predict
from tests import tiny
from tests.encoders import zoo
from tests.encoders.test_architectures import LAYERS, LISTED, REFUSED, SENTENCES, resolved
from tests.encoders.test_vectors import CPU, fast
from tests.heads.downstream import data
from tests.training import train

NEED_MORE_BITS = {*product(("deberta", "fnet"), ("bf16", "fp16")), ("longt5", "fp16")}

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU"
)


@pytest.fixture
def gpu_home(tmp_path):
    return open_home(tmp_path / "gpu")


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    return chosen_device(open_home(tmp_path_factory.mktemp("measured")), "auto")


def train_there(home, *models, **settings):
    runs = train(home, *models, **settings)
    assert not runs[0].device.startswith("cpu")
    return runs


def score(runs):
    return np.mean([run.scores["dev"][run.method.metric().name] for run in runs])


def test_the_doctors_checks_pass(gpu_home):
    assert [check for check in all_checks(gpu_home, "auto") if not check.ok] == []


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize(
    "settings",
    [
        {"layers": "all,mix", "recipe": "robust"},
        {"layers": "all,mix"},
        {"method": "structural", "recipe": "robust", "probe_rank": (4, 16)},
        {"controls": ("task",), "recipe": "robust", "max_train": (40, 80)},
        {"method": "parser", "recipe": "robust"},
        {"method": "frozen-parser", "recipe": "robust"},
        {"task": "upos", "method": "finetune", "epochs": 8},
        {"task": "upos", "method": "probe", "epochs": 8},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_a_gpu_agrees_with_the_cpu(home, gpu_home, model, precision, settings):
    expected = train(home, model(), seeds=(1, 2, 3), **settings)
    found = train_there(gpu_home, model(), seeds=(1, 2, 3), precision=precision, **settings)
    assert score(found) == pytest.approx(score(expected), abs=2.0)


@pytest.mark.parametrize(("task", "method"), [("ner", "finetune"), ("nli", "finetune"), ("nli", "probe")])
def test_entities_and_inference_learn_as_on_the_cpu(home, gpu_home, model, tmp_path, task, method):
    settings = {"task": task, "method": method, "epochs": 4, "seeds": (1, 2, 3)}
    settings["source"] = Source(data.write_data(tmp_path, task))
    expected, found = (
        np.mean([min(run.history["dev_loss"]) for run in runs])
        for runs in (train(home, model(), **settings), train_there(gpu_home, model(), **settings))
    )
    assert found == pytest.approx(expected, rel=0.1)


@pytest.mark.filterwarnings("ignore::probing.errors.TreeprobeWarning")
@pytest.mark.parametrize(("precision", "most"), [("fp32", 0.01), ("bf16", 0.04), ("fp16", 0.01)])
@pytest.mark.parametrize("family", [family for family in LISTED if family not in REFUSED])
def test_every_architecture_gives_the_cpus_vectors(home, gpu, tmp_path, family, precision, most):
    model = resolved(home, zoo.save(tmp_path / family, family, torch.bfloat16))
    arithmetic = choose_arithmetic(gpu, precision)
    expected = fast(load_encoder(home, model, CPU), SENTENCES, LAYERS)
    if (family, precision) in NEED_MORE_BITS:
        with pytest.raises((ModelError, NotFiniteError), match=r"Use --precision .*fp32"):
            fast(load_encoder(home, model, arithmetic), SENTENCES, LAYERS)
        return
    found = fast(load_encoder(home, model, arithmetic), SENTENCES, LAYERS)
    errors = (found - expected).norm(dim=2) / expected.norm(dim=2)  # [layers, words]
    assert errors.quantile(1 if precision == "fp32" else 0.5, dim=1).max() < most
    if (family, precision) != ("gpt_oss", "bf16"):  # where a word goes to other experts, which moves it far
        assert (found - expected).norm() < most * expected.norm()


@pytest.mark.filterwarnings("ignore::probing.errors.TreeprobeWarning")
@pytest.mark.parametrize("family", [family for family in LISTED if family not in REFUSED])
def test_every_architecture_gives_the_cpus_gradients(home, gpu, tmp_path, family):
    model = resolved(home, zoo.save(tmp_path / family, family))

    def gradients(arithmetic):
        encoder = load_encoder(home, model, arithmetic, frozen=False)
        vectors = encoder.vectors(encoder.splitter.split(SENTENCES), LAYERS[-1:])
        vectors.sin().sum().backward()
        return torch.cat([p.grad.flatten().cpu() for p in encoder.network.parameters() if p.grad is not None])

    expected = gradients(CPU)
    # Gemma 4 does not scale its attention scores. Rounding as TF32 does moves it by 6% on a CPU too.
    most = 0.1 if family == "gemma4_text" else 0.02
    assert (gradients(choose_arithmetic(gpu, "fp32")) - expected).norm() < most * expected.norm()


@cuda
@pytest.mark.parametrize("settings", [{"layers": "all,mix"}, {"method": "parser", "epochs": 2}], ids=str)
def test_a_seed_gives_the_same_weights_again(model, tmp_path, settings):
    homes = [open_home(tmp_path / name) for name in ("first", "second")]
    first, second = (
        [load_weights(home, run) for run in train_there(home, model(), recipe="robust", **settings)]
        for home in homes
    )
    np.testing.assert_equal(first, second)


def test_pseudo_perplexity_agrees_with_the_cpu(gpu_home, model):
    masked = resolved(gpu_home, model(masked=True))
    there, here = (perplexity.score(gpu_home, masked, SENTENCES, each, "fp32") for each in ("auto", "cpu"))
    assert there == pytest.approx(here, rel=0.01)


@cuda
def test_a_batch_that_runs_out_of_memory_is_halved_until_it_fits(home, gpu, model):
    wide = resolved(home, model(intermediate_size=16384))
    encoder, forms = load_encoder(home, wide, choose_arithmetic(gpu, "fp32")), SENTENCES * 1000
    expected, budget = fast(encoder, forms, [1]), encoder.budget
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(
        (torch.cuda.memory_reserved() + 5e8) / torch.cuda.mem_get_info()[1]
    )
    try:
        found = fast(encoder, forms, [1])
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert encoder.budget < budget
    assert (found - expected).norm() < 0.01 * expected.norm()


def test_a_baseline_agrees_with_the_cpu(home, gpu_home):
    settings = {"task": "upos", "method": "baseline", "epochs": 6, "seeds": (1, 2, 3)}
    assert score(train_there(gpu_home, **settings)) == pytest.approx(score(train(home, **settings)), abs=3.0)


@pytest.mark.parametrize("settings", [{"layers": "mix"}, {"method": "parser", "keep_weights": True}])
def test_what_a_gpu_trained_parses_alike_on_the_cpu(gpu_home, model, settings):
    (run,) = train_there(gpu_home, model(), recipe="robust", precision="fp32", **settings)
    forms = [sentence.forms for sentence in tiny.sentences(tiny.DEV)]
    there, here = (
        np.concatenate([heads for heads, _ in predict(gpu_home, run.id, forms, device)])
        for device in ("auto", "cpu")
    )
    assert np.mean(there == here) > 0.97


@cuda
def test_replayed_steps_give_the_weights_of_plain_ones_as_does_a_failed_recording(
    model, tmp_path, monkeypatch, capsys
):
    def weights(name):
        home = open_home(tmp_path / name)
        runs = train_there(home, model(), layers="all,mix", seeds=(1, 2), precision="fp32")
        return np.stack([load_weights(home, run)["maps"] for run in runs])

    replayed = weights("replayed")
    assert "recording failed" not in capsys.readouterr().err
    record = replay.Replay._record

    def waits(self, inputs, shape):
        step, self._step = self._step, lambda numbers, _: numbers.sum().item()
        record(self, inputs, shape)
        self._step = step

    monkeypatch.setattr(replay.Replay, "_record", waits)
    np.testing.assert_allclose(weights("plain"), replayed, atol=2e-3)
    assert "recording failed" in capsys.readouterr().err


@cuda
def test_tf32_spans_the_backward_pass_and_cudnn_plans_no_attention(gpu_home, model, monkeypatch):
    seen, loss = set(), BiaffineHead.loss

    def watched(*arguments):
        found = loss(*arguments)
        found.register_hook(lambda _: seen.add(torch.get_float32_matmul_precision()))
        return found

    monkeypatch.setattr(BiaffineHead, "loss", watched)
    monkeypatch.setattr("probing.worker.devices.REFERENCE", Arithmetic(torch.device("cuda")))  # no checks
    train_there(gpu_home, model(), method="parser", epochs=2, precision="fp32")
    assert (seen, torch.get_float32_matmul_precision()) == ({"high"}, "highest")
    assert not torch.backends.cuda.cudnn_sdp_enabled()
