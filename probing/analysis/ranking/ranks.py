"""Ranks the models of a study on one treebank, and says how sure the order is."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from probing.analysis.ranking.rules import layers_for, resolve_rule, rule_name
from probing.analysis.ranking.standing import Standing, hits, out_of, score_of, standing_of
from probing.analysis.results import METRICS, Results
from probing.analysis.statistics import bootstrap
from probing.analysis.wording import listed
from probing.errors import StoreError
from probing.methods.layer_names import Layer

_FEW_SENTENCES = 30


@dataclass(frozen=True)
class Entry:
    """Intervals are 95%, and None where there are too few sentences. A gap is points behind the leader."""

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
class Ranking:
    treebank: str
    split: str  # as shown: dev, test or 5-fold
    rule: str
    metric: str
    verdict: str
    notes: tuple[str, ...]
    entries: tuple[Entry, ...]  # best first
    controls: tuple[Entry, ...]


def rank_models(
    results: Results,
    treebank: str,
    *,
    rule: str | None = None,
    metric: str | None = None,
    split: str | None = None,
) -> Ranking:
    """`rule` is middle, best, mix or a layer's number; `split` is test where there is one, else dev."""
    return _ranking(results, treebank, rule, results.metric(metric), split)


@functools.lru_cache(maxsize=128)
def _ranking(results: Results, treebank: str, rule: str | None, metric: str, split: str | None) -> Ranking:
    dataset, split = results.dataset(treebank), results.split(treebank, split)
    chosen = resolve_rule(results, rule)
    standings, notes = _gather(results, treebank, chosen, metric, split)
    asked = results.study.request.rank_by
    if rule is None and asked not in (None, chosen):
        notes.append(f"The study has no runs to rank by {asked!r}, so it is ranked by {rule_name(chosen)}.")

    def mean(standing: Standing) -> float:
        return round(fmean(score_of(counts, metric) for counts in standing.counts), 9)

    standings.sort(key=lambda each: (bool(each.task.model.control), -mean(each)))
    ranked = sum(not each.task.model.control for each in standings)
    entries = _entries(standings, ranked, metric, results.metrics)
    return Ranking(
        treebank=treebank,
        split=dataset.split_name(split),
        rule=chosen,
        metric=metric,
        verdict=_verdict(entries[:ranked], "accuracy" if metric == "accuracy" else METRICS[metric]),
        notes=(*notes, *_cautions(standings[:ranked], split), *_out_of_order(entries[:ranked])),
        entries=tuple(entries[:ranked]),
        controls=tuple(entries[ranked:]),
    )


def ranking_rows(results: Results) -> list[dict[str, Any]]:
    """The ranked models, best first, for each treebank in turn."""
    rankings = (rank_models(results, treebank) for treebank in results.treebanks)
    return [entry_row(ranking, entry) for ranking in rankings for entry in ranking.entries]


def entry_row(ranking: Ranking, entry: Entry) -> dict[str, Any]:
    plain = ("model", "layer", "score", "low", "high", "rank", "std", "gap", "gap_low", "gap_high")
    return {key: getattr(entry, key) for key in plain} | {
        "treebank": ranking.treebank,
        "split": ranking.split,
        "rule": ranking.rule,
        "metric": ranking.metric,
        "seeds": list(entry.seeds),
        "runs": list(entry.runs),
    }


def _gather(
    results: Results, treebank: str, rule: str, metric: str, split: str
) -> tuple[list[Standing], list[str]]:
    """The models that can be compared, and notes that name the others."""
    standings, notes, lacking, unfinished = [], [], [], []
    for task in results.tasks(treebank):
        if not layers_for(task, rule):
            lacking.append(task.model.name)
            continue
        try:
            standing = standing_of(results, task, rule, metric, split)
        except StoreError as error:
            notes.append(f"Left out {task.model.name}: {error}")
            continue
        if standing is None:
            unfinished.append(task.model.name)
        else:
            standings.append(standing)
    refused = [failure.model for failure in results.study.failed if failure.treebank in (None, treebank)]
    reasons = {
        "with runs unfinished or damaged": unfinished,
        f"with no run for the rule “{rule_name(rule)}”": lacking,
        "refused before training": list(dict.fromkeys(refused)),
    }
    return standings, notes + [
        f"Left out, {why}: {listed(names)}." for why, names in reasons.items() if names
    ]


