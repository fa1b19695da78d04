"""Student's t distribution, written out because importing scipy takes longer than a whole ranking."""

import math


def two_tails(t: float, freedom: float) -> float:
    """The chance of a value farther from zero than t."""
    square = t * t
    if square == 0:
        return 1.0
    a, x, rest = freedom / 2, freedom / (freedom + square), square / (freedom + square)
    if x < (a + 1) / (a + 2.5):  # the side on which the continued fraction converges fast
        return _incomplete_beta(a, 0.5, x, rest)
    return 1 - _incomplete_beta(0.5, a, rest, x)


def critical(tails: float, freedom: float) -> float:
    """The t whose two tails hold this chance."""
    t = 0.0
    peak = 1 / math.sqrt(freedom) / math.exp(_log_beta(freedom / 2, 0.5))
    for _ in range(100):  # the tails are convex, so Newton's steps approach from below
        density = peak * (1 + t * t / freedom) ** (-(freedom + 1) / 2)
        step = (two_tails(t, freedom) - tails) / (2 * density)
        t += step
        if step < 1e-9 * t:
            break
    return t


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """The regularised I_x(a, b), by Lentz's method on its continued fraction. `rest` is 1 - x."""
    fraction, upper, lower = 1.0, 1.0, 0.0
    for term in range(1, 10_000):
        m = term // 2
        top = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        coefficient = top * x / ((a + term - 1) * (a + term))
        upper, lower = 1 + coefficient / upper, 1 / (1 + coefficient * lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-14:
            break
    return math.exp(a * math.log(x) + b * math.log(rest) - _log_beta(a, b)) / (a * fraction)
