"""Holds treeprobe's dev scores against the figures of an independent implementation, on UD 2.9.

    python -m benchmarks.reference_scores [PART …] [--treebanks FOLDER]

The parts are probes, parsers, structural, echo and transfer.
Runs go to the usual home, so it can be stopped and started again. It takes hours on a small CPU.
"""

import argparse
import sys
from collections.abc import Callable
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
DISTILBERT, SMOLLM = "distilbert/distilbert-base-uncased", "HuggingFaceTB/SmolLM2-135M-Instruct"
STRUCTURAL = {"dspr": (0.74, 0.03), "nspr": (0.73, 0.03), "uuas_no_punct": (58.5, 3), "root_acc": (51.1, 7)}
BY_RANK = {4: 36.4, 16: 54.4, 64: 60.3, 128: 60.4}
TRANSFER = {  # from each source to all of them, in this order
    "English-EWT": (49.5, 13.8, 31.2, 30.3, 20.9, 19.0, 32.5),
    "Korean-GSD": (11.9, 38.1, 12.0, 14.9, 9.0, 21.0, 45.6),
    "Greek-GDT": (23.0, 13.9, 55.2, 21.9, 17.2, 19.4, 36.1),
    "Afrikaans-AfriBooms": (21.0, 16.4, 25.6, 54.5, 18.7, 18.9, 39.4),
    "Faroese-FarPaHC": (15.1, 11.0, 15.2, 15.8, 43.9, 18.3, 30.2),
    "Turkish-IMST": (12.1, 16.0, 11.9, 13.8, 9.8, 36.6, 46.2),
    "Telugu-MTG": (5.6, 15.7, 5.3, 5.8, 4.5, 15.1, 69.6),
}
Place = Callable[[str], str]


def probes(place: Place, targets: Targets) -> None:
    for treebank, model, paper, robust in PROBES:
        bounds = {"robust": (robust - 1, None)} | ({"paper": (paper - 1.2, paper + 1.2)} if paper else {})
        for recipe, (least, most) in bounds.items():
            study = probing.rank(place(treebank), model, layers=6, recipe=recipe, seeds=692, precision="fp32")
            what = f"{treebank}, {model}, {recipe} probe"
            targets.check(what, study.ranking().score[0], least=least, most=most)


def parsers(place: Place, targets: Targets) -> None:
    for treebank, model, settings, least in PARSERS:
        study = probing.train_parsers(
            place(treebank), model, recipe="robust", seeds=692, precision="fp32", **settings
        )
        targets.check(f"{treebank}, {model}, parser {settings}", study.ranking().score[0], least=least)


def structural(place: Place, targets: Targets) -> None:
    asked = {"treebank": place("English-EWT"), "models": DISTILBERT, "layers": 3, "seeds": 692} | SAMPLE
    found = probing.rank(**asked, probe="structural").results()
    for name, (value, margin) in STRUCTURAL.items():
        targets.check(name, found[name][0], least=value - margin, most=value + margin)
    for row in probing.rank(**asked, recipe="robust", probe_rank=list(BY_RANK)).results().itertuples():
        value = BY_RANK[row.probe_rank]
        targets.check(f"LAS at rank {row.probe_rank}", row.las, least=value - 2.5, most=value + 2.5)


def echo(place: Place, targets: Targets) -> None:
    best = []
    for twice in (False, True):
        study = probing.rank(
            place("English-EWT"), SMOLLM, layers="all", recipe="robust", seeds=692, echo=twice, **SAMPLE
        )
        print("With echo:" if twice else "Read once:", *study.results().las.round(1))
        best.append(study.results().las.max())
    targets.check("LAS that echo adds to the best layer", best[1] - best[0], least=4)


def transfer(place: Place, targets: Targets) -> None:
    named = [f"{name}={place(name)}" for name in TRANSFER]
    study = probing.transfer(named, named, MBERT, recipe="robust", seeds=692, max_train=400, max_dev=150)
    table = (
        study.results().pivot(index="source", columns="target", values="las").loc[[*TRANSFER], [*TRANSFER]]
    )
    angles = study.angles().structure
    print(
        table.round(1).to_string(), f"Angles between B: {angles.min():.0f}° to {angles.max():.0f}°", sep="\n"
    )
    targets.check("Probes trained", study.results().run.nunique(), most=len(TRANSFER))
    targets.check("Mean distance in LAS", abs(table.to_numpy() - [*TRANSFER.values()]).mean(), most=3)


def main() -> int:
    parts = {part.__name__: part for part in (probes, parsers, structural, echo, transfer)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--treebanks", type=Path, help="holds the UD folders; else they are fetched")
    options, targets = parser.parse_args(), Targets()

    def place(name: str) -> str:
        return str(options.treebanks / f"UD_{name}") if options.treebanks else f"UD_{name}@2.9"

    for name in options.parts:
        parts[name](place, targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
