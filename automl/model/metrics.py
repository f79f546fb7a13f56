"""Figures of merit. Uncertainties and tests count independent samples, not scans."""

from typing import Any, NamedTuple

import numpy as np

# A probability under this counts as this, so that one row cannot make the log loss infinite.
_LEAST_PROBABILITY = 1e-4


def sample_means(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    _, sample, scans = np.unique(samples, return_inverse=True, return_counts=True)
    return np.bincount(sample, values) / scans


def standard_error(values: np.ndarray, samples: np.ndarray) -> float:
    """Return the standard error of the mean over rows, allowing for scans of one sample being alike."""
    sums = np.bincount(np.unique(samples, return_inverse=True)[1], values - values.mean())
    return float(np.sqrt((sums**2).sum() * len(sums) / max(len(sums) - 1, 1)) / len(values))


def p_value(difference: float, error: float, freedom: int) -> float | None:
    """Return the p value of a two-sided t test."""
    from scipy.special import stdtr

    if freedom < 1:
        return None
    return float(2 * stdtr(freedom, -abs(difference) / error)) if error > 0 else float(difference == 0)


def losses(errors: np.ndarray, y: np.ndarray, classes: bool) -> np.ndarray:
    """Return, for each row, the squared error, or whether the class is wrong."""
    return ((errors + y).argmax(axis=1) != y.argmax(axis=1)).astype(float) if classes else errors[:, 0] ** 2


def log_loss(errors: np.ndarray, y: np.ndarray) -> float:
    return float(-np.log(np.maximum(((errors + y) * y).sum(axis=1), _LEAST_PROBABILITY)).mean())


def regression_figures(predicted: np.ndarray, reference: np.ndarray, samples: np.ndarray) -> dict[str, Any]:
    errors = predicted - reference
    spread = float(reference.std(ddof=1)) if len(errors) > 1 else 0.0
    rmsep, sep = float(np.sqrt((errors**2).mean())), float(errors.std(ddof=1)) if len(errors) > 1 else None
    count = len(np.unique(samples))
    figures = {
        "rows": len(errors),
        "samples": count,
        "rmsep": rmsep,
        "r2": 1 - rmsep**2 / float(reference.var()) if spread else None,
        "bias": float(errors.mean()),
        "bias_p": p_value(errors.mean(), standard_error(errors, samples), count - 1),
        "sep": sep,
        "rpd": spread / sep if sep else None,
        "slope": None,
        "slope_p": None,
        "repeatability": repeatability(predicted, samples),
    }
    if line := slope_of(predicted, reference, samples):
        figures |= {"slope": line.slope, "slope_p": p_value(line.slope - 1, line.error, line.freedom)}
    return figures


class Slope(NamedTuple):
    slope: float
    error: float
    freedom: int


def slope_of(predicted: np.ndarray, reference: np.ndarray, samples: np.ndarray) -> Slope | None:
    """Return the slope of reference on predicted, the line that a slope and bias correction would use."""
    guess, truth = sample_means(predicted, samples), sample_means(reference, samples)
    if len(guess) <= 2 or not np.ptp(guess):
        return None
    guess, truth = guess - guess.mean(), truth - truth.mean()
    slope, freedom = float(guess @ truth / (guess @ guess)), len(guess) - 2
    return Slope(slope, float(np.sqrt(((truth - slope * guess) ** 2).sum() / freedom / (guess @ guess))), freedom)


def repeatability(predicted: np.ndarray, samples: np.ndarray) -> float | None:
    """Return the pooled standard deviation of the scans of one sample, if any sample has several."""
    sample = np.unique(samples, return_inverse=True)[1]
    freedom, scatter = len(sample) - sample.max() - 1, predicted - sample_means(predicted, sample)[sample]
    return float(np.sqrt(scatter @ scatter / freedom)) if freedom else None


def class_figures(
    predicted: np.ndarray, reference: np.ndarray, samples: np.ndarray, classes: list[str]
) -> dict[str, Any]:
    def share(hits: np.ndarray) -> float | None:
        return float(hits.mean()) if len(hits) else None

    recalls = [(predicted[reference == name] == name).mean() for name in np.unique(reference)]
    names = [*classes, *sorted(set(reference.tolist()) - set(classes))]
    per_class = {
        name: {
            "rows": int((reference == name).sum()),
            "sensitivity": share(predicted[reference == name] == name),
            "specificity": share(predicted[reference != name] != name),
        }
        for name in names
    }
    return {
        "rows": len(reference),
        "samples": len(np.unique(samples)),
        "accuracy": share(predicted == reference),
        "balanced_accuracy": float(np.mean(recalls)),
        "classes": per_class,
    }
