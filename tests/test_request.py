"""Each option is declared once: flags, Python, study files and the New study form agree with it."""

import inspect
import json
import shlex
from dataclasses import replace

import pytest

import probing
from probing.cli.main import main
from probing.methods.table import DEPPROBE, METHODS, PARSER, method_named
from probing.request import NOT_FOR_CHOOSING, OPTIONS, Request, Source, options_of
from probing.ui.forms.options import fields_of
from tests.ui.test_pages import _as_the_server_is_set, filled  # noqa: F401

# For each option a value that is not its default.
VALUES = {
    "models": ("org/a", "org/b"),
    "series": ("Run=/runs/checkpoint-*",),
    "add_train": ("/other.conllu", "UD_A-B@2.9"),
    "echo": True,
    "probe_rank": (4, 16),
    "search": True,
    "vectors": "/words.vec",
    "tokenizer": "org/c",
    "layers": "1,all",
    "rank_by": "best",
    "recipe": "robust",
    "epochs": 3,
    "keep_weights": True,
    "controls": ("random", "neighbour"),
    "labels": "full",
    "seeds": (5, 6),
    "max_train": 40,
    "max_dev": 20,
    "device": "cpu",
    "precision": "bf16",
    "encoding": "cp1254",
    "name": "Mine",
}
FUNCTIONS = {"rank": probing.rank, "parser": probing.train_parsers, "downstream": probing.train_downstream}


class Asked(BaseException):
    """Carries the request out, where planning would begin."""


@pytest.fixture
def asked(home, monkeypatch):
    def stop(_home, request, *_):
        raise Asked(request)

    def request_of(function, *arguments, **options):
        with pytest.raises(Asked) as caught:
            function(*arguments, **options)
        return caught.value.args[0]

    for module in ("cli.training", "api.training", "jobs.choosing"):
        monkeypatch.setattr(f"probing.{module}.plan_study", stop)
    return request_of


def study_file(folder, **values):
    lines = [f"{key} = {json.dumps(value)}" for key, value in ({"treebanks": "demo"} | values).items()]
    (folder / "study.toml").write_text("\n".join(lines))
    return str(folder / "study.toml")


def everything_for(method, without=()):
    values = {each.name: VALUES[each.name] for each in options_of(method) if each.name not in without}
    return values, Request((Source("demo"),), method=method.name, task=method.task.name, **values)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.task.name}-{method.name}")
def test_flags_python_and_study_files_make_the_same_request(asked, tmp_path, method):
    values, expected = everything_for(method)
    assert asked(main, [*shlex.split(expected.command())[1:], "--name", "Mine"]) == expected
    which = {"task": method.task.name, "method": method.name}
    assert asked(main, [method.command, "--study", study_file(tmp_path, **which, **values)]) == expected
    if method.task.trees:
        which = {"probe": method.alias or method.name} if method.layers else {"frozen": method.embeds}
    assert asked(FUNCTIONS[method.command], "demo", **which, **values) == expected


def test_so_they_do_for_transfer(asked, tmp_path):
    values, expected = everything_for(DEPPROBE)
    expected = replace(expected, targets=(Source("/to.conllu", "/dev.conllu"),))
    assert asked(main, [*shlex.split(expected.command())[1:], "--name", "Mine"]) == expected
    file = study_file(tmp_path, targets="/to.conllu", **values)
    assert asked(main, ["transfer", "--study", file, "--dev", "/dev.conllu"]) == expected
    assert asked(probing.transfer, "demo", "/to.conllu", dev="/dev.conllu", **values) == expected


def test_choose_takes_all_but_what_it_decides_itself(asked):
    values, expected = everything_for(DEPPROBE, NOT_FOR_CHOOSING)
    expected = replace(expected, treebanks=(Source("demo", test="t.conllu"),))
    flags = [word for name, value in values.items() for word in OPTIONS[name].words(value)]
    assert asked(main, ["choose", "demo", "--test", "t.conllu", *flags]) == expected
    assert asked(probing.choose, "demo", test="t.conllu", **values) == expected


@pytest.mark.parametrize("command", FUNCTIONS)
def test_python_has_the_options_of_its_command_and_their_defaults(command):
    parameters = inspect.signature(FUNCTIONS[command]).parameters
    options = options_of(*(method for method in METHODS if method.command == command))
    assert {
        name: each.default for name, each in parameters.items() if name in OPTIONS and name != "models"
    } == {option.name: option.default for option in options if option.name != "models"}


@pytest.mark.parametrize("method", [DEPPROBE, PARSER], ids=lambda method: method.name)
def test_the_form_makes_the_same_request(home, monkeypatch, method):
    def note(_home, request, *_):
        made.append(request)
        raise probing.InputError("Far enough.")

    made = []
    monkeypatch.setattr("probing.ui.forms.launching.plan_study", note)
    _, expected = everything_for(method, ["rank_by", "series", "add_train"])
    form = fields_of(expected) | {"way": "Demo", "method": method.name}
    filled("new_study", form)
    assert made == [expected]


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("seeds", 692, (692,)),
        ("seeds", "692, 710", (692, 710)),
        ("controls", "random", ("random",)),
        ("controls", "random, neighbour", ("random", "neighbour")),
        ("layers", [4, "mix"], "4,mix"),
        ("max_train", "40", 40),
    ],
)
def test_a_study_file_and_python_take_what_a_flag_does(asked, tmp_path, key, written, value):
    file = study_file(tmp_path, models="org/a", **{key: written})
    assert getattr(asked(main, ["rank", "--study", file]), key) == value
    assert getattr(asked(probing.rank, "demo", "org/a", **{key: written}), key) == value


def test_layers_with_fine_tuning_are_passed_over_with_the_same_words_everywhere(asked, tmp_path, capsys):
    method, note = method_named("upos", "finetune"), "--layers has no effect on the method finetune"
    expected = Request((Source("demo"),), ("org/a",), method.name, task="upos")
    words = shlex.split(expected.command())[1:]
    for more in (["--layers", "all"], ["--study", study_file(tmp_path, layers="all")]):
        assert asked(main, [*words, *more]) == expected
        assert note in capsys.readouterr().err
    with pytest.warns(UserWarning, match=note):
        assert asked(probing.train_downstream, "demo", "upos", "finetune", "org/a", layers="all") == expected


def test_a_named_encoding_reaches_every_reader_and_the_repeat_command(home, command, model, tmp_path):
    row = "1\tığş{}\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
    (path := tmp_path / "a.conllu").write_bytes("".join(map(row.format, range(9))).encode("cp1254"))
    assert command("check", path, "--encoding", "cp1252", "--out", tmp_path / "b.conllu")[0] == 0
    assert "ýðþ1" in (tmp_path / "b.conllu").read_text("utf-8")
    for words in (
        ["evaluate", path, path],
        ["tokens", path, "--model", model()],
        ["perplexity", path, "--model", model()],
        ["correlate", "--csv", path],
        ["rank", path, "--model", model()],
    ):
        assert "klingon" in command(*words, "--encoding", "klingon")[1]["error"]
    with pytest.raises(probing.InputError, match="klingon"):
        probing.evaluate(path, path, encoding="klingon")
    assert Request((Source("a"),), ("m",), encoding="cp1254").command().endswith("--encoding cp1254")
