"""The runs of a study that a caller's arguments name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from probing.analysis.errors.stimuli import VARIANTS, variant_of
from probing.analysis.ranking.standing import best_layer
from probing.analysis.results import Result, Results
from probing.analysis.wording import listed
from probing.errors import InputError
from probing.methods.layer_names import Layer, layer_of
from probing.store.records import Dataset


@dataclass(frozen=True)
class Selection:
    """What is None is left open."""

    model: str | None = None
    layer: int | str | None = None
    seed: int | None = None
    treebank: str | None = None
    probe_rank: int | None = None
    train_sentences: int | None = None

    def runs(self, results: Results) -> list[Result]:
        """At least one. Of a sweep, the runs that are ranked, unless a rank or size is named."""
        if not (runs := results.listed):
            raise InputError("This study has no finished run.")
        runs = _narrowed(
            runs,
            "treebank",
            self.treebank and results.name.full(self.treebank),
            lambda result: result.treebank,
        )
        runs = _narrowed(
            runs,
            "model",
            self.model and _name_of(results.name.full(self.model), runs),
            lambda result: result.model,
        )
        runs = _narrowed(runs, "probe_rank", self.probe_rank, _rank)
        runs = _narrowed(runs, "train_sentences", self.train_sentences, _size)
        for name in VARIANTS:
            main = {(r.treebank, r.model, variant_of(r).get(name)) for r in results.runs}
            if getattr(self, name) is None:
                runs = [r for r in runs if (r.treebank, r.model, variant_of(r).get(name)) in main] or runs
        if self.layer is not None:
            runs = _at_layer(results, runs, str(self.layer))
        return _narrowed(runs, "seed", self.seed, lambda result: result.run.seed)

    def run(self, results: Results) -> Result:
        """By default that of the first seed."""
        runs = self.runs(results)
        open_choices: dict[str, Callable[[Result], object]] = {
            "treebank": lambda result: result.treebank,
            "model": lambda result: result.model,
            "layer": lambda result: result.run.layer,
            "probe_rank": _rank,
            "train_sentences": _size,
        }
        for name, of in open_choices.items():
            if len(found := _values(runs, of)) > 1:
                raise InputError(f"Say which {name}= is meant: this study has {listed(found, 30)}.")
        return runs[0]


def splits_of(dataset: Dataset, split: str | None) -> list[str]:
    """A split may be named as rows show it."""
    found = [each for each in dataset.scored if split in (None, each, dataset.split_name(each))]
    if not found:
        raise InputError(f"{dataset.name} has no {split} scores. Choose from {', '.join(dataset.scored)}.")
    return found


def _rank(result: Result) -> int | None:
    return result.task.training.probe_recipe.rank if result.task.method.stacked else None


def _size(result: Result) -> int:
    return result.task.dataset.own_sentences


def _values(runs: list[Result], of: Callable[[Result], object]) -> list[str]:
    return list(dict.fromkeys(str(of(result)) for result in runs))


def _narrowed(runs: list[Result], what: str, wanted: object, of: Callable[[Result], object]) -> list[Result]:
    if wanted is None:
        return runs
    if not (found := [result for result in runs if str(of(result)) == str(wanted)]):
        raise InputError(
            f"No finished run has {what}={wanted!r}. This study has {listed(_values(runs, of), 30)}."
        )
    return found


def _name_of(model: str, runs: list[Result]) -> str:
    """A model may also go by the id or folder that it was given as."""
    if any(result.model == model for result in runs):
        return model
    places = (model, str(Path(model).absolute()), str(Path(model).resolve()))
    names = {r.model for r in runs if not r.task.model.control and r.task.model.weights.source in places}
    return names.pop() if len(names) == 1 else model


def _at_layer(results: Results, runs: list[Result], rule: str) -> list[Result]:
    def layer(own: list[Result]) -> Layer | None:
        if rule == "best" and (numbered := [result for result in own if result.run.layer != "mix"]):
            return best_layer(numbered, results.method.metric())
        return layer_of(rule, own[0].task.model.num_layers)

    tasks: dict[int, list[Result]] = {}
    for result in runs:
        tasks.setdefault(id(result.task), []).append(result)
    layers = {task: layer(own) for task, own in tasks.items()}
    if not (found := [result for result in runs if result.run.layer == layers[id(result.task)]]):
        having = listed(_values(runs, lambda result: result.run.layer))
        raise InputError(f"No finished run has layer={rule}. This study has {having}.")
    return found
