"""Polynomial baselines on the axis."""

import numpy as np

WITHOUT_FORMULA = "For each basis_k, x = x - sum(x * basis_k) * basis_k"


def polynomials(axis: np.ndarray, order: int) -> np.ndarray:
    """An orthonormal basis, shape (channels, order + 1), that leaves a few channels' freedom."""
    position = 2 * (axis - axis[0]) / max(axis[-1] - axis[0], 1e-300) - 1
    return np.linalg.qr(np.polynomial.legendre.legvander(position, max(0, min(order, len(axis) - 3))))[0]


def without(basis: np.ndarray, x: np.ndarray) -> np.ndarray:
    return x - (x @ basis) @ basis.T
