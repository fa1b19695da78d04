"""Ranks the sources for each target."""

import functools
from contextlib import suppress
from dataclasses import dataclass, field

from probing.analysis.ranking.ranks import RankedModel, entries_of, merit
from probing.analysis.ranking.rules import resolve_rule
from probing.analysis.ranking.standing import Standing, standing_of
from probing.analysis.results import Results
from probing.analysis.wording import listed
from probing.errors import StoreError
from probing.methods.metrics import Metric
from probing.store.names import Names
from probing.store.records import Target, Task

_UNEVEN = 1.5  # times as many sentences in one source as in another


@dataclass(frozen=True)
class RankedSource:
    task: Task
    target: Target  # with the relations that this source lacks
    entry: RankedModel

    @property
    def name(self) -> str:
        return self.task.dataset.name

    @property
    def is_target(self) -> bool:
        return is_own(self.task, self.target)


@dataclass(frozen=True)
class SourceRanking:
    target: str
    rule: str
    metric: Metric
    sources: tuple[RankedSource, ...]  # each with each model, best first
    others: tuple[RankedSource, ...]  # the same without the target's own treebank, ranked among themselves
    name: Names = field(default=Names(), compare=False)

    @property
    def verdict(self) -> str:
        target = self.name(self.target)
        if not self.others:
            return f"No source other than {target} itself has finished."
        several = len({each.entry.model for each in self.others}) > 1
        best, *rest = self.others

        def named(each: RankedSource) -> str:
            return self.name(each.name) + f" with {self.name(each.entry.model)}" * several

        score = f"{self.metric.text(best.entry.score)} {self.metric.noun}"
        if not rest:
            return f"Trained on {named(best)}, the probe scores {score} on {target}."
        kind = "other source" if len(self.others) < len(self.sources) else "source"
        if tied := [named(each) for each in rest if each.entry.rank == 1]:
            ending = f"but it is not significantly different from {listed(tied, 3)}"
        else:
            ending = f"{self.metric.text(rest[0].entry.gap or 0)} ahead of {named(rest[0])}"
        return f"The best {kind} for {target} is {named(best)}, with {score}, {ending}."


def is_own(task: Task, target: Target) -> bool:
    return target.name == task.dataset.name or target.part.trees == task.dataset.dev.trees


def target_names(results: Results) -> list[str]:
    return [target.name for target in results.study.datasets[0].targets]


@functools.lru_cache(maxsize=256)
def rank_sources(
    results: Results, name: str, rule: str | None = None, metric: str | None = None
) -> SourceRanking:
    """A best layer is selected on the source's own dev set. Sources that are unfinished are left out."""
    rule, score = resolve_rule(results, rule), results.method.metric(metric)
    found: list[tuple[Standing, Target]] = []
    for task in (
        task for bank in results.treebanks for task in results.tasks(bank) if not task.model.control
    ):
        target = next(each for each in task.dataset.targets if each.name == name)
        with suppress(StoreError):
            found += [(own, target) for own in [standing_of(results, task, rule, score, target.split)] if own]
    found.sort(key=lambda pair: -merit(pair[0], score))

    def ranked(pairs: list[tuple[Standing, Target]], ranks: bool = True) -> tuple[RankedSource, ...]:
        entries = entries_of([own for own, _ in pairs], len(pairs) * ranks, score)
        return tuple(
            RankedSource(own.task, at, entry) for (own, at), entry in zip(pairs, entries, strict=True)
        )

    others = [(own, target) for own, target in found if not is_own(own.task, target)]
    # A source that is the target's only file is scored on its held-out part, which pairs with no other's.
    apart = [pair for pair in found if others and pair[1].part.trees != others[0][1].part.trees]
    alike = [pair for pair in found if not others or pair[1].part.trees == others[0][1].part.trees]
    sources = ranked(alike) + ranked(apart, ranks=False)
    return SourceRanking(name, rule, score, sources, ranked(others), results.name)


def transfer_notes(results: Results) -> list[str]:
    sizes = [dataset.own_sentences for dataset in results.study.datasets]
    if max(sizes) <= _UNEVEN * min(sizes):
        return []
    return [
        f"The sources have {min(sizes):,} to {max(sizes):,} training sentences, so size may pass for "
        f"kinship. To compare like with like, train each on {min(sizes):,}."
    ]
