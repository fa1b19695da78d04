"""Layer rules: which of a model's runs stand for it in a ranking."""

from dataclasses import replace

from probing.analysis.results import Results
from probing.errors import InputError
from probing.methods.layer_names import Layer, layer_of
from probing.store.records import Study, Task

_NAMES = {"middle": "middle layer", "best": "best layer", "mix": "layer mix", "last": "last layer"}


def rule_name(rule: str) -> str:
    return _NAMES.get(rule, f"layer {rule}")


def layers_for(task: Task, rule: str) -> list[Layer]:
    """The planned layers that a rule needs; none if the rule does not apply to this model."""
    planned = list(dict.fromkeys(run.layer for run in task.runs))
    if not task.method.needs_encoder and task.model.control:
        return planned
    if rule == "best":
        return [*sorted(layer for layer in planned if layer != "mix")]
    return [layer for layer in planned if layer == layer_of(rule, task.model.num_layers)]


def rules_of(results: Results) -> tuple[str, ...]:
    """The rules that apply to every model of the study. Parsers have only `last`."""
    if not results.method.layers:
        return ("last",)
    tasks = [task for task in results.study.tasks if not task.model.control]
    if not tasks:
        return ("middle",)
    numbers = map(str, layers_for(tasks[0], "best"))
    rules = [rule for rule in ("middle", "best", "mix", *numbers) if all(layers_for(t, rule) for t in tasks)]
    several = any(len(layers_for(task, "best")) > 1 for task in tasks)
    return tuple(rule for rule in rules if several or rule != "best")


def resolve_rule(results: Results, rule: str | None = None) -> str:
    """The rule given, else the one that the study asked for, else the fairest that it allows."""
    possible = rules_of(results)

    def applies(name: str) -> bool:
        probes = (task for task in results.study.tasks if not task.model.control and "last" not in possible)
        return name in possible or any(layers_for(task, name) for task in probes)

    if rule is not None:
        if not applies(rule):
            raise InputError(f"This study cannot be ranked by {rule!r}. Choose from {', '.join(possible)}.")
        return rule
    if (asked := results.study.request.rank_by) is not None and applies(asked):
        return asked
    if "middle" in possible or "best" in possible:
        return possible[0]
    return possible[-1] if possible else "best"  # the only layer, or else the mix


def ranked_by(results: Results, rule: str | None) -> Study:
    """The study, as if it had asked for this rule."""
    study = results.study
    return (
        replace(study, request=replace(study.request, rank_by=resolve_rule(results, rule))) if rule else study
    )
