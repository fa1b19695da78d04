"""A program written against the release keeps working: facts may be added, and none removed or changed.

The files in surface/released/ were recorded from the release by surface/observe.py. They are never edited.
"""

import functools
from pathlib import Path

import pytest

from tests import tiny
from tests.forking import forked_workers
from tests.surface import observe

RELEASED = Path(__file__).parent / "surface" / "released"


def released(part):
    return set((RELEASED / f"{part}.txt").read_text("utf-8").splitlines())


@pytest.fixture(scope="module")
def parts(tmp_path_factory, model):
    folder, models = tmp_path_factory.mktemp("surface"), (model(masked=True), model(seed=1))
    with pytest.MonkeyPatch.context() as patch, forked_workers():
        patch.setenv("TREEPROBE_HOME", str(folder / "home"))
        yield observe.parts(functools.cache(lambda: observe.Visit(folder, *models, tiny.TRAIN, tiny.DEV)))


@pytest.mark.parametrize("part", ["flags", "signatures", "json", "exports", "values", "links"])
def test_all_that_was_released_still_holds(parts, part):
    assert released(part)
    lost = released(part) - set(parts[part]())
    assert not lost, "No longer true:\n" + "\n".join(sorted(lost))


def test_the_json_of_every_released_command_is_held():
    commands = {fact.split()[0] for fact in released("flags")} - {"treeprobe", "ui"}
    assert {fact.split()[0] for fact in released("json") if fact.endswith("exits with 0")} == commands
