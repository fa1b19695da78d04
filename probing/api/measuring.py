"""The functions that score and measure, and train nothing."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probing import options
from probing.analysis.agreement.requested import chosen_pairs, report_of
from probing.api.checking import checked
from probing.api.study import Study
from probing.api.values import (
    Place,
    Sentences,
    check_encoding,
    file_or_conllu,
    frame,
    items_of,
    sources_of,
    warn,
    warn_of,
)
from probing.corpus.evaluation import evaluate_files
from probing.corpus.formats.passages import read_passages
from probing.corpus.formats.unpack import load
from probing.corpus.sources import open_treebank
from probing.errors import InputError, ModelError
from probing.jobs.perplexity import perplexities
from probing.jobs.scoring import Scoring, score_study
from probing.jobs.tokens import survey
from probing.request import OPTIONS
from probing.store.opening import open_home
from probing.store.studies import find_study

if TYPE_CHECKING:
    import pandas


@checked
def perplexity(
    texts: Place | Iterable[str],
    model: Place,
    *,
    tokenizer: Place | None = None,
    device: str = "auto",
    precision: str = "auto",
    encoding: str | None = None,
    home: Place | None = None,
) -> "pandas.DataFrame":
    """The pseudo-perplexity of each of a list of texts, or of those in a file."""
    if isinstance(texts, str | os.PathLike):
        read = read_passages(load(Path(texts)), Path(texts).name, encoding=encoding)
        warn_of(read.messages)
        texts = [passage.text for passage in read.passages]
    texts = items_of(texts, "The texts")
    for place, text in enumerate(texts):
        if not isinstance(text, str) or not text.split():
            raise InputError(f"The text at index {place} is {text!r}. Only words have a perplexity.")
    named = OPTIONS["tokenizer"].value(tokenizer)
    values = perplexities(open_home(home), texts, os.fspath(model), named, device, precision, warnings.warn)
    return frame([{"text": text, "perplexity": value} for text, value in zip(texts, values, strict=True)])


def score(
    study: "str | Study",
    files: Place | Sequence[Place],
    *,
    by: str | Sequence[str] | None = None,
    device: str = "auto",
    encoding: str | None = None,
    home: Place | None = None,
) -> "pandas.DataFrame":
    """A row for each of a study's runs and each file, whose name is under `data`. Nothing is trained.

    With `by`, a row for each model, layer, file and group: the mean over seeds, with counts and intervals.
    """
    # Elsewhere `by` is one layer rule, so its list goes to `checked` under another name.
    try:
        keys = () if by is None else options.texts(by)
    except ValueError:
        raise InputError(f"by must be text or a list of texts, not {by!r:.60}.") from None
    return _told(_score(study, files, keys, device, encoding, home), bool(keys))


@checked
def _score(
    study: "str | Study",
    files: Place | Sequence[Place],
    keys: Sequence[str],
    device: str = "auto",
    encoding: str | None = None,
    home: Place | None = None,
) -> Scoring:
    place = study._home if isinstance(study, Study) and not home else open_home(home)
    record = find_study(place, study.id if isinstance(study, Study) else study)
    return score_study(place, record, options.texts(files), device, encoding, keys)


def _told(scored: Scoring, grouped: bool) -> "pandas.DataFrame":
    if not scored.evaluated:
        raise ModelError(" ".join(failure.sentence for failure in scored.failed))
    warn(f"{name}: {message.text}" for name, message in scored.messages)
    warn(failure.sentence for failure in scored.failed)
    return frame([group.row() for group in scored.groups] if grouped else scored.rows)


@checked
def evaluate(
    gold: Sentences, predicted: Sentences, *, labels: str = "universal", encoding: str | None = None
) -> dict[str, float]:
    """LAS, UAS, UUAS and RelAcc of predicted trees against gold ones, each a file or token lists."""
    sides = file_or_conllu(gold, "The gold sentences"), file_or_conllu(predicted, "The predictions")
    if not any(isinstance(side, Path) for side in sides):
        check_encoding(encoding, *sides)
    scores, messages = evaluate_files(*sides, encoding=encoding, labels=labels)
    warn_of(messages)
    return scores


@checked
def tokens(
    treebank: Sentences,
    models: Place | Sequence[Place],
    *,
    tokenizer: Place | None = None,
    encoding: str | None = None,
    home: Place | None = None,
) -> "pandas.DataFrame":
    """How each model's tokenizer splits the dev set, or the only file."""
    place = open_home(home)
    source, *others = sources_of(treebank, None, None, encoding=encoding)
    if others:
        raise InputError("tokens takes one treebank at a time.")
    opened = open_treebank(source, place.downloads, encoding=encoding)
    _, reports, failed = survey(
        place, opened, OPTIONS["models"].value(models), OPTIONS["tokenizer"].value(tokenizer)
    )
    warn(failure.sentence for failure in failed)
    return frame([{"model": model} | report.summary() for model, report in reports.items()])


@checked
def correlate(
    *,
    published: bool = False,
    csv: Place | None = None,
    exclude: str | Sequence[str] = (),
    metric: str = "las",
    setting: int = 1,
    encoding: str | None = None,
    home: Place | None = None,
) -> dict[str, Any]:
    """Probe against parser, with the keys of `treeprobe correlate --json`."""
    pairs = chosen_pairs(
        lambda: open_home(home),
        published,
        Path(csv) if csv else None,
        options.texts(exclude),
        metric,
        setting,
        encoding,
    )
    return report_of(pairs)
