"""Keep a range of the axis."""

from dataclasses import replace

import numpy as np

from automl.plugin import Fixed, Float, Layout, State, Transform, UserError


def fit(x: np.ndarray, layout: Layout, start: float, share: float, low: float | None, high: float | None) -> State:
    axis = layout.axis
    if low is not None or high is not None:
        keep = np.flatnonzero(
            (axis >= (-np.inf if low is None else low)) & (axis <= (np.inf if high is None else high))
        )
        if not len(keep):
            raise UserError(f"The cut from {low} to {high} holds no channel.")
        return {"first": int(keep[0]), "end": int(keep[-1]) + 1}
    width = min(len(axis), max(5, round(share * len(axis))))
    first = round(min(start, 1) * (len(axis) - width))
    return {"first": first, "end": first + width}


PLUGIN = Transform(
    "cut",
    "Keep a share of the axis, or the range from low to high",
    parameters={
        "start": Float(0, 1, default=0.5),
        "share": Float(0.15, 0.95, default=0.9),
        "low": Fixed(None),
        "high": Fixed(None),
    },
    fit=fit,
    apply=lambda state, x: x[:, state["first"] : state["end"]],
    formula=lambda state: (f"Keep channels {state['first'] + 1} to {state['end']} of those so far.", {}),
    transpose=lambda state, matrix, channels: np.pad(matrix, ((state["first"], channels - state["end"]), (0, 0))),
    seconds_per_value=1e-9,
    layout=lambda state, layout: replace(layout, axis=layout.axis[state["first"] : state["end"]]),
    learns=False,
    needs_order=True,
)
