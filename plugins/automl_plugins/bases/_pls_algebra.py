"""PLS for a batch of problems at once, from covariances or from the inner products of rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from automl.plugin import Training, leading_eigenvectors, zeros_for


class Factors(NamedTuple):
    """Each has the axes (problems, components, ...). Scores have unit length; spent components are zero."""

    rotations: np.ndarray
    loadings: np.ndarray
    y_loadings: np.ndarray
    weights: np.ndarray


def from_covariance(times: Callable[[np.ndarray], np.ndarray], cross: np.ndarray, count: int) -> Factors:
    """Dayal and MacGregor's kernel algorithm. `times` multiplies each problem's vector by its X'X; `cross` is X'Y."""
    _, width, outputs = cross.shape
    rotations, loadings, weights = (zeros_for(cross, count, width) for _ in range(3))
    y_loadings = zeros_for(cross, count, outputs)
    cross = cross.copy()
    floor = 1e-13 * np.sqrt((cross**2).sum(axis=(1, 2)))
    largest = zeros_for(cross)
    for a in range(count):
        weight = (cross if outputs == 1 else cross @ leading_eigenvectors(cross.mT @ cross))[..., 0]
        length = np.sqrt(np.vecdot(weight, weight))
        weights[:, a] = weight = weight / np.where(length > floor, length, np.inf)[:, None]
        rotation = weight - ((loadings[:, :a] @ weight[..., None]).mT @ rotations[:, :a])[:, 0] if a else weight
        loading = times(rotation)
        square = np.vecdot(rotation, loading)
        largest = np.maximum(largest, square)
        norm = np.sqrt(np.where(square > 1e-14 * largest, square, np.inf))[:, None]
        rotations[:, a], loadings[:, a] = rotation / norm, loading / norm
        y_loadings[:, a] = (rotations[:, a, None] @ cross)[:, 0]
        cross -= loadings[:, a, :, None] * y_loadings[:, a, None]
    return Factors(rotations, loadings, y_loadings, weights)


def from_gram(gram: np.ndarray, masks: np.ndarray, y: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Scores of all rows and y-loadings, where `masks` marks each problem's training rows.

    `y` has shape (problems, outputs, rows): centred on the training rows and zero elsewhere.
    """
    problems, outputs, rows = y.shape
    scores, y_loadings = np.zeros((problems, count, rows)), np.zeros((problems, count, outputs))
    share = masks / masks.sum(axis=1, keepdims=True)
    y, floor = y.copy(), np.zeros(problems)
    for a in range(count):
        pulled = np.ascontiguousarray((gram @ y.reshape(-1, rows).T).T).reshape(y.shape)
        score = (pulled if outputs == 1 else leading_eigenvectors(pulled @ y.mT).mT @ pulled)[:, 0]
        score -= np.vecdot(score, share)[:, None]
        earlier = scores[:, :a]
        score -= ((earlier @ (score * masks)[..., None]).mT @ earlier)[:, 0]
        inside = score * masks
        square = np.vecdot(inside, inside)
        if a == 0:
            floor = 1e-26 * square
        inverse = np.where(square > floor, square, np.inf)[:, None] ** -0.5
        scores[:, a] = score * inverse
        inside *= inverse
        y_loadings[:, a] = np.vecdot(y, inside[:, None])
        y -= y_loadings[:, a, :, None] * inside[:, None]
    return scores, y_loadings


def on_components(data: Training, count: int) -> Factors:
    """PLS in the space of the fold's principal components, where X'X is diagonal: a problem per target."""
    pca = data.pca()
    cross = pca.cross(data.y)
    cross = cross[None] if len(data.targets()) == 1 else cross.T[..., None]
    return from_covariance(lambda vectors: vectors * pca.singular**2, cross, count)
