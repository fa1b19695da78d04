"""JSON is checked against a dataclass, and a fault names its field."""

import json
import re
from dataclasses import dataclass, field
from typing import Literal

import pytest

from probing.errors import InputError
from probing.store.files import from_json, read_or_none, to_json


@dataclass(frozen=True)
class Inner:
    name: str = ""

    def __post_init__(self):
        if self.name == "refused":
            raise InputError("Not that name.")


@dataclass(frozen=True)
class Outer:
    layer: int | Literal["mix"]
    parts: tuple[Inner, ...] = ()
    names: tuple[str, ...] = ()
    scores: dict[str, tuple[float, ...]] = field(default_factory=dict)
    limit: int | None = None
    kept: bool = False
    best: Inner | None = None


def test_a_record_comes_back_as_it_was_written_and_unknown_keys_are_ignored():
    record = Outer("mix", (Inner("a"),), ("b",), {"dev": (1, 2.5)}, 3, True, Inner())
    back = from_json(Outer, json.loads(to_json(record)) | {"newer": 1})
    assert (back, to_json(back)) == (record, to_json(record))


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"names": "abc"}, "names: expected a list, found 'abc'"),
        ({"names": ["a", 1]}, "names[1]: expected a text, found 1"),
        ({"limit": "3"}, "limit: expected a whole number, found '3'"),
        ({"limit": 2.5}, "limit: expected a whole number, found 2.5"),
        ({"kept": "false"}, "kept: expected true or false, found 'false'"),
        ({"scores": {"dev": ["1.5"]}}, "scores['dev'][0]: expected a number, found '1.5'"),
        ({"scores": []}, "scores: expected named values, found []"),
        ({"parts": [{"name": None}]}, "parts[0].name: expected a text, found None"),
        ({"best": "a"}, "best: expected named fields, found 'a'"),
        ({"layer": "3"}, "layer: "),
        ({"layer": None}, "layer: "),
    ],
)
def test_a_value_of_another_kind_is_refused_by_its_field(fields, said):
    with pytest.raises(ValueError, match="^" + re.escape(said)):
        from_json(Outer, {"layer": 1} | fields)


def test_a_missing_field_is_named():
    with pytest.raises(ValueError, match="layer: missing"):
        from_json(Outer, {})


def test_a_records_own_refusal_comes_through():
    with pytest.raises(InputError, match=r"^Not that name"):
        from_json(Outer, {"layer": 1, "parts": [{"name": "refused"}]})


@pytest.mark.parametrize("kind", [Inner, str, float, tuple[float, ...], dict[str, int]])
@pytest.mark.parametrize("text", ["null", "[[]]", "{", '"1'])
def test_a_damaged_memo_reads_as_nothing(tmp_path, kind, text):
    (tmp_path / "memo").write_text(text)
    assert read_or_none(tmp_path / "memo", kind) is None
