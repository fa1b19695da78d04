"""The example notebook runs from top to bottom, with a small model in the place of its own."""

import json
from pathlib import Path

import matplotlib
import pytest

from tests import tiny
from tests.forking import forked_workers

EXAMPLES = Path(__file__).parents[1] / "examples"
REAL_MODEL = '"sentence-transformers/all-MiniLM-L6-v2"'


@pytest.mark.filterwarnings("ignore::probing.errors.TreeprobeWarning")
def test_the_notebook_goes_from_a_treebank_to_a_curve_and_a_breakdown(home, model, monkeypatch):
    cells = json.loads((EXAMPLES / "layers-and-stimuli.ipynb").read_text("utf-8"))["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert [(cell["outputs"], cell["execution_count"]) for cell in code] == [([], None)] * len(code)
    sources = ["".join(line for line in cell["source"] if not line.startswith("%")) for cell in code]
    assert "".join(sources).count(REAL_MODEL) == 1
    matplotlib.use("Agg")
    monkeypatch.chdir(EXAMPLES)
    names = {}
    with forked_workers():
        for source in sources:
            exec(source.replace(REAL_MODEL, repr(model())), names)
    (curve, *_) = names["study"].figure("las-by-layer").axes[0].get_lines()
    assert list(curve.get_xdata()) == list(range(tiny.BLOCKS + 1))
    groups, words = names["groups"], names["words"]
    assert (len(groups), set(groups.sentences)) == (2 * (tiny.BLOCKS + 1), {8})
    right = 100 * (words.right_head & words.right_relation).groupby(words.condition).mean()
    assert dict(right) == pytest.approx(dict(groups[groups.layer == words.layer[0]].set_index("group").las))
