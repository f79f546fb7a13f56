"""False alarms of `automl monitor` on a steady process, and how soon it catches a bias of one SEP.

python benchmarks/control_charts.py
"""

import numpy as np

from automl.lab.run_rules import error_signals

RUNS, STEADY_POINTS, BIASED_POINTS = 2000, 50, 10
ERRORS = {
    "normal": lambda rng, count: rng.normal(size=count),
    "heavy tails (Student, 5)": lambda rng, count: rng.standard_t(5, count) * 0.6**0.5,
}


def simulate(errors, promised, runs=RUNS, bias=1.0):
    """Return the false alarms per 100 points, and the share of runs in which the bias is caught in time."""
    rng, false_alarms, caught = np.random.default_rng(0), 0, 0
    for _ in range(runs):
        series = errors(rng, STEADY_POINTS + BIASED_POINTS)
        false_alarms += len(error_signals(series[:STEADY_POINTS], promised)[0])
        series[STEADY_POINTS:] += bias
        caught += any(signal.last >= STEADY_POINTS for signal in error_signals(series, promised)[0])
    return 100 * false_alarms / (runs * STEADY_POINTS), caught / runs


if __name__ == "__main__":
    for name, errors in ERRORS.items():
        for promised in (0.9, 1.0, 1.2):
            print(
                "{}, estimate {} SEP: {:.2f} false alarms per 100, {:.0%} caught".format(
                    name, promised, *simulate(errors, promised)
                )
            )
