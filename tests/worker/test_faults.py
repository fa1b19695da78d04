"""Kills, a full disk and damaged files end in a right result or a plain message."""

import errno
import json
import multiprocessing
import os
import random
import time
from pathlib import Path

import pytest

from probing.analysis.results import load_results
from probing.encoders import cache, encoder
from probing.errors import StoreError
from probing.store import files
from probing.store.caches import embeddings
from probing.store.opening import open_home
from probing.store.runs import load_weights, missing_runs
from probing.store.status import read_status
from probing.worker.context import Context
from probing.worker.loops import embedding, probes
from tests.stored import file_of
from tests.training import las, plan, remember_cpu, runs_of, train, wait_until, work

SWEEP = {"layers": "all,mix", "seeds": (1, 2, 3)}


def endless_work(root, study):
    """Waits for its kill rather than store the last run, however late the kill comes."""
    # Short batches and checkpoints, so that kills also fall inside the encoder's pass.
    encoder._CPU_BUDGET, cache._CHECKPOINT_SECONDS = 64, 0.02
    save = Context.save

    def save_but_the_last(context, run, *arguments):
        if run == study.tasks[-1].runs[-1]:
            time.sleep(300)
        save(context, run, *arguments)

    Context.save = save_but_the_last
    work(open_home(root), study)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_study_killed_twenty_times_scores_as_one_left_alone(home, model, tmp_path):
    models, fork = [model(), model("gpt2"), model("xlm-roberta")], multiprocessing.get_context("fork")
    calm = remember_cpu(open_home(tmp_path / "calm"))
    began = time.monotonic()
    expected = train(calm, *models, **SWEEP)
    longest_wait = (time.monotonic() - began) / 20
    study, chance, finished = plan(home, *models, **SWEEP), random.Random(0), {}
    # A kill comes a random while after so many runs are stored, so they span the study on any machine.
    # Each model has 15 runs, and embeds before its first.
    for stored in sorted([0, 15, 30] * 3 + chance.sample(range(42), 10) + [42]):
        worker = fork.Process(target=endless_work, args=(home.root, study), daemon=True)
        worker.start()
        wait_until(lambda stored=stored: len(home.ids("runs")) >= stored)
        time.sleep(chance.uniform(0, longest_wait))
        worker.kill()
        worker.join()
        assert worker.exitcode == -9
        now = {path: data for fit in home.ids("fits") for path, data in files_of(home.fit(fit)).items()}
        assert finished.items() <= now.items()
        assert load_results(home, study).problems == ()
        finished = now
    assert 42 <= len(home.ids("runs")) < len(expected) == 45
    assert work(home, study) == ["", "", ""]
    assert las(runs_of(home, study)) == pytest.approx(las(expected), abs=0.3)


def test_embedding_goes_on_where_it_stopped(home, model, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "subword_budget", lambda _: 64)
    monkeypatch.setattr(cache, "_CHECKPOINT_SECONDS", 0)
    vectors, calls, stop_at = encoder.Encoder.vectors, [], None

    def counted(*arguments):
        calls.append(1)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return vectors(*arguments)

    monkeypatch.setattr(encoder.Encoder, "vectors", counted)
    (alone,) = train(remember_cpu(open_home(tmp_path / "calm")), model())
    needed, stop_at = len(calls), len(calls) + 20
    with pytest.raises(KeyboardInterrupt):
        train(home, model())
    assert train(home, model())[0].history == alone.history
    assert len(calls) == 2 * needed + 1


@pytest.mark.parametrize("name", ["layer-2.bin", "order.bin", "manifest.json"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-9] + b"x" * 9])
def test_damaged_embeddings_are_computed_again(home, model, tmp_path, name, damage):
    train(home, model())
    paths = list(home.embeddings.glob(f"*/{name}"))
    for path in paths:
        path.write_bytes(damage(path.read_bytes()))
    fresh = remember_cpu(open_home(tmp_path / "fresh"))
    assert len(paths) == 2
    assert train(home, model(), seeds=(2,))[0].history == train(fresh, model(), seeds=(2,))[0].history


