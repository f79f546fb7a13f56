"""Multiplicative signal correction: EMSC with a constant baseline."""

from functools import partial

from automl.plugin import Transform
from automl_plugins.transforms import emsc

PLUGIN = Transform(
    "msc",
    "Correct offset and scale against the mean spectrum",
    fit=partial(emsc.fit, order=0),
    apply=emsc.apply,
    formula=emsc.formula,
    needs_order=True,
)
