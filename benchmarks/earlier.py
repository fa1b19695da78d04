"""Times small studies and fine-tuning beside an earlier checkout, on the same idle machine.

    python -m benchmarks.earlier CHECKOUT TREEBANK [--sentences 320] [--precision auto]

Each home has met the machine and has no embeddings. Download the models beforehand.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import Measured, Targets, runs_of, treeprobe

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
    parser.add_argument("--sentences", default=320, help="that XLM-R is fine-tuned on, for two epochs")
    parser.add_argument("--precision", default="auto")
    options, targets = parser.parse_args(), Targets()
    precision = ["--precision", options.precision]
    tuning = ["parser", options.treebank.resolve(), "--recipe", "robust", "--seeds", 692, "--max-dev", 50]
    studies = {
        "first use": ["rank", "demo", "--model", SMALL[0], "--max-train", 20, "--max-dev", 10],
        "six models": ["rank", "demo", *(word for model in SMALL for word in ("--model", model))],
        "first parser": [*tuning, "--model", SMALL[0], "--max-train", 16, "--epochs", 1],
        "XLM-R": [
            *tuning,
            "--model",
            "FacebookAI/xlm-roberta-base",
            "--max-train",
            options.sentences,
            "--epochs",
            2,
        ],
    }
    found: dict[str, list[Measured]] = {name: [] for name in studies}
    with tempfile.TemporaryDirectory() as folder:
        homes = {Path(folder, "then"): options.checkout, Path(folder, "now"): None}
        for name, words in studies.items():
            for home, checkout in homes.items():
                found[name].append(each := treeprobe(home, *words, *precision, checkout=checkout))
                las = ", ".join(f"{row['score']:.1f}" for row in each.answer["ranking"])
                print(
                    f"{name}, {home.name}: {each.seconds:.1f} s, {each.peak_gb:.2f} GB, LAS {las}", flush=True
                )
        then, now = found["six models"]
        runs = runs_of(Path(folder, "now"), now)
        arithmetic = sum(run.seconds for run in runs) + sum(
            {run.model: run.embedding_seconds for run in runs}.values()
        )
        alone = treeprobe(Path(folder, "now"), *studies["first use"], *precision, "--max-train", 21).seconds
        tuned = [runs_of(home, each)[0] for home, each in zip(homes, found["XLM-R"], strict=True)]
    targets.check("Six models, as a share of the earlier time", now.seconds / then.seconds, most=1 / 3)
    targets.check(
        "Seconds that a further model adds to its arithmetic", (now.seconds - arithmetic - alone) / 5, most=2
    )
    print("Training loss by epoch:", *(run.history["train_loss"] for run in tuned))
    targets.check(
        "Fine-tuning, times as fast", found["XLM-R"][0].seconds / found["XLM-R"][1].seconds, least=1.25
    )
    for name in ("six models", "XLM-R"):
        targets.check(
            f"{name}, share of the earlier memory", found[name][1].peak_gb / found[name][0].peak_gb, most=1
        )
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
