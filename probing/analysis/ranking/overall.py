"""The models of a study across all its treebanks."""

from dataclasses import dataclass
from statistics import fmean

from probing.analysis.ranking.ranks import RankedModel, Ranking, rank_models
from probing.analysis.ranking.rules import resolve_rule
from probing.analysis.results import Results
from probing.analysis.wording import listed
from probing.methods.metrics import Metric


@dataclass(frozen=True)
class OverallRow:
    model: str
    entries: dict[str, RankedModel]  # by treebank
    mean_rank: float | None  # these two are over `Overall.common`
    mean_gap: float | None


@dataclass(frozen=True)
class Overall:
    rule: str
    metric: Metric
    rankings: tuple[Ranking, ...]
    common: tuple[str, ...]  # the treebanks that every compared model finished
    rows: tuple[OverallRow, ...]  # best first
    notes: tuple[str, ...]


def overall(
    results: Results, rule: str | None = None, metric: str | None = None, split: str | None = None
) -> Overall:
    """Means compare the models that were asked for on every treebank; others only show their scores.

    Ranks and gaps are those of each treebank's ranking, among all the models that it has.
    """
    rule = resolve_rule(results, rule)
    split = None if split == "test" else split  # which means test wherever a treebank has one
    rankings = tuple(
        rank_models(results, name, rule=rule, metric=metric, split=split) for name in results.treebanks
    )
    found: dict[str, dict[str, RankedModel]] = {m.name: {} for m in results.study.models if not m.control}
    for ranking in rankings:
        for entry in ranking.entries:
            found[entry.model][ranking.treebank] = entry
    planned = [{task.model.name for task in results.tasks(name)} for name in results.treebanks]
    compared = [model for model in found if found[model] and all(model in names for names in planned)]
    common = tuple(name for name in results.treebanks if compared and all(name in found[m] for m in compared))

    rows = []
    for model, entries in found.items():
        if model in compared and common:
            rank = fmean(entries[name].rank or 0 for name in common)
            rows.append(OverallRow(model, entries, rank, fmean(entries[name].gap or 0 for name in common)))
        elif entries:
            rows.append(OverallRow(model, entries, None, None))
    rows.sort(key=lambda row: (row.mean_rank is None, row.mean_rank, row.mean_gap))

    notes = []
    if compared and (open_ones := [results.name(name) for name in results.treebanks if name not in common]):
        notes.append(f"The means leave out {listed(open_ones)}, which not every model has finished.")
    if partial := [results.name(model) for model in found if found[model] and model not in compared]:
        notes.append(f"No means for models that were not tried on every treebank: {listed(partial)}.")
    if absent := [results.name(model) for model in found if not found[model]]:
        notes.append(f"No scores yet for {listed(absent)}.")
    return Overall(rule, results.method.metric(metric), rankings, common, tuple(rows), tuple(notes))
