"""A transfer study's rankings and angles, as rows."""

from typing import Any

from probing.analysis.ranking.ranks import entry_row
from probing.analysis.results import Results, place_of
from probing.analysis.transfer.angles import angles
from probing.analysis.transfer.sources import rank_sources, target_names


def source_rows(results: Results) -> list[dict[str, Any]]:
    """The sources, best first, for each target in turn."""
    rankings = (rank_sources(results, name) for name in target_names(results))
    return [
        entry_row(each.entry, each.name, each.target.split, ranking.rule, ranking.metric)
        | place_of(each.task, each.target.split)
        | {"is_target": each.is_target, "train_sentences": each.task.dataset.own_sentences}
        | {"unseen_relations": list(each.target.unseen), "unseen_words": each.target.unseen_words}
        for ranking in rankings
        for each in ranking.sources
    ]


def angle_rows(results: Results) -> list[dict[str, Any]]:
    """In degrees, for each two sources."""
    return [
        {"model": each.model, "layer": each.layer, "source": each.treebanks[0], "other": each.treebanks[1]}
        | each.degrees
        for each in angles(results)
    ]
