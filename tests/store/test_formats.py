"""Homes written by released versions open whole. The folders here are never regenerated or edited."""

import json
import shutil
from pathlib import Path

import pytest

from probing.store.home import FORMAT, open_home
from probing.store.runs import is_whole, load_run, load_weights
from probing.store.studies import list_studies

HOMES = Path(__file__).parent / "homes"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_home_of_each_format_opens_whole(version, command, tmp_path, monkeypatch):
    home = open_home(shutil.copytree(HOMES / f"format-{version}", tmp_path / "old"))
    monkeypatch.setenv("TREEPROBE_HOME", str(home.root))
    expected = json.loads((HOMES / f"format-{version}.json").read_text("utf-8"))
    studies, problems = list_studies(home)
    assert ({study.id for study in studies}, problems) == (set(expected), [])
    for study_id, rows in expected.items():
        status, answer = command("show", study_id)
        assert (status, answer["state"]) == (0, "done")
        assert [row.items() >= old.items() for row, old in zip(answer["results"], rows, strict=True)] == [
            True
        ] * len(rows)
        assert answer["ranking"]
    for run_id in home.ids("runs"):
        assert is_whole(home, run_id)
        assert load_weights(home, run_id) or load_run(home, run_id).training.method == "parser"
    assert command("correlate")[1]["n"] == 1
