"""Times small studies and fine-tuning beside an earlier checkout, on the same idle machine.

    python -m benchmarks.earlier CHECKOUT TREEBANK [--rounds 3] [--sentences 320] [--precision auto]

Each home has met the machine and has no embeddings. The checkouts take turns, and all rounds count.
Download the models beforehand.
"""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean

from benchmarks.measuring import Measured, Targets, runs_of, treeprobe

XLMR = "FacebookAI/xlm-roberta-base"
SMALL = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "distilbert/distilbert-base-uncased",
    "distilbert/distilgpt2",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sentences", default=320, help="that XLM-R is fine-tuned on, for two epochs")
    parser.add_argument("--precision", default="auto")
    options, targets = parser.parse_args(), Targets()
    probing = ["rank", "demo", "--precision", options.precision]
    tuning = ["parser", options.treebank.resolve(), "--recipe", "robust", "--seeds", 692, "--max-dev", 50]
    tuning += ["--precision", options.precision]
    tiny = [*probing, "--model", SMALL[0], "--max-dev", 10, "--max-train"]
    studies = {
        "six models": [*probing, *(word for model in SMALL for word in ("--model", model))],
        "XLM-R": [*tuning, "--model", XLMR, "--max-train", options.sentences, "--epochs", 2],
    }
    checkouts = {"then": options.checkout, "now": None}
    found: dict[tuple[str, str], list[Measured]] = defaultdict(list)
    added = []
    with tempfile.TemporaryDirectory() as folder:
        for side, checkout in checkouts.items():
            for words in ([*tiny, 20], [*tuning, "--model", SMALL[0], "--max-train", 16, "--epochs", 1]):
                treeprobe(Path(folder, side), *words, checkout=checkout)
        for _, name, side in product(range(options.rounds), studies, checkouts):
            shutil.copytree(Path(folder, side), home := Path(folder, "copy"))
            found[name, side].append(each := treeprobe(home, *studies[name], checkout=checkouts[side]))
            las = ", ".join(f"{row['score']:.1f}" for row in each.answer["ranking"])
            print(f"{name}, {side}: {each.seconds:.1f} s, {each.peak_gb:.2f} GB, LAS {las}", flush=True)
            runs = runs_of(home, each)
            if name == "XLM-R":
                print(f"  training: {runs[0].seconds:.1f} s, loss by epoch {runs[0].history['train_loss']}")
            elif side == "now":
                embedding = {run.model: run.embedding_seconds for run in runs}.values()
                arithmetic = sum(run.seconds for run in runs) + sum(embedding)
                added.append((each.seconds - arithmetic - treeprobe(home, *tiny, 21).seconds) / 5)
            shutil.rmtree(home)

    def share(name: str, of: str) -> float:
        then, now = (sum(getattr(each, of) for each in found[name, side]) for side in checkouts)
        return now / then

    targets.check("Six models, as a share of the earlier time", share("six models", "seconds"), most=1 / 3)
    targets.check("Seconds that a further model adds to its arithmetic", fmean(added), most=2)
    targets.check("Fine-tuning, times as fast", 1 / share("XLM-R", "seconds"), least=1.25)
    for name in studies:
        targets.check(f"{name}, share of the earlier memory", share(name, "peak_gb"), most=1)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
