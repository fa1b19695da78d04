"""No code outside methods/ compares the name of a method, a task, a control or a metric."""

import ast
from pathlib import Path

import pytest

from probing.methods.table import CONTROLS, METHODS

ROOT = Path(__file__).parents[2]
NAMES = {*CONTROLS, *(each.name for method in METHODS for each in (method, method.task, *method.metrics))}


def names_in(node):
    """The names that an expression is, or lists."""
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return [name for each in node.elts for name in names_in(each)]
    if isinstance(node, ast.Attribute) and node.attr == "name" and isinstance(node.value, ast.Name):
        return [node.value.id] if node.value.id.isupper() else []  # such as PARSER.name
    return [node.value] if isinstance(node, ast.Constant) and node.value in NAMES else []


def compares_a_name(node):
    match node:
        case ast.Compare():
            return any(map(names_in, [node.left, *node.comparators]))
        case ast.MatchValue():
            return bool(names_in(node.value))
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith")):
            return any(map(names_in, node.args))
        case ast.Dict():  # a table by name; a row of JSON may have one such key
            return sum(bool(key and names_in(key)) for key in node.keys) > 1
    return False


def lines_that_compare(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if compares_a_name(node)]


def test_no_code_outside_methods_compares_a_name():
    paths = [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("probing/**/*.py")]
    found = {
        path.relative_to(ROOT).as_posix(): lines
        for path in paths
        if path.parent != ROOT / "probing" / "methods"
        and (lines := lines_that_compare(path.read_text("utf-8")))
    }
    assert found == {}


@pytest.mark.parametrize(
    "code",
    [
        "run.method == 'probe'",
        "task not in ('ner', 'nli')",
        "request.method == PARSER.name",
        "method.endswith('parser')",
        "{'las': 1, 'uas': 2}[metric]",
        "match control:\n case 'neighbour': pass",
    ],
)
def test_each_way_of_comparing_is_noticed(code):
    assert lines_that_compare(code)
