"""Models and recipes worth trying on a treebank."""

import functools
import re
import tomllib
from typing import Any

from probing.analysis.choice.expectation import UNEVEN_FAMILIES
from probing.analysis.wording import listed
from probing.corpus.scripts import main_script
from probing.corpus.sources import DATA, Treebank
from probing.request import Request, Source
from probing.settings import SMALL_TREEBANK
from probing.store.names import names_of
from probing.store.records import Study

# Of one hidden size: on so few words a wider model overfits more, and the demo would rank by that.
DEMO = Request(
    treebanks=(Source("demo"),),
    models=("sentence-transformers/all-MiniLM-L12-v2", "sentence-transformers/paraphrase-MiniLM-L3-v2"),
    recipe="robust",
    layers="all,mix",
    name="Demo",
)


@functools.cache
def _table() -> dict[str, Any]:
    return tomllib.loads((DATA / "suggested-models.toml").read_text(encoding="utf-8"))


def languages() -> list[str]:
    return list(_table()["languages"])


def guess_language(treebank: Treebank) -> str | None:
    """By a UD name or file prefix, or else by a script that one of the languages has to itself."""
    known = _table()["languages"]
    if treebank.source.path == "demo":
        return "English"
    for language, facts in known.items():
        named = f"ud_{language.replace(' ', '_')}-".lower() in treebank.name.lower()
        if named or re.match(rf"{facts['code']}_\w+-ud-", treebank.train.name):
            return language
    script = main_script(word for sentence in treebank.train.sentences[:200] for word in sentence.forms)
    return next((language for language, facts in known.items() if facts.get("script") == script), None)


def suggested_models(language: str | None) -> list[str]:
    own = _table()["languages"].get(language, {}).get("models", [])
    return list(dict.fromkeys([*own, *_table()["multilingual"]]))


def echo_advice(study: Study) -> str | None:
    causal = list(
        dict.fromkeys(each.series or each.name for each in study.models if each.causal and not each.control)
    )
    if study.request.echo:
        return None if causal or not study.tasks else "No model here is causal, so echo changes nothing."
    if not causal or not study.method.layers:
        return None
    return (
        f"In {listed(list(map(names_of(study), causal)), 3)}, being causal, a word has not seen the words "
        "after it. With echo it has, for twice the encoder's time."
    )


def recipe_advice(study: Study) -> str | None:
    if study.request.recipe != "paper" or "robust" not in study.method.recipes or not study.tasks:
        return None
    if study.method.stacked and any(model.family in UNEVEN_FAMILIES for model in study.models):
        return "The robust recipe reads much more out of GPT-2, T5 and ModernBERT models than the paper's."
    if any(dataset.train.sentences < SMALL_TREEBANK for dataset in study.datasets):
        return f"With under {SMALL_TREEBANK:,} training sentences, the robust recipe scores higher."
    return None
