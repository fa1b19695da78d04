"""The exported files as TeX and a PDF reader see them."""

import re
import subprocess
from unicodedata import normalize
from xml.etree import ElementTree

import pytest

from probing.errors import InputError, TreeprobeError
from probing.figures import rendering
from probing.figures.spec.tables import Table
from tests import outside
from tests.figures import samples

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # as matplotlib reports a missing glyph


def output(program, *arguments, cwd=None):
    command = [outside.program(program), *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace").stdout


def export(folder, item, width):
    """Only what the document reads."""
    for format in {"pdf", "tex"} & set(rendering.formats(item)):
        try:
            (folder / f"{item.name}_{width}.{format}").write_bytes(rendering.render(item, format, width))
        except TreeprobeError as error:
            outside.require(False, str(error))
    return item, f"{item.name}_{width}", width


def compiled(folder, engine, entries):
    outside.require(output("kpsewhich", "tikz-dependency.sty"), "needs LaTeX's tikz-dependency")
    (folder / "all.tex").write_text(rendering.latex_document(entries), encoding="utf-8")
    log = output(engine, "-interaction=nonstopmode", "-no-shell-escape", "all.tex", cwd=folder)
    assert "Output written" in log
    log = (folder / "all.log").read_text(errors="replace")
    assert re.findall(r"^(?:!|Overfull|Missing character|.*too large).*", log, re.MULTILINE) == []
    return folder / "all.pdf"


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    folder = tmp_path_factory.mktemp("document")
    narrow = [*samples.charts(), *samples.hostile_items(), samples.script_trees()[0], samples.long_tree(14)]
    narrow += [samples.scores(5, 1), samples.scores(), samples.scores(45, 9)]
    wide = [samples.weights(), samples.long_tree(20), samples.scores()]
    entries = [export(folder, item, "column") for item in narrow]
    return compiled(folder, "pdflatex", entries + [export(folder, item, "full") for item in wide])


def test_the_document_has_no_type_3_font(document):
    fonts = output("pdffonts", document)
    assert "TrueType" in fonts
    assert "Type 3" not in fonts


def test_no_text_is_printed_under_seven_points(document):
    page = output("pdftohtml", "-xml", "-i", "-stdout", "-zoom", "3", document)
    assert min(map(int, re.findall(r'<fontspec id="\d+" size="(\d+)"', page))) >= 3 * 7


def test_hostile_words_are_printed_as_they_are(document):
    words = output("pdftotext", "-raw", document, "-")
    # The chart's rows, the tree's words and labels, the table's cells, and three captions.
    assert {word: words.count(word) >= 7 for word in samples.HOSTILE} == dict.fromkeys(samples.HOSTILE, True)


def test_xelatex_sets_trees_and_tables_in_four_scripts(tmp_path):
    outside.require("Noto Serif Hebrew" in output("fc-list"), "needs the Noto fonts")
    rows = [
        [text] for text in (*samples.SENTENCES.values(), "יש 123 חתולים", "Çığ – «Straße» Łódź œ ő ș ą ī …")
    ]
    table = Table(name="words", columns=["sentence"], rows=rows)
    entries = [export(tmp_path, item, "column") for item in (*samples.script_trees(), table)]
    text = output("pdftotext", compiled(tmp_path, "xelatex", entries), "-")
    assert set("".join(samples.SENTENCES.values())) <= set(text)
    assert "123" in text
    assert [word for word in ("–", "«Straße»", "Çığ") if word not in normalize("NFC", text)] == []


@pytest.mark.parametrize("tree", samples.script_trees(), ids=lambda tree: tree.name)
def test_a_tree_embeds_its_script_and_runs_in_its_direction(tree, tmp_path):
    export(tmp_path, tree, "full")
    pdf = tmp_path / f"{tree.name}_full.pdf"
    assert all(re.search("CID TrueType .* yes", line) for line in output("pdffonts", pdf).splitlines()[2:])
    found = ElementTree.fromstring(output("pdftotext", "-bbox", pdf, "-")).iterfind(".//{*}word")
    words = [word.text for word in sorted(found, key=lambda word: float(word.get("xMin")))]
    left_to_right = "".join(char for word in words for char in word if not char.isascii())
    letters = "".join(char for word in tree.words for char in word if not char.isascii())
    assert left_to_right == (letters[::-1] if tree.name == "hebrew" else letters)


def test_a_tree_higher_than_a_page_takes_several():
    tree = samples.long_tree(40)
    assert len(re.findall(rb"/Type /Page\b", rendering.render(tree, "pdf"))) > 1
    assert rendering.render(tree, "tex").count(rb"\begin{figure}") > 1


def test_a_path_that_latex_cannot_read_is_refused():
    with pytest.raises(InputError, match="cannot read"):
        rendering.latex_document([(samples.scores(), "50%", "column")])
