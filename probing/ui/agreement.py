"""The scatter of a predictor against the parser, with statistics that follow the models left in."""

from collections.abc import Mapping

from probing.analysis.agreement.ordering import Agreement, agree
from probing.analysis.agreement.points import Pairs, without
from probing.analysis.wording import counted
from probing.figures.views.agreement import agreement_scatter, agreement_table
from probing.ui import view
from probing.ui.figures import show
from probing.ui.text import caption, hold_lead, lead


def show_agreement(pairs: Pairs, slots: Mapping[str, int], key: str) -> None:
    """`key` names the source: each has its own models to leave out."""
    models = list(dict.fromkeys(point.model for point in pairs.points))
    if not models:
        caption(*agree(pairs).notes)
        return
    hold_lead()
    key = f"out-{key}"
    hint = "Or click a point to leave its model out, and again to take it back."
    out = view.choose_several(
        "Leave out", key, models, names=pairs.name, help=hint, placeholder="Click a point"
    )
    pairs = without(pairs, set(out))
    found = agree(pairs)
    lead(_verdict(found, pairs.predictor.noun))
    show(
        agreement_scatter(pairs, slots),
        "full",
        key=key,
        on_click=lambda model: view.keep(key, sorted(set(out) ^ {model})),
    )
    show(agreement_table(pairs), "full")
    caption(*found.notes)


def _verdict(found: Agreement, cheap: str) -> str:
    said = []
    if found.within.pairs:
        share = (
            f"{found.within.pairs_right / found.within.pairs:.0%} of {counted(found.within.pairs, 'pair')}"
        )
        said.append(f"Within a treebank, the {cheap} orders {share} of models as fine-tuning does.")
    if found.pearson is not None:
        said.append(f"Over all {found.n} points, ρ = {found.pearson:.2f}.")
    return " ".join(said) or f"With {counted(found.n, 'point')}, there is too little to judge the {cheap} by."
