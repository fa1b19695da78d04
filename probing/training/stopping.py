"""The one rule for early stopping."""

import math
from collections.abc import Iterable


def stalled(dev_losses: Iterable[float], least_fall: float = 0.0) -> int:
    """Epochs since dev loss last beat its best by this share, as in torch's ReduceLROnPlateau."""
    best, epochs = math.inf, 0
    for loss in dev_losses:
        epochs = 0 if loss < best * (1 - least_fall) else epochs + 1
        best = min(best, loss)
    return epochs


def expected_epochs(epoch: int, most: int, usual: int, patience: int | None) -> int:
    """For a progress bar: how many there will be, when this one begins."""
    return min(most, max(usual, epoch + patience)) if patience else most
