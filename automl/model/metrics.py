"""Figures of merit. Uncertainties and tests count independent samples, not scans."""

from typing import Any

import numpy as np

COVERAGE = 0.9


def sample_means(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    _, sample, scans = np.unique(samples, return_inverse=True, return_counts=True)
    return np.bincount(sample, values) / scans


def standard_error(values: np.ndarray, samples: np.ndarray) -> float:
    """Of the mean over rows, allowing for scans of one sample being alike."""
    sums = np.bincount(np.unique(samples, return_inverse=True)[1], values - values.mean())
    return float(np.sqrt((sums**2).sum() * len(sums) / max(len(sums) - 1, 1)) / len(values))


def p_value(difference: float, error: float, freedom: int) -> float | None:
    """Two-sided t test."""
    from scipy.special import stdtr

    if freedom < 1:
        return None
    return float(2 * stdtr(freedom, -abs(difference) / error)) if error > 0 else float(difference == 0)


def half_width(errors: np.ndarray, samples: np.ndarray) -> float:
    """Of the conformal interval: the quantile of held-out errors, raised to allow for few samples."""
    count = len(np.unique(samples))
    return float(np.quantile(np.abs(errors), min(1.0, COVERAGE * (count + 1) / count), method="higher"))


def losses(errors: np.ndarray, y: np.ndarray, classes: bool) -> np.ndarray:
    """Per row: the squared error, or whether the class is wrong."""
    return ((errors + y).argmax(axis=1) != y.argmax(axis=1)).astype(float) if classes else errors[:, 0] ** 2


def log_loss(errors: np.ndarray, y: np.ndarray) -> float:
    return float(-np.log(np.maximum(((errors + y) * y).sum(axis=1), 1e-4)).mean())


def estimate(errors: np.ndarray, y: np.ndarray, samples: np.ndarray, classes: bool) -> dict[str, float]:
    """The headline figures with 95% limits, from one target's held-out errors of shape (rows, outputs)."""
    loss, count = losses(errors, y, classes), len(np.unique(samples))
    mean, error = float(loss.mean()), standard_error(loss, samples)
    if classes:
        # Wilson's limits, for as many independent rows as would give this standard error.
        size = np.clip(mean * (1 - mean) / error**2, count, len(loss)) if error > 0 else count
        centre = (1 - mean + 1.92 / size) / (1 + 3.84 / size)
        half = 1.96 * np.sqrt(mean * (1 - mean) / size + 0.96 / size**2) / (1 + 3.84 / size)
        limits = {"accuracy_low": float(centre - half), "accuracy_high": float(min(1, centre + half))}
        return {"accuracy": 1 - mean, **limits, "log_loss": log_loss(errors, y)}
    rmse, factor = mean**0.5, float(np.exp(0.98 * error / mean)) if mean > 0 else 1.0
    return {
        "rmse": rmse,
        "rmse_low": rmse / factor,
        "rmse_high": rmse * factor,
        "r2": 1 - mean / float(y.var() or np.inf),
    }


def regression_figures(predicted: np.ndarray, reference: np.ndarray, samples: np.ndarray) -> dict[str, Any]:
    errors = predicted - reference
    spread = float(reference.std(ddof=1)) if len(errors) > 1 else 0.0
    rmsep, sep = float(np.sqrt((errors**2).mean())), float(errors.std(ddof=1)) if len(errors) > 1 else None
    guess, truth = sample_means(predicted, samples), sample_means(reference, samples)
    figures = {
        "rows": len(errors),
        "samples": len(guess),
        "rmsep": rmsep,
        "r2": 1 - rmsep**2 / float(reference.var()) if spread else None,
        "bias": float(errors.mean()),
        "bias_p": p_value(errors.mean(), standard_error(errors, samples), len(guess) - 1),
        "sep": sep,
        "rpd": spread / sep if sep else None,
        "slope": None,
        "slope_p": None,
    }
    if len(guess) > 2 and np.ptp(guess) > 0:
        # Reference on predicted, the line that a slope and bias correction would use.
        guess -= guess.mean()
        truth -= truth.mean()
        slope = float(np.polyfit(guess, truth, 1)[0])
        error = np.sqrt(((truth - slope * guess) ** 2).sum() / (len(guess) - 2) / (guess @ guess))
        figures |= {"slope": slope, "slope_p": p_value(slope - 1, error, len(guess) - 2)}
    return figures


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
