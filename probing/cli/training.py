"""The commands that train: rank, parser, transfer, choose, downstream and resume."""

import dataclasses
import time
from argparse import Namespace
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import Any

from probing.analysis.choice.trust import track_record
from probing.cli.output import say, show_table, warn, warn_each, warn_of
from probing.cli.reporting import report
from probing.cli.watching import watching
from probing.corpus.sources import parse_source
from probing.errors import InputError
from probing.figures.views.choice import choice_table
from probing.jobs import choosing, slurm
from probing.jobs.marks import Slurm, read_attempt
from probing.jobs.progress import study_progress
from probing.jobs.runner import run_detached, run_here
from probing.jobs.workers import measured_machine
from probing.methods.method import Method
from probing.methods.table import DEPPROBE, FROZEN_PARSER, PARSER, method_named, probe_named
from probing.methods.tasks import PARSING, task_named
from probing.request import OPTIONS, Request, make_request
from probing.settings import trusts_remote_code
from probing.store.caches.machine import Device
from probing.store.home import Home
from probing.store.opening import open_home
from probing.store.records import Study
from probing.store.studies import find_study, save_study
from probing.studies.estimates import Cost, duration_text, estimate, outlook
from probing.studies.planning import Plan, plan_study, store_plan, trusting
from probing.studies.study_file import read_study_file
from probing.studies.suggestions import echo_advice, recipe_advice


def train(arguments: Namespace) -> dict[str, Any]:
    """`rank`, `parser`, `transfer` and `downstream`."""
    request = _request(arguments, DEPPROBE.command if "to" in arguments else arguments.command)
    home, cluster = open_home(), _cluster(arguments)
    plan = plan_study(home, request, None if cluster else lambda: measured_machine(home))
    warn_of(plan.study.messages)
    if advice := recipe_advice(plan.study):
        warn(f"note: {advice} Try --recipe robust.")
    if advice := echo_advice(plan.study):
        warn(f"note: {advice}{' Try --echo.' * (not request.echo)}")
    if arguments.estimate and plan.study.tasks:
        return _estimate(arguments, home, plan)
    return _finish(arguments, home, store_plan(home, plan), cluster)


def choose(arguments: Namespace) -> dict[str, Any]:
    home = open_home()

    def run(study: Study) -> dict[int, str]:
        if not study.decides:
            warn_of(study.messages)
        try:
            with watching(home, study) as tick:
                return run_here(home, study, tick, partial(_announce, study))
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Stopped. Finished work is kept; the same command goes on.") from None

    outcome = choosing.choose(home, _request(arguments, DEPPROBE.command), arguments.budget, run)
    answer = outcome.as_json()
    for choice, about in zip(outcome.choices, answer["choices"], strict=True):
        say(
            arguments,
            f"{outcome.probes.title(choice.treebank)}: {choice.verdict} "
            f"That took {duration_text(choice.seconds)}.",
            "bold",
        )
        say(arguments)
        show_table(arguments, choice_table(outcome.probes, choice))
        warn_each("note", choice.notes)
        recipe = outcome.probes.study.request.recipe
        say(arguments, f"The probes were trained with the {recipe} recipe. {track_record(recipe)}", "dim")
        say(arguments, "To train a parser to keep:")
        say(arguments, about["command"])
    warn_each("warning", outcome.warnings)
    warn_each("failed", (failure.sentence for failure in outcome.failed))
    return answer


def resume(arguments: Namespace) -> dict[str, Any]:
    home = open_home()
    study = find_study(home, arguments.study)
    if trusts_remote_code() and not study.request.trust_remote_code:
        save_study(home, study := trusting(study))
    return _finish(arguments, home, study, _cluster(arguments, read_attempt(home, study.id).slurm))


def _given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    values = {name: getattr(arguments, name, None) for name in names}
    return {k: tuple(v) if isinstance(v, list) else v for k, v in values.items() if v is not None and v != []}


