"""The table behind a choice of encoder."""

from probing.analysis.choice.decision import Candidate, Choice
from probing.analysis.choice.expectation import LEVEL, expectation
from probing.analysis.results import Results
from probing.figures.spec.tables import Cell, Score, Table, number_text
from probing.figures.views.captions import file_name, source
from probing.figures.views.ranking import millions


def choice_table(probes: Results, choice: Choice, trial: Results | None = None) -> Table:
    fitted, tuned = expectation(), any(each.parser for each in choice.candidates)
    rows: list[list[Cell]] = [
        [
            each.model,
            millions(each.probe.parameters),
            each.probe.score,
            *([each.estimate, _parser(each)] if tuned else []),
            Score(each.gap, bold=each.model in choice.chosen),
            _span(each) if place else None,
            "fine-tuned" if each.parser else "estimated" if each.contends else "dropped",
        ]
        for place, each in enumerate(choice.candidates)
    ]
    causal = any(probes.task(choice.treebank, each.model).model.causal for each in choice.candidates)
    caption = [
        "Δ LAS is the gap to the first model's parser, bold for the choice. Without a parser, LAS is "
        f"estimated as {fitted.per_probe:.2f} × probe LAS + {fitted.per_capacity:.1f} × log2(layers × hidden "
        f"size²), fitted on the published pairs, with an {LEVEL:.0%} interval.",
        "Those are full treebanks and models that know the language; elsewhere it may miss by more.",
        *([f"A causal model is put {fitted.causal:.0f} lower."] * causal),
        f"With Δ LAS over {fitted.margin:.1f}, a model is dropped, unless its probe is the best.",
        source(probes, choice.treebank, "dev"),
    ]
    if trial and tuned:
        caption += ["Parsers have paired 95% intervals:", source(trial, choice.treebank, "dev")]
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
