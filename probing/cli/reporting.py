"""A study's results, as the training commands and `show` give them."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from probing.analysis.agreement.side_by_side import Standing
from probing.analysis.choice.trust import size_warning, track_record
from probing.analysis.ranking.overall import overall
from probing.analysis.ranking.ranks import entry_row
from probing.analysis.results import Results, load_results, result_rows
from probing.cli.output import say, show_table, warn
from probing.figures.views.layers import layer_table
from probing.figures.views.ranking import overall_table, ranking_table
from probing.figures.views.tasks import class_table, settings_notes
from probing.jobs.progress import failures_of
from probing.store.home import Home
from probing.store.records import Study


def report(
    arguments: Namespace, home: Home, study: Study, reasons: dict[int, str] | None = None
) -> dict[str, Any]:
    """`reasons` are those that the runner heard, which a full disk may have kept out of the store."""
    results, ranking = load_results(home, study), []
    for problem in results.problems:
        warn(f"warning: {problem}")
    if results.runs:
        across, probes = overall(results), study.request.is_depprobe
        for ranked in across.rankings:
            ranking += [entry_row(ranked, entry) for entry in ranked.entries]
            say(arguments, f"{ranked.treebank}: {ranked.verdict}", "bold")
            say(arguments)
            if ranked.entries:
                show_table(arguments, ranking_table(results, ranked))
            if _has_layers(results, ranked.treebank) and not arguments.json:
                show_table(arguments, layer_table(results, ranked.treebank))
            if study.request.task != "parsing" and ranked.entries and not arguments.json:
                show_table(
                    arguments, class_table([Standing(results, ranked, entry) for entry in ranked.entries])
                )
            for note in ranked.notes:
                warn(f"note: {note}")
            if probes and (warning := size_warning(results, ranked)):
                warn(f"warning: {warning}")
        for note in settings_notes(results):
            warn(f"note: {note}")
        if probes and any(len(ranked.entries) > 1 for ranked in across.rankings):
            say(arguments, f"{track_record()} See: treeprobe choose", "dim")
        if len(across.rankings) > 1:
            show_table(arguments, overall_table(results, across))
        say(arguments, f"Study {study.id}. Next: treeprobe ui, or treeprobe show {study.id} --runs")
    failed = failures_of(home, study, reasons)
    for failure in failed:
        warn(f"failed: {failure.sentence}")
    return {
        "study": study.id if study.tasks else None,
        "results": result_rows(results),
        "ranking": ranking,
        "failed": [asdict(failure) for failure in failed],
        "messages": [{"treebank": d.name} | asdict(m) for d in study.datasets for m in d.messages],
    }


def _has_layers(results: Results, treebank: str) -> bool:
    return any(
        len({r.run.layer for r in results.select(treebank, t.model.name)}) > 1
        for t in results.tasks(treebank)
    )
