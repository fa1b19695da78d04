"""Parsers as runs: they learn, resume, predict, and give valid trees."""

import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from udtools.validator import Validator

from probing.corpus.evaluation import evaluate_files
from probing.corpus.formats.conllu.writer import predicted_text
from probing.encoders.arithmetic import Arithmetic
from probing.errors import InputError
from probing.heads.biaffine.scorer import BiaffineHead, Padding
from probing.methods.recipes import PARSER_RECIPES
from probing.store.opening import open_home
from probing.training import tuning
from probing.worker.predicting import predict
from tests import tiny
from tests.training import plan, remember_cpu, runs_of, train, work

QUICK = {"recipe": "robust", "epochs": 3, "max_train": 48}


def predicted_file(home, run, folder):
    def parse(sentences):
        return list(predict(home, run.id, [sentence.forms for sentence in sentences], "cpu"))

    (folder / "out.conllu").write_text(
        predicted_text(tiny.DEV.read_bytes(), "dev", parse)[0], encoding="utf-8"
    )
    return folder / "out.conllu"


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "parser", "keep_weights": True} | QUICK,
        {"method": "parser", "keep_weights": True, "precision": "bf16", "max_train": 16, "epochs": 2},
        {"method": "frozen-parser"} | QUICK,
        {"method": "probe", "layers": "mix"},
        {"method": "probe", "recipe": "robust", "max_train": 32},
    ],
)
def test_predicted_files_are_valid_trees_and_score_as_the_run_did(home, model, tmp_path, settings):
    (run,) = train(home, model(), **settings)
    path = predicted_file(home, run, tmp_path)
    assert evaluate_files(tiny.DEV, path)[0].items() <= run.scores["dev"].items()
    output = io.StringIO()
    assert Validator(lang="en", level=2, output=output).validate_files([str(path)]).passed(), (
        output.getvalue()
    )
    assert not home.checkpoint(run.id).exists()


def test_fine_tuning_lowers_the_loss_and_keeps_only_the_best_seed(home, model, tmp_path):
    runs = train(home, model(), method="parser", **QUICK | {"seeds": (1, 2)})
    run = min(reversed(runs), key=lambda each: each.scores["dev"]["las"])
    losses = run.history["train_loss"]
    assert losses[0] > losses[1] > losses[2]
    with pytest.raises(InputError, match="--keep-weights"):
        predicted_file(home, run, tmp_path)


@pytest.mark.parametrize(("epochs", "changed"), [(1, [True]), (2, [False, True])])
def test_the_papers_recipe_freezes_the_encoder_first_but_never_throughout(
    home, model, monkeypatch, epochs, changed
):
    name, seen = "encoder.layer.0.output.dense.weight", []
    before = load_file(f"{model()}/model.safetensors")[name]
    monkeypatch.setattr(tuning, "_SAVED_BYTES_A_SECOND", np.inf)
    monkeypatch.setattr(
        tuning, "save", lambda _, named, *__: seen.append(not named[f"encoder.{name}"].equal(before))
    )
    train(home, model(), method="parser", epochs=epochs, max_train=32)
    assert seen == changed


def test_a_batch_that_runs_out_of_memory_goes_through_in_parts(home, model, monkeypatch):
    loss, sizes = BiaffineHead.loss, []

    def limited(head, vectors, padding, *gold):
        if len(padding.lengths) > 4:
            raise torch.OutOfMemoryError("CUDA out of memory")
        sizes.append(len(padding.lengths))
        return loss(head, vectors, padding, *gold)

    monkeypatch.setattr(BiaffineHead, "loss", limited)
    train(home, model(), method="parser", **QUICK | {"epochs": 1})
    assert sizes == [4] * 12


@pytest.mark.parametrize(("damaged", "epochs_run"), [(False, [2]), (True, [0, 1, 2])])
def test_a_stopped_parser_goes_on_from_its_last_epoch(
    home, model, tmp_path, monkeypatch, damaged, epochs_run
):
    monkeypatch.setattr(tuning, "_SAVED_BYTES_A_SECOND", np.inf)
    (alone,) = train(remember_cpu(open_home(tmp_path / "other")), model(), method="parser", **QUICK)
    study, batches_of, seen = plan(home, model(), method="parser", **QUICK), tuning.batches_of, []

    def watched(sizes, batch, seed, epoch):
        seen.append(epoch)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return batches_of(sizes, batch, seed, epoch)

    monkeypatch.setattr(tuning, "batches_of", watched)
    with pytest.raises(KeyboardInterrupt):
        work(home, study)
    if damaged:
        (path,) = home.checkpoint(alone.id).iterdir()
        path.write_bytes(path.read_bytes()[:-4000] + b"\x01" * 4000)
    assert work(home, study) == [""]
    (resumed,) = runs_of(home, study)
    assert seen[3:] == epochs_run
    assert (resumed.history, resumed.scores) == (alone.history, alone.scores)


