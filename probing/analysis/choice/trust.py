"""What to tell someone who is about to go by a ranking of probes alone."""

import functools

from probing.analysis.agreement.ordering import CLOSE
from probing.analysis.choice.expectation import capacity, expectation, groups_of, usable
from probing.analysis.choice.record import record_of
from probing.analysis.ranking.ranks import Ranking
from probing.analysis.results import Results
from probing.analysis.wording import listed

_MUCH_LARGER = 1.5  # in capacity, so nearly three times; a large BERT has 1.8 more than a base one


@functools.cache
def track_record(recipe: str) -> str:
    groups = groups_of([row for row in usable(recipe) if row.set_aside and row.own])
    record = record_of(groups, lambda _: expectation(recipe))
    order = record.order
    return (
        f"On {len(groups)} treebanks that it was not fitted on, the estimate put {order.pairs_right:g} of "
        f"{order.pairs} pairs of models in their parsers' order (pairs over {CLOSE} LAS apart). Its "
        f"intervals held {record.covered} of {len(record.gaps)} gaps."
    )


def size_warning(results: Results, ranking: Ranking) -> str | None:
    """For probes that rank a model low which has far more capacity than their leader."""
    models = [results.task(ranking.treebank, entry.model).model for entry in ranking.entries]
    sizes = [capacity(model.num_layers, model.hidden_size) for model in models]
    larger = [
        results.name(entry.model)
        for entry, size in zip(ranking.entries, sizes, strict=True)
        if entry.rank != 1 and size - sizes[0] >= _MUCH_LARGER
    ]
    if not larger:
        return None
    return (
        f"Much larger than the leader, and ranked below it: {listed(larger, 4)}. A large model can probe "
        "badly and still parse best, as RemBERT did, so do not rule it out by its probe."
    )
