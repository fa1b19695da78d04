"""A study's results, as the training commands and `show` give them."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from probing.analysis.agreement.side_by_side import MethodScore
from probing.analysis.choice.trust import size_warning, track_record
from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import ranking_rows
from probing.analysis.results import load_results, result_rows
from probing.analysis.wording import recipe_notes
from probing.cli.output import say, show_table, warn, warn_each
from probing.corpus.sentences import Message
from probing.figures.views.layers import layer_table
from probing.figures.views.other_tasks import class_table, settings_notes
from probing.figures.views.ranking import overall_table, ranking_table
from probing.jobs.progress import failures_of
from probing.store.home import Home
from probing.store.records import Study


def report(
    arguments: Namespace, home: Home, study: Study, reasons: dict[int, str] | None = None
) -> dict[str, Any]:
    """`reasons` are those that the runner heard, which a full disk may have kept out of the store."""
    results = load_results(home, study)
    warn_each("warning", results.problems)
    if results.runs:
        across, probes = overall(results), study.method.calibrated
        for ranked in across.rankings:
            say(
                arguments, f"{results.dataset(ranked.treebank).title(ranked.split)}: {ranked.verdict}", "bold"
            )
            say(arguments)
            if ranked.entries:
                show_table(arguments, ranking_table(results, ranked))
            if results.has_curves(ranked.treebank) and not arguments.json:
                show_table(arguments, layer_table(results, ranked.treebank))
            if not study.method.task.trees and ranked.entries and not arguments.json:
                show_table(
                    arguments, class_table([MethodScore(results, ranked, entry) for entry in ranked.entries])
                )
            warn_each("note", ranked.notes)
            if probes and (warning := size_warning(results, ranked)):
                warn(f"warning: {warning}")
        warn_each("note", settings_notes(results))
        if probes and any(len(ranked.entries) > 1 for ranked in across.rankings):
            say(arguments, f"{track_record()} See: treeprobe choose", "dim")
        if len(across.rankings) > 1:
            show_table(arguments, overall_table(results, across))
        following = f"Study {study.id}. Next: treeprobe ui, or treeprobe show {study.id} --runs"
        say(arguments, " ".join([*recipe_notes(study.request), following]))
    warn_each("warning", results.warnings)
    failed = failures_of(home, study, reasons)
    warn_each("failed", (failure.sentence for failure in failed))
    messages = [(dataset.name, message) for dataset in study.datasets for message in dataset.messages]
    messages += [(treebank, Message("warning", None, text)) for text, treebank in results.warnings.items()]
    return {
        "study": study.id if study.tasks else None,
        "results": result_rows(results),
        "ranking": ranking_rows(results),
        "failed": [asdict(failure) for failure in failed],
        "messages": [{"treebank": treebank} | asdict(message) for treebank, message in messages],
    }
