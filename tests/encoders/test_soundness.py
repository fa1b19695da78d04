"""Vectors that are not finite stop every job, and constant ones are warned of."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.loading import load_splitter
from probing.encoders.soundness import check_vectors
from probing.encoders.subwords import Subwords
from probing.errors import NotFiniteError, TreeprobeWarning
from probing.studies.models import resolve_models
from probing.worker import predicting
from tests import tiny
from tests.encoders.test_vectors import CPU, FORMS, encoder_of, fast
from tests.training import plan, train, work


def altered(model, tmp_path, name, rows, value):
    folder = Path(shutil.copytree(model(), tmp_path / "copy"))
    weights = {key: tensor.clone() for key, tensor in load_file(folder / "model.safetensors").items()}
    weights[name][rows] = value
    save_file(weights, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize("method", ["probe", "frozen-parser", "parser"])
def test_a_bad_vector_that_only_dev_uses_fails_the_task(home, model, tmp_path, method):
    splitter = load_splitter(home, resolve_models(home, [model()])[0][model()])
    seen, scored = (
        {int(i) for each in splitter.split([s.forms for s in tiny.sentences(path)]) for i in each.ids}
        for path in (tiny.TRAIN, tiny.DEV)
    )
    folder = altered(model, tmp_path, "embeddings.word_embeddings.weight", min(scored - seen), torch.nan)
    (reason,) = work(home, plan(home, folder, method=method, epochs=1))
    assert "not finite" in reason


@pytest.mark.parametrize("options", [{}, {"method": "parser", "keep_weights": True}])
def test_a_bad_vector_gives_no_tree_and_no_distance(home, model, tmp_path, options):
    folder = altered(model, tmp_path, "embeddings.position_embeddings.weight", 250, torch.nan)
    (run,) = train(home, folder, epochs=1, **options)
    with pytest.raises(NotFiniteError):
        list(predicting.predict(home, run.id, [["a"] * 252], "cpu"))
    if not options:
        with pytest.raises(NotFiniteError):
            predicting.distances(home, run.id, ["a"] * 252, "cpu")


def test_a_vector_too_large_for_fp16_is_named_as_overflow():
    vectors, sentence = (
        torch.tensor([[[1.0, -70_000.0]]]),
        Subwords(torch.ones(1).numpy(), torch.ones(1).numpy()),
    )
    check_vectors(
        vectors[:, [0, 0]] * torch.tensor([[1], [2]]), [sentence], [3], "m", torch.bfloat16, tuned=False
    )
    with pytest.raises(NotFiniteError, match=r"overflow fp16\. Use --precision bf16 or fp32"):
        check_vectors(vectors, [sentence], [3], "m", torch.float16, tuned=False)


def test_constant_vectors_are_warned_of(home, model, tmp_path):
    folder = altered(model, tmp_path, "encoder.layer.1.output.LayerNorm.weight", slice(None), 0)
    encoder = encoder_of(home, str(folder))
    fast(encoder, FORMS, [1])
    with pytest.warns(TreeprobeWarning, match="same vector at layer 2"):
        fast(encoder, FORMS, [2])


def test_a_model_that_overflows_fp16_is_refused_there_and_works_in_bf16(home, model, tmp_path):
    folder = str(altered(model, tmp_path, "encoder.layer.1.output.LayerNorm.bias", 0, 1e5))
    assert fast(encoder_of(home, folder, Arithmetic(CPU.device, "bf16")), FORMS, [2]).isfinite().all()
    with pytest.raises(NotFiniteError, match="overflow fp16"):
        fast(encoder_of(home, folder, Arithmetic(CPU.device, "fp16")), FORMS, [2])
