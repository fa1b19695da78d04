"""The treebank that ships in the package."""

import io

from udtools.validator import Validator

from probing.corpus.sources import DATA, open_treebank, split
from probing.request import Source

FILES = [DATA / "demo-train.conllu", DATA / "demo-dev.conllu"]


def test_the_demo_passes_the_official_validator():
    output = io.StringIO()
    state = Validator(lang="en", level=5, output=output).validate_files(list(map(str, FILES)))
    # The demo has no FEATS, which UD allows and the validator remarks on.
    assert [line for line in output.getvalue().splitlines() if "without-prontype" not in line] == []
    assert state.passed()


def test_the_demo_says_what_it_is_and_earns_no_warning(tmp_path):
    splits = split(open_treebank(Source("demo"), tmp_path), None, None, may_fold=True)
    assert (len(splits.train), len(splits.dev), splits.folds) == (120, 34, False)
    (note,) = splits.messages
    assert note.level == "note"
    for text in (note.text, *(path.read_text(encoding="utf-8").splitlines()[0] for path in FILES)):
        assert "model-labelled" in text
