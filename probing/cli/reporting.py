"""A study's results, as the training commands and `show` give them."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from probing.analysis.agreement.side_by_side import MethodScore
from probing.analysis.choice.decision import choices_of
from probing.analysis.choice.trust import size_warning
from probing.analysis.fit import fit_notes
from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import Ranking, ranking_rows
from probing.analysis.results import Results, load_results, result_rows
from probing.analysis.sweeps import by_size, last_doubling, sweeps
from probing.analysis.transfer.rows import angle_rows, source_rows
from probing.analysis.transfer.sources import rank_sources, target_names, transfer_notes
from probing.analysis.wording import recipe_notes
from probing.cli.output import say, show_table, warn, warn_each
from probing.corpus.sentences import Message
from probing.figures.views.layers import layer_table
from probing.figures.views.other_tasks import class_table, settings_notes
from probing.figures.views.ranking import overall_table, ranking_table
from probing.figures.views.sweeps import AXES, selectivity_chart, sweep_table
from probing.figures.views.transfer import sources_table
from probing.jobs.progress import failures_of
from probing.store.home import Home
from probing.store.records import Study
from probing.store.runs import has_weights


def report(
    arguments: Namespace, home: Home, study: Study, reasons: dict[int, str] | None = None
) -> dict[str, Any]:
    """`reasons` are those that the runner heard, which a full disk may have kept out of the store."""
    results = load_results(home, study)
    warn_each("warning", results.problems)
    if results.runs:
        (_show_transfer if study.request.targets else _show_rankings)(arguments, results)
        following = f"Study {study.id}. Next: treeprobe ui, or treeprobe show {study.id} --runs"
        say(arguments, " ".join([*recipe_notes(study.request), following]))
        _show_use(arguments, results)
    warn_each("warning", results.warnings)
    failed = failures_of(home, study, reasons)
    warn_each("failed", (failure.sentence for failure in failed))
    messages = [(dataset.name, message) for dataset in study.datasets for message in dataset.messages]
    messages += [(treebank, Message("warning", None, text)) for text, treebank in results.warnings.items()]
    answer = {
        "study": study.id if study.tasks else None,
        "results": result_rows(results),
        "ranking": ranking_rows(results),
        "failed": [asdict(failure) for failure in failed],
        "messages": [{"treebank": treebank} | asdict(message) for treebank, message in messages],
    }
    if study.request.targets and study.tasks:
        answer |= {"ranking": source_rows(results), "angles": angle_rows(results)}
    return answer


def _show_rankings(arguments: Namespace, results: Results) -> None:
    across = overall(results)
    for ranked in across.rankings:
        say(arguments, f"{results.title(ranked.treebank, ranked.split)}: {ranked.verdict}", "bold")
        say(arguments)
        if not arguments.json:
            _show_tables(arguments, results, ranked)
        warn_each("note", ranked.notes)
        if results.method.calibrated and (warning := size_warning(results, ranked)):
            warn(f"warning: {warning}")
    warn_each("note", [*settings_notes(results), *fit_notes(results)])
    for choice in () if arguments.json else choices_of(results):
        say(arguments, f"For a parser on {results.name(choice.treebank)}: {choice.verdict}")
    if len(across.rankings) > 1:
        show_table(arguments, overall_table(results, across))


def _show_tables(arguments: Namespace, results: Results, ranked: Ranking) -> None:
    treebank = ranked.treebank
    if ranked.entries:
        show_table(arguments, ranking_table(results, ranked))
    if results.has_curves(treebank):
        show_table(arguments, layer_table(results, treebank))
    if not results.method.task.trees and ranked.entries:
        show_table(arguments, class_table([MethodScore(results, ranked, entry) for entry in ranked.entries]))
    for axis in (axis for axis in AXES if sweeps(results, treebank, axis)):
        show_table(arguments, sweep_table(results, treebank, axis))
    for curve in sweeps(results, treebank, by_size):
        say(arguments, last_doubling(curve, ranked.metric), "bold")
    for line in selectivity_chart(results, treebank).lines:
        found = ", ".join(f"{y:.1f} at layer {x}" for x, y in zip(line.x, line.y, strict=True))
        say(arguments, f"Selectivity of {line.label}: {found}.")


def _show_transfer(arguments: Namespace, results: Results) -> None:
    for ranking in (rank_sources(results, name) for name in target_names(results)):
        say(arguments, ranking.verdict, "bold")
        say(arguments)
        if ranking.sources:
            show_table(arguments, sources_table(results, ranking))
    warn_each("note", transfer_notes(results))


def _show_use(arguments: Namespace, results: Results) -> None:
    """The last lines after training a parser."""
    study = results.study
    if not study.method.task.trees or study.method.layers or study.decides:
        return
    if any(has_weights(results.home, result.run) for result in results.runs):
        say(arguments, f"To parse with it: treeprobe predict {study.id} FILE")
        say(arguments, f"To keep or share it: treeprobe save {study.id} --out FOLDER")
    else:
        say(arguments, "These runs were trained without keeping weights. To parse, add --keep-weights.")
