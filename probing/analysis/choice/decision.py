"""Which encoder to take for a parser: by probe and capacity, and by fine-tuning where there was any."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from probing.analysis.agreement.ordering import CLOSE
from probing.analysis.choice.expectation import Expectation, expectation
from probing.analysis.ranking.ranks import RankedModel, rank_models
from probing.analysis.ranking.rules import layers_for
from probing.analysis.results import Results, load_results
from probing.analysis.wording import counted, listed
from probing.store.studies import list_studies

_FAR_BELOW = 10  # probe LAS
_NEARLY, _SMALLER = 1.0, 0.7  # Δ LAS to the choice, and the share of its parameters


@dataclass(frozen=True)
class Candidate:
    """`gap` is its Δ LAS to the first parser: measured if it has a parser, and otherwise estimated."""

    model: str
    probe: RankedModel
    expected: float  # parser LAS, up to a constant
    contends: bool  # its estimate is within the margin, or its probe is the best
    gap: float
    low: float | None
    high: float | None
    parser: RankedModel | None = None
    estimate: float | None = None  # `expected`, at the level of the best parser


@dataclass(frozen=True)
class Choice:
    treebank: str
    candidates: tuple[Candidate, ...]  # best first
    chosen: tuple[str, ...]  # several where there is no clear winner
    smaller: str | None
    verdict: str
    seconds: float  # of the runs that it rests on
    notes: tuple[str, ...]

    @property
    def in_doubt(self) -> bool:
        """Whether the leader may not know the language."""
        return _challenger(self.candidates) is not None

    @property
    def contenders(self) -> list[str]:
        """In the order in which they are worth fine-tuning."""
        first = [*self.candidates[:1], *filter(None, [_challenger(self.candidates)])]
        return list(dict.fromkeys(each.model for each in (*first, *self.candidates) if each.contends))


def trials_of(probes: Results, treebank: str) -> list[Results]:
    """The studies of parsers that were started to decide among these probes, the last asked for first."""
    studies = (study for study in list_studies(probes.home)[0] if study.decides == probes.study.id)
    return [load_results(probes.home, study) for study in studies if study.datasets[0].name == treebank]


def trial_of(probes: Results, treebank: str) -> Results | None:
    """The last of those that has parsers to compare."""
    trials = trials_of(probes, treebank)
    return next((each for each in trials if len(rank_models(each, treebank, split="dev").entries) > 1), None)


def can_choose(probes: Results, treebank: str) -> bool:
    tasks = [task for task in probes.tasks(treebank) if not task.model.control]
    middle = bool(tasks) and all(layers_for(task, "middle") for task in tasks)
    return probes.method.calibrated and middle


def decide(
    probes: Results, treebank: str, trial: Results | None = None, fitted: Expectation | None = None
) -> Choice:
    """On dev: a test set is not for choosing. A trial counts once two of its parsers have finished."""
    fitted = fitted or expectation()
    ranking = rank_models(probes, treebank, rule="middle", split="dev")
    notes = ranking.left_out_notes
    if not ranking.entries:
        return Choice(treebank, (), (), None, ranking.verdict, 0.0, tuple(notes))
    candidates = _expected(probes, treebank, ranking.entries, fitted)
    tuned = rank_models(trial, treebank, split="dev") if trial else None
    known = {each.model for each in candidates}
    parsers = tuple(entry for entry in tuned.entries if entry.model in known) if tuned else ()
    seconds = sum(entry.seconds for entry in ranking.entries + parsers)
    if trial and tuned and len(parsers) > 1:
        candidates = _with_parsers(candidates, parsers, fitted.error)
        notes += tuned.notes
        task = trial.study.tasks[0]
        evidence = (
            f"The evidence is {len(parsers)} of the {len(candidates)} models, fine-tuned for "
            f"{counted(task.training.epochs or 0, 'epoch')} on {task.dataset.train.sentences:,} sentences "
            f"with {counted(len(task.runs), 'seed')}."
        )
        if untried := [each.model for each in candidates if each.contends and not each.parser]:
            notes.append(f"Not ruled out, and not fine-tuned: {listed(untried, 6)}.")
    else:
        evidence = "Probes and capacity are the evidence; no fine-tuning has checked it."
        if challenger := _challenger(candidates):
            lag = challenger.probe.score - candidates[0].probe.score
            notes.append(
                f"{candidates[0].model} leads by its capacity, and probes {lag:.0f} LAS below "
                f"{challenger.model}. Check that it knows the language, or fine-tune both."
            )
    untuned = [each.model for each in candidates if not each.parser]
    if causal := [model for model in untuned if probes.task(treebank, model).model.causal]:
        notes.append(
            f"Estimated {fitted.causal:.0f} LAS lower for being causal: "
            f"{listed(causal, 6)}. That figure rests on two small models, on English."
        )
    chosen = [each.model for each in candidates if _may_be_best(each, fitted.error)]
    smaller = _smaller(candidates)
    verdict = " ".join(filter(None, [_verdict(candidates, chosen), evidence, _offer(candidates[0], smaller)]))
    name = smaller.model if smaller else None
    return Choice(treebank, tuple(candidates), tuple(chosen), name, verdict, seconds, tuple(notes))


def _challenger(candidates: Sequence[Candidate]) -> Candidate | None:
    """The model with the best probe, if the leader probes so far below that it may not know the language."""
    best = max(candidates, key=lambda each: each.probe.score, default=None)
    return best if best and best.probe.score - candidates[0].probe.score > _FAR_BELOW else None


def _may_be_best(each: Candidate, error: float) -> bool:
    if each.parser:
        return each.parser.rank == 1 or each.gap <= CLOSE
    return each.gap <= error


def _expected(
    probes: Results, treebank: str, entries: Sequence[RankedModel], fitted: Expectation
) -> list[Candidate]:
    models = [probes.task(treebank, entry.model).model for entry in entries]
    values = [
        fitted.of(entry.score, m.num_layers, m.hidden_size, m.causal)
        for entry, m in zip(entries, models, strict=True)
    ]
    candidates: list[Candidate] = []
    for entry, value in sorted(zip(entries, values, strict=True), key=lambda pair: -pair[1]):
        gap, error = max(values) - value, fitted.error if candidates else 0.0
        contends = gap <= fitted.margin or entry is entries[0]
        candidates.append(Candidate(entry.model, entry, value, contends, gap, gap - error, gap + error))
    return candidates


def _with_parsers(
    candidates: Sequence[Candidate], parsers: Sequence[RankedModel], error: float
) -> list[Candidate]:
    tuned = {entry.model: entry for entry in parsers}
    # From the best alone: a model of the wrong language falls far short, and would drag a mean with it.
    level = parsers[0].score - next(each.expected for each in candidates if each.model == parsers[0].model)
    placed = []
    for each in candidates:
        estimate = min(max(each.expected + level, 0.0), 100.0)
        gap = parsers[0].score - estimate
        low, high = gap - error, gap + error
        new = replace(each, estimate=estimate, gap=gap, low=low, high=high)
        if parser := tuned.get(each.model):
            new = replace(new, parser=parser, gap=parser.gap or 0.0, low=parser.gap_low, high=parser.gap_high)
        placed.append(new)
    return sorted(placed, key=lambda each: (each.model != parsers[0].model, each.gap))


def _smaller(candidates: Sequence[Candidate]) -> Candidate | None:
    most = _SMALLER * candidates[0].probe.parameters
    near = (each for each in candidates if 0 <= each.gap <= _NEARLY and each.probe.parameters <= most)
    return min(near, key=lambda each: each.probe.parameters, default=None)


def _verdict(candidates: Sequence[Candidate], chosen: Sequence[str]) -> str:
    if len(candidates) == 1:
        return f"{chosen[0]} is the only model with results."
    second = candidates[1]
    if len(chosen) > 1 and round(second.gap, 1) < 0:
        return (
            f"{chosen[0]} has the best parser so far, but against {listed(chosen[1:], 3)} there is no clear "
            f"winner: {second.model} was not fine-tuned, and is an estimated {-second.gap:.1f} LAS ahead."
        )
    if len(chosen) > 1:
        return f"{chosen[0]} leads, but against {listed(chosen[1:], 3)} there is no clear winner."
    return f"Take {chosen[0]}: its parser is {_gap(second)} ahead of {second.model}'s."


def _offer(first: Candidate, smaller: Candidate | None) -> str:
    if smaller is None:
        return ""
    share = smaller.probe.parameters / first.probe.parameters
    return f"{smaller.model} has {share:.0%} of the parameters, and is only {_gap(smaller)} lower."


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
