"""Stimuli for tests: the example's, and the demo's dev set with comments."""

from pathlib import Path

from tests import tiny

CLAUSES = Path(__file__).parents[1] / "examples" / "relative-clauses.conllu"


def commented(path, comment):
    """Writes the dev sentences, each below the line that `comment` gives for its number, if any."""
    blocks = [
        "\n".join(filter(None, (comment(number), *sentence.lines)))
        for number, sentence in enumerate(tiny.sentences(tiny.DEV))
    ]
    path.write_text("\n\n".join(blocks) + "\n\n", "utf-8")
    return path


def conditions(number):
    return ("# condition = <b>a</b> & $x$", "# condition = =b", "")[number % 3]
