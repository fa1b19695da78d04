"""A home that cannot be written is read by every command and page, in either format."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from probing.store.opening import open_home
from tests import outside
from tests.store.test_formats import FIRST

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")

STUDY = "9ad8869a0c6e"
SCRIPT = """
import contextlib, io, json, sys
from probing.cli.main import main
from tests.ui.test_pages import visit

found = {}
for words in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        found[" ".join(words[:2])] = main([*words, "--json"]), json.loads(out.getvalue())
for page in ("start", "ranking", "layers", "trees", "probe_vs_parser", "export"):
    found[page] = [each.value for each in visit(page, study=sys.argv[2]).error]
print(json.dumps(found))
"""


@pytest.mark.parametrize("migrated", [False, True])
def test_reading_works_and_writing_is_refused_with_a_message(tmp_path, model, migrated):
    root = shutil.copytree(FIRST, tmp_path / "home")
    (root / "studies" / STUDY / "runner.lock").touch()
    (entry := root / "embeddings" / ("e" * 20)).mkdir(parents=True)
    (entry / "layer-1.bin").write_bytes(b"vectors")
    if migrated:
        open_home(root)
    reading = [
        ["studies"],
        ["show", STUDY],
        ["cache"],
        ["correlate"],
        ["pack", STUDY, "--out", f"{tmp_path}/s.zip"],
    ]
    writing = [
        ["delete", STUDY],
        ["cache", "--clear"],
        ["cache", "--cap", "1"],
        ["cancel", STUDY],
        ["unpack", f"{tmp_path}/s.zip"],
        ["resume", STUDY],
        ["rank", "demo", "--model", model()],
    ]
    before = {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}
    for path in (root, *before):
        path.chmod(0o555)
    # Root may write anywhere, unless it gives that up.
    bound = [outside.program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    try:
        done = subprocess.run(
            [*bound, sys.executable, "-c", SCRIPT, json.dumps(reading + writing), STUDY],
            env=os.environ | {"TREEPROBE_HOME": str(root)},
            cwd=FIRST.parents[3],
            capture_output=True,
            text=True,
        )
    finally:
        for path in (root, *before):
            path.chmod(0o755)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert [found.pop(" ".join(words[:2]))[0] for words in reading if words[0] != "show"] == [0] * 4
    assert len(found.pop(f"show {STUDY}")[1]["results"]) == 3
    for status, answer in (found.pop(" ".join(words[:2])) for words in writing):
        assert (status, answer["error"][:12]) == (2, "Cannot write")
    assert found == {page: [] for page in found}
    assert {path: path.is_file() and path.read_bytes() for path in root.rglob("*")} == before
