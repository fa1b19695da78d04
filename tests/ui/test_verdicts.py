"""The sentences that the views of Layers lead with."""

import math
from types import SimpleNamespace

from probing.analysis.layers import spread
from probing.figures.spec.charts import Line
from probing.ui.verdicts import alpha_verdict, peaks_verdict, relations_verdict


def test_lines_are_named_by_their_peaks_and_of_equal_points_the_first():
    lines = [Line("A", [4, 16, 1024], [30.0, 41.0, 41.0], 0), Line("B", [4, 1024], [20.0, 55.04], 1)]
    said = peaks_verdict(SimpleNamespace(lines=lines), "LAS", "probe rank")
    assert said == "LAS is highest for B at probe rank 1,024 (55.0) and A at probe rank 16 (41.0)."


def test_each_map_has_its_heaviest_layer():
    weights = {"structure": [0.1, 0.7, 0.2], "relations": [0.2, 0.3, 0.5]}
    curve = SimpleNamespace(alpha={part: [spread([each]) for each in own] for part, own in weights.items()})
    assert alpha_verdict("A", curve).endswith("layer 1 most for structure and layer 2 most for relations.")


def test_a_relation_peaks_at_a_layer_and_not_at_the_mix_or_a_damaged_one():
    heatmap = SimpleNamespace(
        row_labels=["case (9)", "obj (2)"],
        column_labels=["0", "1", "mix"],
        values=[[math.nan, 60, 90], [0, 0, 0]],
        value_label="RelAcc",
    )
    assert relations_verdict("A", heatmap) == "In A, RelAcc is highest for case at layer 1."
