"""Pearson's ρ, and Vigna's weighted Kendall τw with a permutation test."""

import functools
import itertools
import math

import numpy as np

PERMUTATIONS = 4999
_FEWEST_PERMUTATIONS = 199
_WORK = 2 * 10**8  # comparisons of two points in one test
_BLOCK = 2 * 10**6  # of those at a time

Values = tuple[float, ...]


def pearson(x: Values, y: Values) -> float:
    return float(np.corrcoef(x, y)[0, 1])


def weighted_tau(x: Values, y: Values) -> float:
    """As `scipy.stats.weightedtau`: a pair weighs 1/r + 1/s for its ranks r and s, by x and by y in turn."""
    return float(_taus(x, y, np.arange(len(x))[None])[0])


@functools.lru_cache(maxsize=64)
def tau_p_value(x: Values, y: Values) -> float:
    """Two-sided, and the same every time. Exact up to seven points; long lists get fewer permutations."""
    size = len(x)
    if size <= 7:
        orders = np.array(list(itertools.permutations(range(size))))
    else:
        count = min(PERMUTATIONS, max(_FEWEST_PERMUTATIONS, _WORK // size**2))
        orders = np.tile(np.arange(size), (1 + count, 1))
        orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    taus = _taus(x, y, orders)  # the first is the observed one
    tail = min(np.mean(taus >= taus[0] - 1e-12), np.mean(taus <= taus[0] + 1e-12))
    return min(1.0, 2 * float(tail))


def _taus(x: Values, y: Values, orders: np.ndarray) -> np.ndarray:
    """τw of x against y in each of the orders [orders, points]."""
    first, second = (np.unique(values, return_inverse=True)[1].astype(np.int16) for values in (x, y))
    weights = 1 / np.arange(len(x), 0, -1)  # for points sorted upwards
    x_signs = np.sign(first[:, None] - first)
    x_untied, y_untied = (len(x) - np.bincount(ranks)[ranks] for ranks in (first, second))
    taus = []
    for block in np.array_split(orders, min(len(orders), math.ceil(orders.size * len(x) / _BLOCK))):
        xs, ys = np.broadcast_to(first, block.shape), second[block]
        # A pair's weight is the sum of its points' weights, so sums over pairs become sums over points.
        agreeing = (np.sign(ys[:, :, None] - ys[:, None]) * x_signs).sum(axis=2)
        sums = np.stack([agreeing, np.broadcast_to(x_untied, block.shape), y_untied[block]])
        both = []
        for keys in ((ys, xs), (xs, ys)):
            top, x_norm, y_norm = np.take_along_axis(sums, np.lexsort(keys)[None], axis=2) @ weights
            both.append(top / np.sqrt(x_norm * y_norm))
        taus.append(np.mean(both, axis=0))
    return np.concatenate(taus).clip(-1, 1)
