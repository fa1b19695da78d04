"""What to tell someone who is about to go by a ranking of probes alone."""

import functools

from probing.analysis.agreement.ordering import CLOSE, is_clear, within
from probing.analysis.agreement.published import published_pairs
from probing.analysis.choice.expectation import capacity, held_out
from probing.analysis.ranking.ranks import Ranking
from probing.analysis.results import Results
from probing.analysis.wording import listed

_MUCH_LARGER = 1.5  # in capacity, so nearly three times; a large BERT has 1.8 more than a base one


@functools.cache
def track_record() -> str:
    points = published_pairs().points
    alone, joined = (within(each, counts=is_clear) for each in (points, held_out(points)))
    return (
        f"In the published study, probes alone put {alone.pairs_right / alone.pairs:.0%} of pairs of models "
        f"in their parsers' order ({alone.pairs} pairs over {CLOSE} LAS apart), and picked the best parser "
        f"on {alone.best_picks:g} of {alone.treebanks} treebanks. Together with capacity they ordered "
        f"{joined.pairs_right / joined.pairs:.0%}."
    )


def size_warning(results: Results, ranking: Ranking) -> str | None:
    """For probes that rank a model low which has far more capacity than their leader."""
    models = [results.task(ranking.treebank, entry.model).model for entry in ranking.entries]
    sizes = [capacity(model.num_layers, model.hidden_size) for model in models]
    larger = [
        entry.model
        for entry, size in zip(ranking.entries, sizes, strict=True)
        if entry.rank != 1 and size - sizes[0] >= _MUCH_LARGER
    ]
    if not larger:
        return None
    return (
        f"Much larger than the leader, and ranked below it: {listed(larger, 4)}. A large model can probe "
        "badly and still parse best, as RemBERT did, so do not rule it out by its probe."
    )
