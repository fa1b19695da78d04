"""Holds treeprobe's dev LAS against the figures of an independent implementation, on UD 2.9.

    python -m benchmarks.reference_scores [probes] [parsers] [--treebanks FOLDER]

Runs go to the usual home, so it can be stopped and started again. It takes hours on a small CPU.
"""

import argparse
import sys
from pathlib import Path

import probing
from benchmarks.measuring import Targets

MBERT, XLMR = "google-bert/bert-base-multilingual-cased", "FacebookAI/xlm-roberta-base"
PROBES = [  # at layer 6: the paper's recipe, and the robust one
    ("Korean-GSD", MBERT, 50.6, 52.6),
    ("Korean-GSD", XLMR, 54.0, 55.4),
    ("English-EWT", MBERT, 68.3, 70.0),
    ("English-EWT", XLMR, 70.2, 72.1),
    ("English-EWT", "google-bert/bert-base-uncased", 67.6, 69.8),
    ("English-EWT", "openai-community/gpt2", None, 62.5),
]
SAMPLE = {"max_train": 1000, "max_dev": 800}
PARSERS = [  # the robust recipe, and the least LAS that passes
    ("English-EWT", "sentence-transformers/all-MiniLM-L6-v2", SAMPLE, 77.1 - 1.5),
    ("English-EWT", "google-t5/t5-small", SAMPLE, 78.8 - 1.5),
    ("English-EWT", "distilbert/distilbert-base-uncased", SAMPLE, 83.0 - 1.5),
    ("English-EWT", "google-bert/bert-base-uncased", SAMPLE, 85.4 - 1.5),
    ("Korean-GSD", MBERT, {"frozen": True, "epochs": 10}, 58),
    ("Korean-GSD", XLMR, {"epochs": 4}, 84.5),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["probes", "parsers"])
    parser.add_argument(
        "--treebanks", type=Path, help="holds UD_Korean-GSD and UD_English-EWT; else they are fetched"
    )
    options, targets = parser.parse_args(), Targets()

    def place(name: str) -> str:
        return str(options.treebanks / f"UD_{name}") if options.treebanks else f"UD_{name}@2.9"

    for treebank, model, paper, robust in PROBES if "probes" in options.parts else ():
        bounds = {"robust": (robust - 1, None)} | ({"paper": (paper - 1.2, paper + 1.2)} if paper else {})
        for recipe, (least, most) in bounds.items():
            study = probing.rank(
                place(treebank), model, layers=6, recipe=recipe, seeds=[692], precision="fp32"
            )
            targets.check(
                f"{treebank}, {model}, {recipe} probe", study.ranking().score[0], least=least, most=most
            )
    for treebank, model, settings, least in PARSERS if "parsers" in options.parts else ():
        study = probing.train_parsers(
            place(treebank), model, recipe="robust", seeds=[692], precision="fp32", **settings
        )
        targets.check(f"{treebank}, {model}, parser {settings}", study.ranking().score[0], least=least)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
