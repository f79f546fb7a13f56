"""A spectrum and its derivatives side by side: views for a Gaussian process, channels for a CNN."""

from dataclasses import replace

import numpy as np

from automl.plugin import Choice, Layout, State, Transform
from automl_plugins.transforms import savgol, snv


def _versions(state: State, x: np.ndarray) -> list[np.ndarray]:
    sources = [x, snv.apply({}, x)] if state["with_snv"] else [x]
    return [version for source in sources for version in (source, *(savgol.apply(f, source) for f in state["filters"]))]


def fit(x: np.ndarray, layout: Layout, window: float, with_snv: bool) -> State:
    filters = [savgol.fit(x, layout, window, 1, 2), savgol.fit(x, layout, window * 1.7, 2, 2)]
    state: State = {"filters": filters, "with_snv": with_snv}
    spreads = np.sqrt([version.var(axis=0).mean() for version in _versions(state, x)])
    return state | {"factors": 1 / np.where(spreads > 0, spreads, np.inf)}


def apply(state: State, x: np.ndarray) -> np.ndarray:
    return np.hstack([version * factor for version, factor in zip(_versions(state, x), state["factors"], strict=True)])


def formula(state: State) -> tuple[str, dict[str, np.ndarray]]:
    first, second = (savgol.formula(own)[0] for own in state["filters"])
    again = ", and then the same three of x after SNV" if state["with_snv"] else ""
    factors = ", ".join(f"{factor:.12g}" for factor in state["factors"])
    return f"The layers are x, its first and its second derivative{again}, times {factors}. {first} {second}", {}


PLUGIN = Transform(
    "layers",
    "Stack the spectrum with its first and second derivative, each at equal variance",
    parameters={"window": Choice([0.015, 0.007, 0.035]), "with_snv": Choice([False, True])},
    fit=fit,
    apply=apply,
    formula=formula,
    layout=lambda state, layout: replace(layout, layers=len(state["factors"])),
    needs_order=True,
    seconds_per_value=5e-8,
)
