"""The public Python interface. `probing` offers these names; everything else in the package is private."""

from probing.api.measuring import correlate, evaluate, perplexity, predict, score, tokens
from probing.api.study import Study, open_study
from probing.api.training import choose, rank, train_downstream, train_parsers

__all__ = [
    "Study",
    "choose",
    "correlate",
    "evaluate",
    "open_study",
    "perplexity",
    "predict",
    "rank",
    "score",
    "tokens",
    "train_downstream",
    "train_parsers",
]
