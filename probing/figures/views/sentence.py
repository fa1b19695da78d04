"""One sentence: its gold and predicted trees, and its distance matrices."""

import numpy as np
from numpy.typing import ArrayLike

from probing.analysis.errors.words import predicted_of
from probing.analysis.results import Result, Results
from probing.corpus.gold import tree_distances
from probing.corpus.sentences import Sentence
from probing.figures.spec.charts import Heatmap
from probing.figures.spec.trees import Arcs, TreeDiagram
from probing.figures.views.captions import file_name, source_of_runs, subject
from probing.methods.metrics import LAS


def tree_diagram(results: Results, result: Result, index: int, split: str = "dev") -> TreeDiagram:
    """`index` counts the split's sentences from 0."""
    predicted = predicted_of(results.home, result, split)
    arcs, sentence, run = Arcs(*predicted.tree(index)), predicted.scored.sentences[index], result.run
    start = predicted.scored.gold.starts[index]
    right = int(predicted.hits(LAS)[start : start + len(sentence)].sum())
    known_as = f" ({sentence.sent_id})" if sentence.sent_id else ""
    return TreeDiagram(
        name=file_name("tree", result.treebank, split, index + 1, result.model, run.layer, run.seed),
        words=sentence.forms,
        gold=Arcs(*predicted.scored.tree(index)),
        predicted=arcs,
        title=subject(result),
        caption=(
            f"Sentence {index + 1}{known_as}: the gold tree above, and below that of {subject(result)}, with "
            f"{right} of {len(sentence)} words right. {source_of_runs(results, [result], split)}"
        ),
    )


def distance_heatmaps(
    results: Results, result: Result, sentence: Sentence, distances: ArrayLike, split: str = "dev"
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

    data = f"{result.task.dataset.scored_on(split)}, {result.task.dataset.split_name(split)}."
    origin = f"{subject(result)}. {source_of_runs(results, [result], split)}"
    return (
        heatmap(
            "gold", edges, f"The number of edges between each two words in the gold tree. {data}", "Edges", 0
        ),
        heatmap(
            "predicted",
            matrix,
            f"The probe's squared distance between each two words. {origin}",
            "Distance",
            1,
        ),
    )
