"""What a method is. Code asks the record what it can do, and never compares its name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal

from probing.errors import InputError
from probing.methods.metrics import Metric, Sum
from probing.methods.recipes import ProbeRecipe, TuningRecipe
from probing.methods.tasks import TaskKind
from probing.methods.works import Work


@dataclass(frozen=True, eq=False, kw_only=True)
class Method:
    task: TaskKind
    name: str  # in requests, rows and run ids
    alias: str = ""  # the head's own name, by which `--probe` and a baseline's row go
    version: int  # part of every run's id: raise it when a change to the code moves its results

    label: str  # in captions
    noun: str  # what one of its fits is called
    description: tuple[str | Work, ...]  # in the methods paragraph; may name fields of the {recipe}

    encoder: Literal["frozen", "tuned", "none"]
    head: str  # module:attribute, since the reading side never loads torch
    loop: str  # likewise, the worker's module that has `train` and `predict` for it
    recipes: Mapping[str, ProbeRecipe | TuningRecipe]
    grid: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # the recipe's values to search
    layers: tuple[str, ...] = ()  # the words that it takes beside numbers; with none it reads the last layer
    # Of a probe: from its rank and its number of labels, the rows of each map by name.
    map_rows: Callable[[int, int], dict[str, int]] | None = None
    folds: bool = False  # a small file without dev is cross-validated
    distances: bool = False  # it predicts a distance for every two words
    depths: bool = False  # and each word's depth
    labelled: bool = True  # it predicts relations or tags
    random_labels: bool = False  # it learns a control task, and not the gold relations
    calibrated: bool = False  # the rule of `choose` was fitted on its scores

    columns: tuple[Sum, ...]  # of its stored `counts`, in their order
    metrics: tuple[Metric, ...]  # the main one first
    further: tuple[Metric, ...] = ()  # in rows of results, and elsewhere only on request

    # For estimates of time and disk.
    head_weights: Callable[[int], int]  # from the encoder's hidden size
    usual_epochs: int = 0  # until dev loss stalls, under a recipe that waits for that
    step_cost: float = 1  # the fixed cost of a step, where a linear head's is 1

    @property
    def embeds(self) -> bool:
        """Whether it trains on cached vectors."""
        return self.encoder == "frozen"

    @property
    def tunes(self) -> bool:
        return self.encoder == "tuned"

    @property
    def needs_encoder(self) -> bool:
        return self.encoder != "none"

    @property
    def command(self) -> str:
        return "downstream" if not self.task.trees else "rank" if self.layers else "parser"

    @property
    def stacked(self) -> bool:
        """Whether its recipes are a probe's, whose length is not the user's to set."""
        return any(isinstance(recipe, ProbeRecipe) for recipe in self.recipes.values())

    @property
    def all_metrics(self) -> tuple[Metric, ...]:
        return self.metrics + self.further

    def metric(self, name: str | None = None) -> Metric:
        """By default the main one."""
        known = {metric.name: metric for metric in self.all_metrics}
        if name and name not in known:
            raise InputError(f"{name!r} is not a score. Choose from {', '.join(known)}.")
        return known[name] if name else self.metrics[0]

    def probe_recipe(self, name: str) -> ProbeRecipe:
        recipe = self.recipes[name]
        assert isinstance(recipe, ProbeRecipe)
        return recipe

    def tuning_recipe(
        self, name: str, epochs: int | None = None, settings: Mapping[str, float] | None = None
    ) -> TuningRecipe:
        """`settings` is a point of the grid. An encoder that is tuned is so for at least one epoch."""
        recipe = self.recipes[name]
        assert isinstance(recipe, TuningRecipe)
        epochs = epochs or recipe.epochs
        frozen = min(recipe.frozen_epochs, epochs - 1) if self.tunes else 0
        return replace(recipe, epochs=epochs, frozen_epochs=frozen, **(settings or {}))  # type: ignore[arg-type]

    def grid_points(self) -> list[dict[str, float]]:
        return [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]
