"""A model that would give wrong vectors, or run code, is refused in one sentence."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from probing.encoders.loading import load_encoder, load_masked_model
from probing.studies.models import resolve_models, twin
from tests.encoders.test_vectors import CPU
from tests.training import las, plan, train, work


@pytest.fixture
def folder(model, tmp_path):
    return Path(shutil.copytree(model(), tmp_path / "copy"))


def reason(home, folder):
    study = plan(home, folder)
    (text,) = [failure.error for failure in study.failed] or work(home, study)
    assert "\n" not in text
    return text


def drop_weights(folder, part):
    weights = load_file(folder / "model.safetensors")
    save_file({k: v.clone() for k, v in weights.items() if part not in k}, folder / "model.safetensors")


def test_missing_encoder_weights_are_refused(home, folder):
    drop_weights(folder, "layer.1.output")
    assert "lacks 4 of its encoder's weights" in reason(home, folder)


def test_a_missing_pooler_is_fine(home, folder, model):
    drop_weights(folder, "pooler")
    assert las(train(home, folder)) == las(train(home, model()))


def test_a_cut_weights_file_is_refused(home, folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:20_000])
    assert "weights of copy cannot be loaded" in reason(home, folder)


def test_a_folder_without_weights_is_refused(home, folder):
    (folder / "model.safetensors").unlink()
    assert "no PyTorch weights" in reason(home, folder)


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_the_weights_never_runs(home, folder, tmp_path):
    (folder / "model.safetensors").unlink()
    torch.save({"weight": Toucher(tmp_path / "ran")}, folder / "pytorch_model.bin")
    assert "pickled code" in reason(home, folder)
    assert not (tmp_path / "ran").exists()


def test_a_models_own_code_never_runs_unasked(home, folder, tmp_path):
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    assert "--trust-remote-code" in reason(home, folder)
    assert not (tmp_path / "ran").exists()


def test_a_model_with_shortened_layers_is_refused_by_name(home, folder):
    (folder / "config.json").write_text(json.dumps({"model_type": "funnel"}))
    assert "Funnel" in reason(home, folder)


def test_a_tokenizer_serves_a_model_without_one(home, model):
    bare = model(with_tokenizer=False)
    assert "--tokenizer" in reason(home, bare)
    assert las(train(home, bare, tokenizer=model())) == las(train(home, model()))


def test_a_tokenizer_of_another_model_is_refused(home, model):
    study = plan(home, model(with_tokenizer=False), tokenizer=model("gpt2"))
    assert "do not belong together" in work(home, study)[0]


def test_no_network_asks_the_hub_for_kernels(home, model, monkeypatch):
    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    (found,) = resolve_models(home, [model(masked=True)])[0].values()
    networks = [
        load_encoder(home, each, CPU, frozen=False).network for each in (found, twin(found, "random"))
    ]
    networks.append(load_masked_model(home, found, CPU)[0])
    assert [network.train().use_kernels for network in networks] == [False] * 3


def test_a_frozen_gpt2_has_linear_layers_in_the_asked_precision(home, model):
    spec = plan(home, model("gpt2")).tasks[0].model
    network = load_encoder(home, spec, replace(CPU, precision="bf16")).network
    assert {p.dtype for p in network.h.parameters() if p.ndim == 2} == {torch.bfloat16}
