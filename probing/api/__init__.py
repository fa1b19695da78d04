"""The public Python interface. `probing` offers these names; everything else in the package is private."""

from probing.api.embedding import embed
from probing.api.measuring import correlate, evaluate, perplexity, score, tokens
from probing.api.parsing import Parser, load, predict, save
from probing.api.study import Study, open_study
from probing.api.training import choose, rank, train_downstream, train_parsers, transfer

__all__ = [
    "Parser",
    "Study",
    "choose",
    "correlate",
    "embed",
    "evaluate",
    "load",
    "open_study",
    "perplexity",
    "predict",
    "rank",
    "save",
    "score",
    "tokens",
    "train_downstream",
    "train_parsers",
    "transfer",
]
