"""A study moves between homes in one file, which is checked before anything is written."""

import io
import json
import zipfile

import numpy as np
import pytest

from probing.analysis.results import load_results, result_rows
from probing.cli.main import main
from probing.errors import InputError, StoreError
from probing.request import Source
from probing.store.archive import pack, unpack, write_zip
from probing.store.opening import open_home
from probing.store.runs import load_run
from probing.worker.predicting import predict
from tests import tiny
from tests.stored import file_of, make_study
from tests.training import plan, remember_cpu, train


@pytest.fixture
def packed(home):
    study = make_study(home, models=2, layers="middle,mix", seeds=(1,), sentences=12)
    pack(home, study, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return study, {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    write_zip(file := io.BytesIO(), members.items())
    return file


def test_a_packed_study_opens_whole_in_another_home(home, packed, tmp_path, command, monkeypatch):
    study, _ = packed
    assert command("pack", study.id, "--out", tmp_path / "s.zip")[0] == 0
    monkeypatch.setenv("TREEPROBE_HOME", str(tmp_path / "other"))
    assert command("unpack", tmp_path / "s.zip") == (0, {"study": study.id})
    assert command("show", study.id)[1]["results"] == result_rows(load_results(home, study))
    assert command("export", study.id, "--out", tmp_path / "out.zip")[1]["notes"] == []


def test_a_run_that_is_there_is_never_replaced(home, packed):
    study, members = packed
    name = next(name for name in members if name.endswith("run.json"))
    record = json.loads(members[name])
    before = load_run(home, record["id"])
    unpack(home, zipped(members | {name: json.dumps(record | {"epochs": 99}).encode()}), "s.zip")
    assert load_run(home, record["id"]) == before
    assert len(load_results(home, study).runs) == 4


def with_pickle():
    np.savez(buffer := io.BytesIO(), maps=np.array([{"a": 1}], object))
    return buffer.getvalue()


def last(members, suffix):
    return [name for name in members if name.endswith(suffix)][-1]


FAULTS = {
    "outside": lambda m: m | {"../outside.json": b"{}"},
    "absolute": lambda m: m | {"/outside.json": b"{}"},
    "script": lambda m: m | {"run.py": b"print()"},
    "pickle": lambda m: m | {last(m, "weights.npz"): with_pickle()},
    "cut arrays": lambda m: m | {last(m, "predictions.npz"): m[last(m, "predictions.npz")][:200]},
    "changed score": lambda m: (
        m | {last(m, "run.json"): m[last(m, "run.json")].replace(b'"las": ', b'"las": 1')}
    ),
    "changed treebank": lambda m: m | {last(m, ".conllu"): b"1\tx"},
    "lacking a file": lambda m: {k: v for k, v in m.items() if k != last(m, "weights.npz")},
    "no study": lambda m: {k: v for k, v in m.items() if k != "study.json"},
    "bad id": lambda m: m | {"study.json": json.dumps(json.loads(m["study.json"]) | {"id": "../x"}).encode()},
    "newer": lambda m: m | {"study.json": json.dumps(json.loads(m["study.json"]) | {"format": 99}).encode()},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_an_unsound_archive_is_refused_and_writes_nothing(packed, tmp_path, fault):
    other = open_home(tmp_path / "deep" / "other")
    with pytest.raises((InputError, StoreError)):
        unpack(other, zipped(FAULTS[fault](packed[1])), "s.zip")
    assert [path.name for path in (tmp_path / "deep").rglob("*.*")] == ["home.json"]


def test_a_file_that_is_no_zip_is_refused(home):
    with pytest.raises(InputError, match="no sound study archive"):
        unpack(home, io.BytesIO(b"hello"), "s.zip")


def test_pack_names_the_runs_that_it_leaves_out_and_show_does_not_count_them(
    home, packed, command, tmp_path, capsys
):
    study, _ = packed
    damaged, missing = (run.id for run in study.tasks[0].runs)
    path = file_of(home, damaged, "dev")
    path.write_bytes((data := path.read_bytes())[:70] + bytes([data[70] ^ 1]) + data[71:])
    home.run(missing).unlink()
    status, answer = command("pack", study.id, "--out", tmp_path / "s.zip")
    said = [failure["error"] for failure in answer["failed"]]
    assert (status, said) == (
        1,
        [f"Run {damaged} is damaged, and was left out.", f"Run {missing} is missing, and was left out."],
    )
    other = open_home(tmp_path / "other")
    assert len(load_results(other, unpack(other, tmp_path / "s.zip", "s.zip")).runs) == 2
    assert main(["show", study.id]) == 1
    assert "2 of 4 runs finished" in capsys.readouterr().out


def test_a_run_that_another_study_first_asked_for_still_parses_after_the_move(home, model, tmp_path):
    train(home, model(), source=Source(str(tiny.DEV)))
    (copy := tmp_path / "copy.conllu").write_text(f"# note\n{tiny.DEV.read_text('utf-8')}", "utf-8")
    pack(home, study := plan(home, model(), source=Source(str(copy))), file := io.BytesIO())
    unpack(other := remember_cpu(open_home(tmp_path / "other")), file, "s.zip")
    assert len(list(predict(other, study.tasks[0].runs[0].id, [["Dogs", "bark"]], "cpu"))) == 1
