"""Measures the empty cells of probing/data/choice-study.csv, the evidence behind `choose`.

    python -m benchmarks.choice_study [--treebanks FOLDER] [--only TEXT] [--check longer] [--stored]

A row is a treebank and a model. Each result is written at once, so the study can go on on another machine.
To add a pair, add a row that has its treebank, version, part, model, probed_on and parser.
Parsers of an earlier recipe are trained again, which takes hours. Renew a treebank's rows together.
"""

import argparse
import csv
import functools
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from probing.analysis.agreement.own_study import FILE
from probing.analysis.choice.expectation import needs_robust
from probing.analysis.results import Result, load_results
from probing.corpus.download import fetch_release
from probing.corpus.sources import Treebank, open_treebank
from probing.encoders.loading import load_splitter
from probing.jobs.runner import run_here
from probing.jobs.workers import measured_machine
from probing.request import SEEDS, Request, Source
from probing.settings import CHOICE_DEV, CHOICE_TRAIN
from probing.store.caches.machine import Device
from probing.store.identity import recipe_id
from probing.store.inputs.treebanks import load_sentences
from probing.store.opening import open_home
from probing.store.records import Task, Training
from probing.studies.estimates import cold_seconds
from probing.studies.planning import plan_study, store_plan

NOMINAL = Device("cpu", "nominal", 1, {"fp32": 100.0})  # costs are counted operations, on no real machine
SPLITS = ("train", "dev", "test")
CHECKS = {"again": {"seeds": SEEDS[1:2]}, "longer": {"epochs": 12}}  # other ways to train a row's parser
RECIPE = recipe_id(Training("parser", "robust", "fp32"))
Row = dict[str, object]
splitter_of = functools.cache(load_splitter)


def source_of(row: Row, treebanks: Path | None) -> Source:
    """The row names the file to train on, and the next of train, dev and test that there is is scored."""
    name = f"UD_{row['treebank']}"
    folder = treebanks / name if treebanks else fetch_release(name, row["version"], open_home().downloads)
    splits = SPLITS[SPLITS.index(row["probed_on"]) :]
    train, dev, *_ = (str(file) for split in splits for file in folder.glob(f"*-{split}.conllu"))
    return Source(train, dev, name=row["treebank"])


@functools.lru_cache(maxsize=1)
def opened(source: Source) -> Treebank:
    return open_treebank(source, open_home().downloads)


def trained(request: Request, stored: bool) -> tuple[Task, list[Result]]:
    home = open_home()
    study = store_plan(home, plan_study(home, request, lambda: measured_machine(home), opened))
    reasons = [failure.sentence for failure in study.failed] or (
        [] if stored else run_here(home, study).values()
    )
    if reasons:
        sys.exit(" ".join(reasons))
    return study.tasks[0], list(load_results(home, study).runs)


def score(runs: list[Result], name: str = "las") -> float:
    return round(fmean(result.run.scores["dev"][name] for result in runs), 2)


def measure(row: Row, options: argparse.Namespace) -> None:
    probes = Request(
        (source_of(row, options.treebanks),), (row["model"],), max_train=CHOICE_TRAIN, max_dev=CHOICE_DEV
    )
    probes = replace(probes, precision=options.precision)
    one = replace(probes, seeds=SEEDS[:1])
    task, runs = trained(probes, stored=True)  # as `choose` asks for them, which is what they cost
    if row["revision"] not in ("", task.model.weights.revision[:10]):
        sys.exit(f"{row['model']} has another revision than its row.")
    row |= {"revision": task.model.weights.revision[:10], "layers": task.model.num_layers}
    row |= {
        "dim": task.model.hidden_size,
        "causal": int(task.model.causal),
        "dev_words": task.dataset.dev.words,
    }
    row["probe_sentences"] = task.dataset.train.sentences
    if not row["fragmentation"]:
        forms = [sentence.forms for sentence in load_sentences(open_home(), task.dataset.train)]
        row["fragmentation"] = round(splitter_of(open_home(), task.model).fragmentation(forms), 3)
    row["probe_cost"] = round(cold_seconds(open_home(), task, NOMINAL))
    if not row["paper_las"] and (runs := runs or trained(one, options.stored)[1]):
        row |= {"paper_las": score(runs), "paper_uuas": score(runs, "uuas")}
        row |= {"params_m": round(runs[0].run.parameters / 1e6, 1), "uneven": int(needs_robust(runs))}
    robust = replace(one, recipe="robust")
    if not row["robust_las"] and (runs := trained(robust, options.stored)[1]):
        row["robust_las"] = score(runs)
    if row["parser"] == "own":
        task, runs = trained(replace(robust, method="parser"), options.stored or bool(row["parser_las"]))
        row["parser_sentences"] = task.dataset.train.sentences
        row["parser_cost"] = round(cold_seconds(open_home(), task, NOMINAL))
        row["parser_las"] = row["parser_las"] or (score(runs) if runs else "")
        row["parser_recipe"] = RECIPE
    for check in options.check:
        if row["parser"] == "own" and not row[f"parser_las_{check}"]:
            runs = trained(replace(robust, method="parser", **CHECKS[check]), options.stored)[1]
            row[f"parser_las_{check}"] = score(runs) if runs else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--treebanks", type=Path, help="holds the UD folders; else they are fetched")
    parser.add_argument("--only", default="", help="rows whose 'treebank model' contains this")
    parser.add_argument("--part", choices=("design", "set-aside"))
    parser.add_argument("--precision", default="auto")
    parser.add_argument(
        "--check", choices=CHECKS, action="append", default=[], help="a second seed, or twice the epochs"
    )
    parser.add_argument("--stored", action="store_true", help="train nothing, and take what the home has")
    options = parser.parse_args()
    rows = list(csv.DictReader(FILE.read_text(encoding="utf-8").splitlines()))
    needed = ["paper_las", "robust_las", "parser_las", "fragmentation"]
    needed += [f"parser_las_{check}" for check in options.check]
    for row in rows:
        wanted = options.only in f"{row['treebank']} {row['model']}" and options.part in (None, row["part"])
        if wanted and row["parser_recipe"] not in ("", RECIPE):
            if options.stored:
                continue
            row |= {column: "" for column in row if column.startswith("parser_las")}
        if wanted and not all(row[column] for column in needed):
            measure(row, options)
            with FILE.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(
                    [list(rows[0]), *(each.values() for each in rows)]
                )
    return 0


if __name__ == "__main__":
    sys.exit(main())
