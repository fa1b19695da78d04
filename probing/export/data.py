"""The numbers behind the figures: every run as a row, its provenance, and the predicted trees."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from probing.analysis.errors.classes import tags_of
from probing.analysis.predictions import heads_of, labels_of
from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import Result, Results, run_row
from probing.corpus.examples import halves
from probing.corpus.formats.conllu.writer import complete_conllu, with_tree
from probing.figures.views.captions import file_name
from probing.store.files import to_json
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences, spelt_labels
from probing.store.names import treebanks_of

_NAMED = ("model", "treebank", "scored_on", "source", "target", "other")


def run_rows(studies: Sequence[Results]) -> list[dict[str, Any]]:
    """Tidy: one row for each run and split."""
    return [
        run_row(result, split) | {"study": results.study.id}
        for results in studies
        for result in results.listed
        for split in result.run.scores
    ]


def name_rows(results: Results) -> list[dict[str, Any]]:
    names = [("model", each.name) for each in results.study.models]
    names += [("treebank", each) for each in treebanks_of(results.study)]
    return [{"kind": kind, "name": full, "short_name": str(results.name(full))} for kind, full in names]


def for_csv(results: Results, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without lists, and with names that know their short form."""
    return [
        {k: results.name(v) if k in _NAMED else v for k, v in row.items() if not isinstance(v, list)}
        for row in rows
    ]


def alpha_rows(results: Results) -> list[dict[str, Any]]:
    return [
        {"run": r.run.id, "treebank": r.treebank, "model": r.model, "seed": r.run.seed}
        | {"map": part, "layer": layer, "alpha": weight}
        for r in results.runs
        for part, weights in (r.run.alpha or {}).items()
        for layer, weight in enumerate(weights)
    ]


def provenance(results: Results, borrowed: Sequence[Results] = ()) -> dict[str, Any]:
    """`borrowed` are the runs of other studies whose scores the export shows."""
    study, runs = results.study, results.runs + results.aside
    finished = {result.run.id for result in runs}
    return {
        "study": study.id,
        "name": study.name,
        "created": study.created,
        "command": study.request.command(),
        "request": asdict(study.request),
        "treebanks": [asdict(dataset) for dataset in study.datasets],
        "models": json.loads(to_json(study.models)),
        "refused": [asdict(failure) for failure in study.failed],
        "unfinished_runs": [run.id for task in study.tasks for run in task.runs if run.id not in finished],
        "short_names": dict(results.name.short),
        "runs": [
            _traced(r) | {"study": own.study.id} for own in (results, *borrowed) for r in own.runs + own.aside
        ],
        "other_studies": [
            {"study": each.study.id, "treebanks": list(map(asdict, each.study.datasets))} for each in borrowed
        ],
    }


def _traced(result: Result) -> dict[str, Any]:
    record = vars(result.run) | {"model": result.model, "training": asdict(result.run.training)}
    return {"treebank": result.treebank} | {k: v for k, v in record.items() if k not in ("dataset", "labels")}


def prediction_files(results: Results) -> Iterator[tuple[str, bytes]]:
    """The user's own lines with the trees of each run that the ranking names."""
    for treebank in results.treebanks:
        for entry in rank_models(results, treebank).entries:
            for result in results.select(treebank, entry.model, entry.layer):
                for split in result.task.dataset.scored:
                    stem = file_name(
                        treebank, split, entry.model, entry.layer, result.run.seed, result.run.id[:6]
                    )
                    suffix, text = _predictions(results.home, result, split)
                    yield f"{stem}.{suffix}", text.encode()


def _predictions(home: Home, result: Result, split: str) -> tuple[str, str]:
    """Other tasks get the word or the pair, then its gold and its predicted label."""
    sentences = load_sentences(home, result.task.dataset.scored[split])
    if result.task.method.task.trees:
        run, cuts = result.run, np.cumsum(list(map(len, sentences)))[:-1]
        names = np.array(spelt_labels(home, run.dataset.train, run.labels), object)
        heads, labels = (
            np.split(heads_of(home, run, split), cuts),
            np.split(names[labels_of(home, run, split)], cuts),
        )
        return "conllu", complete_conllu(list(map(with_tree, sentences, map(list, heads), map(list, labels))))
    rows: list[Sequence[str]] = []
    for sentence, gold, found in zip(sentences, *tags_of(home, result, split), strict=True):
        if result.task.method.task.pairs:
            rows.append([*map(" ".join, halves(sentence.forms)), *gold, *found])
        else:
            rows += [*zip(sentence.forms, gold, found, strict=True), ()]
    return "txt", "".join("\t".join(row) + "\n" for row in rows)
