"""The model card of a saved parser. It names no path of this machine, and quotes no sentence."""

import re
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from probing.corpus.download import licence
from probing.corpus.sources import is_release, parse_source
from probing.errors import ModelError
from probing.request import Source
from probing.store.home import Home
from probing.store.identity import is_current
from probing.store.inputs.model_files import find_file
from probing.store.records import Dataset, Location, Model, Run, Task
from probing.version import VERSION

_UNKNOWN = "not known to treeprobe: look it up before you share this folder"
_NONE_STATED = "no licence stated"
_USE = """```sh
treeprobe predict FOLDER text.txt --input text --out parsed.conllu
```

```python
import probing

parser = probing.load("FOLDER")
parser([["one", "list", "of", "words"], ["for", "each", "sentence"]])
```"""


def public_name(model: Model) -> str:
    return _name(model.weights)


def _name(place: Location) -> str:
    """Of a folder, only the last part."""
    return PureWindowsPath(place.source).name if place.local else place.source


def model_card(home: Home, run: Run, task: Task | None) -> str:
    dataset = task.dataset if task else run.dataset
    method, model = run.method, run.model
    title = f"Dependency parser for {_plain(dataset.name)}"
    header = " | ".join(["Scored on", "Split", "Sentences", *(metric.label for metric in method.metrics)])
    scores = [f"| {header} |", "|---" * (3 + len(method.metrics)) + "|"]
    for split, part in dataset.scored.items():
        cells = [_plain(dataset.scored_on(split)), dataset.split_name(split), f"{part.sentences:,}"]
        cells += [
            f"{run.scores[split][m.name]:.2f}" if m.name in run.scores[split] else "" for m in method.metrics
        ]
        scores.append(f"| {' | '.join(cells)} |")
    caveat = "They are of this one run, on the treebank's own words; raw text scores lower."
    if dataset.folds:
        caveat += " They are over five folds, and the saved probe is that of the first fold."
    else:
        caveat += " Where the run was chosen among others on dev, that score is a little too high."
    sampled = f", a sample of {dataset.sampled_from:,}" if dataset.sampled_from else ""
    reading = [f"layer {run.layer}", *["lower case without accents"] * model.uncased]
    reading += [f"the adapters of {_plain(model.language)}"] * bool(model.language)
    reading += ["each sentence read twice"] * model.echo
    earlier = " of an earlier treeprobe" if task and not is_current(task) else ""
    training = [
        f"Method: {method.label}, by the recipe `{run.training.recipe}`{earlier}, with seed {run.seed}",
        f"Epochs: {run.epochs}, in {run.training.precision}",
        f"Encoder: {_pinned(model.weights)}; {', '.join(reading)}",
        *([f"A LoRA adapter, merged into {_pinned(model.base)}"] if model.base else []),
        f"Data: {_plain(dataset.name)}, {dataset.own_sentences:,} sentences{sampled}",
        *(f"Further data: {_plain(each.name)}, {each.sentences:,} sentences" for each in dataset.shares[1:]),
        f"Relations: {len(run.labels)}, {'with' if dataset.train.subtypes else 'without'} subtypes",
    ]
    places = dict.fromkeys(filter(None, (model.weights, model.base, model.tokenizer)))
    licences = [f"{_plain(_name(place))}: {_model_licence(place)}" for place in places]
    names = [share.name for share in dataset.shares] or [dataset.name]
    sources = [task.request.treebanks[0], *map(parse_source, task.request.add_train)] if task else []
    for name, source in zip_longest(names, sources):
        licences.append(
            f"The treebank {_plain(name)}: {_treebank_licence(home, source) if source else _UNKNOWN}"
        )
    front = yaml.safe_dump(_front_matter(run, dataset), sort_keys=False, allow_unicode=True)
    sections = [
        f"---\n{front}---",
        f"# {title}",
        f"It gives each word a head and a relation. treeprobe {VERSION} saved it, with its encoder and "
        "tokenizer, so it needs no other files and no network.",
        *("## Use", _USE),
        *("## Scores", "\n".join(scores), caveat),
        *("## Training", "\n".join(f"- {line}." for line in training)),
        *("## Licences", "\n".join(f"- {line}." for line in licences)),
        "The weights derive from both the encoder and the data, whose terms may bind them. The folder "
        "holds no text of a treebank. Whoever shares it sets `license` at the top of this file.",
    ]
    return "\n\n".join(sections) + "\n"


def _front_matter(run: Run, dataset: Dataset) -> dict[str, Any]:
    results = [
        {
            "task": {"type": "token-classification", "name": "Dependency parsing"},
            "dataset": {
                "type": re.sub(r"[^\w.-]+", "-", dataset.scored_on(split), flags=re.ASCII).strip("-")
                or "own",
                "name": dataset.scored_on(split),
                "split": dataset.split_name(split),
            },
            "metrics": [
                {"type": metric.name, "name": metric.label, "value": round(scores[metric.name], 2)}
                for metric in run.method.metrics
                if metric.name in scores
            ],
        }
        for split, scores in run.scores.items()
    ]
    bases = [place.source for place in (run.model.weights, run.model.base) if place and not place.local]
    return {
        "library_name": "treeprobe",
        "pipeline_tag": "token-classification",
        "tags": ["dependency-parsing"],
        "license": "unknown",
        **({"base_model": bases[0]} if bases else {}),
        "model-index": [{"name": f"{public_name(run.model)} on {dataset.name}", "results": results}],
    }


def _pinned(place: Location) -> str:
    return _plain(_name(place)) + (" (a local folder)" if place.local else f" at revision {place.revision}")


def _model_licence(place: Location) -> str:
    """From its own card, which may be neither cached nor within reach."""
    with suppress(ModelError, OSError, ValueError, yaml.YAMLError):
        card = find_file(place, "README.md")
        found = card and re.match(r"\s*---\n(.*?)\n---", card.read_text("utf-8-sig"), re.DOTALL)
        stated = yaml.safe_load(found[1]) if found else None
        if isinstance(stated, dict) and (name := stated.get("license_name") or stated.get("license")):
            names = ", ".join(map(str, name)) if isinstance(name, list) else str(name)
            return f"{_plain(names)}, as its model card says"
    return _UNKNOWN


def _treebank_licence(home: Home, source: Source) -> str:
    named = source.path
    if named == "demo":
        return "MIT, as part of treeprobe"
    path = home.downloads / named if is_release(named) else Path(named)
    folder = path.parent if path.is_file() else path
    if (stated := licence(folder)) == _NONE_STATED:
        return _UNKNOWN
    return f"{_plain(stated.rstrip('.'))}, as the files beside it say"


def _plain(text: str) -> str:
    """Users' text, which Markdown must not read. It leaves an underscore within a word alone."""
    return re.sub(r"[\\`*\[\]<>|#&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
