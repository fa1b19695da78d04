import csv
import io
import json
import re
import subprocess
import sys

import conllu
import numpy as np
import pytest

from probing.errors import InputError
from probing.figures import rendering
from probing.figures.spec.tables import Table
from probing.store.names import Names
from tests.figures import samples
from tests.figures.samples import HOSTILE, MODELS


def read_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode())))


def test_csv_keeps_numbers_exact_and_text_from_running():
    texts = ["=1+1", "+1", "-x", "@sum", " =1", "\tx", 'a,"b"\nc', "50%"]
    numbers = [0.1 + 0.2, -1e-20, np.float32(0.1), np.int64(-3), None, float("nan"), True, 2**60]
    rows = read_csv(
        rendering.csv_text([{"=t": t, "n": n} for t, n in zip(texts, numbers, strict=True)]).encode()
    )
    assert [row["'=t"] for row in rows] == ["'" + text for text in texts[:6]] + texts[6:]
    assert [float(row["n"]) for row in rows[:4]] == [float(number) for number in numbers[:4]]
    assert [row["n"] for row in rows[4:]] == ["", "", "1", str(2**60)]


def test_csv_has_every_key_of_every_row():
    assert rendering.csv_text([{"a": 1}, {"b": 2}]).split() == ["a,b", "1,", ",2"]


def test_table_csv_is_unrounded_and_tidy():
    first = read_csv(rendering.render(samples.scores(2, 1), "csv"))[0]
    assert list(first.values()) == [MODELS[0], "12", "70.123456789", "0.25", "1"]


def test_a_csv_has_full_names_where_they_were_and_short_ones_last():
    name = Names((("org/a", "A"), ("org/b", "=B")))
    table = Table(name="t", columns=["Model", name("org/b")], rows=[[name("org/a").then(" (layer 1)"), 1]])
    assert read_csv(rendering.render(table, "csv")) == [
        {"Model": "org/a (layer 1)", "org/b": "1", "org/b short": "'=B", "Model short": "A (layer 1)"}
    ]
    assert rendering.csv_text([{"model": name("org/a"), "x": 1}]).split() == [
        "model,x,model_short",
        "org/a,1,A",
    ]


def test_markdown_marks_the_best_and_escapes_words():
    assert "| **70.1 ± 0.2** |" in rendering.render(samples.scores(), "md").decode()
    table = Table(name="t", columns=["w"], rows=[["a_b"], ["<x>"], ["$a$"], ["a|b\nc"]])
    lines = rendering.render(table, "md").decode().splitlines()
    assert lines[2:] == [r"| a\_b |", "| &lt;x&gt; |", r"| \$a\$ |", r"| a\|b c |"]


def test_conllu_holds_both_trees():
    tree = samples.tree("words", HOSTILE)
    sentences = conllu.parse(rendering.render(tree, "conllu").decode())
    for sentence, arcs in zip(sentences, (tree.gold, tree.predicted), strict=True):
        read = [(word["form"], word["head"], word["deprel"]) for word in sentence]
        assert read == list(zip(HOSTILE, arcs.heads, arcs.relations, strict=True))


def test_html_needs_no_network_and_keeps_words_as_text():
    chart = samples.hostile_items()[0]
    page = rendering.render(chart, "html").decode()
    library = rendering.plotly_js_bytes().decode()
    assert library in page
    own = page.replace(library, "")
    assert own.count("</script>") == 2
    assert "<x>" not in own
    assert "src=" not in own
    figure = json.loads(re.search(r'newPlot\("chart", (.*)\);', own)[1])
    assert "&lt;x&gt;" in figure["layout"]["yaxis"]["ticktext"]


@pytest.mark.parametrize(("format", "width"), [("png", "column"), ("csv", "wide")])
def test_an_unknown_format_or_width_is_refused(format, width):
    with pytest.raises(InputError, match="Choose"):
        rendering.render(samples.scores(), format, width)


def test_importing_loads_no_plotting_library():
    check = "import sys, probing.figures.rendering; assert not {'matplotlib', 'plotly'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
