"""Whether the probe's best source is also a fine-tuned parser's, and what `--add-train` with it gains.

    python -m benchmarks.transfer_study --treebanks FOLDER [--model ID]

FOLDER holds the UD 2.9 treebanks. Probes pick on a target's dev set, and parsers are scored on its test set.
Runs are kept in the home, so the study goes on where it stopped.
"""

import argparse
from pathlib import Path

import pandas

import probing

SOURCES = ("English-EWT", "Afrikaans-AfriBooms", "Turkish-IMST", "Korean-GSD")
TARGETS = ("Faroese-FarPaHC", "Wolof-WTB", "Telugu-MTG")
SOURCE_SENTENCES, TARGET_SENTENCES = 500, 100
EPOCHS_ALONE, EPOCHS_ADDED = 35, 3  # 245 and 246 steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--treebanks", type=Path, required=True)
    parser.add_argument("--model", default="distilbert/distilbert-base-multilingual-cased")
    options = parser.parse_args()
    folders = {name: options.treebanks / f"UD_{name}" for name in (*SOURCES, *TARGETS)}
    tests = {name: next(folders[name].glob("*-test.conllu")) for name in TARGETS}

    def parser_on(name: str, **settings: object) -> probing.Study:
        return probing.train_parsers(
            folders[name], options.model, recipe="robust", seeds=692, max_dev=50, **settings
        )

    sources, targets = ([f"{name}={folders[name]}" for name in names] for names in (SOURCES, TARGETS))
    probes = probing.transfer(sources, targets, options.model, recipe="robust", max_train=SOURCE_SENTENCES)
    by_probe = probes.results().pivot_table("las", "source", "target")
    print("Probes", by_probe.round(1), sep="\n", flush=True)

    by_parser = pandas.DataFrame(index=by_probe.index, columns=by_probe.columns, dtype=float)
    for source in SOURCES:
        study = parser_on(source, max_train=SOURCE_SENTENCES)
        for target, test in tests.items():
            by_parser.loc[source, target] = probing.score(study, test).las.item()
    print("Parsers", by_parser.round(1), sep="\n", flush=True)

    for target in TARGETS:
        picked, scores = by_probe[target].idxmax(), by_parser[target]
        alone, added = (
            probing.score(parser_on(target, max_train=TARGET_SENTENCES, **settings), tests[target]).las.item()
            for settings in ({"epochs": EPOCHS_ALONE}, {"epochs": EPOCHS_ADDED, "add_train": folders[picked]})
        )
        print(
            f"{target}: the probe picks {picked}, which loses {scores.max() - scores[picked]:.1f} LAS. "
            f"LAS {alone:.1f} alone, and {added:.1f} with it.",
            flush=True,
        )


if __name__ == "__main__":
    main()
