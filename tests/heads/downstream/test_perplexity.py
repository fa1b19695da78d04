"""Batched pseudo-perplexity against a plain loop, and the command."""

import gzip
import json

import pytest
import torch

import probing
from benchmarks.perplexity import plain_loop
from probing.encoders.loading import load_masked_model
from probing.encoders.perplexity import perplexities
from probing.errors import InputError, ModelError
from probing.studies.models import resolve_models
from tests import tiny
from tests.encoders.test_vectors import CPU

FORMS = [sentence.forms for sentence in tiny.sentences(tiny.DEV)[:4]]


def loaded(home, folder):
    return load_masked_model(home, resolve_models(home, [folder])[0][folder], CPU)


@pytest.mark.parametrize("family", ["bert", "distilbert", "xlm-roberta", "albert", "modernbert"])
def test_it_equals_a_plain_loop_and_runs_the_output_layer_at_one_position(home, model, family):
    network, splitter, limit = loaded(home, model(family, masked=True))
    for parameter in network.parameters():
        parameter *= 3 if parameter.ndim > 1 else 1  # or every piece is as likely as any other
    expected = [plain_loop(network, splitter.tokenizer, " ".join(forms)) for forms in FORMS]
    positions = set()
    network.get_output_embeddings().register_forward_hook(lambda _, __, out: positions.add(out.shape[1]))
    assert perplexities(network, splitter, limit, CPU, FORMS) == pytest.approx(expected, rel=1e-4)
    assert positions == {1}
    assert len({round(value) for value in expected}) > 1


def test_two_lanes_give_the_same_as_one(home, model, monkeypatch):
    monkeypatch.setattr("probing.encoders.perplexity.subword_budget", lambda _: 100)
    parts, threads = loaded(home, model(masked=True)), torch.get_num_threads()
    found = []
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            found.append(perplexities(*parts, CPU, FORMS))
    finally:
        torch.set_num_threads(threads)
    assert found[0] == pytest.approx(found[1], rel=1e-6)


def test_a_batch_that_does_not_fit_goes_through_in_parts(home, model):
    network, *parts = loaded(home, model(masked=True))
    expected, room = perplexities(network, *parts, CPU, FORMS), [3]

    def small_memory(_module, _args, kwargs):
        if len(kwargs["input_ids"]) > room[0]:
            raise torch.OutOfMemoryError

    network.register_forward_pre_hook(small_memory, with_kwargs=True)
    assert perplexities(network, *parts, CPU, FORMS) == pytest.approx(expected, rel=1e-5)
    room[0] = 0
    with pytest.raises(torch.OutOfMemoryError):
        perplexities(network, *parts, CPU, FORMS)


def test_every_piece_of_a_long_text_is_masked_once(home, model):
    network, splitter, limit = loaded(home, model(positions=40, masked=True))
    text, masks = sum(FORMS, ()), []

    def count(_module, _args, kwargs):
        masks.extend((kwargs["input_ids"] == splitter.tokenizer.mask_token_id).sum(1).tolist())

    network.register_forward_pre_hook(count, with_kwargs=True)
    perplexities(network, splitter, limit, CPU, [text])
    assert masks == [1] * len(splitter.split([text])[0].ids)
    assert len(masks) > limit


def test_a_model_without_its_output_layer_is_refused(home, model, tmp_path):
    with pytest.raises(ModelError, match="no mask token"):
        loaded(home, model())
    folder = tiny.save_model(tmp_path / "bare", masked=True)
    loaded(home, str(folder))[0].base_model.save_pretrained(folder)
    with pytest.raises(ModelError, match="without its masked-word output layer"):
        loaded(home, str(folder))


def test_a_tokenizer_with_more_pieces_than_the_model_is_refused(home, tmp_path):
    folder = tiny.save_model(tmp_path / "cut", masked=True)
    network = loaded(home, str(folder))[0]
    network.resize_token_embeddings(20)
    network.save_pretrained(folder)
    with pytest.raises(ModelError, match="do not belong together"):
        loaded(home, str(folder))


def test_keep_writes_the_cleanest_rows_as_they_were(command, model, tmp_path):
    rows = [
        json.dumps({"premise": " ".join(forms), "hypothesis": "It is.", "id": n})
        for n, forms in enumerate(FORMS)
    ]
    (file := tmp_path / "pairs.jsonl").write_text("\n".join(rows))
    words = ["perplexity", file, "--model", model(masked=True)]
    status, everything = command(*words)
    assert (status, everything["sentences"][0]["text"]) == (0, " ".join(FORMS[0]) + " It is.")
    best = sorted(sorted(range(4), key=lambda at: everything["sentences"][at]["perplexity"])[:2])
    status, answer = command(*words, "--keep", 2, "--out", tmp_path / "kept.jsonl")
    assert answer["sentences"] == [everything["sentences"][at] for at in best]
    assert (tmp_path / "kept.jsonl").read_text().splitlines() == [rows[at] for at in best]
    assert command(*words, "--keep", 2, "--out", file)[0] == 2
    command(*words, "--keep", 2, "--out", packed := tmp_path / "kept.jsonl.gz")
    assert gzip.decompress(packed.read_bytes()) == (tmp_path / "kept.jsonl").read_bytes()


def test_the_function_takes_any_iterable_of_texts_and_nothing_else(home, model):
    texts = [" ".join(forms) for forms in FORMS[:2]]
    assert list(probing.perplexity(iter(texts), model(masked=True), home=home.root)["text"]) == texts
    for bad in (" ", float("nan")):
        with pytest.raises(InputError, match="index 2"):
            probing.perplexity([*texts, bad], model(masked=True), home=home.root)
