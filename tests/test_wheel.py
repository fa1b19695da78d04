"""The wheel, built from the source distribution and used far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from playwright.sync_api import expect

from tests.browser import chromium, dashboard

CHECKOUT = Path(__file__).parents[1]


def test_the_installed_command_ranks_the_demo_and_opens_the_dashboard(model, tmp_path):
    source, place = tmp_path / "source", tmp_path / "env"
    shutil.copytree(
        CHECKOUT,
        source,
        ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", "cache", "build", "*.egg-info"),
    )
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True)
    venv.create(place)
    paths = sysconfig.get_paths("venv", {"base": place, "platbase": place})
    python, program = (Path(paths["scripts"], name) for name in ("python", "treeprobe"))
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index"]
    subprocess.run([*install, *(source / "dist").glob("*.whl")], check=True, capture_output=True)
    shutil.rmtree(source)
    # The dependencies are borrowed; a folder named this way brings none of its .pth files, so no checkout.
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "TREEPROBE_HOME")}
    variables |= {"XDG_DATA_HOME": str(tmp_path / "data"), "HOME": str(tmp_path / "user")}
    options = {"cwd": tmp_path, "env": variables}
    words = ["rank", "demo", "--model", model(), "--seeds", "1", "--json"]
    answer = json.loads(
        subprocess.run([program, *words], check=True, stdout=subprocess.PIPE, **options).stdout
    )
    assert [row["model"] for row in answer["ranking"]] == ["tiny-bert"]
    assert len(list(tmp_path.glob("*/**/treeprobe/runs/*.json"))) == 1

    with chromium() as page, dashboard([program], **options) as address:
        page.goto(f"{address}/ranking")
        expect(page.get_by_text("tiny-bert scores")).to_be_visible()
        expect(page.get_by_text("no login")).to_have_count(0)  # the packaged settings hold
