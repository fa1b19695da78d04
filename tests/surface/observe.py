"""What a program written against treeprobe can see of it, as short facts that are compared as text.

Nothing here imports a private name, so the same file observes any version. To record a release, run
`PYTHONPATH=. python PATH/TO/observe.py FOLDER` in its checkout.
"""

import argparse
import contextlib
import csv
import inspect
import io
import json
import os
import re
import runpy
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import probing

CHECKOUT = Path(probing.__file__).parents[1]
SMALL = {"seeds": [1, 2], "max_train": 16}
_SMALL = "--seeds 1,2 --max-train 16"
# In order: the words in capitals are filled in, STUDY and RUN from the first `rank`, LAST from the second.
COMMANDS = {
    "doctor": "doctor",
    "rank": f"rank demo TRAIN --model ONE --model TWO --layers 1,middle,mix {_SMALL}",
    "rank with controls": f"rank TRAIN --dev DEV --test DEV --model ONE --controls neighbour {_SMALL}",
    "rank by default": "rank demo --model ONE --max-train 16",
    "rank that fails": "rank demo --model ./nowhere",
    "rank that is refused": "rank",
    "rank --estimate": "rank demo --model ONE --estimate",
    "rank --detach": f"rank demo --model ONE --detach {_SMALL}",  # of runs that are there already
    "parser": f"parser demo --model ONE --model TWO --epochs 1 {_SMALL}",
    "parser by default": "parser demo --model ONE --epochs 1 --max-train 4",
    "choose": f"choose demo --model ONE --model TWO --budget 1s {_SMALL}",
    "downstream": f"downstream demo --task upos --method probe --model ONE --epochs 1 {_SMALL}",
    "downstream --task ner": "downstream ENTITIES --dev ENTITIES --task ner --method baseline --epochs 1",
    "check": "check FLAWED",
    "check that refuses": "check ENTITIES",
    "predict": "predict RUN DEV",
    "predict --out": "predict RUN DEV --out PARSED",
    "evaluate": "evaluate DEV PARSED",
    "tokens": "tokens demo --model ONE --model TWO",
    "perplexity": "perplexity TEXTS --model ONE",
    "studies": "studies",
    "show": "show STUDY",
    "resume": "resume STUDY",
    "cancel": "cancel STUDY",
    "export": "export LAST --out EXPORT",
    "correlate": "correlate",
    "correlate --published": "correlate --published",
    "cache": "cache",
    "pack": "pack STUDY --out PACK",
    "delete": "delete STUDY",
    "unpack": "unpack PACK",
}


def treeprobe(*words):
    """The exit status and the JSON of `python -m probing`."""
    with (
        mock.patch("sys.argv", ["treeprobe", *map(str, words), "--json"]),
        contextlib.redirect_stdout(io.StringIO()) as out,
    ):
        try:
            runpy.run_module("probing", run_name="__main__")
        except SystemExit as end:
            return end.code, json.loads(out.getvalue())


def flags():
    parse = argparse.ArgumentParser.parse_known_args
    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True) as spy:
        spy.side_effect = parse
        treeprobe("no-such-command")
    yield from _arguments("treeprobe", spy.call_args_list[0].args[0])


def _arguments(command, parser):
    positions = [action for action in parser._actions if not action.option_strings]
    needed = [
        action.option_strings[0] for action in parser._actions if action.required and action.option_strings
    ]
    yield f"{command} needs {sum(each.nargs not in ('?', '*') for each in positions)} arguments and {needed}"
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for name, subparser in action.choices.items():
                yield from _arguments(name, subparser)
            continue
        for flag in action.option_strings or [f"argument {positions.index(action) + 1}"]:
            yield f"{command} {flag} takes {'a value' if action.nargs != 0 else 'no value'}"
            if action.nargs in ("*", "+") or isinstance(action, argparse._AppendAction):
                yield f"{command} {flag} takes several"
            if action.default != argparse.SUPPRESS:
                yield f"{command} {flag} defaults to {action.default or None!r}"
            yield from (f"{command} {flag} may be {choice}" for choice in action.choices or ())


def signatures():
    for name in probing.__all__:
        yield f"probing has {name}"
        value = getattr(probing, name)
        if inspect.isfunction(value):
            yield from _parameters(name, value)
        elif inspect.isclass(value) and issubclass(value, Exception):
            yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-2])
    for name, member in inspect.getmembers(probing.Study):
        if not name.startswith("_") and inspect.isfunction(member):
            yield from _parameters(f"Study.{name}", member)


def _parameters(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    needed = [p.name for p in named if p.default is p.empty]
    optional = [p.name for p in named if p.default is not p.empty and p.kind != p.KEYWORD_ONLY]
    # To need less than a release did breaks no program.
    yield from (f"{name} needs {needed + optional[:count]}" for count in range(len(optional) + 1))
    for place, parameter in enumerate(named, 1):
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name} as argument {place}"
        if parameter.kind != parameter.POSITIONAL_ONLY:
            yield f"{name} takes {parameter.name} by name"
        if parameter.default is not parameter.empty:
            yield f"{name} {parameter.name} defaults to {parameter.default!r}"


