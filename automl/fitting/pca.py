"""The principal components of a fold: one decomposition that most models start from."""

import copy

import numpy as np

from automl.data.table import LARGE
from automl.fitting.view import View


class Pca:
    """`mix`, wherever it is taken, combines the leading components: shape (components, columns)."""

    def __init__(self, view: View, rows: np.ndarray) -> None:
        self._view, self._rows = view, rows
        x = view.x
        self.mean: np.ndarray = np.sum([block.sum(axis=0) for _, block in view.blocks(rows, x[rows[0]])], axis=0)
        self.mean = self.mean / len(rows) + x[rows[0]]
        self._wide = len(rows) < x.shape[1]
        self._scores: np.ndarray | None = None
        if not self._wide:
            square = sum(block.T @ block for _, block in view.blocks(rows, self.mean))
        elif len(x) > 2 * len(rows) + 500:
            centred = x[rows] - self.mean
            square = centred @ centred.T
        else:
            cross = view.gram()[:, rows]
            cross = cross - cross[rows].mean(axis=0)
            cross -= cross.mean(axis=1, keepdims=True)
            square = cross[rows]
        values, vectors = np.linalg.eigh(square)
        rank = max(1, min(len(rows) - 1, int((values > values[-1] * 1e-13).sum())))
        self.singular: np.ndarray = np.sqrt(np.maximum(values[::-1][:rank], 1e-200))
        self._vectors = np.ascontiguousarray(vectors[:, ::-1][:, :rank])
        if self._wide and len(x) <= 2 * len(rows) + 500:
            self._scores = cross @ (self._vectors / self.singular)
        elif x.size <= LARGE / 4:
            self._scores = (x - self.mean) @ self.directions(np.eye(rank))

    @property
    def nbytes(self) -> int:
        return self._vectors.nbytes + (0 if self._scores is None else self._scores.nbytes)

    @classmethod
    def shared(cls, view: View, rows: np.ndarray, key: bytes) -> "Pca":
        """From the view's cache, which holds it without the view, so that it keeps no spectra alive."""

        def detached() -> Pca:
            pca = cls(view, rows)
            del pca._view
            return pca

        pca = copy.copy(view.shared(("pca", key), detached))
        pca._view = view
        return pca

    def directions(self, mix: np.ndarray) -> np.ndarray:
        """The mixed components on the channels."""
        if not self._wide:
            return self._vectors[:, : len(mix)] @ mix
        return self._transposed(self._vectors[:, : len(mix)] @ (mix / self.singular[: len(mix), None]))

    def project(self, rows: np.ndarray, mix: np.ndarray) -> np.ndarray:
        """The mixed scores of any rows of the view."""
        if self._scores is not None:
            return self._scores[rows, : len(mix)] @ mix
        directions = self.directions(mix)
        return np.vstack([block @ directions for _, block in self._view.blocks(rows, self.mean)])

    def cross(self, y: np.ndarray) -> np.ndarray:
        """The inner products of the training scores with `y`."""
        y = y - y.mean(axis=0)
        if self._wide:
            return self.singular[:, None] * (self._vectors.T @ y)
        return self._vectors.T @ self._transposed(y)

    def _transposed(self, weights: np.ndarray) -> np.ndarray:
        return np.sum([block.T @ weights[part] for part, block in self._view.blocks(self._rows, self.mean)], axis=0)
