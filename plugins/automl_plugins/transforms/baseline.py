"""Baseline correction by asymmetric least squares."""

import numpy as np

from automl.plugin import Choice, Layout, State, Transform


def fit(x: np.ndarray, layout: Layout, stiffness: float, asymmetry: float) -> State:
    # The penalty that smooths over a given number of channels grows with its fourth power.
    return {"penalty": min((stiffness * len(layout.axis)) ** 4, 1e11), "asymmetry": asymmetry}


def apply(state: State, x: np.ndarray) -> np.ndarray:
    from pybaselines import Baseline

    fitter = Baseline(check_finite=False)
    return x - np.array([fitter.asls(row, lam=state["penalty"], p=state["asymmetry"], max_iter=10)[0] for row in x])


PLUGIN = Transform(
    "baseline",
    "Subtract a smooth baseline under the peaks (asymmetric least squares)",
    parameters={"stiffness": Choice([0.02, 0.005, 0.05]), "asymmetry": Choice([0.01, 0.001, 0.1])},
    fit=fit,
    apply=apply,
    learns=False,
    needs_order=True,
    seconds_per_value=1.5e-6,
)
