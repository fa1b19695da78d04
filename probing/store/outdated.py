"""Evaluations that are older than a metric of their method."""

from probing.store.fits import read_arrays
from probing.store.home import Home
from probing.store.records import RunLink
from probing.store.runs import has_weights


def lacks_sums(home: Home, run: RunLink, trees: str) -> bool:
    """Whether a sound evaluation lacks the sums that need predicted distances, and could be given them."""
    if not (run.training.spec.distances and has_weights(home, run)) or run.method.random_labels:
        return False
    return not read_arrays(home.evaluation(run.fit, trees), "sums")