@pytest.mark.parametrize("name", ["link", "record", "dev", "weights"])
def test_a_damaged_run_hides_no_other_and_is_made_again(home, model, name):
    study = plan(home, model(), seeds=(1, 2))
    work(home, study)
    before = runs_of(home, study)
    file_of(home, before[0].id, name).write_bytes(b"{")
    assert before[1] in [result.run for result in load_results(home, study).runs]
    assert [planned.seed for planned in missing_runs(home, study.tasks[0])] == [1]
    work(home, study)
    assert las(runs_of(home, study)) == las(before)
    assert load_weights(home, before[0])["maps"].size
    trained_again = runs_of(home, study)[0].created != before[0].created
    assert trained_again == len(list(home.root.glob("damaged/*"))) == (name in ("record", "weights"))


@pytest.mark.parametrize(("module", "function"), [(cache, "_append"), (files.os, "fsync")])
def test_a_full_disk_gets_a_plain_message_and_loses_nothing(home, model, monkeypatch, module, function):
    (earlier,) = train(home, model())
    study = plan(home, model(), layers="1,2")

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(module, function, full)
        (reason,) = work(home, study)
    assert "No space left on device. Finished runs are kept" in reason
    assert (home.ids("runs"), list(home.root.rglob("*.part"))) == ([earlier.id], [])
    assert work(home, study) == [""]


def test_running_out_of_memory_gets_a_plain_message(home, model, monkeypatch):
    def greedy(*_, **__):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9e12 bytes.")

    monkeypatch.setattr(embedding, "load_encoder", greedy)
    assert work(home, plan(home, model()))[0].startswith("It ran out of memory")


def test_no_token_reaches_a_status_or_a_log(home, model, monkeypatch, capsys):
    token = "hf_" + "a1" * 17

    def leaky(*_):
        raise RuntimeError(f"GET https://me:secret@hub.example failed; Authorization: Bearer {token}")

    monkeypatch.setenv("HF_TOKEN", token)
    train(home, model())
    monkeypatch.setattr(probes, "embed_task", leaky)
    study = plan(home, model(), seeds=(2,))
    work(home, study)
    written = "".join(capsys.readouterr()).encode() + b"".join(files_of(home.root).values())
    assert "[hidden]" in read_status(home, study.id, 0).error
    assert token.encode() not in written
    assert b"secret@" not in written


def test_a_home_of_a_newer_version_is_refused_and_left_alone(home, command, model):
    (home.root / "home.json").write_text(json.dumps({"format": 99}))
    before = files_of(home.root)
    status, answer = command("rank", "demo", "--model", model())
    assert (status, "newer treeprobe" in answer["error"]) == (2, True)
    assert files_of(home.root) == before


def test_the_least_recently_used_entry_goes_first_and_one_in_use_stays(home, model):
    from filelock import FileLock

    for seed in (1, 2, 3):
        train(home, model(seed=seed), max_train=32)
    entries = embeddings.list_entries(home)
    assert [entry.model for entry in entries[::2]] == [Path(model(seed=seed)).name for seed in (1, 2, 3)]
    with FileLock(embeddings.entry_lock(home, entries[0].key)):
        embeddings.set_cap(home, (sum(entry.bytes for entry in entries) + 500) / 1e9)
        train(home, model(seed=4), max_train=32)
        left = embeddings.list_entries(home)
        assert sum(entry.bytes for entry in left) <= embeddings.cap(home) + 2000
        assert {e.key for e in entries[:1] + entries[4:]} < {e.key for e in left}
        assert entries[1].key not in {e.key for e in left}
        embeddings.clear(home)
    assert [entry.key for entry in embeddings.list_entries(home)] == [entries[0].key]


def test_a_study_over_the_cap_is_told_so_before_it_starts(home, model):
    embeddings.set_cap(home, 0.0005)
    with pytest.raises(StoreError, match=r"treeprobe cache --cap.*fewer layers.*--max-train"):
        plan(home, model(), layers="mix")
    assert home.ids("studies") == []
