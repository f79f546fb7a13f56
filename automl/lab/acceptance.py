"""Verdicts on a validation, by the tests that ISO 12099 describes. They count samples, not scans."""

from typing import TypedDict

import numpy as np
from scipy import special

from automl.model import metrics
from automl.model.summary import Estimate
from automl.wording import counted, in_a_row, number

SIGNIFICANCE = 0.05
FEWEST_SAMPLES = 20
# A calibration is commonly taken as good while its SEP is within this multiple of the lab's own error.
_LAB_ERROR_FACTOR = 2
# Above this share of the SEP, the scans' own scatter is over half of the error's variance.
_REPEATABILITY_SHARE = 0.5**0.5
# These say how to measure, and not whether the calibration is right.
_ADVISORY = ("samples", "repeatability")


class Verdict(TypedDict):
    test: str
    value: float
    limit: float
    passed: bool
    text: str


def about_values(
    predicted: np.ndarray,
    reference: np.ndarray,
    samples: np.ndarray,
    *,
    calibration: Estimate,
    calibration_samples: int,
    lab_error: float | None = None,
) -> list[Verdict]:
    errors, count = predicted - reference, len(np.unique(samples))
    verdicts = [_enough_samples(count)]
    if count < 2:
        return verdicts
    sep = float(errors.std(ddof=1))
    verdicts.append(bias_verdict(errors, samples))
    verdicts.append(sep_verdict(sep, count, calibration["rmse"], calibration_samples))
    if lab_error:
        verdicts.append(_against_the_lab(sep, lab_error))
    optional = (slope_verdict(predicted, reference, samples), _repeatability(predicted, samples, sep))
    return [*verdicts, *filter(None, optional)]


def about_classes(
    wrong: np.ndarray, samples: np.ndarray, *, calibration: Estimate, calibration_samples: int
) -> list[Verdict]:
    """A one-sided test of two shares."""
    count, accuracy, promised = len(np.unique(samples)), 1 - float(wrong.mean()), calibration["accuracy"]
    pooled = (accuracy * count + promised * calibration_samples) / (count + calibration_samples)
    error = np.sqrt(pooled * (1 - pooled) * (1 / count + 1 / calibration_samples))
    # Half a sample's worth allows for the counts' being whole numbers.
    limit = max(0.0, float(promised - special.ndtri(1 - SIGNIFICANCE) * error - 0.5 / count))
    judged = "agrees with" if accuracy >= limit else "is below"
    text = f"The accuracy, {accuracy:.1%}, {judged} the calibration's {promised:.1%} (limit {limit:.1%})."
    return [_enough_samples(count), _verdict("accuracy", accuracy, limit, accuracy >= limit, text)]


def conclusion(verdicts: list[Verdict]) -> str:
    """Return what to do, in a sentence."""
    failed = [own["test"] for own in verdicts if not own["passed"] and own["test"] not in _ADVISORY]
    if not failed:
        return "Passed." if verdicts[0]["passed"] else "No fault was found, but there are too few samples to pass it."
    if set(failed) <= {"bias", "slope"}:
        return f"Failed on {in_a_row(failed)}. Correct that with `automl transfer`, and validate on other samples."
    return f"Failed on {in_a_row(failed)}. Check the worst misses, then add samples with `automl refit`."


def _verdict(test: str, value: float, limit: float, passed: bool, text: str) -> Verdict:
    return Verdict(test=test, value=float(value), limit=float(limit), passed=bool(passed), text=text)


def _enough_samples(count: int) -> Verdict:
    judged = "enough" if count >= FEWEST_SAMPLES else "too few"
    text = f"With {counted(count, 'sample')}, there are {judged} for a validation, which needs {FEWEST_SAMPLES}."
    return _verdict("samples", count, FEWEST_SAMPLES, count >= FEWEST_SAMPLES, text)


def _student(freedom: int, significance: float) -> float:
    return float(special.stdtrit(freedom, 1 - significance / 2))


def bias_verdict(errors: np.ndarray, samples: np.ndarray, significance: float = SIGNIFICANCE) -> Verdict:
    """For single scans the limit is t × SEP / √n."""
    bias = errors.mean()
    limit = _student(len(np.unique(samples)) - 1, significance) * metrics.standard_error(errors, samples)
    judged = "within" if abs(bias) <= limit else "beyond"
    text = f"The bias, {number(bias, 3)}, is {judged} its confidence limit of ±{number(limit, 3)}."
    return _verdict("bias", bias, limit, abs(bias) <= limit, text)


def sep_verdict(
    sep: float, count: int, promised: float, calibration_samples: int, significance: float = SIGNIFICANCE
) -> Verdict:
    """The limit is the calibration's error times √F."""
    limit = promised * np.sqrt(special.fdtri(count - 1, max(calibration_samples - 1, 1), 1 - significance))
    judged = "agrees with" if sep <= limit else "is above"
    text = f"The SEP, {number(sep, 3)}, {judged} the calibration's error of {number(promised, 3)}"
    return _verdict("SEP", sep, limit, sep <= limit, f"{text} (limit {number(limit, 3)}).")


def _against_the_lab(sep: float, lab_error: float) -> Verdict:
    limit = _LAB_ERROR_FACTOR * lab_error
    judged = "within" if sep <= limit else "more than"
    text = f"The SEP is {sep / lab_error:.1f} times the lab's own error of {number(lab_error)}: {judged} twice that."
    return _verdict("lab error", sep, limit, sep <= limit, text)


def slope_verdict(
    predicted: np.ndarray, reference: np.ndarray, samples: np.ndarray, significance: float = SIGNIFICANCE
) -> Verdict | None:
    if (line := metrics.slope_of(predicted, reference, samples)) is None:
        return None
    limit = _student(line.freedom, significance) * line.error
    passed = abs(line.slope - 1) <= limit
    text = f"The slope, {line.slope:.3f}, is {'within' if passed else 'beyond'} its limits of 1 ± {number(limit, 2)}."
    return _verdict("slope", line.slope, limit, passed, text)


def _repeatability(predicted: np.ndarray, samples: np.ndarray, sep: float) -> Verdict | None:
    if (scatter := metrics.repeatability(predicted, samples)) is None:
        return None
    limit = _REPEATABILITY_SHARE * sep
    judged = "a minor part of the error" if scatter <= limit else "most of the error, so average several scans"
    text = f"Scans of one sample differ by a standard deviation of {number(scatter, 3)}: {judged}."
    return _verdict("repeatability", scatter, limit, scatter <= limit, text)
