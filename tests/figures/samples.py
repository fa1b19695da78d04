"""Made-up charts, trees and tables, from the usual to the awkward."""

import math
import random

from probing.figures.spec.charts import (
    CONTROL,
    BarChart,
    Bars,
    Heatmap,
    Interval,
    IntervalChart,
    Line,
    LineChart,
    Point,
    Reference,
    ScatterChart,
    Trend,
)
from probing.figures.spec.tables import Score, Table
from probing.figures.spec.trees import Arcs, TreeDiagram

HOSTILE = ["50%", "a_b", "$", "<x>", "=1+1", "$a$", "a&b#", "{\\z}", "[1]", "~^|", "</script>"]
MODELS = [
    "bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-large",
    "google/rembert",
    "nlpaueb/bert-base-greek-uncased-v1",
    "klue/bert-base",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    *(f"some-lab/encoder-{size}-cased" for size in ("tiny", "mini", "small", "medium", "base", "large")),
]
RELATIONS = [
    "nsubj",
    "obj",
    "det",
    "amod",
    "case",
    "nmod",
    "obl",
    "advmod",
    "punct",
    "compound",
    "cc",
    "conj",
]
SENTENCES = {
    "greek": "Η μικρή γάτα κοιμάται στον ήλιο .",
    "korean": "작은 고양이가 햇볕 아래에서 잔다 .",
    "chinese": "小 猫 在 阳光 下 睡觉 。",
    "hebrew": "ה חתול ה קטן ( מיצי ) ישן ב שמש .",
}


def curves(count=5, layers=13):
    lines = []
    for slot, model in enumerate(MODELS[:count]):
        y = [40 + (28 - 1.5 * slot) * math.sin(0.2 + (2.2 + slot / 9) * x / layers) for x in range(layers)]
        low, high = [v - 0.8 for v in y], [v + 0.8 for v in y]
        lines.append(Line(model, range(layers), y, slot, low, high, best=y.index(max(y))))
    mixes = [Reference("mix of layers", max(line.y) + 1, line.style, line.label) for line in lines[:3]]
    return LineChart(
        name=f"curves_{count}",
        title="LAS by layer on Demo (dev)",
        caption="Bands show the spread over 3 seeds; α, ρ and τw ± 95%.",
        x_label="layer",
        y_label="LAS (%)",
        lines=lines,
        references=[*mixes, Reference("adjacent-word baseline", 33, CONTROL)],
    )


def bars(horizontal=False):
    names = MODELS[:6] if horizontal else RELATIONS
    series = []
    for slot in range(1 if horizontal else 3):
        values = [50.0 + (7 * i + 11 * slot) % 40 for i in range(len(names))]
        series.append(Bars(MODELS[slot], values, slot, [v - 3 for v in values], [v + 2 for v in values]))
    labels = ("accuracy (%)", "") if horizontal else ("relation", "accuracy (%)")
    return BarChart(
        name=f"bars_{len(names)}",
        x_label=labels[0],
        y_label=labels[1],
        categories=names,
        series=series,
        horizontal=horizontal,
    )


def ranking(count=5):
    rows = [
        Interval(model, -1.7 * i, -1.7 * i - 1, -1.7 * i + 1.2, i) for i, model in enumerate(MODELS[:count])
    ]
    return IntervalChart(
        name=f"ranking_{count}",
        title="Gap to the leader",
        x_label="LAS (95% interval)",
        intervals=rows,
        zero_line=True,
    )


def scatter(count=46):
    rng = random.Random(1)
    points = []
    for i in range(count):
        x, slot = rng.uniform(35, 75), i % 5
        label = MODELS[slot] if count < 10 else f"{MODELS[slot].split('/')[-1][:9]}-{i}"
        shape = f"Treebank-{'ABCDEFGHIJ'[i // 5]}" if count > 10 else ""
        y = 60 + 0.4 * x + rng.gauss(0, 2.5)
        points.append(Point(x, y, MODELS[slot], slot, shape, "", 0.6, 0.3, label, faded=i == 7))
    return ScatterChart(
        name=f"scatter_{count}", x_label="probe LAS", y_label="parser LAS", points=points, fit=Trend(0.4, 60)
    )


def weights():
    values = [[(3 * row + column) % 11 / 20 for column in range(13)] for row in range(6)]
    values[2][12] = None
    return Heatmap(
        name="weights",
        title="Weights α of the layers",
        x_label="layer",
        row_labels=MODELS[:6],
        column_labels=[str(layer) for layer in range(13)],
        values=values,
        value_label="weight α",
        show_values=True,
        decimals=2,
    )


def distances(count=30):
    words = [("the", "cat", "sleeps", "underneath", ",")[i % 5] for i in range(count)]
    values = [[abs(a - b) ** 0.6 for a in range(count)] for b in range(count)]
    return Heatmap(
        name=f"distances_{count}",
        row_labels=words,
        column_labels=words,
        values=values,
        value_label="distance",
        reverse=True,
    )


def tree(name, words):
    """Mostly short arcs and a few that cross, with some wrong heads and labels."""
    rng = random.Random(len(words))
    heads = [0] * len(words)

    def attach(start, end, head):
        if start < end:
            middle = rng.randrange(start, end)
            heads[middle] = head
            attach(start, middle, middle + 1)
            attach(middle + 1, end, middle + 1)

    attach(0, len(words), 0)
    relations = [rng.choice(RELATIONS) if head else "root" for head in heads]
    guessed = [(i + 3) % len(words) + 1 if i % 6 == 1 and head else head for i, head in enumerate(heads)]
    labels = ["dep" if i % 5 == 1 else relation for i, relation in enumerate(relations)]
    return TreeDiagram(name=name, words=words, gold=Arcs(heads, relations), predicted=Arcs(guessed, labels))


def long_tree(count=80):
    words = ["the", "old", "lighthouse", "keeper", "wrote", ",", "and", "nobody", "answered", "him"]
    return tree(f"tree_{count}", [words[i % 10] for i in range(count)])


def script_trees():
    return [tree(name, sentence.split()) for name, sentence in SENTENCES.items()]


def scores(rows=6, columns=3):
    return Table(
        name=f"scores_{rows}_{columns}",
        title="Scores on Demo",
        caption="Mean ± standard deviation; the best in bold.",
        columns=["model", "layers", *(f"probe LAS {i}" for i in range(columns))],
        rows=[
            [MODELS[row % 12], 12, *(Score(70.123456789 - row - i, 0.25, row == 0) for i in range(columns))]
            for row in range(rows)
        ],
        rules=[3],
    )


def hostile_items():
    text = " ".join(HOSTILE)
    rows = [Interval(word, float(i), i - 1.0, i + 1.0, i) for i, word in enumerate(HOSTILE)]
    arcs = Arcs(range(len(HOSTILE)), HOSTILE[::-1])
    return [
        IntervalChart(name="hostile_chart", title=text, caption=text, x_label="$x$ in %", intervals=rows),
        TreeDiagram(name="hostile_tree", caption=text, words=HOSTILE, gold=arcs),
        Table(
            name="hostile_table", caption=text, columns=["=word", "n_%"], rows=[[w, -1.5] for w in HOSTILE]
        ),
    ]


def charts():
    return [curves(), bars(), bars(horizontal=True), ranking(), scatter(5), weights()]


def crowded_charts():
    return [curves(12, 25), ranking(12), scatter(), distances()]
