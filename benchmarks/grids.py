"""What Hewitt and Manning's scores add to a sweep, and what a series of ten checkpoints costs.

    python -m benchmarks.grids TREEBANK_FOLDER [metrics] [series] [--model ID] [--max-train N] [--max-dev N]

The checkpoints have random weights, and the shape of the smallest MiniLM.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.generated import write_bert
from benchmarks.measuring import Targets, treeprobe
from probing.jobs.workers import measured_machine
from probing.request import Request, Source
from probing.store.caches.embeddings import list_entries
from probing.store.opening import open_home
from probing.studies.planning import plan_study, store_plan

CHECKPOINTS = 10


def metrics(options: argparse.Namespace, folder: Path, targets: Targets) -> None:
    """One sweep in this process, with a clock around the new scores."""
    from probing.heads.geometry import Geometry
    from probing.worker.task import do_task

    def timed(method):
        def call(*arguments):
            began = time.process_time()
            method(*arguments)
            spent.append(time.process_time() - began)

        return call

    home, spent = open_home(folder / "home"), []
    Geometry.__init__, Geometry.add = timed(Geometry.__init__), timed(Geometry.add)
    sizes = {"max_train": options.max_train, "max_dev": options.max_dev}
    request = Request((Source(options.treebank),), (options.model,), layers="all", **sizes)
    study = store_plan(home, plan_study(home, request, lambda: measured_machine(home)))
    began = time.process_time()
    assert do_task(home, study.id, 0) == 0
    rest = time.process_time() - began - sum(spent)
    print(
        f"{len(study.tasks[0].runs)} probes take {rest:.1f} s of CPU, and the new scores "
        f"{sum(spent):.2f} s more"
    )
    targets.check("Share that they add", sum(spent) / rest, most=0.1)


def series(options: argparse.Namespace, folder: Path, targets: Targets) -> None:
    for step in range(CHECKPOINTS):
        write_bert(folder / f"step-{step}", 6, 384, seed=step)
    asked = ["rank", options.treebank, "--layers", "all", "--seeds", "1", "--recipe", "robust"]
    asked += ["--max-train", options.max_train, "--max-dev", options.max_dev]
    measured = []
    for name, pattern in (("one", "step-{0}"), ("ten", "step-*")):
        treeprobe(
            folder / name, "rank", "demo", "--model", folder / "step-0", "--seeds", "1"
        )  # measures the machine
        measured.append(treeprobe(folder / name, *asked, "--series", f"Run={folder / pattern}"))
        print(f"{name}: {measured[-1].seconds:.0f} s, {measured[-1].peak_gb:.2f} GB")
    one, ten = measured
    targets.check("Time of ten over one", ten.seconds / one.seconds, most=10.5)
    targets.check("Memory of ten over one", ten.peak_gb / one.peak_gb, most=1.1)
    left = [entry for entry in list_entries(open_home(folder / "ten")) if entry.model.startswith("Run")]
    targets.check("Cache entries of checkpoints that are left", len(left), most=0)


def main() -> int:
    parts = {part.__name__: part for part in (metrics, series)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--max-train", type=int, default=1000)
    parser.add_argument("--max-dev", type=int, default=800)
    options, targets = parser.parse_args(), Targets()
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](options, Path(folder), targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
