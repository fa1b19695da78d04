"""Measures every predictor, and the reference parser, on the pairs of choice.toml.

    python -m benchmarks.choice_study [STAGE or MEASURE …] [--only TEXT] [--treebanks FOLDER] [--precision P]

Each result is added at once to probing/data/own-study.csv, and what that file has is not measured again,
so the study can go on on another machine. The stages are pairs, layers, choose and short, in that order.
The pairs of choice-check.toml get only the measures that `choose` rests on.
The precision is that of the first row, unless another is asked for; each row has its own.
"""

import argparse
import csv
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from probing.analysis.agreement.own_study import FILE
from probing.analysis.choice.expectation import Expectation, expectation
from probing.analysis.ranking.ranks import rank_models
from probing.analysis.ranking.rules import layers_for
from probing.analysis.results import Results, load_results
from probing.errors import ModelError
from probing.jobs.choosing import choose
from probing.jobs.runner import run_here
from probing.jobs.service import Service
from probing.jobs.workers import measured_machine
from probing.methods.layer_names import middle_layer
from probing.request import SEEDS, Request
from probing.store.caches.machine import Device, Machine
from probing.store.inputs.treebanks import load_sentences
from probing.store.opening import open_home
from probing.store.records import Study, Task
from probing.studies.estimates import cold_seconds
from probing.studies.planning import plan_study, store_plan
from probing.studies.study_file import read_study_file

OTHER_SEEDS = SEEDS[1:]  # for whatever fine-tunes in order to predict: the reference parser has the first
NOMINAL = Device("cpu", "nominal", 1, {"fp32": 100.0})  # costs are counted operations, on no real machine
SHARED = {"English-EWT": "EN-EWT", "Korean-GSD": "KO-GSD"}  # treebanks that the paper has too
STAGES = {
    "pairs": ("parser", "paper-middle", "robust-middle", "pieces", "one-way"),
    "layers": ("paper-best", "robust-best", "h-score", "frozen"),
    "choose": ("choose",),
    "short": ("tuned-1", "tuned-3"),
}
CHECK, CHECK_MEASURES = "English-LinES", ("parser", "paper-middle", "one-way", "choose")
Measures = Iterator[tuple[Results, Task, str, float, float]]  # with the measure's name, value and cost


def run(study: Study) -> dict[int, str]:
    if reasons := [*run_here(open_home(), study).values(), *(failure.sentence for failure in study.failed)]:
        raise ModelError(" ".join(reasons))
    return {}


def trained(request: Request, **changes: object) -> tuple[Results, Task]:
    home = open_home()
    run(
        study := store_plan(
            home, plan_study(home, replace(request, **changes), lambda: measured_machine(home))
        )
    )
    return load_results(home, study), study.tasks[0]


def cost(task: Task, rule: str | None = None) -> float:
    runs = tuple(run for run in task.runs if rule is None or run.layer in layers_for(task, rule))
    return cold_seconds(open_home(), replace(task, runs=runs), NOMINAL)


def h_score(task: Task) -> float:
    """How much of the middle layer's variance lies between relations: trace(Σ⁻¹ Σ_between), with a ridge."""
    from probing.encoders.arithmetic import choose_arithmetic
    from probing.encoders.loading import load_encoder
    from probing.encoders.vectors import embed

    home, layer = open_home(), middle_layer(task.model.num_layers)
    sentences = load_sentences(home, task.dataset.train)
    arithmetic = choose_arithmetic(measured_machine(home).device("auto"), task.training.precision)
    embedded = embed(load_encoder(home, task.model, arithmetic), [s.forms for s in sentences], [layer])
    vectors = embedded.gather([layer], np.arange(task.dataset.train.words))[0].cpu().double().numpy()
    vectors = (vectors - vectors.mean(0)) / vectors.std(0).clip(1e-9)
    _, labels, counts = np.unique(np.concatenate([s.relations for s in sentences]), False, True, True)
    means = np.stack([vectors[labels == label].mean(0) for label in range(len(counts))])
    covariance = 0.99 * vectors.T @ vectors / len(vectors) + 0.01 * np.eye(vectors.shape[1])
    return float(np.trace(np.linalg.solve(covariance, means.T * (counts / len(vectors)) @ means)))


