"""The layers that words such as `middle`, `all` and `mix` stand for."""

from typing import Literal

from probing.errors import InputError

Layer = int | Literal["mix"]
LAYER_WORDS = ("middle", "all", "mix")


def middle_layer(depth: int) -> int:
    return (depth + 1) // 2


def layer_of(rule: str, depth: int) -> Layer | None:
    """The one layer that a layer rule names, if it names one."""
    named: dict[str, Layer] = {"middle": middle_layer(depth), "last": depth, "mix": "mix"}
    return int(rule) if rule.isdecimal() else named.get(rule)


def resolve_layers(text: str, depth: int) -> tuple[Layer, ...]:
    """The layers that `middle`, `all`, `mix` and numbers stand for in a model of this depth."""
    words = layer_words(text)
    numbers = {int(word) for word in words if word.isdecimal()}
    if numbers and max(numbers) > depth:
        raise InputError(f"has layers 0 to {depth}, so no layer {max(numbers)}.")
    if "middle" in words:
        numbers.add(middle_layer(depth))
    if "all" in words:
        numbers.update(range(depth + 1))
    layers: tuple[Layer, ...] = tuple(sorted(numbers))
    return (*layers, "mix") if "mix" in words else layers


def layer_words(text: str) -> list[str]:
    words = [word.strip().lower() for word in text.split(",")]
    for word in words:
        if not word.isdecimal() and word not in LAYER_WORDS:
            raise InputError(f"{word!r} is not a layer. Use middle, all, mix or numbers, such as 4,6,mix.")
    return words
