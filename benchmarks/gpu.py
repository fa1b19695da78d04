"""Times a sweep on a GPU beside the CPU, and holds their scores together. Needs no network.

    python -m benchmarks.gpu [--device cuda] [--words 68645]

The model has BERT-base's shape and random weights, and the sentences are generated.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.generated import write_bert, write_treebank
from benchmarks.measuring import Targets, runs_of, treeprobe
from benchmarks.scaling import KOREAN_GSD_WORDS

SEED_NOISE = 0.4  # LAS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--words", type=int, default=KOREAN_GSD_WORDS)
    parser.add_argument("--recipe", default="paper")
    options, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory() as folder:
        model = write_bert(Path(folder, "model"), blocks=12, width=768)
        treebank = write_treebank(Path(folder, "generated.conllu"), options.words)
        scores = []
        for device, precision in (("cpu", "fp32"), (options.device, "fp32"), (options.device, "bf16")):
            home = Path(folder, f"home-{len(scores)}")
            words = [
                "--layers",
                "all,mix",
                "--recipe",
                options.recipe,
                "--device",
                device,
                "--precision",
                precision,
            ]
            measured = treeprobe(home, "rank", treebank, "--model", model, *words)
            runs = runs_of(home, measured)
            encoder, training = max(run.embedding_seconds for run in runs), sum(run.seconds for run in runs)
            stages = f"{encoder:.1f} encoder, {training:.1f} training"
            print(f"{runs[0].device}, {precision}: {measured.seconds:.0f} s ({stages})")
            scores.append([run.scores["dev"]["las"] for run in runs])
            if len(scores) > 1:
                moves = (abs(a - b) for a, b in zip(scores[0], scores[-1], strict=True))
                targets.check("  mean LAS difference from the CPU", fmean(moves), most=SEED_NOISE)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
