"""Pseudo-perplexity of a whole file, asked of a worker a part at a time."""

from collections.abc import Callable, Sequence
from unicodedata import normalize

from probing.analysis.wording import counted
from probing.errors import ModelError
from probing.jobs.service import Service
from probing.jobs.workers import measured_machine
from probing.options import check_one_of
from probing.request import PRECISIONS
from probing.settings import ALGORITHMS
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
    warn: Callable[[str], None],
    advance: Callable[[int], None] = lambda _: None,
) -> list[float]:
    """The home remembers each part, so that asking again goes on where it stopped."""
    check_one_of("precision", precision, PRECISIONS)
    models, refused = resolve_models(home, [typed], tokenizer)
    if refused:
        raise ModelError(refused[0].sentence)
    chosen = measured_machine(home).device(device)
    precision = chosen.best_precision if precision == "auto" else precision
    versions = ALGORITHMS["embedding"], ALGORITHMS["perplexity"]
    words = [normalize("NFC", text).split() for text in texts]
    values: list[float] = []
    with Service(home, device) as service:
        if words and (unknown := service.tokens(models[typed], words).unknown_words):
            warn(
                f"{models[typed].name} has no subwords for {counted(unknown, 'word')}. Unknown subwords are "
                "easy to predict, so a text with many of them looks better than it is."
            )
        for start in range(0, len(texts), _AT_ONCE[chosen.kind]):
            part = words[start : start + _AT_ONCE[chosen.kind]]
            memo = home.memo("perplexity", digest(models[typed].identity, precision, versions, part))
            found: Sequence[float] | None = read_or_none(memo, tuple[float, ...])
            if found is None or len(found) != len(part):
                found = service.perplexities(models[typed], part, precision)
                write_json(memo, found, durable=False)
            values += found
            advance(len(part))
    return values
