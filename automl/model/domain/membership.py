"""Whether a spectrum is like the class that it is given, or of none that the model knows.

Three distances to the class's nearest training spectra are combined: in the class's own spread, along the directions
that part the classes, and against the distance to the other classes.
"""

from typing import Any

import numpy as np

from automl.fitting.arrays import by_rows, is_traced, project, zeros_for
from automl.fitting.preprocess import apply_step
from automl.fitting.state import in_single_precision
from automl.fitting.training import Training
from automl.plugin.records import State

ACCEPTED = 0.925
"""The share of held-out spectra of known classes that pass."""

_MOST_COMPONENTS, _ROWS_PER_COMPONENT, _MOST_STORED_VALUES = 80, 3, 1_000_000
_NEIGHBOURS = 3
# A class's own covariance outweighs the pooled one once it has this many samples for each component.
_POOLED_SAMPLES = 0.5
# A class's own typical distance outweighs that of all classes once it has this many rows.
_POOLED_ROWS = 10
_TINY = 1e-9


def fit_membership(data: Training, steps: list[State]) -> State | None:
    """`data` has been through `steps`. Return None if there is too little of it to set a limit."""
    classes, parts, labels = data.y.argmax(axis=1), [], []
    count = max(
        1, min(_MOST_COMPONENTS, len(classes) // _ROWS_PER_COMPONENT, _MOST_STORED_VALUES // data.view.x.shape[1])
    )
    for fold, held in data.inner_folds():
        present = fold.y.sum(axis=0) > 0
        if present.sum() > 1 and (scored := present[classes[held]]).any():
            parts.append(_log_distances(_space(fold, count), fold.x_test[scored], classes[held][scored]))
            labels.append(classes[held][scored])
    if not parts:
        return None
    distances, classes = np.concatenate(parts), np.concatenate(labels)
    typical = np.tile(np.median(distances, axis=0), (data.y.shape[1], 1))
    for label, rows in zip(*np.unique(classes, return_counts=True), strict=True):
        typical[label] += (
            (np.median(distances[classes == label], axis=0) - typical[label]) * rows / (rows + _POOLED_ROWS)
        )
    median, high = np.quantile(distances - typical[classes], [0.5, 0.9], axis=0)
    state = _space(data, count) | {
        "steps": steps,
        "typical": typical + median,
        "unit": np.maximum(high - median, _TINY),
    }
    return state | {
        "limit": float(np.quantile(_combined(state, distances, classes), ACCEPTED, method="higher")) + _TINY
    }


def class_distances(state: State, x: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return how unlike each spectrum is to the class with this number, with 1 as the limit."""
    for step in state["steps"]:
        x = apply_step(step, x)
    return _combined(state, _log_distances(state, x, classes), classes) / state["limit"]


def _combined(state: State, distances: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.maximum((distances - state["typical"][classes]) / state["unit"], 0), axis=1)


def _whitening(covariance: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(covariance)
    return directions / np.sqrt(np.maximum(variances, _TINY * variances.max()) + 1e-200)


def _space(data: Training, most: int) -> State:
    """Return the training spectra on principal components, whitened by the spread within the classes."""
    pca, classes = data.pca(), data.y.argmax(axis=1)
    count = min(most, len(pca.singular))
    scores = pca.project(data.rows, np.eye(count))
    means = data.y.T @ scores / np.maximum(data.y.sum(axis=0), 1)[:, None]
    within = scores - means[classes]
    mix = _whitening(within.T @ within / len(within))
    within, means, own_whitening = within @ mix, means @ mix, []
    for member in data.y.T > 0:
        samples, pooled = len(np.unique(data.samples[member])), _POOLED_SAMPLES * count
        own = within[member].T @ within[member] / max(member.sum(), 1)
        own_whitening.append(_whitening((samples * own + pooled * np.eye(count)) / (samples + pooled)))
    present = means[data.y.any(axis=0)]
    parting = np.linalg.svd(present - present.mean(axis=0), full_matrices=False)[2][: max(1, len(present) - 1)]
    return {
        "mean": pca.mean,
        "directions": in_single_precision(pca.directions(mix)),
        "points": in_single_precision(scores @ mix),
        "classes": classes,
        "own_whitening": in_single_precision(np.array(own_whitening)),
        "parting": parting.T,
    }


def _nearest(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return each row's mean distance to its nearest points."""
    count, norms = min(_NEIGHBOURS, len(points)), np.vecdot(points, points)

    def distances(some: np.ndarray) -> np.ndarray:
        closest = np.partition(norms - 2 * some @ points.T, count - 1, axis=1)[:, :count]
        return np.sqrt(np.maximum(closest + np.vecdot(some, some)[:, None], 0)).mean(axis=1)

    return by_rows(distances, rows, len(points)) + _TINY


def _log_distances(space: State, x: np.ndarray, classes: np.ndarray) -> np.ndarray:
    scores, found = project(space, x), zeros_for(x, 3)
    # An exported graph cannot skip rows, so there each class is tried for them all.
    for label in np.unique(space["classes"] if is_traced(x) else classes).tolist():
        rows: Any = slice(None) if is_traced(x) else classes == label
        own, member = scores[rows], space["classes"] == label
        points, mixes = space["points"][member], (space["own_whitening"][label], space["parting"])
        against_others = _nearest(own, points) / _nearest(own, space["points"][~member])
        distances = np.column_stack([*(_nearest(own @ mix, points @ mix) for mix in mixes), against_others])
        found[rows] += distances * (classes[rows] == label)[:, None]
    return np.log(found)