def _request(arguments: Namespace, command: str) -> Request:
    """What the flags ask for, over what the study file does."""
    values = (read_study_file(arguments.study) if arguments.study else {}) | _given(
        arguments, [*OPTIONS, "task", "method"]
    )
    treebanks = values.pop("treebanks", ())
    if arguments.treebanks:
        treebanks = tuple(map(parse_source, arguments.treebanks))
    targets = values.pop("targets", ())
    if targets and "to" not in arguments:
        raise InputError(f"{arguments.study} has targets: run it with `treeprobe transfer`.")
    if "to" in arguments and not (targets := tuple(map(parse_source, arguments.to)) or targets):
        raise InputError("Name a target with --to: a treebank, or one file to score on.")
    if files := {split: file for split in ("dev", "test") if (file := getattr(arguments, split))}:
        if len(targets or treebanks) != 1:
            one = "target" if targets else "treebank"
            raise InputError(f"--dev and --test go with one {one}. For several, use folders or a study file.")
        scored = (dataclasses.replace((targets or treebanks)[0], **files),)
        treebanks, targets = (treebanks, scored) if targets else (scored, ())
    method = _method(arguments, command, *(values.pop(key, None) for key in ("task", "method", "probe")))
    request, notes = make_request(method, treebanks, values, targets)
    warn_each("note", notes)
    return request


def _method(
    arguments: Namespace, command: str, task: str | None, name: str | None, probe: str | None
) -> Method:
    """The last three may come from the study file."""
    usual = {each.command: each for each in (DEPPROBE, PARSER)}.get(command)
    kind = task_named(task or PARSING.name)
    if usual is None and (kind.trees or not name):
        raise InputError(
            "Say what to train: --task upos, ner or nli, and --method probe, finetune or baseline."
        )
    if usual and not kind.trees:
        raise InputError(f"{arguments.study} asks for another task: run it with `treeprobe downstream`.")
    method = method_named(kind.name, name) if name else usual
    assert method
    if method.command != command:
        raise InputError(
            f"{arguments.study} asks for the method {name}: run it with `treeprobe {method.command}`."
        )
    if (probe := getattr(arguments, "probe", None) or probe) and method.layers and kind.trees:
        return probe_named(probe)
    return FROZEN_PARSER if getattr(arguments, "frozen", False) else method


def _cluster(arguments: Namespace, earlier: Slurm | None = None) -> Slurm | None:
    given = _given(arguments, [field.name for field in dataclasses.fields(Slurm)])
    if not arguments.slurm and not earlier:
        if given:
            raise InputError("--partition, --gpus, --time and Slurm's other flags go with --slurm.")
        return None
    slurm.check_slurm()
    return dataclasses.replace(earlier or Slurm(), **given)


def _announce(study: Study, costs: list[Cost], device: Device) -> None:
    if any(cost.seconds for cost in costs):
        warn(outlook(costs, device, study.request.precision).text)
        import_module("scipy.special")  # for the ranking, while there is nothing else to do


def _estimate(arguments: Namespace, home: Home, plan: Plan) -> dict[str, Any]:
    study = plan.study
    device = measured_machine(home).device("auto" if arguments.slurm else study.request.device)
    expected = outlook(estimate(home, study, device, plan.sentences), device, study.request.precision)
    say(arguments, expected.text)
    warn_each("failed", (failure.sentence for failure in study.failed))
    failed = [dataclasses.asdict(failure) for failure in study.failed]
    return {"tasks": len(study.tasks), "seconds": expected.seconds, "bytes": expected.bytes, "failed": failed}


def _finish(arguments: Namespace, home: Home, study: Study, cluster: Slurm | None) -> dict[str, Any]:
    if not study.tasks:
        return report(arguments, home, study)
    if cluster:
        slurm.submit(home, study, cluster)
    elif arguments.detach:
        device = measured_machine(home).device(study.request.device)
        _announce(study, estimate(home, study, device), device)
        run_detached(home, study)
    if arguments.detach:
        say(arguments, f"Study {study.id} goes on in the background. See: treeprobe show {study.id}")
        return {
            "study": study.id,
            "results": [],
            "ranking": [],
            "failed": list(map(dataclasses.asdict, study.failed)),
        }
    reasons = None
    try:
        with watching(home, study) as tick:
            while cluster and study_progress(home, study).active:
                tick()
                time.sleep(0.5)
            if not cluster:
                reasons = run_here(home, study, tick, partial(_announce, study))
    except KeyboardInterrupt:
        text = f"Stopped. Finished work is kept; to go on: treeprobe resume {study.id}"
        text += " --trust-remote-code" * trusts_remote_code()
        if cluster:
            text = f"The Slurm jobs go on; to stop them: treeprobe cancel {study.id}"
        raise KeyboardInterrupt(text) from None
    return report(arguments, home, study, reasons)
