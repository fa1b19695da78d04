"""Gold and predictions as a DataFrame, with a row for each word."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from probing.analysis.errors.classes import tags_of
from probing.analysis.errors.stimuli import Evaluated, variant_of
from probing.analysis.errors.subsets import comment_keys, comment_values
from probing.analysis.errors.words import Predicted, predicted_of
from probing.analysis.results import Result
from probing.corpus.sentences import Sentence
from probing.corpus.splits import folds_of
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences

if TYPE_CHECKING:
    import pandas

Columns = dict[str, Any]  # each one value, or one for each word
_OF_THE_RUN = ("run", "treebank", "split", "data", "model")


def stored_words(home: Home, result: Result, split: str) -> Columns:
    dataset = result.task.dataset
    sentences = load_sentences(home, dataset.scored[split])
    columns = _place(home, result, {"split": dataset.split_name(split)}, sentences)
    if result.task.method.task.trees:
        return columns | _trees(predicted_of(home, result, split))
    gold, found = (
        np.array([tag for own in side for tag in own], object) for side in tags_of(home, result, split)
    )
    return columns | {"gold_tag": gold, "predicted_tag": found, "right_tag": gold == found}


def stimuli_words(home: Home, run: Evaluated) -> Columns:
    """With a column for each comment, under its key after a # where that is the name of another."""
    stimuli = run.stimuli
    columns = _place(home, run.result, {"data": stimuli.name}, stimuli.sentences) | _trees(run.predicted)
    for key in comment_keys([stimuli]):
        if key not in ("sent_id", "text"):
            values = np.array(comment_values(stimuli, key), object)
            name = f"#{key}" if key in columns else key
            columns[name] = np.repeat(values, stimuli.scored.gold.lengths)
    return columns


def words_frame(parts: Iterable[Columns]) -> "pandas.DataFrame":
    import pandas

    table = pandas.concat(map(pandas.DataFrame, parts), ignore_index=True)
    return table.astype({"layer": "Int64"} | {name: "category" for name in _OF_THE_RUN if name in table})


def _place(home: Home, result: Result, data: Columns, sentences: Sequence[Sentence]) -> Columns:
    run, dataset = result.run, result.task.dataset
    lengths, mix = np.array(list(map(len, sentences))), run.layer == "mix"
    columns: Columns = {"run": run.id, "treebank": result.treebank, **data, "model": result.model}
    columns |= {"layer": None if mix or not run.method.needs_encoder else run.layer, "mix": mix}
    columns |= {"seed": run.seed, **variant_of(result)}
    if dataset.folds:
        folds = folds_of([each.forms for each in sentences], load_sentences(home, dataset.train))
        columns["fold"] = np.repeat(folds, lengths)
    return columns | {
        "sentence": np.repeat(np.arange(len(sentences)) + 1, lengths),
        "sent_id": np.repeat(np.array([each.sent_id or None for each in sentences], object), lengths),
        "id": np.concatenate([np.arange(length) + 1 for length in lengths]),
        "form": [form for each in sentences for form in each.forms],
    }


def _trees(predicted: Predicted) -> Columns:
    trees, names = predicted.trees, np.array(predicted.relations, object)
    columns = {
        "gold_head": trees.gold_heads,
        "gold_relation": names[trees.gold_labels],
        "predicted_head": trees.heads.astype(np.int64),
        "predicted_relation": names[trees.labels],
        "right_head": trees.right_heads,
        "right_relation": trees.right_labels,
        "edge_found": trees.found_edges,
    }
    if not predicted.labelled:
        del columns["predicted_relation"], columns["right_relation"]
    return columns