def measure_pair(request: Request, name: str) -> Measures:
    kind, _, detail = name.partition("-")
    if kind in ("parser", "frozen", "tuned"):
        method = "frozen-parser" if kind == "frozen" else "parser"
        short = {"epochs": int(detail), "seeds": OTHER_SEEDS[:1]} if kind == "tuned" else {}
        results, task = trained(request, method=method, **short)
        yield results, task, name, results.runs[0].run.scores["dev"]["las"], cost(task)
    elif kind in ("paper", "robust"):
        results, task = trained(request, recipe=kind, layers="middle" if detail == "middle" else "all,mix")
        for rule in ("middle",) if detail == "middle" else ("mix", "best"):
            (entry,) = rank_models(results, task.dataset.name, rule=rule).entries
            if rule == "middle":
                yield results, task, f"{kind}-uuas", entry.scores["uuas"], cost(task)
            yield results, task, f"{kind}-{rule}", entry.score, cost(task, rule)
    else:
        results, task = trained(request)
        if name == "h-score":
            yield results, task, name, h_score(task), cost(task)
            return
        if name == "one-way":
            yield results, task, name, float(task.model.causal), 0.0
            return
        with Service(results.home) as service:
            forms = [sentence.forms for sentence in load_sentences(results.home, task.dataset.dev)]
            yield results, task, name, float(np.mean(service.tokens(task.model, forms).counts)), 0.0


def unseen(treebank: str) -> Expectation:
    """The estimate as it would be had neither we nor the paper used this treebank."""
    return expectation(treebank, SHARED.get(treebank, ""))


def measure_choose(request: Request) -> Measures:
    """The value is minus the model's place. The budget is planned alike on every machine."""
    asked = replace(request, recipe="paper", seeds=OTHER_SEEDS)
    outcome = choose(open_home(), asked, None, run, Machine((NOMINAL,)), unseen(request.treebanks[0].name))
    tasks = [task for each in (outcome.probes, *outcome.trials.values()) for task in each.study.tasks]
    for place, each in enumerate(outcome.choices[0].candidates):
        own = [task for task in tasks if task.model.name == each.model]
        for tuned in own[1:]:
            yield (
                outcome.probes,
                own[0],
                "choose-epochs",
                tuned.training.epochs * len(tuned.runs),
                cost(tuned),
            )
        yield outcome.probes, own[0], "choose", -place, sum(map(cost, own))


def measured() -> list[dict[str, str]]:
    return list(csv.DictReader(FILE.read_text(encoding="utf-8").splitlines()))


def record(measures: Measures, request: Request) -> None:
    rows = []
    for results, task, name, value, seconds in measures:
        model, size = task.model, results.select(model=task.model.name)[0].run.parameters
        about = (model.weights.revision[:10], model.num_layers, model.hidden_size, round(size / 1e6, 1))
        if any(row["model"] == model.name and row["revision"] != about[0] for row in measured()):
            raise ModelError(
                f"{model.name} has another revision than its rows so far. Pin it in choice.toml."
            )
        numbers = (name, round(value, 2), round(seconds), task.training.precision)
        rows.append((request.treebanks[0].name, model.name, *about, *numbers))
        print(*rows[-1], flush=True)
    with FILE.open("a", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stages", nargs="*", default=list(STAGES))
    parser.add_argument("--only", default="", help="pairs whose 'treebank model' contains this")
    parser.add_argument("--treebanks", type=Path, help="holds the UD folders; else they are fetched")
    parser.add_argument("--precision", choices=("fp32", "bf16"))
    options = parser.parse_args()
    precision = options.precision or next((row["precision"] for row in measured()), None)
    precision = precision or measured_machine(open_home()).device("auto").best_precision
    files = (Path(__file__).with_name(name) for name in ("choice.toml", "choice-check.toml"))
    studies = [replace(Request(**read_study_file(str(file))), precision=precision) for file in files]
    sources = [(study, source) for study in studies for source in study.treebanks]
    done, failed = {(row["treebank"], row["model"], row["measure"]) for row in measured()}, False
    for stage, (study, source) in product(options.stages, sources):
        path = str(options.treebanks / f"UD_{source.name}") if options.treebanks else source.path
        models = study.models + source.models
        request = replace(study, treebanks=(replace(source, path=path, models=()),), models=models)
        for model, name in product(models[-1:] if stage == "choose" else models, STAGES.get(stage, [stage])):
            if (source.name, model, name) in done or options.only not in f"{source.name} {model}":
                continue
            if source.name == CHECK and name not in CHECK_MEASURES:
                continue
            alone = replace(request, models=(model,))
            try:
                record(measure_choose(request) if stage == "choose" else measure_pair(alone, name), request)
            except ModelError as error:
                print(f"failed: {name} of {model} on {source.name}: {error}", file=sys.stderr)
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
