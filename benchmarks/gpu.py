"""Times 13 layers × 3 seeds on a GPU, and holds the middle layer's scores against the CPU's.

    python -m benchmarks.gpu TREEBANK_FOLDER [--precision bf16 fp32] [--profile]

The model has BERT-base's shape and random weights. Start-up, which ends when the model is loaded, is apart.
"""

import argparse
import os
import sys
import tempfile
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from benchmarks.generated import write_bert
from benchmarks.measuring import Measured, Targets, runs_of, treeprobe
from probing.corpus.formats.conllu.reader import read_file
from probing.store.opening import open_home
from probing.store.status import log_path

SEED_NOISE = 0.4  # LAS
MOST_SECONDS = 10  # on an H100, for Korean-GSD


def stages(home: Path, measured: Measured) -> dict[str, float]:
    """Seconds, from the worker's log."""
    lines = log_path(open_home(home), measured.answer["study"], 0).read_text().splitlines()
    marks = [line.split() for line in lines if line.endswith((" embedding", " training", " done"))]
    times = [(stage, datetime.fromisoformat(moment)) for moment, stage in marks]
    return {stage: (end - start).total_seconds() for (stage, start), (_, end) in pairwise(times)}


def profile(home: Path, words: list[object]) -> None:
    """The same sweep with other seeds, in this process."""
    import torch

    from probing.cli import training
    from probing.cli.main import main
    from probing.worker.task import do_task

    os.environ["TREEPROBE_HOME"] = str(home)
    training.run_here = lambda home, study, *_: do_task(home, study.id, 0) and {}
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        main([*map(str, words), "--seeds", "1,2,3", "--json"])
    print(profiler.key_averages().table(sort_by="device_time_total", row_limit=25, max_name_column_width=70))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision", nargs="+", default=["bf16"])
    parser.add_argument("--layers", default="all")
    parser.add_argument("--no-cpu", action="store_true", help="leave out the CPU's scores")
    parser.add_argument("--profile", action="store_true", help="also list the kernels of training")
    options, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory() as folder:
        train, dev = (next(options.treebank.glob(f"*-{split}.conllu")) for split in ("train", "dev"))
        forms = [form for sentence in read_file(train).sentences for form in sentence.forms]
        model, home = write_bert(Path(folder, "model"), 12, 768, forms), Path(folder, "home")
        asked = ["rank", train, "--dev", dev, "--model", model]
        (subwords,) = treeprobe(home, "tokens", train, "--model", model).answer["models"]
        print(f"{subwords['pieces_per_word']:.2f} subwords a word")
        if not options.no_cpu:
            on_cpu = treeprobe(Path(folder, "cpu"), *asked, "--device", "cpu", "--precision", "fp32")
            expected = fmean(row["las"] for row in on_cpu.answer["results"])
        for precision in options.precision:
            device = ["--device", options.device, "--precision", precision]
            # A home checks a device once, which is no part of a sweep.
            treeprobe(home, "rank", "demo", "--model", model, "--seeds", "1", "--layers", "0", *device)
            sweep = [*asked, "--layers", options.layers, *device]
            measured = treeprobe(home, *sweep)
            runs, seconds = runs_of(home, measured), stages(home, measured)
            print(
                f"{runs[0].device}, {precision}: {measured.seconds:.1f} s in all; embedding "
                f"{seconds['embedding']:.2f}, training {sum(run.seconds for run in runs):.2f} "
                f"({fmean(run.epochs for run in runs):.0f} epochs on average, at most "
                f"{max(run.epochs for run in runs)}), with decoding and saving {seconds['training']:.2f}"
            )
            targets.check("  seconds after start-up", sum(seconds.values()), most=MOST_SECONDS)
            if not options.no_cpu:
                found = fmean(run.scores["dev"]["las"] for run in runs if run.layer == 6)
                targets.check(f"  LAS from the CPU's {expected:.2f}", abs(found - expected), most=SEED_NOISE)
        if options.profile:
            profile(home, sweep)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
