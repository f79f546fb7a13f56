"""The 95% limits and the 90% intervals, by simulation."""

import numpy as np
import pytest

from automl.model import uncertainty

RUNS = 400


def rmse_estimate(errors, samples, batches=None):
    return uncertainty.estimate(errors[:, None], np.arange(len(errors))[:, None], samples, batches, classes=False)


@pytest.mark.parametrize(("count", "scans"), [(30, 1), (30, 4), (200, 1)])
def test_the_limits_hold_and_are_not_much_wider_than_they_must_be(count, scans):
    samples, rng = np.repeat(np.arange(count), scans), np.random.default_rng(0)
    runs = [rng.normal(0, 0.8, count)[samples] + rng.normal(0, 0.6, len(samples)) for _ in range(RUNS)]
    held = [(own := rmse_estimate(errors, samples))["rmse_low"] < 1 < own["rmse_high"] for errors in runs]
    assert 0.9 < np.mean(held) < 0.99
    covered = [np.mean(np.abs(rng.normal(size=200)) < uncertainty.half_width(errors, samples)) for errors in runs]
    assert 0.88 < np.mean(covered) < 0.95


@pytest.mark.parametrize("bias", [0.0, 1.0, 4.0])
@pytest.mark.parametrize("count", [3, 4, 8, 20])
def test_limits_and_intervals_allow_for_few_batches(count, bias):
    batches, samples, rng = np.repeat(np.arange(count), 15), np.arange(15 * count), np.random.default_rng(0)
    # A new batch is compared with the mean of all the others, as each one is in validation.
    truth = np.sqrt(1 + bias**2 * (1 + 1 / count))
    held, naive, covered = [], [], []
    for _ in range(RUNS):
        biases = rng.normal(0, bias, count)
        errors = ((biases - biases.mean()) * count / (count - 1))[batches] + rng.normal(size=len(batches))
        for found, own in ((held, rmse_estimate(errors, samples, batches)), (naive, rmse_estimate(errors, samples))):
            found.append(own["rmse_low"] < truth < own["rmse_high"])
        covered.append(np.mean(np.abs(rng.normal(0, truth, 200)) < uncertainty.half_width(errors, samples, batches)))
    assert np.mean(held) > 0.9
    assert 0.87 < np.mean(covered) < 0.96
    assert bias < 4 or np.mean(naive) < 0.6


@pytest.mark.parametrize("wrong", [0, 1, 3])
def test_limits_on_accuracy_count_samples_and_not_scans(wrong):
    samples = np.repeat(np.arange(34), [3] * 32 + [6] * 2)
    y = np.eye(2)[samples % 2]
    errors = np.zeros(y.shape)
    errors[: 3 * wrong : 3] = 1 - 2 * y[: 3 * wrong : 3]
    found = uncertainty.estimate(errors, y, samples, classes=True)
    assert 0.83 < found["accuracy_low"] <= 0.8985
    assert found["accuracy"] == pytest.approx(1 - wrong / 108)


def test_34_of_34_has_wilsons_limit_and_4_batches_a_far_lower_one():
    y, rows = np.eye(2)[np.arange(34) % 2], np.arange(34)
    assert uncertainty.estimate(0 * y, y, rows, classes=True)["accuracy_low"] == pytest.approx(0.8985, abs=1e-4)
    assert uncertainty.estimate(0 * y, y, rows, rows % 4, classes=True)["accuracy_low"] < 0.52
