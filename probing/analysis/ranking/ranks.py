"""Ranks the models of a study on one treebank, and says how sure the order is."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any, Literal

from probing.analysis.ranking.rules import layers_for, resolve_rule, rule_name, rules_of
from probing.analysis.ranking.standing import Standing, merit_samples, standing_of
from probing.analysis.results import Results, place_of
from probing.analysis.statistics import bootstrap
from probing.analysis.wording import listed
from probing.errors import StoreError
from probing.methods.layer_names import Layer
from probing.methods.metrics import Metric
from probing.store.names import Names

_FEW_SENTENCES = 30


@dataclass(frozen=True)
class RankedModel:
    """Intervals are 95%, and None with too few sentences. A gap is by how much the leader is better."""

    model: str
    layer: Layer
    score: float  # the mean over seeds
    std: float | None
    seeds: tuple[int, ...]
    low: float | None
    high: float | None
    rank: int | None  # None for a control
    gap: float | None
    gap_low: float | None
    gap_high: float | None
    scores: dict[str, float]
    parameters: int
    seconds: float  # one pass of the encoder, and the training of every run that the rule needs
    runs: tuple[str, ...]


@dataclass(frozen=True)
class LeftOut:
    model: str
    reason: Literal["unreadable", "unfinished", "no layer", "refused"]
    error: str = ""


@dataclass(frozen=True)
class Ranking:
    treebank: str
    split: str  # as shown: dev, test or 5-fold
    rule: str
    metric: Metric
    entries: tuple[RankedModel, ...]  # best first
    controls: tuple[RankedModel, ...]
    left_out: tuple[LeftOut, ...]
    cautions: tuple[str, ...]
    other_leaders: tuple[tuple[str, str], ...] = ()  # each with the rule under which it scores best
    name: Names = field(default=Names(), compare=False)

    @property
    def verdict(self) -> str:
        others = (f" At the {rule_name(rule)}, {self.name(m)} scores best." for rule, m in self.other_leaders)
        return _verdict(self.entries, self.metric, self.name) + "".join(others)

    @property
    def left_out_notes(self) -> list[str]:
        notes = [f"Left out {self.name(each.model)}: {each.error}" for each in self.left_out if each.error]
        reasons = {
            "unfinished": "with runs unfinished or damaged",
            "no layer": f"with no run for the rule “{rule_name(self.rule)}”",
            "refused": "refused before training",
        }
        for reason, why in reasons.items():
            if names := list(dict.fromkeys(each.model for each in self.left_out if each.reason == reason)):
                notes.append(f"Left out, {why}: {listed(list(map(self.name, names)))}.")
        return notes

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.left_out_notes, *self.cautions)


def rank_models(
    results: Results,
    treebank: str,
    *,
    rule: str | None = None,
    metric: str | None = None,
    split: str | None = None,
) -> Ranking:
    """`rule` is middle, best, mix or a layer's number; `split` is test where there is one, else dev."""
    return _ranking(results, treebank, rule, results.method.metric(metric), split)


@functools.lru_cache(maxsize=128)
def _ranking(results: Results, treebank: str, rule: str | None, metric: Metric, split: str | None) -> Ranking:
    dataset, split = results.dataset(treebank), results.split(treebank, split)
    chosen = resolve_rule(results, rule)
    standings, left_out = _gather(results, treebank, chosen, metric, split)
    asked, notes = results.study.request.rank_by, []
    if rule is None and asked not in (None, chosen):
        notes.append(f"The study has no runs to rank by {asked!r}, so it is ranked by {rule_name(chosen)}.")
    standings.sort(key=lambda each: (bool(each.task.model.control), -merit(each, metric)))
    ranked = sum(not each.task.model.control for each in standings)
    entries = entries_of(standings, ranked, metric)
    return Ranking(
        treebank=treebank,
        split=dataset.split_name(split),
        rule=chosen,
        metric=metric,
        left_out=tuple(left_out),
        cautions=(
            *notes,
            *_cautions(standings[:ranked], split, results.name),
            *_out_of_order(entries[:ranked], results.name),
        ),
        entries=tuple(entries[:ranked]),
        controls=tuple(entries[ranked:]),
        other_leaders=tuple(_other_leaders(results, standings[:ranked], chosen, metric, split)),
        name=results.name,
    )


def merit(standing: Standing, metric: Metric) -> float:
    return round(metric.sign * fmean(standing.by_seed[metric.name]), 9)


def _other_leaders(
    results: Results, standings: Sequence[Standing], rule: str, metric: Metric, split: str
) -> Iterator[tuple[str, str]]:
    """Of the same models, under each other rule that the study has trained for them all."""
    trained = set(rules_of(results)) - {rule} if len(standings) > 1 else set()
    for other in (each for each in ("middle", "best", "mix") if each in trained):
        with suppress(StoreError):
            found = [standing_of(results, each.task, other, metric, split) for each in standings]
            if all(found):
                leader = max(filter(None, found), key=lambda each: merit(each, metric))
                if leader.task is not standings[0].task:
                    yield other, leader.task.model.name


def ranking_rows(
    results: Results, rule: str | None = None, metric: str | None = None
) -> list[dict[str, Any]]:
    """The ranked models, best first, for each treebank in turn."""
    rankings = (rank_models(results, name, rule=rule, metric=metric) for name in results.treebanks)
    return [
        entry_row(entry, ranking.treebank, ranking.split, ranking.rule, ranking.metric)
        | place_of(results.task(ranking.treebank, entry.model), ranking.split)
        for ranking in rankings
        for entry in ranking.entries
    ]


