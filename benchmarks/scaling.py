"""Shows that time grows in line with a treebank's size, and that memory stays bounded.

python -m benchmarks.scaling                    # generated sentences, a small random model
python -m benchmarks.scaling --real UD_English-EWT@2.9 google-bert/bert-base-multilingual-cased
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.generated import write_bert, write_treebank
from benchmarks.measuring import Measured, Targets, treeprobe

KOREAN_GSD_WORDS = 68_645  # train and dev
MOST_GB = 6


def sweep(treebank: object, model: object) -> Measured:
    with tempfile.TemporaryDirectory() as home:
        words = ["--model", model, "--layers", "all,mix", "--recipe", "robust", "--seeds", 692]
        return treeprobe(Path(home), "rank", treebank, *words)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--real", nargs=2, metavar=("TREEBANK", "MODEL"), help="measure memory on these")
    options, targets = parser.parse_args(), Targets()
    if options.real:
        targets.check("GB, mapped files aside", sweep(*options.real).peak_unmapped_gb, most=MOST_GB)
        return targets.status
    with tempfile.TemporaryDirectory() as folder:
        model = write_bert(Path(folder, "model"), blocks=2, width=64)
        sizes = (KOREAN_GSD_WORDS, 10 * KOREAN_GSD_WORDS)
        small, large = (sweep(write_treebank(Path(folder, "t.conllu"), words), model) for words in sizes)
    print(f"{small.seconds:.0f} s and {small.peak_unmapped_gb:.2f} GB, then {large.seconds:.0f} s")
    targets.check("growth of time at ten times the words", large.seconds / small.seconds, most=11)
    targets.check("GB at ten times the words, mapped files aside", large.peak_unmapped_gb, most=MOST_GB)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
