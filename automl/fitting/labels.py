"""A candidate's name, with any range that it keeps written on the axis."""

from typing import Any

import numpy as np

from automl.data.dataset import Dataset
from automl.data.layout import Layout
from automl.plugin.registry import registry
from automl.space.naming import label
from automl.space.nodes import Candidate
from automl.wording import span


def label_on(data: Dataset, candidate: Candidate) -> str:
    return label(_with_ranges(candidate, data.layout, data.inputs.units.axis))


def _with_ranges(candidate: Candidate, layout: Layout, unit: str) -> Candidate:
    steps = []
    for step in candidate["transforms"]:
        before, layout = layout, _layout_after(step, layout)
        narrower = not np.array_equal(before.axis[[0, -1]], layout.axis[[0, -1]])
        kept = {"transform": step["transform"], "range": span(layout.axis[0], layout.axis[-1], unit)}
        steps.append(kept if narrower else step)
    slots = {name: own for name, own in candidate.items() if isinstance(own, dict) and "transforms" in own}
    return candidate | {name: _with_ranges(own, layout, unit) for name, own in slots.items()} | {"transforms": steps}


def _layout_after(step: dict[str, Any], layout: Layout) -> Layout:
    """Only a transform that learns nothing from the spectra can say so without them."""
    record = registry().get("transform", step["transform"])
    if not record.layout or record.needs_targets or (record.fit and record.learns):
        return layout
    parameters = {name: value for name, value in step.items() if name != "transform"}
    state = record.fit(np.ones((2, len(layout.axis))), layout, **parameters) if record.fit else parameters
    return record.layout(state, layout)
