"""What the kernel models share: a space of scores, kernels on it, and one form of state."""

from functools import partial

import numpy as np

from automl.plugin import Choice, Problem, State, Training, by_rows, chunks, is_traced, project
from automl_plugins.bases._pls_algebra import on_components

CACHE_FACTOR = 16
"""Kernels are computed in blocks this much smaller than usual, so that the passes over one stay in the cache."""

SCORES = {
    "inputs": Choice(["spectra", "pls"]),
    "components": Choice([200, 5, 8, 12, 20, 30, 50]),
    "whiten": Choice([0.0, 0.25, 0.5, 0.75, 1.0]),
}


def score_mix(data: Training, inputs: str, components: int, whiten: float) -> np.ndarray:
    """PCA or PLS scores with their spread raised to 1 - `whiten`, and a mean square distance of 1."""
    singular = data.pca().singular
    count = min(components, len(singular))
    if inputs == "pls":
        factors = on_components(data, min(count, 50))
        unit, spread = factors.rotations[0].T, np.linalg.norm(factors.loadings[0], axis=1)
    else:
        unit, spread = np.diag(1 / singular[:count]), singular[:count]
    wanted = np.where(spread > 0, spread ** (1 - whiten), 0)
    return unit * wanted * np.sqrt(len(data.rows) / 2) / max(np.linalg.norm(wanted), 1e-300)


def whole_samples(data: Training, rows: int) -> np.ndarray:
    """Return the positions of this many random rows, taking a sample's replicates together."""
    order = np.random.default_rng(data.seed).permutation(data.samples.max() + 1)
    return np.argsort(order[data.samples], kind="stable")[:rows]


def square_distances(a: np.ndarray, b: np.ndarray, norms_of_b: np.ndarray | None = None) -> np.ndarray:
    squares = (-2 * a) @ b.T
    squares += np.vecdot(a, a)[:, None]
    squares += np.vecdot(b, b) if norms_of_b is None else norms_of_b
    return np.maximum(squares, 0, out=squares)


def radial(kernel: str, squares: np.ndarray, length: float = 1.0) -> np.ndarray:
    if kernel == "rbf":
        return np.exp(squares * (-0.5 / length**2))
    distance = squares * ({"matern12": 1, "matern32": 3, "matern52": 5}[kernel] / length**2)
    np.sqrt(distance, out=distance)
    values = np.exp(-distance)
    if kernel == "matern52":
        distance *= distance * (1 / 3) + 1
    if kernel != "matern12":
        distance += 1
        values *= distance
    return values


def kernel_matrix(kernel: str, a: np.ndarray, b: np.ndarray, length: float) -> np.ndarray:
    if kernel in ("linear", "sigmoid"):
        products = a @ b.T / length**2
        return products if kernel == "linear" else np.tanh(products)
    if is_traced(a):
        return radial(kernel, square_distances(a, b), length)
    values, norms = np.empty((len(a), len(b))), np.vecdot(b, b)
    for part in chunks(len(a), CACHE_FACTOR * len(b)):
        values[part] = radial(kernel, square_distances(a[part], b, norms), length)
    return values


def kernel_state(data: Training, mix: np.ndarray, **rest: object) -> State:
    """`rest` gives kernel, length, points, dual and intercept."""
    return {"mean": data.pca().mean, "directions": data.pca().directions(mix), **rest}


def expand(part: State, scores: np.ndarray) -> np.ndarray:
    points = part["points"]
    if part["kernel"] in ("linear", "sigmoid"):
        kernel = partial(kernel_matrix, part["kernel"], b=points, length=part["length"])
        return by_rows(lambda rows: kernel(rows) @ part["dual"], scores, len(points)) + part["intercept"]
    return radial_sums(part["kernel"], scores, part, part["length"]) + part["intercept"]


def radial_sums(kernel: str, scores: np.ndarray, part: State, length: float = 1.0) -> np.ndarray:
    """Return the kernel between the scores and the part's `points`, times its `dual`."""
    points, norms = part["points"], np.vecdot(part["points"], part["points"])

    def sums(rows: np.ndarray) -> np.ndarray:
        return radial(kernel, square_distances(rows, points, norms), length) @ part["dual"]

    return by_rows(sums, scores, CACHE_FACTOR * len(points))


def predict(state: State, x: np.ndarray) -> np.ndarray:
    return np.hstack([expand(part, project(part, x)) for part in state["parts"]])


def parts(state: State) -> list[State]:
    return state["parts"]


def predict_cost(problem: Problem, components: int, points: int | None = None, **_: object) -> float:
    """Return the seconds for one spectrum's scores, and for their kernel with the training points."""
    width = min(components, problem.rows, problem.channels)
    return 4e-11 * width * problem.channels + (points or problem.rows) * (9e-9 + 4e-11 * width)


def solve(matrix: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    """(matrix + penalty I)⁻¹ right, raising the penalty if rounding has left the sum indefinite."""
    from scipy.linalg.lapack import dposv

    for factor in (1, 1e2, 1e4, 1e6, 1e8):
        work = matrix.copy().T
        work[np.diag_indices(len(work))] += penalty * factor
        _, solution, failed = dposv(work, right, lower=True, overwrite_a=True)
        if not failed:
            return solution
    raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
