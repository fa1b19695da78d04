"""Everything that the home knows about one task on one set of sentences, across its studies."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from probing.analysis.agreement.measured import Measured, distinct_names, measure
from probing.analysis.agreement.ordering import Within, within
from probing.analysis.agreement.pairs import Pair
from probing.analysis.layers import Spread
from probing.analysis.ranking.ranks import Entry, Ranking, rank_models
from probing.analysis.results import Results, load_results
from probing.store.files import digest
from probing.store.home import Home
from probing.store.records import Dataset, Model, Study
from probing.store.studies import list_studies

Identity = tuple[object, ...]


@dataclass(frozen=True)
class Standing:
    results: Results
    ranking: Ranking
    entry: Entry

    @property
    def model(self) -> Model:
        return self.results.task(self.ranking.treebank, self.entry.model).model


@dataclass(frozen=True)
class Comparison:
    task: str
    dataset: Dataset
    studies: list[Study] = field(default_factory=list)  # newest first


@dataclass(frozen=True)
class Row:
    model: Model
    methods: dict[str, Standing]


def comparisons(home: Home) -> dict[str, Comparison]:
    """By a key that stays the same when studies are added; the newest first."""
    found: dict[str, Comparison] = {}
    for study in list_studies(home)[0]:
        for dataset in study.datasets if study.request.task != "parsing" else ():
            key = digest(study.request.task, [part.trees for part in dataset.parts.values()])[:8]
            found.setdefault(key, Comparison(study.request.task, dataset)).studies.append(study)
    return found


def rows_of(home: Home, comparison: Comparison) -> tuple[list[Row], list[str]]:
    """Encoders by their fine-tuned score, then baselines; and the notes that go with them.

    Each method has one setting: that with most models, and of equals the newest. Of a model's studies in
    that setting, the one with most seeds counts.
    """
    by_setting: dict[tuple[object, ...], dict[Identity, Standing]] = {}
    wanted = [part.trees for part in comparison.dataset.parts.values()]
    for study in comparison.studies:
        results, request = load_results(home, study), study.request
        name = next(d.name for d in study.datasets if [part.trees for part in d.parts.values()] == wanted)
        ranking = rank_models(results, name)
        own = by_setting.setdefault((request.method, request.epochs, request.search, ranking.rule), {})
        for standing in (Standing(results, ranking, entry) for entry in ranking.entries):
            known = own.get(identity := standing.model.identity)
            if known is None or len(standing.entry.seeds) > len(known.entry.seeds):
                own[identity] = standing
    used: dict[str, dict[Identity, Standing]] = {}
    notes = []
    for (method, *_), own in sorted(by_setting.items(), key=lambda item: -len(item[1])):
        if used.setdefault(str(method), own) is own:
            notes += [note for each in own.values() for note in each.ranking.notes]
        else:
            notes += [f"Left out, for its other settings: study {s.results.study.id}." for s in own.values()]
    names = distinct_names(each.model for own in used.values() for each in own.values())
    rows: dict[Identity, Row] = {}
    for method, own in used.items():
        for identity, standing in own.items():
            row = rows.setdefault(identity, Row(replace(standing.model, name=names[identity]), {}))
            row.methods[method] = standing

    def order(row: Row) -> tuple[float, ...]:
        methods = (row.methods.get(method) for method in ("finetune", "probe", "baseline"))
        return tuple(-standing.entry.score if standing else 1 for standing in methods)

    return sorted(rows.values(), key=order), list(dict.fromkeys(notes))


def parsing_probes(home: Home) -> dict[str, dict[Identity, Spread]]:
    """Middle-layer LAS by model, for each sample of a treebank and each recipe that the home has."""
    scores, _ = measure(home, list_studies(home)[0][::-1], "probe")
    samples: dict[tuple[object, ...], list[Measured]] = {}
    for score in scores:
        samples.setdefault((score.sentences, score.setting), []).append(score)
    found: dict[str, dict[Identity, Spread]] = {}
    for own in sorted(samples.values(), key=lambda own: (-len(own), -own[0].task.dataset.train.words)):
        data = own[0].task.dataset
        label = f"{data.name} ({data.train.sentences:,} train, {data.dev.sentences:,} dev), {own[0].setting}"
        found.setdefault(label, {score.task.model.identity: score.score("las") for score in own})
    return found


def foretelling(rows: list[Row], values: Mapping[str, float]) -> Within:
    """How well `values`, by model and the higher the better, give the order of the fine-tuned models."""
    tuned = {row.model.name: row.methods["finetune"].entry.score for row in rows if "finetune" in row.methods}
    return within([Pair("", name, values[name], score) for name, score in tuned.items() if name in values])
