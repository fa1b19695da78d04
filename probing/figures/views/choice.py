"""The table behind a choice of encoder."""

from probing.analysis.choice.decision import Candidate, Choice
from probing.analysis.choice.expectation import LEVEL
from probing.analysis.results import Results
from probing.figures.spec.tables import Cell, Score, Table, number_text
from probing.figures.views.captions import file_name, source, spread_text
from probing.figures.views.ranking import millions


def choice_table(probes: Results, choice: Choice) -> Table:
    tuned = choice.parsers
    rows: list[list[Cell]] = [
        [
            each.model,
            millions(each.probe.parameters),
            each.probe.score,
            *([each.estimate, _parser(each)] if tuned else []),
            Score(each.gap, bold=each.contends),
            _span(each) if place else None,
            "fine-tuned" if each.parser else "estimated",
        ]
        for place, each in enumerate(choice.candidates)
    ]
    caption = [
        "Δ LAS is the gap to the first model's parser; bold marks the models that may be best. "
        "Without a parser, "
        f"it is estimated from the middle layer's probe and the model's capacity, with an {LEVEL:.0%} "
        "interval.",
        source(probes, choice.treebank, "dev"),
    ]
    if tuned:
        caption += [
            f"Parser LAS{spread_text(rows)}, with paired 95% intervals for its gaps.",
            source(tuned, choice.treebank, "dev"),
        ]
    return Table(
        name=file_name("choice", choice.treebank),
        title=f"Which encoder for {probes.dataset(choice.treebank).title()}",
        caption=" ".join(caption),
        columns=[
            *("Model", "Params (M)", "Probe"),
            *(("Estimate", "Parser") if tuned else ()),
            *("Δ LAS", "Interval", "Evidence"),
        ],
        rows=rows,
        csv_names={"Δ LAS": "Behind"},
    )


def _parser(each: Candidate) -> Score | None:
    return Score(each.parser.score, each.parser.std) if each.parser else None


def _span(each: Candidate) -> str | None:
    if each.low is None or each.high is None:
        return None
    return f"{number_text(each.low, 1)} to {number_text(each.high, 1)}"
