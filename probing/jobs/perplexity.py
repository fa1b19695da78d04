"""Pseudo-perplexity of a whole file, asked of a worker a part at a time."""

from collections.abc import Callable, Sequence

from probing.errors import InputError, ModelError
from probing.jobs.service import Service
from probing.jobs.workers import measured_machine
from probing.settings import PRECISIONS
from probing.store.files import digest, read_or_none, write_json
from probing.store.home import Home
from probing.studies.models import resolve_models

_AT_ONCE = {"cpu": 16, "cuda": 512, "mps": 128}  # texts


def perplexities(
    home: Home,
    texts: Sequence[str],
    typed: str,
    tokenizer: str | None,
    device: str,
    precision: str,
    advance: Callable[[int], None] = lambda _: None,
) -> list[float]:
    """The home remembers each part, so that asking again goes on where it stopped."""
    if precision not in PRECISIONS:
        raise InputError(f"{precision!r} is not a precision. Choose from {', '.join(PRECISIONS)}.")
    models, refused = resolve_models(home, [typed], tokenizer)
    if refused:
        raise ModelError(refused[0].sentence)
    chosen = measured_machine(home).device(device)
    precision = chosen.best_precision if precision == "auto" else precision
    values: list[float] = []
    with Service(home, device) as service:
        for start in range(0, len(texts), _AT_ONCE[chosen.kind]):
            part = texts[start : start + _AT_ONCE[chosen.kind]]
            memo = home.memo("perplexity", digest(models[typed].identity, precision, part))
            found: Sequence[float] | None = read_or_none(memo, tuple[float, ...])
            if found is None or len(found) != len(part):
                found = service.perplexities(models[typed], [text.split() for text in part], precision)
                write_json(memo, found, durable=False)
            values += found
            advance(len(part))
    return values
