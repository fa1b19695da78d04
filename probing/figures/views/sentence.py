"""One sentence: its gold and predicted trees, distances and depths."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probing.analysis.errors.words import Predicted, predicted_of
from probing.analysis.results import Result, Results
from probing.corpus.gold import tree_distances
from probing.corpus.sentences import Sentence
from probing.figures.spec.charts import CONTROL, Heatmap, Line, LineChart
from probing.figures.spec.styles import beside_greys
from probing.figures.spec.tables import number_text
from probing.figures.spec.trees import Arcs, TreeDiagram
from probing.figures.views.captions import file_name, source_of_runs, subject
from probing.store.names import Names
from probing.store.records import Dataset

_LONGEST_ID = 32  # characters of a sent_id that a caption has room for
UNLABELLED = "Its arcs point away from the word of least predicted depth"


@dataclass(frozen=True)
class Origin:
    """Where a sentence comes from: for a file's name, and for captions without and with the run."""

    name: tuple[str, ...]
    data: str
    run: str


def data_name(dataset: Dataset, split: str, name: Names) -> str:
    is_target = any(split == target.split for target in dataset.targets)
    return name(dataset.scored_on(split)) + f" ({dataset.split_name(split)})" * (not is_target)


def origin_of(results: Results, result: Result, split: str = "dev") -> Origin:
    dataset = result.task.dataset
    return Origin(
        (result.treebank, split),
        f"{data_name(dataset, split, results.name)}.",
        source_of_runs(results, [result], split),
    )


def run_verdict(results: Results, result: Result, split: str = "dev") -> str:
    metric, dataset = results.method.metric(), result.task.dataset
    score = f"{number_text(result.run.scores[split][metric.name], metric.decimals)} {metric.noun}"
    data = data_name(dataset, split, results.name)
    return f"On {data}, {subject(result)} scores {score} with seed {result.run.seed}."


def tree_diagram(results: Results, result: Result, index: int, split: str = "dev") -> TreeDiagram:
    """`index` counts the split's sentences from 0."""
    return compared_trees(
        result, predicted_of(results.home, result, split), index, origin_of(results, result, split)
    )


def compared_trees(result: Result, predicted: Predicted, index: int, origin: Origin) -> TreeDiagram:
    arcs, sentence, run = Arcs(*predicted.tree(index)), predicted.scored.sentences[index], result.run
    gold, wrong = (
        Arcs(*predicted.scored.tree(index)),
        int(predicted.scored.per_sentence(predicted.wrong)[index]),
    )
    right = f"{len(sentence) - wrong} of {len(sentence)} words correct"
    if not predicted.labelled:
        gold, arcs = unlabelled(gold), unlabelled(arcs)
        right = f"{len(sentence) - 1 - wrong} of {len(sentence) - 1} undirected edges correct. {UNLABELLED}"
    known_as = f"sentence {sentence.number or index + 1}" + f" ({sentence.sent_id})" * (
        0 < len(sentence.sent_id) <= _LONGEST_ID
    )
    return TreeDiagram(
        name=file_name("tree", *origin.name, index + 1, result.model, run.layer, run.seed),
        words=sentence.forms,
        gold=gold,
        predicted=arcs,
        title=subject(result),
        caption=f"Parse of {known_as} by {subject(result)}: {right}. {origin.run}",
        sentence=sentence,
    )


def unlabelled(arcs: Arcs) -> Arcs:
    return Arcs(arcs.heads, [""] * len(arcs.heads))


def depth_chart(
    results: Results, result: Result, sentence: Sentence, depths: ArrayLike, origin: Origin
) -> LineChart:
    gold, found = tree_distances(np.array([sentence.heads]))[0, sentence.heads.index(0)], np.asarray(depths)
    if found.shape != gold.shape:
        raise ValueError("depths must have an entry for each word")
    words = [f"{number} {form}" for number, form in enumerate(sentence.forms, 1)]  # since forms repeat
    return LineChart(
        name=file_name("depths", sentence.sent_id or " ".join(sentence.forms)),
        title="Gold and predicted depths",
        x_label="Word",
        y_label="Depth",
        caption=(
            f"Gold tree depth of each word, and its squared norm under the depth probe of {subject(result)}. "
            f"{origin.run}"
        ),
        lines=[
            Line("gold", words, gold.tolist(), CONTROL),
            Line("predicted", words, found.tolist(), beside_greys(results.slot(result.model))),
        ],
    )


def distance_heatmaps(
    results: Results, result: Result, sentence: Sentence, distances: ArrayLike, origin: Origin | None = None
) -> tuple[Heatmap, Heatmap]:
    """Gold and predicted distances of a scored sentence, on one colour scale."""
    edges, matrix = tree_distances(np.array([sentence.heads]))[0], np.asarray(distances, np.float64)
    if matrix.shape != edges.shape:
        raise ValueError("distances must have a row and a column for each word")

    def heatmap(side: str, values: np.ndarray, caption: str, value_label: str, decimals: int) -> Heatmap:
        return Heatmap(
            name=file_name("distances", side, sentence.sent_id or " ".join(sentence.forms)),
            title=f"{side.capitalize()} distances",
            x_label="Word",
            y_label="Word",
            caption=caption,
            row_labels=sentence.forms,
            column_labels=sentence.forms,
            values=values.tolist(),
            value_label=value_label,
            value_range=(0, max(int(edges.max()), 1)),
            show_values=True,
            decimals=decimals,
            reverse=True,
        )

    origin = origin or origin_of(results, result)
    return (
        heatmap(
            "gold",
            edges,
            f"Gold tree distances between words. {origin.data}",
            "Edges",
            0,
        ),
        heatmap(
            "predicted",
            matrix,
            f"Squared probe distances between words for {subject(result)}. {origin.run}",
            "Distance",
            1,
        ),
    )
