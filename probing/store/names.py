"""The short names by which people read of a study's models and treebanks. Programs get the full ones."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from probing.errors import InputError
from probing.store.files import holding
from probing.store.home import Home
from probing.store.records import Study
from probing.store.studies import load_study, readable_study, save_study

_KNOWN = {
    "google-bert/bert-base-multilingual-cased": "mBERT",
    "google-bert/bert-base-multilingual-uncased": "mBERT-uncased",
    "google-bert/bert-base-cased": "BERT-cased",
    "google-bert/bert-base-uncased": "BERT-uncased",
    "FacebookAI/xlm-roberta-base": "XLM-R",
    "FacebookAI/xlm-roberta-large": "XLM-R-large",
    "FacebookAI/roberta-base": "RoBERTa",
    "FacebookAI/roberta-large": "RoBERTa-large",
    "distilbert/distilbert-base-uncased": "DistilBERT",
    "distilbert/distilbert-base-multilingual-cased": "DistilmBERT",
    "distilbert/distilgpt2": "DistilGPT-2",
    "openai-community/gpt2": "GPT-2",
}
_KNOWN |= {full.partition("/")[2]: short for full, short in _KNOWN.items()}  # the Hub still takes these
_KNOWN |= {
    "google/rembert": "RemBERT",
    "google/electra-small-discriminator": "ELECTRA-small",
    "google/electra-base-discriminator": "ELECTRA",
    "answerdotai/ModernBERT-base": "ModernBERT",
    "nlpaueb/bert-base-greek-uncased-v1": "GREEK-BERT",
    "onlplab/alephbert-base": "AlephBERT",
    "sentence-transformers/all-MiniLM-L6-v2": "MiniLM-L6",
    "sentence-transformers/paraphrase-MiniLM-L3-v2": "MiniLM-L3",
    "sentence-transformers/all-MiniLM-L12-v2": "MiniLM-L12",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "mMiniLM-L12",
}
_HUB_ID = re.compile(r"(?P<id>(?:(?P<owner>[\w.-]+)/)?(?P<last>[\w.-]+))(?P<rest>[@+].*)?")
_LONGEST = 60


class Name(str):
    """A short name that knows the full one, so that the CSV of a table or chart can give both."""

    full: str

    @classmethod
    def of(cls, short: str, full: str) -> "Name":
        name = cls(short)
        name.full = full
        return name

    def then(self, text: str) -> "Name":
        return Name.of(self + text, self.full + text)


def full_name(text: str) -> str:
    return text.full if isinstance(text, Name) else text


@dataclass(frozen=True)
class Names:
    """Called with the full name of a model or treebank, it gives the short one."""

    short: tuple[tuple[str, str], ...] = ()

    @cached_property
    def _by_full(self) -> dict[str, str]:
        return dict(self.short)

    def __call__(self, full: str) -> Name:
        return Name.of(self._by_full.get(full, full), full_name(full))

    def full(self, text: str) -> str:
        """From either name."""
        return next((full for full, short in self.short if short == text), text)


def short_names(home: Home, study: Study) -> dict[str, str]:
    """Each model's label and each treebank's name, with its short name as the home has it now."""
    study = readable_study(home, study.id) or study
    name = names_of(study)
    return {full: str(name(full)) for full in (*(t.label for t in study.tasks), *treebanks_of(study))}


def rename(home: Home, study: Study, names: Mapping[str, str]) -> None:
    """Keeps these short names with the study, and leaves its others. An empty one restores the default."""
    with holding(home.lock):
        stored = load_study(home, study.id)
        if (changed := with_names(stored, names)) != stored:
            save_study(home, changed)


def with_names(study: Study, names: Mapping[str, str]) -> Study:
    """`names` goes from a full name, or the present short one, to the new short one."""
    before, given = names_of(study), dict(study.names)
    labels = {task.model.name: task.label for task in study.tasks}
    for text, typed in names.items():
        full, short = labels.get(text) or before.full(text), " ".join(typed.split())
        if (full := labels.get(full, full)) not in dict(before.short):
            raise InputError(f"{study.name} has no model or treebank {text!r} to give a short name.")
        if len(short) > _LONGEST and short not in (full, before(full)):
            raise InputError(f"The short name of {full} has more than {_LONGEST} characters.")
        if not short:
            given.pop(full, None)
        elif short != before(full):
            given[full] = short
    changed = replace(study, names=tuple(given.items()))
    after = {full: short for full, short in names_of(changed).short if labels.get(full, full) == full}
    for full, short in ((full, short) for full, short in given.items() if full in after):
        for other in (other for other in after if other != full):
            if short.casefold() in (other.casefold(), after[other].casefold()):
                raise InputError(f"{full} and {other} would both be called {short}. Give each its own name.")
    return changed


def names_of(study: Study) -> Names:
    """A control is called after its model, unless it was given a name of its own."""
    models = {task.label: task.model for task in study.tasks if not task.model.control}
    hub = [name for name, model in models.items() if name.startswith(model.weights.source or "/")]
    hub = [name for name in hub if not models[name].weights.local]
    refused = [failure.model for failure in study.failed]
    given = dict(study.names)
    short = default_names([*hub, *refused], treebanks_of(study), models)
    short |= {full: name for full, name in given.items() if full in short}
    for task in (task for task in study.tasks if task.model.control):
        own, _, control = task.label.rpartition(" (")
        usual = f"{short[own]} ({control}" if own in short else task.label
        short[task.label] = short[task.model.name] = given.get(task.label, usual)
    return Names(tuple(short.items()))


def names_among(models: Iterable[str], treebanks: Iterable[str] = (), studies: Iterable[Study] = ()) -> Names:
    """For what belongs to no one study. A name given in one of `studies` counts, unless another has it."""
    short, named = default_names(models, treebanks), set()
    for full, given in (pair for study in studies for pair in study.names):
        taken = {each.casefold() for other in short if other != full for each in (other, short[other])}
        if full in short and full not in named and given.casefold() not in taken:
            short[full] = given
            named.add(full)
    return Names(tuple(short.items()))


def treebanks_of(study: Study) -> list[str]:
    """All that it trains on or scores on."""
    names = (
        name
        for data in study.datasets
        for name in (data.name, data.dev_from, data.test_from, *(e.name for e in data.shares + data.targets))
    )
    return list(dict.fromkeys(filter(None, names)))


def default_names(
    hub_ids: Iterable[str], treebanks: Iterable[str], others: Collection[str] = ()
) -> dict[str, str]:
    """Names that would be alike all take their next longer form. `others` are kept as they are."""
    forms = {name: [name] for name in others}
    forms |= {name: [name.removeprefix("UD_") or name, name] for name in treebanks if name not in forms}
    forms |= {name: _forms(name) for name in hub_ids}
    while True:
        taken = Counter(each for full, own in forms.items() for each in {full.casefold(), own[0].casefold()})
        alike = [own for own in forms.values() if len(own) > 1 and taken[own[0].casefold()] > 1]
        if not alike:
            return {full: own[0] for full, own in forms.items()}
        for own in alike:
            del own[0]


def _forms(name: str) -> list[str]:
    """From the shortest to the full one."""
    if not (parts := _HUB_ID.fullmatch(name)):
        return [name]
    rest = re.sub(r"(?<=@[0-9a-f]{7})[0-9a-f]{33}", "", parts["rest"] or "")
    forms = [_KNOWN.get(parts["id"], parts["last"]) + rest]
    forms += [f"{parts['last']}{rest} ({parts['owner']})"] * bool(parts["owner"])
    return list(dict.fromkeys([*forms, name]))
