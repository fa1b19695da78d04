"""Everything that the home knows about one task on one set of sentences, across its studies."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from probing.analysis.agreement.measured import Measured, distinct_names, measure
from probing.analysis.agreement.ordering import Within, within
from probing.analysis.agreement.points import Pair
from probing.analysis.layers import Spread
from probing.analysis.ranking.ranks import RankedModel, Ranking, rank_models
from probing.analysis.results import Results, load_results
from probing.methods.method import Method
from probing.methods.metrics import LAS
from probing.methods.table import DEPPROBE, methods_of
from probing.methods.tasks import TaskKind
from probing.store.files import digest
from probing.store.home import Home
from probing.store.records import Dataset, Model, Study
from probing.store.studies import list_studies

Identity = tuple[object, ...]


@dataclass(frozen=True)
class MethodScore:
    results: Results
    ranking: Ranking
    entry: RankedModel

    @property
    def model(self) -> Model:
        return self.results.task(self.ranking.treebank, self.entry.model).model

    @property
    def merit(self) -> float:
        """Its score, signed so that higher is better."""
        return self.ranking.metric.sign * self.entry.score


@dataclass(frozen=True)
class Comparison:
    task: TaskKind
    dataset: Dataset
    studies: list[Study] = field(default_factory=list)  # newest first


@dataclass(frozen=True)
class ModelRow:
    model: Model
    methods: dict[Method, MethodScore]

    @property
    def is_encoder(self) -> bool:
        return any(method.needs_encoder for method in self.methods)


def comparisons(home: Home) -> dict[str, Comparison]:
    """By a key that stays the same when studies are added; the newest first."""
    found: dict[str, Comparison] = {}
    for study in list_studies(home)[0]:
        for dataset in study.datasets if not study.method.task.trees else ():
            key = digest(study.request.task, [part.trees for part in dataset.parts.values()])[:8]
            found.setdefault(key, Comparison(study.method.task, dataset)).studies.append(study)
    return found


def tuned_first(task: TaskKind) -> list[Method]:
    return sorted(methods_of(task), key=lambda method: not method.tunes)


def rows_of(home: Home, comparison: Comparison) -> tuple[list[ModelRow], list[str]]:
    """Encoders by their fine-tuned score, then baselines; and the notes that go with them.

    Each method has one setting: that with most models, and of equals the newest. Of a model's studies in
    that setting, the one with most seeds counts.
    """
    by_setting: dict[tuple[Method, object], dict[Identity, MethodScore]] = {}
    wanted = [part.trees for part in comparison.dataset.parts.values()]
    for study in comparison.studies:
        results, request = load_results(home, study), study.request
        name = next(d.name for d in study.datasets if [part.trees for part in d.parts.values()] == wanted)
        ranking = rank_models(results, name)
        own = by_setting.setdefault((study.method, (request.epochs, request.search, ranking.rule)), {})
        for each in (MethodScore(results, ranking, entry) for entry in ranking.entries):
            known = own.get(identity := each.model.identity)
            if known is None or len(each.entry.seeds) > len(known.entry.seeds):
                own[identity] = each
    used: dict[Method, dict[Identity, MethodScore]] = {}
    notes = []
    for (method, _), own in sorted(by_setting.items(), key=lambda item: -len(item[1])):
        if used.setdefault(method, own) is own:
            notes += [note for each in own.values() for note in each.ranking.notes]
        else:
            notes += [f"Left out, for its other settings: {s.results.study.name}." for s in own.values()]
    names = distinct_names(each.model for own in used.values() for each in own.values())
    rows: dict[Identity, ModelRow] = {}
    for method, own in used.items():
        for identity, each in own.items():
            row = rows.setdefault(identity, ModelRow(replace(each.model, name=names[identity]), {}))
            row.methods[method] = each

    def order(row: ModelRow) -> tuple[float, ...]:
        found = (row.methods.get(method) for method in tuned_first(comparison.task))
        return tuple(-each.merit if each else math.inf for each in found)

    return sorted(rows.values(), key=order), list(dict.fromkeys(notes))


def parsing_probes(home: Home, treebank: str) -> dict[str, dict[Identity, Spread]]:
    """Middle-layer LAS by model, for each sample and recipe that the home has; this treebank's first."""
    scores, _ = measure(home, list_studies(home)[0][::-1], DEPPROBE)
    samples: dict[tuple[object, ...], list[Measured]] = {}
    for score in scores:
        samples.setdefault((score.sentences, score.setting), []).append(score)

    def order(own: list[Measured]) -> tuple[bool, int, int]:
        return own[0].task.dataset.name != treebank, -len(own), -own[0].task.dataset.train.words

    found: dict[str, dict[Identity, Spread]] = {}
    for own in sorted(samples.values(), key=order):
        data = own[0].task.dataset
        label = f"{data.name} ({data.train.sentences:,} train, {data.dev.sentences:,} dev), {own[0].setting}"
        found.setdefault(label, {score.task.model.identity: score.score(LAS) for score in own})
    return found


def merits(rows: list[ModelRow], wanted: Callable[[Method], bool]) -> dict[str, float]:
    """By model."""
    return {row.model.name: each.merit for row in rows for m, each in row.methods.items() if wanted(m)}


def prediction(rows: list[ModelRow], values: Mapping[str, float]) -> Within:
    """How well `values`, by model and the higher the better, give the order of the fine-tuned models."""
    tuned = merits(rows, lambda method: method.tunes)
    return within([Pair("", name, values[name], score) for name, score in tuned.items() if name in values])
