"""Phrases that notes and captions share."""

from collections.abc import Sequence

from probing.request import Request


def listed(names: Sequence[str], most: int | None = None) -> str:
    """A, B and C; beyond `most` names, the rest are counted."""
    if most is not None and len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def recipe_notes(request: Request) -> list[str]:
    """Captions leave the recipe to an export's methods paragraph, which a screen lacks."""
    return [f"Trained with the {request.recipe} recipe."] if len(request.spec.recipes) > 1 else []