def entry_row(entry: RankedModel, treebank: str, split: str, rule: str, metric: Metric) -> dict[str, Any]:
    plain = ("model", "layer", "score", "low", "high", "rank", "std", "gap", "gap_low", "gap_high")
    return {key: getattr(entry, key) for key in plain} | {
        "treebank": treebank,
        "split": split,
        "rule": rule,
        "metric": metric.name,
        "seeds": list(entry.seeds),
        "runs": list(entry.runs),
    }


def _gather(
    results: Results, treebank: str, rule: str, metric: Metric, split: str
) -> tuple[list[Standing], list[LeftOut]]:
    """The models that can be compared, and the others."""
    standings, left_out = [], []
    for task in results.tasks(treebank):
        try:
            if standing := standing_of(results, task, rule, metric, split):
                standings.append(standing)
            else:
                left_out.append(LeftOut(task.label, "unfinished" if layers_for(task, rule) else "no layer"))
        except StoreError as error:
            left_out.append(LeftOut(task.label, "unreadable", str(error)))
    refused = (failure for failure in results.study.failed if failure.treebank in (None, treebank))
    return standings, left_out + [LeftOut(failure.model, "refused") for failure in refused]


def entries_of(standings: Sequence[Standing], ranked: int, metric: Metric) -> list[RankedModel]:
    """The first `ranked` standings get ranks, and the rest are controls. Gaps are to the very first."""
    if not standings:
        return []
    samples = merit_samples([each.terms for each in standings], metric)
    enough = samples[0].sentences >= bootstrap.MIN_SENTENCES
    places = bootstrap.ranks(samples[:ranked]) if enough else [1] * ranked
    least, most = metric.bounds

    def interval(sample: bootstrap.Sample, sign: int, floor: float, cap: float) -> Sequence[float | None]:
        if not enough:
            return None, None
        low, high = sorted(sign * end for end in bootstrap.estimate(sample).interval())
        return max(low, floor), min(high, cap)

    entries = []
    for at, (standing, sample) in enumerate(zip(standings, samples, strict=True)):
        means = {name: fmean(values) for name, values in standing.by_seed.items()}
        low, high = interval(sample, metric.sign, least, most)
        gaps = interval(samples[0] - sample, 1, least - most, most - least) if ranked else (None, None)
        runs = [result.run for result in standing.trained]
        entries.append(
            RankedModel(
                model=standing.task.model.name,
                layer=standing.layer,
                score=means[metric.name],
                std=stdev(standing.by_seed[metric.name]) if len(standing.seeds) > 1 else None,
                seeds=standing.seeds,
                low=low,
                high=high,
                rank=places[at] if at < ranked else None,
                gap=fmean(samples[0].observed) - fmean(sample.observed) if ranked else None,
                gap_low=gaps[0],
                gap_high=gaps[1],
                scores=means,
                parameters=runs[0].parameters,
                seconds=max(run.embedding_seconds for run in runs) + sum(run.seconds for run in runs),
                runs=tuple(result.run.id for result in standing.scored),
            )
        )
    return entries


def _verdict(entries: Sequence[RankedModel], metric: Metric, name: Names) -> str:
    if not entries:
        return "No model has finished yet."
    first, *others = entries
    leader, score = name(first.model), f"{metric.text(first.score)} {metric.noun}"
    if not others:
        return f"{leader} scores {score}, with no other model to compare it with."
    if tied := [name(entry.model) for entry in others if entry.rank == 1]:
        names = listed(tied) if len(tied) <= 3 else f"{len(tied)} other models"
        return f"{leader} scores best, {score}, but is not significantly different from {names}."
    second = others[0]
    gap, low, high = (metric.text(each or 0) for each in (second.gap, second.gap_low, second.gap_high))
    return (
        f"{leader} is best with {score}, {gap} ahead of {name(second.model)} (95% interval {low} to {high})."
    )


def _out_of_order(entries: Sequence[RankedModel], name: Names) -> list[str]:
    """A score that is uncertain enough is beaten by few, however low it is."""
    places = [entry.rank or 0 for entry in entries]
    if not (names := [name(e.model) for at, e in enumerate(entries) if places[at] < max(places[: at + 1])]):
        return []
    return [
        "Ranked above a better score only for being less certain, which more seeds or sentences would "
        f"settle: {listed(names, 6)}."
    ]


def _cautions(standings: Sequence[Standing], split: str, name: Names) -> list[str]:
    if not standings:
        return []
    notes = []
    seeds, sentences = standings[0].terms.shape[2:]
    if sentences < bootstrap.MIN_SENTENCES:
        notes.append(f"Intervals and tests need at least {bootstrap.MIN_SENTENCES} scored sentences.")
    elif sentences < _FEW_SENTENCES:
        notes.append(f"With only {sentences} scored sentences the intervals are rough.")
    if seeds == 1:
        notes.append("With one seed, intervals and ranks exclude seed variance.")
    elif seeds == 2:
        notes.append("Two seeds say little about seed variance, so intervals and ranks are rough.")
    if any(len(each.trained) > len(each.seeds) for each in standings):
        notes.append(
            "Each best layer was selected on dev and scored on test."
            if split == "test"
            else f"The best layer is selected by {bootstrap.PARTS}-fold cross-validation, so a score can be "
            "worse than the peak of its layer curve. The layer named is the best on all sentences."
        )
    if len({each.task.training.precision for each in standings if each.task.method.needs_encoder}) > 1:
        precisions = (f"{name(each.task.label)} in {each.task.training.precision}" for each in standings)
        notes.append(f"Precision differs: {listed(list(precisions))}.")
    return notes
