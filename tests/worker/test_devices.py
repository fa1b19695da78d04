"""A device that is unusable, or computes wrongly, is named and never gives a number."""

import warnings
from dataclasses import replace

import pytest
import torch

from probing.encoders import loading
from probing.encoders.arithmetic import Arithmetic
from probing.errors import DeviceError
from probing.heads.biaffine.scorer import BiaffineHead
from probing.jobs.workers import measured_machine
from probing.store.caches.machine import Device, Machine, machine_path
from probing.store.files import write_json
from probing.studies.estimates import estimate
from probing.worker import devices, measuring
from tests.forking import forked_workers
from tests.training import CPU, las, plan, runs_of, train, work


def old_driver(patch):
    def available():
        warnings.warn("CUDA initialization: The NVIDIA driver on your system is too old", stacklevel=1)
        return False

    patch.setattr(torch.cuda, "is_available", available)
    return "driver on your system is too old"


def no_kernels(patch):
    def fails():
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    patch.setattr(torch.cuda, "is_available", lambda: True)
    patch.setattr(torch.cuda, "get_device_name", fails)
    return "no kernel image"


def cpu_build(patch):
    patch.setattr(torch.cuda, "is_available", lambda: False)
    patch.setattr(torch.version, "cuda", None)
    patch.setattr(measuring, "_driver_lists_a_gpu", lambda: True)
    return "built without CUDA"


@pytest.fixture(params=[old_driver, no_kernels, cpu_build])
def cause(request, home, monkeypatch):
    machine_path(home).unlink()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(measuring, "_measure", lambda *_: CPU)
    with forked_workers():
        yield request.param(monkeypatch)


def test_an_unusable_gpu_is_named_and_not_remembered(home, model, command, cause):
    (run,) = train(home, model(), max_train=8)
    assert [cause in warning for warning in run.warnings] == [True]
    assert cause in measured_machine(home).gpu_fault
    assert not machine_path(home).exists()
    status, answer = command("rank", "demo", "--model", model(), "--device", "cuda")
    assert (status, cause in answer["error"]) == (1, True)


def test_a_slurm_job_that_holds_an_unusable_gpu_fails_unless_it_asked_for_the_cpu(
    home, model, monkeypatch, cause
):
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    (reason,) = work(home, plan(home, model()))
    assert ("holds a GPU" in reason, cause in reason, home.ids("runs")) == (True, True, [])
    assert train(home, model(), device="cpu", max_train=8)[0].warnings == ()


