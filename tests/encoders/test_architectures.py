"""Every architecture in the tables of docs/models.md behaves as they say."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import transformers

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.loading import load_encoder
from probing.errors import ModelError, TreeprobeWarning
from probing.store.caches.embeddings import entry_key
from probing.store.records import ONCE_MISREAD, Part
from probing.studies.models import resolve_models
from tests.encoders import zoo
from tests.encoders.test_vectors import CPU, FORMS, fast

SENTENCES = [forms[:words] for forms, words in zip(FORMS, (9, 3, 6), strict=False)]
LAYERS = list(range(zoo.LAYERS + 1))
_PAGE = (Path(__file__).parents[2] / "docs" / "models.md").read_text()
_ROWS = re.findall(
    r"^\| (.+?) \| (.+) \|$", _PAGE.split("## Architectures")[1].split("\n## ")[0], re.MULTILINE
)
LISTED = {family: kind for kind, cell in _ROWS for family in re.findall(r"`([\w-]+)`", cell)}
REFUSED = [family for family, kind in LISTED.items() if kind.startswith("Refused")]


def resolved(home, text):
    models, failed = resolve_models(home, [text])
    if failed:
        raise ModelError(failed[0].error)
    return models[text]


def test_the_list_is_long_and_has_the_hard_cases():
    hard = "gemma3 mistral3 qwen3_5 t5gemma marian opt xmod mamba rwkv fnet convbert"
    assert len(LISTED) - len(REFUSED) >= 60
    assert {*hard.split(), *ONCE_MISREAD} <= LISTED.keys() - REFUSED


@pytest.mark.parametrize("family", [family for family in LISTED if family not in REFUSED])
def test_vectors_equal_the_plain_forward_pass(home, tmp_path, family):
    folder, kind = zoo.save(tmp_path / family, family, torch.bfloat16), LISTED[family]
    model = resolved(home, folder)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        whole, cut = load_encoder(home, model, CPU), load_encoder(home, model, CPU, deepest=2)
    network = zoo.published_class(family).from_pretrained(folder, dtype=torch.float32, use_kernels=False)
    expected = zoo.plain_words(network, whole.splitter, SENTENCES)
    torch.testing.assert_close(fast(whole, SENTENCES, LAYERS), expected, atol=5e-5, rtol=1e-4)
    torch.testing.assert_close(fast(cut, SENTENCES, [2]), expected[[2]], atol=5e-5, rtol=1e-4)
    assert cut.parameters == whole.parameters
    replace(CPU, onednn=torch.backends.mkldnn.is_available()).freeze(
        cut.network
    )  # other kernels, other rounding
    assert (fast(cut, SENTENCES, [2]) - expected[[2]]).norm() < 1e-4 * expected[2].norm()

    assert (whole.padded, whole.tap.stops_early) == ("padding" not in kind, "early" not in kind)
    assert any(each.category is TreeprobeWarning for each in caught) == kind.startswith("Slower")
    first, second = (fast(whole, [["a", "b", last]], [zoo.LAYERS])[0, :2] for last in "cd")
    assert model.causal == torch.allclose(first, second, atol=1e-6) == kind.startswith("Causal")


@pytest.mark.parametrize("family", REFUSED)
def test_others_are_refused_by_name(home, tmp_path, family):
    folder = zoo.save(tmp_path / "model", family)
    with pytest.raises(ModelError, match=f"(?i){family}"):
        load_encoder(home, resolved(home, folder), CPU)


@pytest.mark.parametrize("stored", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize("family", ["bert", "gemma3", "gpt2", "layoutlm", "marian", "rwkv", "xmod"])
def test_bf16_vectors_are_those_of_a_model_loaded_in_fp32_and_then_cast(home, tmp_path, family, stored):
    model, half = resolved(home, zoo.save(tmp_path / family, family, stored)), Arithmetic(CPU.device, "bf16")
    cast = load_encoder(home, model, CPU, frozen=False)
    assert {weight.dtype for weight in cast.network.parameters()} == {torch.float32}
    half.freeze(cast.network)
    cast.arithmetic = half
    assert torch.equal(
        fast(load_encoder(home, model, half), SENTENCES, LAYERS), fast(cast, SENTENCES, LAYERS)
    )


@pytest.mark.parametrize("family", ["convbert", "bert"])
def test_the_check_decides_alike_in_bf16(home, tmp_path, family):
    model = resolved(home, zoo.save(tmp_path / family, family))
    with warnings.catch_warnings(action="ignore"):
        assert load_encoder(home, model, Arithmetic(CPU.device, "bf16")).padded == (family == "bert")


def test_a_network_whose_sentences_mix_is_refused(home, tmp_path, monkeypatch):
    block = transformers.models.bert.modeling_bert.BertOutput
    monkeypatch.setattr(block, "forward", lambda _self, _inner, states: states + states.sum(0))
    with pytest.raises(ModelError, match=r"architecture bert\) gives other vectors in a batch"):
        load_encoder(home, resolved(home, zoo.save(tmp_path / "mixing", "bert")), CPU)


def test_what_was_stored_from_a_misread_model_is_never_used_again(home, tmp_path):
    mamba, bert = (resolved(home, zoo.save(tmp_path / family, family)) for family in ("mamba", "bert"))
    assert bert.identity == (bert.weights.identity, bert.tokenizer.identity, "")
    stored, part = replace(mamba, reading=1), Part("", "", "", 1, 1)
    as_released = replace(stored, family="")
    assert len({entry_key(each, part, "fp32") for each in (mamba, stored, as_released)}) == 3
    with pytest.raises(ModelError, match="wrong vectors"):
        load_encoder(home, stored, CPU)
