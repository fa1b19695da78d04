"""Which encoder to take for a parser: by the estimate, and by fine-tuning where there was any."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from probing.analysis.agreement.ordering import CLOSE
from probing.analysis.choice.expectation import (
    LEVEL,
    Expectation,
    Facts,
    capacity,
    expectation,
    las_of,
    needs_robust,
)
from probing.analysis.choice.parsers import Parsers, parsers_for, setting_text
from probing.analysis.choice.trust import size_warning
from probing.analysis.fit import fit_notes
from probing.analysis.ranking.ranks import RankedModel, Ranking, rank_models
from probing.analysis.ranking.rules import layers_for, rule_name
from probing.analysis.results import Results, load_results
from probing.analysis.wording import counted, listed
from probing.store.studies import list_studies

_NEARLY, _SMALLER = 1.0, 0.7  # Δ LAS to the choice, and the share of its parameters


@dataclass(frozen=True)
class Candidate:
    """`gap` is its Δ LAS to the first parser: measured if it has a parser, and otherwise estimated."""

    model: str
    label: str  # its short name
    probe: RankedModel
    facts: Facts
    doubtful: bool  # its probe says too little of it, so its estimate has no interval
    gap: float = 0.0
    low: float | None = None
    high: float | None = None
    parser: RankedModel | None = None
    estimate: float | None = None  # its parser's LAS, once another's has set the level

    @property
    def contends(self) -> bool:
        """Whether it may be the best."""
        if self.parser:
            return self.parser.rank == 1 or self.gap <= CLOSE
        return self.low is None or self.low <= 0


@dataclass(frozen=True)
class Choice:
    treebank: str
    candidates: tuple[Candidate, ...]  # best first
    smaller: str | None
    verdict: str
    seconds: float  # of the runs that it rests on
    notes: tuple[str, ...]
    parsers: Results | None = None

    @property
    def chosen(self) -> tuple[str, ...]:
        """The one to take; and after it, where there is no clear winner, those that may be as good."""
        return tuple(each.model for each in self.candidates if each.contends)


def trials_of(probes: Results, treebank: str) -> list[Results]:
    """The studies of parsers that were started to decide among these probes, the last asked for first."""
    studies = (study for study in list_studies(probes.home)[0] if study.decides == probes.study.id)
    return [load_results(probes.home, study) for study in studies if study.datasets[0].name == treebank]


def can_choose(probes: Results, treebank: str) -> bool:
    """Among networks, probed at their middle layer as the rule was fitted."""
    tasks = [task for task in probes.tasks(treebank) if not task.model.control]
    usual = (
        layers_for(task, "middle") and not (task.training.rank or task.model.from_file) for task in tasks
    )
    return probes.method.calibrated and bool(tasks) and all(usual)


def decide(
    probes: Results, treebank: str, parsers: Parsers | None = None, shown: Ranking | None = None
) -> Choice:
    """On dev: a test set is not for choosing. By default with every comparable parser in the home.

    Where the ranking that is `shown` beside it has another leader, the verdict says why.
    """
    ranking = rank_models(probes, treebank, rule="middle", split="dev")
    if not ranking.entries:
        return Choice(treebank, (), None, ranking.verdict, 0.0, tuple(ranking.left_out_notes))
    candidates = [_candidate(probes, treebank, entry) for entry in ranking.entries]
    unsplit = [each.label for each in candidates if each.facts.fragmentation is None]
    parsers = parsers or parsers_for(probes, treebank)
    rule = expectation(probes.study.request.recipe, not unsplit)
    candidates.sort(key=lambda each: -rule.odds(each.facts))
    tuned = rank_models(parsers.results, treebank, split="dev") if parsers.results else None
    measured = (
        {e.model: e for e in tuned.entries if e.model in {c.model for c in candidates}} if tuned else {}
    )
    notes = [*ranking.left_out_notes, *parsers.notes]
    if parsers.results and tuned and len(measured) > 1:
        task = parsers.results.study.tasks[0]
        notes += [*tuned.notes, *fit_notes(parsers.results)]
        evidence = (
            f"The evidence is {len(measured)} of the {len(candidates)} models, fine-tuned for "
            f"{setting_text(task)} with {counted(len(task.runs), 'seed')}."
        )
    else:
        measured, evidence = (
            {},
            "Probes, capacity and tokenizers are the evidence; no fine-tuning has checked it.",
        )
        notes += filter(None, [size_warning(probes, ranking)])
    candidates = _placed(candidates, measured, rule)
    if doubtful := [each.label for each in candidates if each.doubtful and not each.parser]:
        notes.append(
            f"The paper's recipe reads too little out of {listed(doubtful, 6)} to rule it out. Use robust."
        )
    if unsplit and len(measured) < len(candidates) > 1:
        notes.append(
            "The estimate goes without fragmentation, and is coarser: an earlier treeprobe stored "
            f"none for {listed(unsplit, 4)}. Probes in a new home have it."
        )
    smaller = _smaller(candidates)
    difference = _difference(candidates, rule, ranking, shown or rank_models(probes, treebank))
    verdict = " ".join(
        filter(None, [_verdict(candidates), evidence, difference, _offer(candidates[0], smaller)])
    )
    seconds = sum(entry.seconds for entry in (*ranking.entries, *measured.values()))
    used = parsers.results if measured else None
    return Choice(
        treebank, tuple(candidates), smaller.model if smaller else None, verdict, seconds, tuple(notes), used
    )


def choices_of(probes: Results) -> list[Choice]:
    """For each treebank on which two models can be compared. Transfer and series ask other questions."""
    names = () if probes.study.request.targets or probes.study.request.series else probes.treebanks
    return [
        decide(probes, name)
        for name in names
        if can_choose(probes, name) and len(rank_models(probes, name).entries) > 1
    ]


def _candidate(probes: Results, treebank: str, entry: RankedModel) -> Candidate:
    dataset, model = probes.dataset(treebank), probes.task(treebank, entry.model).model
    doublings = math.log2((dataset.sampled_from or dataset.own_sentences) / dataset.own_sentences)
    runs, size = (
        probes.select(treebank, entry.model, entry.layer),
        capacity(model.num_layers, model.hidden_size),
    )
    fragmentation = max(filter(None, (each.run.fragmentation for each in runs)), default=None)
    facts = Facts(entry.score, size, model.causal, doublings, dataset.dev.words, fragmentation)
    return Candidate(entry.model, probes.name(entry.model), entry, facts, needs_robust(runs))


def _placed(
    candidates: Sequence[Candidate], measured: dict[str, RankedModel], rule: Expectation
) -> list[Candidate]:
    """The best parser comes first and sets the level: a mean would be dragged down by a wrong language."""
    first = next(each for each in candidates if not measured or each.model == next(iter(measured)))
    if measured:
        rule = rule.anchored(first.facts, measured[first.model].score)
    placed = []
    for each in candidates:
        gap, unsure = rule.gap(first.facts, each.facts), each is first or each.doubtful or first.doubtful
        new = replace(each, gap=gap.value, low=None if unsure else gap.low, high=None if unsure else gap.high)
        if measured:
            new = replace(new, estimate=las_of(rule.odds(each.facts)))
        if parser := measured.get(each.model):
            new = replace(new, parser=parser, gap=parser.gap or 0.0, low=parser.gap_low, high=parser.gap_high)
        placed.append(new)
    return sorted(placed, key=lambda each: (each.model != first.model, each.gap))


def _smaller(candidates: Sequence[Candidate]) -> Candidate | None:
    most = _SMALLER * candidates[0].probe.parameters
    near = (each for each in candidates if 0 <= each.gap <= _NEARLY and each.probe.parameters <= most)
    return min(near, key=lambda each: each.probe.parameters, default=None)


def _verdict(candidates: Sequence[Candidate]) -> str:
    first, *others = candidates
    if not others:
        return f"{first.label} is the only model with results."
    second, rivals = others[0], [each for each in others if each.contends]
    # Where probes and estimate both put it first, only the estimate's width keeps a rival in.
    outprobed = all(
        each.probe.rank != 1 and each.gap > 0 and each.low is not None and not each.parser for each in rivals
    )
    if not rivals or (outprobed and first.probe.rank == 1 and second.gap > 0):
        level = "95%" if second.parser else f"{LEVEL:.0%}"
        span = "" if second.low is None else f" ({level} interval {second.low:.1f} to {second.high:.1f})"
        open_ones = f" Only fine-tuning can rule out {listed([e.label for e in rivals], 4)}." * bool(rivals)
        return f"Take {first.label}: its parser is {_gap(second)} ahead of {second.label}'s{span}.{open_ones}"
    if round(second.gap, 1) < 0:
        reason = (
            f"its parser is measured, while {second.label}'s lead of {-second.gap:.1f} LAS is an estimate"
        )
    else:
        reason = f"it is {'' if first.parser else 'expected to be '}the best"
        if None not in (lows := [each.low for each in rivals]):
            reason += (
                f", and is unlikely to lose more than {max(0.1, *(-(low or 0) for low in lows)):.1f} LAS"
            )
    return (
        f"There is no clear winner among {listed([each.label for each in (first, *rivals)], 4)}. "
        f"Take {first.label} anyway: {reason}."
    )


def _difference(candidates: Sequence[Candidate], rule: Expectation, middle: Ranking, shown: Ranking) -> str:
    first = candidates[0]
    if not shown.entries or (leader := shown.entries[0].model) == first.model:
        return ""
    if first.parser:
        reason = "the choice goes by the fine-tuned parsers"
    elif leader != middle.entries[0].model:
        where = f"{shown.metric.label} on {shown.split} at the {rule_name(shown.rule)}"
        reason = f"that is by {where}, and the estimate takes LAS on {middle.split} at the middle layer"
    else:
        reasons = (
            f"{first.label} has more capacity, and gains more from fine-tuning",
            f"{first.label} splits words into fewer subwords, and gains more from fine-tuning",
            "a causal model gains less from fine-tuning",
        )
        led = next(each for each in candidates if each.model == leader)
        reason = reasons[(rule.terms(first.facts) - rule.terms(led.facts))[1:].argmax()]
    return f"The probes rank {shown.name(leader)} first, but {reason}."


def _offer(first: Candidate, smaller: Candidate | None) -> str:
    if smaller is None:
        return ""
    share = smaller.probe.parameters / first.probe.parameters
    return f"{smaller.label} has {share:.0%} of the parameters, and is only {_gap(smaller)} lower."


def _gap(candidate: Candidate) -> str:
    return f"{'' if candidate.parser else 'an estimated '}{candidate.gap:.1f} LAS"


def choice_rows(choice: Choice) -> list[dict[str, Any]]:
    """`score` is always measured: a model's parser where it has one, and otherwise its probe."""
    rows = []
    for place, each in enumerate(choice.candidates, 1):
        entry = asdict(each.parser or each.probe)
        rows.append(
            {key: entry[key] for key in ("model", "layer", "score", "low", "high")}
            | {
                "rank": 1 if each.model in choice.chosen else place,
                "treebank": choice.treebank,
                "split": "dev",
            }
            | {"method": "parser" if each.parser else "probe", "runs": list(entry["runs"])}
            | {"probe": each.probe.score, "estimate": each.estimate, "dropped": not each.contends}
            | {"gap": each.gap, "gap_low": each.low, "gap_high": each.high}
        )
    return rows