def keys(path, value):
    """Each key of a JSON value, and its type where it is not null."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in ("onednn", "bf16"):  # rates that only some machines have
                yield f"{path}.{key}"
                yield from keys(f"{path}.{key}", inner)
    elif isinstance(value, list | tuple):
        yield f"{path} is a list"
        for inner in value:
            yield from keys(f"{path}[]", inner)
    elif value is not None:
        yield f"{path} is { {str: 'text', bool: 'true or false'}.get(type(value), 'a number') }"


class Visit:
    """Runs every command once, in the home that TREEPROBE_HOME names. `one` must be a masked model."""

    def __init__(self, folder, one, two, train, dev):
        self.words = {"ONE": f"one={one}", "TWO": f"two={two}", "TRAIN": f"other={train}", "DEV": dev}
        texts = {
            "ENTITIES": "Ada B-PER\nsleeps O\n\nIn O\nRome B-LOC\n\n" * 4,
            "TEXTS": "The dog barks.\n",
            "FLAWED": dev.read_text("utf-8") + "1\tbroken\n",
        }
        for name in (*texts, "PARSED", "EXPORT", "PACK"):
            self.words[name] = folder / name.lower()
        for name, text in texts.items():
            self.words[name].write_text(text, "utf-8")
        self.answers = {}
        for name, command in COMMANDS.items():
            words = [self.words.get(word, word) for word in command.split()]
            with mock.patch("huggingface_hub.constants.HF_HUB_OFFLINE", True):
                _, answer = self.answers[name] = treeprobe(*words)
            if name == "rank":
                self.words |= {"STUDY": answer["study"], "RUN": answer["results"][0]["run"]}
            elif name == "rank with controls":
                self.words["LAST"] = answer["study"]

    def json(self):
        for name, (status, answer) in self.answers.items():
            yield f"{name} exits with {status}"
            if name.endswith("by default"):  # most flags leave their defaults to be filled in later
                for key in ("method", "recipe", "layer", "seed"):
                    yield f"{name} has the {key} {[row[key] for row in answer['results']]}"
            else:
                yield from keys(f"{name}: ", answer)

    def exports(self):
        folder = self.words["EXPORT"]
        for path in folder.rglob("*.*"):
            name = path.relative_to(folder).as_posix()
            name = re.sub(r"-[0-9a-f]{6}\.", "-RUN.", name)
            # A tree is named for its sentence, and which one is shown depends on the trained weights.
            yield f"trees/*{path.suffix}" if name.startswith("trees/") else name
            if path.suffix == ".csv":
                header = next(csv.reader(io.StringIO(path.read_text("utf-8-sig"))), [])
                yield from (f"{name} has the column {column}" for column in header)

    def values(self):
        one, two, dev = (self.words[name] for name in ("ONE", "TWO", "DEV"))
        with warnings.catch_warnings(action="ignore"):
            probes = probing.rank("demo", [one, two], layers="middle,mix", controls="neighbour", **SMALL)
            studies = {
                "rank": probes,
                "train_parsers": probing.train_parsers("demo", one, epochs=1, **SMALL),
                "train_downstream": probing.train_downstream("demo", "upos", "probe", one, epochs=1, **SMALL),
                "open_study": probing.open_study(self.words["LAST"]),
            }
            frames = {
                "tokens": probing.tokens("demo", one),
                "perplexity": probing.perplexity(["The dog barks."], one),
            }
            for name, study in studies.items():
                frames |= {f"{name}().results": study.results(), f"{name}().ranking": study.ranking()}
                yield from keys(f"{name}()", {key: getattr(study, key) for key in ("id", "name", "failed")})
            for name, frame in frames.items():
                yield from (f"{name}() has the column {column}" for column in frame.columns)
            yield from (
                f"rank() has the figure {name}" for name in probes.figure_names() if "tree" not in name
            )
            yield from keys("choose()", probing.choose("demo", [one, two], budget="1s", **SMALL))
            yield from keys("correlate()", probing.correlate(published=True))
            yield from keys("evaluate()", probing.evaluate(dev, dev))

    def links(self):
        """The routes, and the keys of a link that each page follows. No value here is a page's default."""
        import streamlit as st

        link = {
            "study": self.words["STUDY"],
            "treebank": "other",
            "model": "two",
            "layer": "1",
            "sentence": "7",
        }
        with mock.patch("streamlit.navigation", side_effect=st.navigation) as menu:
            _open("", {})
        listed = menu.call_args.args[0]
        pages = [page for group in listed.values() for page in group] if isinstance(listed, dict) else listed
        for route in (page.url_path for page in pages):
            yield f"/{route}"
            app = _open(route, link)
            shown = {str(widget.value) for kind in ("selectbox", "select_slider") for widget in app.get(kind)}
            shown |= {"7" for caption in app.caption if caption.value.startswith("7 of ")}
            yield from (f"/{route} follows {key}" for key, value in link.items() if value in shown)
        st.cache_resource.clear()  # ends the worker that a page keeps warm


def _open(route, link):
    from streamlit.testing.v1 import AppTest

    app = AppTest.from_file(str(CHECKOUT / "app.py"), default_timeout=120)
    app.query_params.update(link)
    (app.switch_page(f"pages/{route}.py") if route else app).run()
    assert [each.value for each in app.exception] == [], route
    return app


def parts(visit):
    """`visit` is called only by the parts that need commands to have run."""
    return {
        "flags": flags,
        "signatures": signatures,
        "json": lambda: visit().json(),
        "exports": lambda: visit().exports(),
        "values": lambda: visit().values(),
        "links": lambda: visit().links(),
    }


def record(out):
    from tests import tiny

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["TREEPROBE_HOME"] = str(folder / "home")
        models = tiny.save_model(folder / "one", masked=True), tiny.save_model(folder / "two", seed=1)
        visit = Visit(folder, *models, tiny.TRAIN, tiny.DEV)
        for name, facts in parts(lambda: visit).items():
            (out / f"{name}.txt").write_text("".join(f"{fact}\n" for fact in sorted(set(facts()))), "utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
