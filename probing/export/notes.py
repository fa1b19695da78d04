"""What an author should know before quoting an export. Captions hold none of it."""

from collections.abc import Sequence

from probing.analysis.agreement.ordering import agree
from probing.analysis.agreement.points import Pairs
from probing.analysis.choice.decision import Choice
from probing.analysis.fit import fit_notes
from probing.analysis.ranking.overall import overall
from probing.analysis.results import Results
from probing.analysis.transfer.sources import rank_sources, target_names, transfer_notes


def notes_text(
    results: Results, choices: Sequence[Choice], pairs: Sequence[Pairs], lacking: Sequence[str]
) -> str:
    """`lacking` says what could not be exported."""
    across, sections = overall(results), {"The export": [*lacking]}
    if results.study.request.targets:
        verdicts = [rank_sources(results, name).verdict for name in target_names(results)]
        sections["Transfer"] = verdicts + transfer_notes(results)
    else:
        for ranking in across.rankings:
            sections[f"Ranking on {results.name(ranking.treebank)}"] = [ranking.verdict, *ranking.notes]
        sections["Across treebanks"] = [*across.notes] * (len(across.rankings) > 1)
    for choice in choices:
        sections[f"Choice of encoder for {results.name(choice.treebank)}"] = [choice.verdict, *choice.notes]
    for each in pairs:
        sections[f"{each.predictor.noun.capitalize()} against parser"] = [*agree(each).notes]
    sections["Training"] = [*fit_notes(results), *results.warnings]
    sections["Data"] = [message.text for message in results.study.messages]
    sections["Citations"] = ["references.bib has the methods alone. Add your models and treebanks."]
    return "\n".join(
        "".join([f"{heading}\n", *(f"- {note}\n" for note in dict.fromkeys(notes))])
        for heading, notes in sections.items()
        if notes
    )
