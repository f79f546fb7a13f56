"""Partial least squares: a model per target, or PLS-LDA for classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.plugin import Base, Explanation, Problem, State, Sweep, Swept, Training
from automl_plugins.bases import _linear
from automl_plugins.bases._pls_algebra import from_covariance, from_gram, on_components

MOST_COMPONENTS = 40
Scored = tuple[np.ndarray, np.ndarray]
"""A fold's scores (targets, components, rows) and y-loadings (targets, components, outputs)."""


def fit(data: Training, components: int) -> State:
    pca = data.pca()
    factors = on_components(data, min(components, len(pca.singular)))
    mix = np.hstack(list(factors.rotations.mT @ factors.y_loadings))
    first = {name: pca.directions(getattr(factors, name)[0].T) for name in ("rotations", "loadings", "weights")}
    return _linear.linear_state(data, mix) | first | {"y_loadings": factors.y_loadings[0]}


def explain(state: State, x: np.ndarray) -> Explanation:
    """All but the coefficients are for the first target, or for all classes together."""
    explained = (state["y_loadings"] ** 2).sum(axis=1)
    share = explained / max(explained.sum(), 1e-300)
    loadings = state["loadings"] / np.maximum(np.linalg.norm(state["loadings"], axis=0), 1e-300)
    return Explanation(
        scores=(x - state["mean"]) @ state["rotations"] * np.linalg.norm(state["loadings"], axis=0),
        loadings=loadings,
        explained=explained,
        coefficients=state["coefficients"],
        vip=np.sqrt(len(loadings) * state["weights"] ** 2 @ share),
        importance=np.sqrt(loadings**2 @ share),
        method="PLS loadings",
    )


def _wanted(fold: Training) -> np.ndarray:
    return np.concatenate([fold.test, fold.rows]) if fold.classes else fold.test


def _by_gram(folds: Sequence[Training], count: int) -> list[Scored]:
    """All folds and targets in one pass over the Gram matrix."""
    gram = folds[0].view.gram()
    each = len(folds[0].targets())
    masks = np.zeros((len(folds), each, len(gram)))
    y = np.zeros((len(folds), folds[0].y.shape[1], len(gram)))
    for place, fold in enumerate(folds):
        masks[place][:, fold.rows] = 1
        y[place][:, fold.rows] = (fold.y - fold.y.mean(axis=0)).T
    problems = len(folds) * each
    scores, y_loadings = from_gram(gram, masks.reshape(problems, -1), y.reshape(problems, -1, len(gram)), count)
    spans = [slice(place * each, (place + 1) * each) for place in range(len(folds))]
    return [(scores[span][..., _wanted(fold)], y_loadings[span]) for span, fold in zip(spans, folds, strict=True)]


def _by_covariance(folds: Sequence[Training], count: int) -> list[Scored]:
    """Folds that take turns: each one's X'X is the sum over the other folds' held-out rows."""
    view = folds[0].view
    origin = view.x[folds[0].rows[:200]].mean(axis=0, dtype=float)
    y = np.zeros((len(view.x), len(folds), folds[0].y.shape[1]))
    for place, fold in enumerate(folds):
        y[fold.rows, place] = fold.y - fold.y.mean(axis=0)
    squares, sums, cross = [], [], np.zeros((len(origin), y[0].size))
    for fold in folds:
        fold.run.check()
        squares.append(np.zeros((len(origin), len(origin))))
        sums.append(np.zeros(len(origin)))
        for part, block in view.blocks(fold.test, origin):
            squares[-1] += block.T @ block
            sums[-1] += block.sum(axis=0)
            cross += block.T @ y[fold.test[part]].reshape(len(block), -1)
    total, results = sum(squares), []
    for fold, held, held_sum, own in zip(folds, squares, sums, np.split(cross, len(folds), axis=1), strict=True):
        mean, square = (sum(sums) - held_sum) / len(fold.rows), np.subtract(total, held, out=held)

        def times(
            vectors: np.ndarray, mean: np.ndarray = mean, square: np.ndarray = square, rows: int = len(fold.rows)
        ) -> np.ndarray:
            return vectors @ square - rows * (vectors @ mean)[:, None] * mean

        factors = from_covariance(times, own[None] if len(fold.targets()) == 1 else own.T[..., None], count)
        scores = [factors.rotations @ block.T for _, block in view.blocks(_wanted(fold), origin + mean)]
        results.append((np.concatenate(scores, axis=2), factors.y_loadings))
    return results


def _by_components(fold: Training, count: int) -> Scored:
    fold.run.check()
    factors = on_components(fold, count)
    return np.array([fold.pca().project(_wanted(fold), mix.T).T for mix in factors.rotations]), factors.y_loadings


def _score(folds: Sequence[Training], count: int) -> list[Scored]:
    view = folds[0].view
    if any(fold.view is not view for fold in folds):
        return [scored for fold in folds for scored in _score([fold], count)]
    rows, channels = view.x.shape
    used = len(folds[0].rows) + len(folds[0].test)
    if rows <= min(2 * channels, 3000) and rows < 3 * used:
        return _by_gram(folds, count)
    held = np.sort(np.concatenate([fold.test for fold in folds]))
    if used > channels and all(np.array_equal(np.sort(np.append(f.rows, f.test)), held) for f in folds):
        return _by_covariance(folds, count)
    return [_by_components(fold, count) for fold in folds]


def _most_components(folds: Sequence[Training]) -> int:
    return max(1, min(min(len(fold.rows) for fold in folds) - 1, folds[0].view.x.shape[1]))


def path(folds: Sequence[Training], counts: Sequence[int]) -> np.ndarray:
    """Held-out outputs for each number of components. More than the data allows count as all."""
    places = np.minimum(counts, _most_components(folds)) - 1
    outputs = []
    for fold, (scores, y_loadings) in zip(folds, _score(folds, places.max() + 1), strict=True):
        fitted = np.cumsum(scores[..., None] * y_loadings[:, :, None], axis=1)[:, places]
        fitted, held = np.concatenate(list(fitted), axis=2), len(fold.test)
        if fold.classes:
            outputs.append(_linear.class_scores(fitted[:, held:], fitted[:, :held], fold.y))
        else:
            outputs.append(fitted + fold.y.mean(axis=0))
    return np.concatenate(outputs, axis=1)


def sweep(folds: Sequence[Training], components: Any) -> Sweep:
    counts = _linear.options(components, range(1, min(MOST_COMPONENTS, _most_components(folds)) + 1))
    return Sweep([{"components": count} for count in counts], path(folds, counts))


def cost(problem: Problem, components: Any) -> float:
    return _linear.decomposition_cost(problem) / 2 + 1e-6 * problem.rows * problem.outputs


PLUGIN = Base(
    "pls",
    "Partial least squares; PLS-LDA for classes",
    parameters={"components": Swept(whole=True)},
    fit=fit,
    predict=_linear.predict,
    sweep=sweep,
    explain=explain,
    cost=cost,
    projections=_linear.projections,
    linear=True,
    per_target=True,
)