def _entries(standings: Sequence[Standing], ranked: int, metric: str, metrics: Sequence[str]) -> list[Entry]:
    """The first `ranked` standings are models, best first; the rest are controls."""
    if not standings:
        return []
    counts = [each.candidates for each in standings]
    samples = bootstrap.resample([hits(each, metric) for each in counts], out_of(counts, metric))
    enough = samples[0].sentences >= bootstrap.MIN_SENTENCES
    places = bootstrap.ranks(samples[:ranked]) if enough else [1] * ranked

    def interval(sample: bootstrap.Sample, floor: float) -> tuple[float | None, float | None]:
        if not enough:
            return None, None
        low, high = bootstrap.estimate(sample).interval()
        return max(low, floor), min(high, 100.0)

    entries = []
    for at, (standing, sample) in enumerate(zip(standings, samples, strict=True)):
        by_seed = [{name: score_of(each, name) for name in metrics} for each in standing.counts]
        means = {name: fmean(each[name] for each in by_seed) for name in metrics}
        low, high = interval(sample, 0.0)
        gap_low, gap_high = interval(samples[0] - sample, -100.0) if ranked else (None, None)
        runs = [result.run for result in standing.trained]
        entries.append(
            Entry(
                model=standing.task.model.name,
                layer=standing.layer,
                score=means[metric],
                std=stdev(each[metric] for each in by_seed) if len(by_seed) > 1 else None,
                seeds=standing.seeds,
                low=low,
                high=high,
                rank=places[at] if at < ranked else None,
                gap=fmean(samples[0].observed) - fmean(sample.observed) if ranked else None,
                gap_low=gap_low,
                gap_high=gap_high,
                scores=means,
                parameters=runs[0].parameters,
                seconds=max(run.embedding_seconds for run in runs) + sum(run.seconds for run in runs),
                runs=tuple(result.run.id for result in standing.scored),
            )
        )
    return entries


def _verdict(entries: Sequence[Entry], metric: str) -> str:
    if not entries:
        return "No model has finished yet."
    leader, *others = entries
    score = f"{leader.score:.1f} {metric}"
    if not others:
        return f"{leader.model} scores {score}, with no other model to compare it with."
    if tied := [entry.model for entry in others if entry.rank == 1]:
        names = listed(tied) if len(tied) <= 3 else f"{len(tied)} other models"
        return f"{leader.model} scores highest, {score}, but against {names} it is too close to tell."
    second = others[0]
    return (
        f"{leader.model} is best with {score}, {second.gap:.1f} ahead of {second.model} "
        f"(95% interval {second.gap_low:.1f} to {second.gap_high:.1f})."
    )


def _out_of_order(entries: Sequence[Entry]) -> list[str]:
    """A score that is uncertain enough is beaten by few, however low it is."""
    places = [entry.rank or 0 for entry in entries]
    if not (names := [each.model for at, each in enumerate(entries) if places[at] < max(places[: at + 1])]):
        return []
    return [
        "Ranked above a higher score only for being less certain, which more seeds or sentences would "
        f"settle: {listed(names, 6)}."
    ]


def _cautions(standings: Sequence[Standing], split: str) -> list[str]:
    if not standings:
        return []
    notes = []
    seeds, sentences, _ = standings[0].counts.shape
    if sentences < bootstrap.MIN_SENTENCES:
        notes.append(f"Intervals and tests need at least {bootstrap.MIN_SENTENCES} scored sentences.")
    elif sentences < _FEW_SENTENCES:
        notes.append(f"With only {sentences} scored sentences the intervals are rough.")
    if seeds == 1:
        notes.append("With one seed, intervals and ranks allow for the choice of sentences but not of seed.")
    elif seeds == 2:
        notes.append("Two seeds say little about seed noise, so intervals and ranks are rough.")
    if any(len(each.trained) > len(each.seeds) for each in standings):
        notes.append(
            "Each best layer was chosen on dev and scored on test."
            if split == "test"
            else f"Each of {bootstrap.PARTS} parts of the sentences is scored at the layer that is best on "
            "the others, so a score can lie below the peak of its layer curve. The layer named is the best "
            "on all."
        )
    if len({each.task.training.precision for each in standings if each.task.model.blocks}) > 1:
        precisions = (f"{each.task.model.name} in {each.task.training.precision}" for each in standings)
        notes.append(f"Precision differs: {listed(list(precisions))}.")
    return notes
