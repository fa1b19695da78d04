"""`probing.embed`, and a file of vectors in the place of a model."""

import h5py
import numpy as np
import pytest

import probing
from probing.analysis.results import load_results
from probing.request import Source
from probing.store.opening import open_home
from probing.store.runs import load_array
from tests import tiny
from tests.training import plan, remember_cpu, train, work

TRAIN, DEV = tiny.sentences(tiny.TRAIN), tiny.sentences(tiny.DEV)


@pytest.fixture(scope="module")
def vectors(model, tmp_path_factory):
    home = remember_cpu(open_home(tmp_path_factory.mktemp("home")))
    with pytest.warns(UserWarning, match="model-labelled"):
        return probing.embed("demo", model(), home=home.root)


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file["sentence_to_index"] = "{}"
        for number, array in enumerate(arrays):
            file[str(number)] = array
    return path


@pytest.mark.parametrize(
    "settings",
    [{"layers": "all,mix"}, {"max_train": 40, "max_dev": 10}, {"method": "frozen-parser", "epochs": 1}],
)
def test_they_give_the_models_own_trees(home, model, vectors, tmp_path, settings):
    assert [each.shape[1] for each in vectors] == list(map(len, TRAIN + DEV))
    np.savez(tmp_path / "all.npz", *vectors)
    train_file, dev_file = (
        write_hdf5(tmp_path / f"{name}.hdf5", own)
        for name, own in (("train", vectors[: len(TRAIN)]), ("dev", vectors[len(TRAIN) :]))
    )
    runs = train(home, model(), f"A={tmp_path}/all.npz", f"B={train_file},{dev_file}", **settings)
    own, first, second = np.split(np.stack([load_array(home, run, "dev", "heads") for run in runs]), 3)
    assert own.tolist() == first.tolist() == second.tolist()


def test_one_layer_needs_no_axis_and_a_test_set_follows_dev(home, vectors, tmp_path):
    np.savez(
        tmp_path / "a.npz", **{str(at): each[1] for at, each in enumerate(vectors + vectors[len(TRAIN) :])}
    )
    study = plan(home, f"A={tmp_path}/a.npz", source=Source("demo", test=str(tiny.DEV)))
    assert work(home, study) == [""]
    (run,) = (result.run for result in load_results(home, study).runs)
    assert (run.layer, run.scores["test"]) == (0, run.scores["dev"])
    assert "A=" in study.request.command()


def test_counts_that_do_not_match_are_refused(home, vectors, tmp_path):
    def planned(arrays, **settings):
        np.savez(tmp_path / "a.npz", *arrays)
        return plan(home, f"A={tmp_path}/a.npz", **settings)

    cut = [each[:, 1:] if at == len(TRAIN) + 2 else each for at, each in enumerate(vectors)]
    with pytest.raises(
        probing.InputError, match=f"demo-dev.conllu, line {DEV[2].line}: .* has {len(DEV[2])} words"
    ):
        planned(cut)
    with pytest.raises(probing.InputError, match=f"has {len(TRAIN)} sentences"):
        planned(vectors[: len(TRAIN)])
    with pytest.raises(probing.InputError, match="file of vectors"):
        planned(vectors, method="parser")
    assert "sentence 1 has 1 layers" in planned([vectors[0], vectors[1][0]]).failed[0].error
    assert "not all numbers" in work(home, planned([vectors[0] * np.nan, *vectors[1:]]))[0]
    (tmp_path / "b.npz").write_text("words")
    assert "cannot be read as word vectors" in plan(home, f"B={tmp_path}/b.npz").failed[0].error
