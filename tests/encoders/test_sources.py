"""Models that are more than one folder of weights: adapters, languages, and tokenizers of their own kind."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
import transformers

from probing.encoders.loading import load_encoder, load_splitter, placement
from probing.errors import ModelError, NotFiniteError
from probing.settings import TRUST_VARIABLE
from probing.store.inputs.model_files import could_be_path, pin, tokenizer_folder
from probing.studies.models import pinned_text, twin
from tests.encoders import zoo
from tests.encoders.test_architectures import LAYERS, SENTENCES, resolved
from tests.encoders.test_vectors import CPU, fast
from tests.store.test_hub import COMMITS, hub  # noqa: F401
from tests.training import train


def adapt(base, folder, kind=transformers.AutoModel, task=None, seed=0, **options):
    import peft

    torch.manual_seed(seed)
    config = peft.LoraConfig(task_type=task, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(kind.from_pretrained(base, dtype=torch.float32, **options), config).eval()
    adapted.save_pretrained(folder)
    return adapted.get_base_model()


@pytest.fixture
def base(tmp_path):
    return zoo.save(tmp_path / "base", "llama", torch.bfloat16)


@pytest.mark.parametrize(
    ("kind", "task", "options"),
    [
        (transformers.AutoModel, "FEATURE_EXTRACTION", {}),
        (transformers.AutoModelForCausalLM, "CAUSAL_LM", {}),
        (transformers.AutoModelForCausalLM, None, {}),
        (transformers.AutoModelForSequenceClassification, "SEQ_CLS", {"num_labels": 5}),
    ],
)
def test_an_adapter_gives_the_vectors_of_the_adapted_model(home, base, tmp_path, kind, task, options):
    unmerged = adapt(base, tmp_path / "lora", kind, task, **options)
    encoder = load_encoder(home, resolved(home, str(tmp_path / "lora")), CPU)
    found = fast(encoder, SENTENCES, LAYERS)
    torch.testing.assert_close(
        found, zoo.plain_words(unmerged, encoder.splitter, SENTENCES), atol=5e-5, rtol=1e-4
    )
    assert not torch.allclose(found, fast(load_encoder(home, resolved(home, base), CPU), SENTENCES, LAYERS))


def test_an_adapter_trains_and_is_known_by_its_own_weights_and_its_bases(home, base, tmp_path):
    folder = str(tmp_path / "lora")
    adapt(base, folder)
    (run,) = train(home, folder, method="parser", epochs=1)
    assert (run.model.base.source, run.model.causal) == (base, True)
    adapt(base, folder, seed=1)
    other_adapter = resolved(home, folder)
    zoo.save(base, "llama")
    assert len({each.identity for each in (run.model, other_adapter, resolved(home, folder))}) == 3


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"target_modules": ["q_proj", "k_proj"]}, "does not fit its base model"),
        ({"peft_type": "PREFIX_TUNING"}, "Only LoRA"),
        ({"base_model_name_or_path": "./gone"}, "no folder ./gone"),
        ({}, r"treeprobe\[lora\]"),
    ],
)
def test_an_adapter_that_cannot_be_applied_is_refused(home, base, tmp_path, monkeypatch, change, reason):
    adapt(base, tmp_path / "lora")
    path = tmp_path / "lora" / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    if not change:
        monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(ModelError, match=reason):
        load_encoder(home, resolved(home, str(path.parent)), CPU)


def test_an_adapter_from_the_hub_may_not_name_a_folder_as_its_base(home, base, tmp_path, hub):  # noqa: F811
    adapt(base, tmp_path / "lora")
    hub.folders[COMMITS["main"]] = tmp_path / "lora"
    with pytest.raises(ModelError, match="names no usable base model"):
        resolved(home, "some/tiny")


def test_x_mod_reads_the_language_that_is_named_and_guesses_none(home, tmp_path, monkeypatch):
    folder = zoo.save(tmp_path / "xmod", "xmod", default_language=None)
    for typed in (folder, f"{folder}+lang-fr_XX"):
        with pytest.raises(ModelError, match=r"needs a language, as in .*\+lang-en_XX\. It has en_XX, de_DE"):
            resolved(home, typed)
    english, german = (resolved(home, f"{folder}+lang-{code}+uncased") for code in ("en_XX", "de_DE"))
    assert english.identity != german.identity
    assert resolved(home, pinned_text(german)) == german
    network = transformers.AutoModel.from_pretrained(folder)
    network.set_default_language("de_DE")
    encoder = load_encoder(home, german, CPU)
    torch.testing.assert_close(
        fast(encoder, SENTENCES, LAYERS), zoo.plain_words(network, encoder.splitter, SENTENCES)
    )
    assert load_encoder(home, twin(german, "random"), CPU).network.config.default_language == "de_DE"
    monkeypatch.chdir(tmp_path)
    assert could_be_path("xmod+lang-de_DE")


def test_a_language_is_refused_for_a_model_without_any(home, model):
    with pytest.raises(ModelError, match="leave out"):
        resolved(home, f"{model()}+lang-de_DE")


def test_further_files_of_a_tokenizer_are_fetched_and_leave_a_folders_hash_alone(home, model, tmp_path, hub):  # noqa: F811
    folder = Path(shutil.copytree(model(), tmp_path / "copy"))
    before, further = pin(home, str(folder)), {"entity_vocab.json", "dict.txt", "source.spm"}
    for name in further:
        (folder / name).write_text("{}")
    assert pin(home, str(folder)) == before
    hub.folders[COMMITS["main"]] = folder
    assert further <= {path.name for path in tokenizer_folder(home, pin(home, "some/tiny")).iterdir()}


def test_a_tokenizers_own_code_is_fetched_and_run_only_when_trusted(home, model, tmp_path, monkeypatch, hub):  # noqa: F811
    folder = Path(shutil.copytree(model(), tmp_path / "copy"))
    (folder / "own.py").write_text(
        "from transformers import PreTrainedTokenizerFast\nclass Own(PreTrainedTokenizerFast): pass\n"
    )
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    settings |= {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": [None, "own.Own"]}}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    hub.folders[COMMITS["main"]] = folder
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr("transformers.tokenization_utils_base.list_repo_templates", lambda *_, **__: [])
    found = resolved(home, "some/tiny")
    assert type(load_splitter(home, found).tokenizer).__name__ != "Own"
    monkeypatch.setenv(TRUST_VARIABLE, "1")
    assert type(load_splitter(home, found).tokenizer).__name__ == "Own"


def test_a_random_control_has_the_weights_of_seed_zero(home, model):
    control = twin(resolved(home, model()), "random")
    found = load_encoder(home, control, CPU).network.state_dict()
    torch.manual_seed(0)
    expected = transformers.AutoModel.from_config(transformers.AutoConfig.from_pretrained(model()))
    torch.testing.assert_close(found, expected.state_dict(), atol=0, rtol=0)


def test_a_layer_that_was_not_loaded_gives_no_vectors(home, model):
    with pytest.raises(NotFiniteError):
        fast(load_encoder(home, resolved(home, model()), CPU, deepest=1), SENTENCES, [2])


def test_weights_that_were_wrongly_left_out_are_loaded_after_all(home, model, monkeypatch):
    found = resolved(home, model())
    expected = fast(load_encoder(home, found, CPU), SENTENCES, [1])
    monkeypatch.setattr(placement, "module_lists", lambda network: [network.encoder.layer[::-1]])
    assert torch.equal(fast(load_encoder(home, found, CPU, deepest=1), SENTENCES, [1]), expected)


def test_a_model_that_does_not_fit_says_what_it_needs_and_may_fit_with_fewer_layers(home, model, monkeypatch):
    found = resolved(home, model())
    room = 4 * load_encoder(home, found, CPU).parameters - 1
    monkeypatch.setattr(placement, "free_memory", lambda _device: room)
    with pytest.raises(
        ModelError, match=r"needs [\d.]+ GB for its weights up to layer 3, and the cpu device has"
    ):
        load_encoder(home, found, CPU)
    assert load_encoder(home, found, CPU, deepest=2).tap.stops_early
