"""Notes on parsers that have not learnt."""

from dataclasses import replace

import pytest

from probing.analysis.fit import fit_notes
from probing.analysis.results import load_results
from tests.stored import make_study


@pytest.mark.parametrize(
    ("losses", "sentences", "high", "collapsed"),
    [
        ((3.3, 1.7, 0.2), 1000, False, False),
        ((3.8, 2.8, 2.0), 1000, True, False),
        ((4.2, 4.1), 1000, True, False),
        ((5.6, 5.5, 5.4), 30, True, False),
        ((4.2, 4.0, 3.9), 1000, False, True),
        ((4.1, 4.7, 4.5), 1000, False, True),
    ],
)
def test_a_collapsed_parser_is_told_from_a_slow_one(home, losses, sentences, high, collapsed):
    study = make_study(
        home, names=["a"], method="parser", recipe="robust", seeds=(1,), losses={("a", 1): losses}
    )
    (task,) = study.tasks
    dataset = replace(task.dataset, train=replace(task.dataset.train, sentences=sentences))
    told = " ".join(fit_notes(load_results(home, replace(study, tasks=(replace(task, dataset=dataset),)))))
    assert ("still high" in told, "collapsed" in told) == (high, collapsed)
