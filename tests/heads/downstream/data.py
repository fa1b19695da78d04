"""Small learnable entities and pairs, made from the demo's sentences."""

from probing.corpus.examples import read_upos
from tests import tiny

_KINDS = {"DET": "B-THING", "NOUN": "I-THING", "PRON": "B-PER"}


def write_data(folder, task):
    """A folder with train, dev and test files, or the demo for UPOS."""
    if task == "upos":
        return "demo"
    train, dev = (read_upos(path.read_bytes(), "demo").sentences for path in (tiny.TRAIN, tiny.DEV))
    (folder := folder / task).mkdir(exist_ok=True)
    for split, sentences in {"train": train, "dev": dev[:20], "test": dev[20:]}.items():
        if task == "ner":
            rows = (
                [f"{f} {_KINDS.get(t, 'O')}" for f, t in zip(s.forms, s.tags, strict=True)] for s in sentences
            )
            text = "".join("\n".join(lines) + "\n\n" for lines in rows)
        else:
            answers = {"It is so.": "entailment", "Nobody did.": "contradiction"}
            text = "".join(
                f"{' '.join(s.forms)}\t{h}\t{label}\n" for s in sentences for h, label in answers.items()
            )
        (folder / f"made-{split}.txt").write_text(text, encoding="utf-8")
    return str(folder)
