"""A Gaussian process, linear plus Matérn, that learns a weight for each band of each layer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from automl.plugin import Base, Choice, Fixed, Problem, State, Training, project
from automl_plugins.bases import _kernels, _linear


@dataclass
class _Evidence:
    """The marginal likelihood. Symmetric matrices are held as their upper triangle and diagonal, to halve the work."""

    pairs: np.ndarray
    """Each band's inner products between rows."""
    norms: np.ndarray
    same_sample: np.ndarray
    y: np.ndarray
    freedom: float

    def __post_init__(self) -> None:
        self.first, self.second = np.triu_indices(len(self.y), 1)

    def unpack(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Band weights (linear and Matérn); then the Matérn, noise and sample variances."""
        bands = len(self.pairs)
        return np.exp(theta[5:].reshape(2, bands) + theta[:2, None]) / bands, np.exp(theta[2:5])

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        from scipy.linalg.lapack import dpotrf, dpotri, dpotrs
        from scipy.spatial.distance import squareform

        weights, (height, noise, sample) = self.unpack(theta)
        (linear, inner), (linear_norms, norms) = weights @ self.pairs, weights @ self.norms
        distance = np.sqrt(5 * np.maximum(norms[self.first] + norms[self.second] - 2 * inner, 0))
        decay = height * np.exp(-distance)
        slope = decay * (1 + distance)
        matern = slope + decay * distance**2 / 3
        linear += matern
        linear[self.same_sample] += sample
        matrix = squareform(linear, checks=False)
        np.fill_diagonal(matrix, linear_norms + height + noise + sample)
        factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            return 1e12, np.zeros_like(theta)
        outputs = self.y.shape[1]
        dual = dpotrs(factor, self.y, lower=True)[0]
        loss = 0.5 * np.vdot(dual, self.y) / outputs + np.log(factor.diagonal()).sum()
        change = dpotri(factor, lower=True, overwrite_c=True)[0].T - dual @ (dual.T / outputs)
        off, on = squareform(change, checks=False), 0.5 * change.diagonal()
        by_distance = off * slope * (-5 / 6)
        by_norm = np.bincount(self.first, by_distance, len(on)) + np.bincount(self.second, by_distance, len(on))
        by_weight = weights * (
            np.stack([off, -2 * by_distance]) @ self.pairs.T + np.stack([on, by_norm]) @ self.norms.T
        )
        rest = [off @ matern + height * on.sum(), noise * on.sum(), sample * (off[self.same_sample].sum() + on.sum())]
        # Bands are drawn towards their common weight, which keeps few rows from choosing among many.
        spread = theta[5:] / self.freedom
        gradient = np.concatenate([by_weight.sum(axis=1), rest, by_weight.ravel() + spread / self.freedom])
        return loss + 0.5 * spread @ spread, gradient


def _band_edges(data: Training, bands: int) -> np.ndarray:
    layout, length = data.layout, len(data.layout.axis)
    each = length if length <= 40 and not layout.ordered else min(bands, length)
    within = np.linspace(0, length, each + 1).round().astype(int)[:-1]
    starts = (within + length * np.arange(layout.layers)[:, None]).ravel()
    return np.concatenate([starts, layout.channels + np.arange(layout.extras + 1)])


def _learn(
    data: Training, z: np.ndarray, edges: np.ndarray, y: np.ndarray, freedom: float, rows: int, steps: int
) -> Any:
    from scipy.optimize import minimize
    from scipy.spatial.distance import squareform

    some = _kernels.whole_samples(data, rows)
    blocks = np.split(z[some], edges[1:-1], axis=1)
    pairs = np.array([squareform(block @ block.T, checks=False) for block in blocks])
    norms = np.array([np.vecdot(block, block) for block in blocks])
    same = np.flatnonzero(squareform(data.samples[some, None] == data.samples[some], checks=False))
    evidence = _Evidence(pairs, norms, same, y[some], freedom)
    start = np.concatenate([[0, -2, 0, -3.5, -5], np.zeros(2 * len(pairs))])
    limits = [(-12, 10), (-10, 4), (-8, 9), (-13, 1), (-13, 1)] + [(-10, 10)] * (2 * len(pairs))
    found = minimize(
        evidence, start, jac=True, method="L-BFGS-B", bounds=limits,
        options={"maxfun": steps, "ftol": 1e-5, "maxcor": 20}, callback=lambda _: data.run.check(),
    )  # fmt: skip
    return evidence.unpack(found.x)


def _fit_one(data: Training, inputs: str, bands: int, freedom: float, rows: int, steps: int) -> State:
    x = data.x
    state: State = {"mean": x.mean(axis=0), "intercept": data.y.mean(axis=0)}
    z = x - state["mean"]
    if inputs == "bands":
        edges = _band_edges(data, bands)
    else:
        mix = _kernels.score_mix(data, "pls" if inputs == "pls" else "spectra", bands, 1.0)
        state["directions"] = data.pca().directions(mix)
        z, edges = z @ state["directions"], np.arange(mix.shape[1] + 1)
    variance = np.add.reduceat(z.var(axis=0), edges[:-1])
    unit = np.repeat(np.where(variance > 1e-20 * variance.max(), variance, np.inf) ** -0.5, np.diff(edges))
    spread = max(np.sqrt(data.y.var(axis=0).mean()), 1e-300)
    y = (data.y - state["intercept"]) / spread
    weights, (height, noise, sample) = _learn(data, z * unit, edges, y, freedom, rows, steps)
    linear, curved = np.repeat(np.sqrt(weights), np.diff(edges), axis=1) * unit
    straight, points = z * linear, z * curved
    matrix = straight @ straight.T + height * _kernels.kernel_matrix("matern52", points, points, 1.0)
    matrix += sample * (data.samples[:, None] == data.samples)
    dual = _kernels.solve(matrix, noise, y) * spread
    state |= {"coefficients": linear[:, None] * (straight.T @ dual), "factors": curved, "points": points}
    return state | {"dual": height * dual}


def fit(data: Training, **parameters: Any) -> State:
    return {"parts": [_fit_one(target, **parameters) for target in data.targets()]}


def _predict_one(part: State, x: np.ndarray) -> np.ndarray:
    z = project(part, x) if "directions" in part else x - part["mean"]
    return z @ part["coefficients"] + part["intercept"] + _kernels.radial_sums("matern52", z * part["factors"], part)


def predict_cost(problem: Problem, inputs: str, bands: int, **_: Any) -> float:
    """With `bands`, the spectra usually come in three layers."""
    if inputs != "bands":
        return _kernels.predict_cost(problem, bands)
    return problem.rows * 1e-8 + 3 * problem.channels * (5e-9 + 4e-11 * problem.rows)


def cost(problem: Problem, inputs: str, bands: int, rows: int, steps: int, **_: Any) -> float:
    some, layers = min(rows, problem.rows), 3 if inputs == "bands" else 1
    learning = steps * (2e-4 + some**2 * (1.5e-8 + 5e-10 * bands * layers + 3e-11 * some))
    solving = problem.rows**2 * (2e-8 + 1e-11 * problem.rows + 8e-11 * problem.channels * (inputs == "bands") * layers)
    each = learning + solving + 3e-8 * problem.rows * problem.channels
    return each * _linear.targets_of(problem) + (inputs != "bands") * _linear.decomposition_cost(problem)


PLUGIN = Base(
    "gp",
    "Gaussian process that learns a weight per band and layer, or per component",
    parameters={
        "inputs": Choice(["bands", "pca", "pls"]),
        "bands": Choice([12, 6, 20, 32, 50]),
        "freedom": Choice([2.0, 1.0, 3.5]),
        "rows": Fixed(450),
        "steps": Fixed(40),
    },
    fit=fit,
    predict=lambda state, x: np.hstack([_predict_one(part, x) for part in state["parts"]]),
    cost=cost,
    predict_cost=predict_cost,
    projections=lambda state: [part for part in state["parts"] if "directions" in part],
    applies=lambda problem: problem.rows <= 8000,
    per_target=True,
)
