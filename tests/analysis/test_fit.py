"""Notes on parsers that have not learnt."""

from dataclasses import replace

import pytest

from probing.analysis.fit import fit_notes
from probing.analysis.results import load_results
from tests.stored import make_study


@pytest.mark.parametrize(
    ("losses", "high", "collapsed"),
    [
        ((3.3, 1.7, 0.2), False, False),
        ((3.8, 2.8, 2.0), True, False),
        ((4.2, 4.1), True, False),
        ((4.2, 4.0, 3.9), False, True),
        ((4.1, 4.7, 4.5), False, True),
    ],
)
def test_a_collapsed_parser_is_told_from_a_slow_one(home, losses, high, collapsed):
    results = load_results(home, make_study(home, models=1, method="parser", recipe="robust"))
    runs = tuple(replace(r, run=replace(r.run, history={"train_loss": losses})) for r in results.runs)
    told = " ".join(fit_notes(replace(results, runs=runs)))
    assert ("still high" in told, "collapsed" in told) == (high, collapsed)
