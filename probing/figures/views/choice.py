"""The table behind a choice of encoder."""

from probing.analysis.choice.decision import Candidate, Choice
from probing.analysis.choice.expectation import LEVEL
from probing.analysis.results import Results
from probing.figures.spec.tables import Cell, Score, Table, in_order, number_text
from probing.figures.views.captions import data_text, file_name, origin, source, spread_text
from probing.figures.views.ranking import millions


def choice_table(probes: Results, choice: Choice) -> Table:
    tuned, split = choice.parsers, all(each.facts.fragmentation for each in choice.candidates)
    gaps = in_order([Score(each.gap, bold=each.contends) for each in choice.candidates], sign=-1)
    rows: list[list[Cell]] = [
        [
            each.label,
            millions(each.probe.parameters),
            *[each.facts.fragmentation] * split,
            each.probe.score,
            *([each.estimate, _parser(each)] if tuned else []),
            gaps[place],
            _span(each) if place else None,
            "fine-tuned" if each.parser else "estimated",
        ]
        for place, each in enumerate(choice.candidates)
    ]
    others = ", model size and subwords per training word" if split else " and model size"
    estimated = f"predicted from middle-layer probe LAS{others}"
    caption = [f"Gap in parser LAS to the first row, {estimated}, with {LEVEL:.0%} intervals."]
    origins = [source(probes, choice.treebank, "dev")]
    if tuned:
        untuned = f" ({LEVEL:.0%} for estimates)" * any(not each.parser for each in choice.candidates)
        caption = [
            f"LAS of probes and fine-tuned parsers{spread_text(rows)}, and the gap to the first parser with "
            f"its paired 95% interval{untuned}. Estimate: parser LAS {estimated}."
        ]
        data, own = (data_text(each, choice.treebank, "dev") for each in (probes, tuned))
        origins.append(origin(tuned, "on the same data" if own == data else f"on {own}"))
    caption += ["Bold: may be the best.", *origins]
    return Table(
        name=file_name("choice", choice.treebank),
        title=f"Which encoder for {probes.title(choice.treebank)}",
        caption=" ".join(caption),
        columns=[
            *("Model", "Params (M)", *["Subwords"] * split, "Probe"),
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
    return f"{number_text(each.low, 1)} to {number_text(each.high, 1)}".replace("-", "−")
