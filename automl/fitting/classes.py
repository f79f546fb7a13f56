"""Turn class scores into probabilities."""

import numpy as np


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_temperature(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The divisor that best calibrates held-out scores of shape (settings, rows, classes), per setting."""
    # Softened labels keep the temperature finite where every held-out row is right.
    doubt = 1 / (len(y) + 2)
    wanted = (y * (1 - doubt) + doubt / y.shape[1]).T.astype(np.float32)
    ranked = np.sort(scores, axis=-1)
    margin = (ranked[..., -1] - ranked[..., -2]).mean(axis=1)
    margin = np.where(margin > 0, margin, 1.0)
    shifted = ((scores - ranked[..., -1:]) / margin[:, None, None]).transpose(0, 2, 1).astype(np.float32, order="C")

    def brier(sharpness: np.ndarray) -> np.ndarray:
        odds = np.exp(np.maximum(shifted * sharpness[:, None, None].astype(np.float32), -60))
        odds /= odds.sum(axis=1, keepdims=True)
        odds -= wanted
        return np.einsum("scn,scn->s", odds, odds)

    best = np.full(len(scores), 4.0)
    for factors in ([1 / 64, 1 / 16, 1 / 4, 1, 4, 16], [1 / 2, 1, 2], [0.7, 1, 1.4], [0.85, 1, 1.18]):
        best = best * np.array(factors)[np.argmin([brier(best * factor) for factor in factors], axis=0)]
    return margin / best


def discriminant(outputs: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """LDA on outputs of shape (..., rows, columns): scores are `outputs @ weights + offsets`."""
    counts = y.sum(axis=0)
    centre = outputs.mean(axis=-2, keepdims=True)
    centred = outputs - centre
    means = y.T @ centred / np.maximum(counts, 1)[:, None]
    total = centred.mT @ centred / len(y)
    within = total - means.mT @ (means * counts[:, None]) / len(y)
    size = np.trace(total, axis1=-2, axis2=-1)[..., None, None] / total.shape[-1]
    weights = np.linalg.solve(within + (1e-3 * size + 1e-100) * np.eye(total.shape[-1]), means.mT)
    offsets = -0.5 * (means.mT * weights).sum(axis=-2, keepdims=True) + np.log((counts + 1e-3) / len(y))
    # A class with no training rows sits at the centre, where it would win between the others.
    offsets = np.where(counts > 0, offsets, 2 * offsets.min(axis=-1, keepdims=True) - 10)
    return weights, offsets - centre @ weights
