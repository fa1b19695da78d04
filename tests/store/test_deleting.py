"""What is deleted is gone whole, and a name that a user gave is not."""

import shutil
from contextlib import suppress

import pytest
from filelock import FileLock

from probing.errors import InputError
from probing.request import Source
from probing.store import deleting
from probing.store.caches.embeddings import entry_lock
from probing.store.inputs.uploads import save_upload
from probing.store.opening import open_home
from probing.store.studies import list_studies, rename_study
from tests import tiny
from tests.stored import make_study
from tests.training import plan, runs_of, work


def held(home):
    return {
        folder: len(home.ids(folder))
        for folder in ("studies", "runs", "fits", "treebanks", "uploads", "embeddings")
    }


def test_an_upload_and_its_embeddings_go_with_their_last_study(home, model, command):
    source = Source(str(save_upload("mine.conllu", tiny.TRAIN.read_bytes())))
    first, second = (plan(home, model(), source=source, max_train=8, seeds=seeds) for seeds in ((1, 2), (1,)))
    work(home, first)
    kept = first.request.treebanks[0].path
    assert (kept.startswith(str(home.uploads)), kept in first.request.command()) == (True, True)
    assert command("delete", first.id)[0] == 0
    assert list(held(home).values()) == [1, 1, 1, 2, 1, 2]
    assert len(runs_of(home, second)) == 1
    assert command("delete", second.id)[0] == 0
    assert set(held(home).values()) == {0}
    word = tiny.sentences()[0].forms[1].encode()
    assert [path for path in home.root.rglob("*") if path.is_file() and word in path.read_bytes()] == []


def test_an_upload_that_is_refused_or_never_used_does_not_enter_the_home(home, model):
    save_upload("unused.conllu", tiny.DEV.read_bytes())
    with pytest.raises(InputError):
        plan(home, model(), source=Source(str(save_upload("bad.conllu", b"no treebank"))))
    assert not home.uploads.exists()


@pytest.mark.parametrize("allowed", range(4))
def test_a_killed_delete_is_finished_when_the_home_is_next_opened(home, monkeypatch, allowed):
    kept = make_study(home, models=1, layers="middle", treebanks=["Kept"], name="kept")
    before, study = held(home), make_study(home, models=1, layers="middle")
    calls, remove = [], shutil.rmtree

    def killed(path):
        calls.append(1)
        if len(calls) > allowed:
            raise KeyboardInterrupt
        remove(path)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(deleting.shutil, "rmtree", killed)
        deleting.delete_study(home, study.id)
    assert held(home) != before or list(home.root.glob("*/.*"))
    assert held(open_home()) == before
    assert (list(home.root.glob("*/.*")), len(runs_of(home, kept))) == ([], 3)


def test_a_damaged_study_can_be_deleted_and_until_then_keeps_every_run(home, command):
    damaged, sound = (make_study(home, models=1, layers=layers) for layers in ("1", "2"))
    (home.study(damaged.id) / "study.json").write_text("{")
    assert command("delete", sound.id)[0] == 0
    assert held(home)["runs"] == 6
    assert command("delete", damaged.id[:8]) == (0, {"study": damaged.id})
    assert set(held(home).values()) == {0}


def test_asking_again_never_loses_a_name_that_the_user_gave(home, model):
    unnamed = plan(home, model())
    first, second = (plan(home, model(), name=name) for name in ("First", "Second"))
    assert (first.id, first.tasks, second.name) == (unnamed.id, second.tasks, "Second")
    assert [plan(home, model(), name=name).id for name in (None, "First", "Second")] == [
        first.id,
        first.id,
        second.id,
    ]
    rename_study(home, second, "Mine")
    plan(home, model(), name="Second")
    assert sorted(study.name for study in list_studies(home)[0]) == ["First", "Mine", "Second"]


def test_fits_that_were_set_aside_go_too_but_not_the_checkpoint_of_a_running_search(home):
    study, key = make_study(home, models=1, layers="middle"), "c" * 20
    for folder in (home.root / "damaged" / "fit", home.checkpoint(key), home.checkpoint("d" * 20)):
        folder.mkdir(parents=True)
    with FileLock(entry_lock(home, key)):
        deleting.delete_study(home, study.id)
    assert (home.ids("checkpoints"), list(home.root.glob("damaged/*"))) == ([key], [])