def test_epochs_that_are_short_beside_a_checkpoint_write_none(home, model, monkeypatch):
    monkeypatch.setattr(tuning, "_SAVED_BYTES_A_SECOND", 1)
    monkeypatch.setattr(tuning, "save", lambda *_: pytest.fail("a checkpoint was written"))
    assert train(home, model(), method="parser", **QUICK)[0].epochs == QUICK["epochs"]


def test_a_loss_that_is_no_number_gets_a_plain_message(home, model, monkeypatch):
    loss = BiaffineHead.loss
    monkeypatch.setattr(BiaffineHead, "loss", lambda *arguments: loss(*arguments) * torch.nan)
    assert (
        "no longer a number in epoch 1" in work(home, plan(home, model(), method="frozen-parser", **QUICK))[0]
    )


def test_the_robust_recipe_moves_a_bilinear_form_by_the_rate_over_the_root_of_its_width():
    """AdamW's first step moves each weight by its rate."""
    head = BiaffineHead(64, 3, norm=True)
    recipe = replace(PARSER_RECIPES["robust"], epochs=1, clip=None)
    parameters = tuning.trainable(head, None, recipe)
    before = {name: each.detach().clone() for name, each in parameters.items()}

    def loss(_):
        return sum(each.sum() for each in parameters.values())

    tuning.tune(parameters, loss, np.ones(1), 1, recipe, 1, Arithmetic(torch.device("cpu")))
    moved = {name: (before[name] - each).mean().item() for name, each in parameters.items()}
    found = [moved[f"head.{name}.weight"] for name in ("roles", "label_alone", "arc", "label")]
    assert found == pytest.approx([1e-3, 1e-3, 1e-3 / 8, 1e-3 / 16], rel=0.01)


@pytest.mark.parametrize(
    ("recipe", "width", "rate"),
    [("robust", 128, 1e-4), ("robust", 384, 1e-4), ("robust", 768, 5e-5), ("paper", 768, 3.8e-5)],
)
def test_the_robust_recipe_gives_a_wider_encoder_a_lower_rate(home, model, monkeypatch, recipe, width, rate):
    """At 1e-4, XLM-R base can collapse."""
    step, rates = torch.optim.AdamW.step, []

    def watched(optimiser, *rest):
        rates.append(optimiser.param_groups[-1]["lr"])
        return step(optimiser, *rest)

    monkeypatch.setattr(torch.optim.AdamW, "step", watched)
    train(home, model(hidden_size=width), method="parser", recipe=recipe, epochs=1, max_train=8, max_dev=4)
    assert rates == pytest.approx([rate])


def test_the_robust_recipe_gives_an_encoder_no_pull_that_all_words_of_a_sentence_share(
    home, model, monkeypatch
):
    """XLM-R follows such a pull until its words are all alike."""
    loss, shares = BiaffineHead.loss, []

    def watched(head, vectors, padding, *gold):
        def note(gradient):
            shared = torch.stack([own.sum(0) for own in gradient.split(padding.lengths.tolist())])
            shares.append((shared.norm() / gradient.norm()).item())

        vectors.register_hook(note)
        return loss(head, vectors, padding, *gold)

    monkeypatch.setattr(BiaffineHead, "loss", watched)
    train(home, model(), method="parser", **QUICK | {"epochs": 1})
    assert shares == pytest.approx([0] * 3, abs=1e-4)


def test_a_centred_head_parses_a_sentence_alike_in_any_batch():
    torch.manual_seed(0)
    head, lengths = BiaffineHead(16, 7, norm=True, centred=True).eval(), np.array([9, 1, 2, 30])
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    vectors, cpu = torch.randn(lengths.sum(), 16), Arithmetic(torch.device("cpu"))
    with torch.no_grad():
        together = head.parse(vectors, Padding(lengths, cpu))
        alone = [head.parse(own, Padding(np.array([len(own)]), cpu)) for own in vectors.split([*lengths])]
    for found, parts in zip(together, zip(*alone, strict=True), strict=True):
        assert found == pytest.approx(np.concatenate(parts), abs=1e-4)


def test_a_settled_head_gives_the_same_trees_and_probabilities():
    torch.manual_seed(0)
    head, lengths = BiaffineHead(16, 7, norm=True).eval(), np.array([9, 1, 30, 4])
    for parameter in (head.arc.weight, head.label.weight):
        torch.nn.init.normal_(parameter, std=0.1)
    vectors, padding = torch.randn(lengths.sum(), 16), Padding(lengths, Arithmetic(torch.device("cpu")))
    with torch.no_grad():
        expected = head.parse(vectors, padding)
        stored, state = tuning.trainable(head, None, None).keys(), torch.get_rng_state()
        head.settle()
        found = head.parse(vectors, padding)
    assert len(set(expected[1])) > 3
    assert head.by_head is not None
    assert tuning.trainable(head, None, None).keys() == stored
    assert torch.equal(torch.get_rng_state(), state)
    for own, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, other, atol=1e-5)