def test_a_gpu_that_was_hidden_on_purpose_is_no_fault(monkeypatch):
    cpu_build(monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert measuring.measure_machine().gpu_fault == ""


def test_steps_are_timed_on_a_cpu_and_the_estimate_follows_them(home, model, monkeypatch):
    cpu_build(monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    cpu = measuring.measure_machine().device("cpu")
    assert cpu.paces.keys() == {"fp32", cpu.best_precision}
    pace, study = cpu.pace("fp32"), plan(home, model(), layers="all", precision="fp32")
    assert min(pace.encoding, pace.tuning, pace.probing) > 0
    slow = replace(
        cpu, paces={"fp32": replace(pace, probing=pace.probing / 9, step_seconds=pace.step_seconds * 9)}
    )
    (usual,), (slower,) = estimate(home, study, cpu), estimate(home, study, slow)
    assert (slower.training / usual.training, slower.embedding) == pytest.approx((9, usual.embedding))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_remembered_gpu_that_no_longer_answers_is_measured_again(home):
    write_json(machine_path(home), Machine((Device("cuda", "GPU", 1, {"fp32": 1e4}), CPU)))
    assert "cuda" not in [device.kind for device in devices.this_machine(home).devices]


@pytest.mark.parametrize(
    ("gflops", "precision"),
    [
        ({"fp32": 4e3, "bf16": 2e3, "fp16": 3e4}, "fp16"),  # as on a T4
        ({"fp32": 5e4, "bf16": 6e5, "fp16": 6.5e5}, "bf16"),
        ({"fp32": 4e3, "bf16": 4e3, "fp16": 4.4e3}, "fp32"),
    ],
)
def test_fp16_is_taken_only_where_bf16_is_slow(gflops, precision):
    assert Device("cuda", "GPU", 1, gflops).best_precision == precision


def test_a_device_and_precision_are_checked_once(home, model, monkeypatch):
    checked, check = [], devices.check
    monkeypatch.setattr(devices, "check", lambda part, *rest: checked.append(part) or check(part, *rest))
    for seed in (0, 1):
        train(home, model(seed=seed), precision="bf16", max_train=8)
    train(home, model(), precision="fp32", max_train=8)  # what the others are held against
    assert checked == ["embedding", "probing"]


def spoil_vectors(patch):
    freeze = Arithmetic.freeze

    def spoiled(arithmetic, network):
        freeze(arithmetic, network)
        if arithmetic.precision != "fp32":
            next(p for name, p in network.named_parameters() if name.endswith("value.weight")).data.neg_()

    patch.setattr(Arithmetic, "freeze", spoiled)


def spoil_products(patch):
    matmul = Arithmetic.matmul
    patch.setattr(
        Arithmetic, "matmul", lambda a, *rest: matmul(a, *rest) * (1 if a.precision == "fp32" else 1.3)
    )


def spoil_gradients(patch):
    loss = BiaffineHead.loss

    def spoiled(head, vectors, *rest):
        return loss(head, vectors.detach() if torch.is_autocast_enabled("cpu") else vectors, *rest)

    patch.setattr(BiaffineHead, "loss", spoiled)


@pytest.mark.parametrize(
    ("spoil", "part", "method"),
    [
        (spoil_vectors, "embedding", "probe"),
        (spoil_products, "probing", "probe"),
        (spoil_gradients, "fine-tuning", "parser"),
    ],
)
def test_a_mismatch_with_the_cpu_gives_no_score_and_is_not_remembered(
    home, model, monkeypatch, spoil, part, method
):
    spoil(monkeypatch)
    (reason,) = work(home, plan(home, model(), precision="bf16", method=method))
    assert (f"in bf16 fails a test of {part}" in reason, home.ids("runs")) == (True, [])
    with pytest.raises(DeviceError):
        devices.require(home, CPU, "bf16", part)


def test_a_mismatch_stops_the_whole_study(home, model, command, monkeypatch):
    spoil_vectors(monkeypatch)
    with forked_workers():
        status, answer = command(
            "rank", "demo", "--precision", "bf16", "--model", model(), "--model", model("gpt2")
        )
    assert (status, ["fails a test" in each["error"] for each in answer["failed"]]) == (1, [True, True])
    assert len(list(home.study(answer["study"]).glob("task-*.log"))) == 1


def test_the_doctor_lists_its_checks_and_fails_with_one(command, monkeypatch):
    spoil_products(monkeypatch)
    monkeypatch.setattr("probing.cli.system.hub_answers", lambda: False)
    monkeypatch.setattr(devices, "_FAMILIES", ("llama",))
    with forked_workers():
        status, answer = command("doctor", "--check", "--device", "cpu")
    assert {tuple(check) for check in answer["checks"]} == {("name", "ok", "detail")}
    assert (status, len(answer["checks"])) == (1, 6)
    assert [check["name"] for check in answer["checks"] if not check["ok"]] == ["probing, bf16"]


def test_fine_tuning_in_fp16_scales_its_loss_and_learns_as_in_fp32(home, model):
    settings = {"method": "parser", "recipe": "robust", "epochs": 2, "max_train": 48}
    exact, half = (train(home, model(), precision=each, **settings)[0] for each in ("fp32", "fp16"))
    assert half.history["train_loss"] == pytest.approx(exact.history["train_loss"], rel=0.01)
    assert las([half]) == pytest.approx(las([exact]), abs=2)


def test_a_warning_of_the_encoders_pass_stays_with_its_cached_vectors(home, model, tmp_path):
    import transformers

    network = transformers.AutoModel.from_pretrained(model())
    network.encoder.layer[1].output.LayerNorm.weight.data.zero_()
    network.save_pretrained(tmp_path / "flat")
    for seed in (1, 2):
        work(home, study := plan(home, tmp_path / "flat", tokenizer=model(), seeds=(seed,), max_train=8))
        assert ["the same vector at layer 2" in text for text in runs_of(home, study)[0].warnings] == [True]


@pytest.mark.parametrize(("frozen", "attention"), [(True, "sdpa"), (False, "eager")])
def test_an_encoder_that_is_fine_tuned_on_apples_gpu_has_eager_attention(
    home, model, monkeypatch, frozen, attention
):
    def place(network, *_, **__):
        raise KeyboardInterrupt(network.config._attn_implementation)

    monkeypatch.setattr(loading, "place", place)
    with pytest.raises(KeyboardInterrupt, match=attention):
        loading.load_encoder(
            home, plan(home, model()).models[0], Arithmetic(torch.device("mps")), frozen=frozen
        )


@pytest.mark.parametrize("method", ["probe", "parser"])
def test_on_a_fast_gpu_the_estimate_goes_by_the_cost_of_a_step(home, model, method):
    study = plan(home, model(), method=method)
    quick, slow = (
        estimate(home, study, Device("cuda", "GPU", 1, {"fp32": 5e4}, each))[0] for each in (1e-5, 1e-3)
    )
    assert slow.training > 10 * quick.training
