"""Measure how much a blend's own errors are flattered, and put that back into other errors of the same blend."""

import numpy as np

from automl.model import metrics
from automl.selection.records import Optimism

# The probability by which a row that is counted as wrong loses.
_NARROW_LOSS = 1e-3


def measure(honest: np.ndarray, own: np.ndarray, y: np.ndarray, classes: bool) -> Optimism:
    honest_loss, own_loss = (float(metrics.losses(errors, y, classes).mean()) for errors in (honest, own))
    if classes:
        return Optimism(hidden_mistakes=honest_loss - own_loss)
    return Optimism(factor=(honest_loss / own_loss) ** 0.5 if own_loss else 1.0)


def corrected(errors: np.ndarray, y: np.ndarray, optimism: Optimism) -> np.ndarray:
    """Return the errors scaled up and, for classes, with the least sure of the right rows made narrowly wrong."""
    errors = errors * optimism.factor
    if not (mistakes := round(optimism.hidden_mistakes * len(errors))):
        return errors
    probabilities, rows = errors + y, np.arange(len(errors))
    truth, rival = y.argmax(axis=1), np.where(y > 0, -np.inf, probabilities).argmax(axis=1)
    lead = probabilities[rows, truth] - probabilities[rows, rival]
    right = np.flatnonzero(probabilities.argmax(axis=1) == truth)
    turned = right[np.argsort(lead[right], kind="stable")[:mistakes]]
    moved = (lead[turned] + _NARROW_LOSS) / 2
    errors[turned, truth[turned]] -= moved
    errors[turned, rival[turned]] += moved
    return errors
