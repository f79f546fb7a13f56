"""Choose a model's blend again without some of its members, and estimate the error of what is left."""

import copy
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from automl.errors import UserError, listing
from automl.fitting.state import digest
from automl.model import uncertainty
from automl.model.calibration import Calibration
from automl.model.summary import Estimate
from automl.plugin.records import State

# The weights' sum is held to 1 this much more firmly than the predictions are matched.
_SUM_STRICTNESS = 1e3


def without_members(model: Calibration, dropped: Mapping[int, str]) -> Calibration:
    """`dropped` names members by their place. The others are weighted to predict as the whole blend does.

    That fits no lab value, so it flatters no error.
    """
    what = f"These members cannot be exported: {listing(dropped.values())}."
    if not (model.held_out and all("members" in own for own in model.held_out)):
        raise UserError(f"{what} This model lacks the held-out errors to do without them. Search again without them.")
    members = [replace(member, weights=member.weights.copy()) for member in model.members]
    summary, widths = copy.deepcopy(model.summary), copy.deepcopy(model.half_widths)
    for target, (name, held) in enumerate(zip(model.targets, model.held_out, strict=True)):
        kept = ~np.isin(held["members"], list(dropped))
        if kept.all():
            continue
        if not kept.any():
            raise UserError(f"{what} No other predicts {name}. Search again without them.")
        weights, errors = _reweighted(held, kept)
        for place, weight in zip(held["members"][kept], weights, strict=True):
            members[place].weights[np.equal(members[place].columns, target) | bool(model.classes)] = weight
        summary["estimate"][name] = _moved(model.estimate[name], held, errors, classes=bool(model.classes))
        if widths is not None:
            widths[target] *= summary["estimate"][name]["rmse"] / (model.estimate[name]["rmse"] or 1.0)
    members = [member for place, member in enumerate(members) if place not in dropped and member.weights.any()]
    summary["model"] = f"automl-{digest([model.name, list(dropped)])[:8]}"
    return replace(model, members=members, summary=summary, half_widths=widths)


def _reweighted(held: State, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the kept members' weights, and the held-out errors of their blend."""
    errors = held["member_errors"].reshape(len(kept), -1).astype(float)
    gaps = errors[kept] - held["weights"] @ errors
    scaled = gaps / (np.linalg.norm(gaps, axis=1).min() or 1.0)
    system = np.vstack([scaled.T, np.full(len(gaps), _SUM_STRICTNESS)])
    weights = nnls(system, np.append(np.zeros(gaps.shape[1]), _SUM_STRICTNESS))[0]
    weights /= weights.sum()
    return weights, held["errors"] + (weights @ gaps).reshape(held["errors"].shape)


def _moved(estimate: Estimate, held: State, errors: np.ndarray, classes: bool) -> Estimate:
    """Return the estimate, made worse by as much as the held-out errors have become."""
    before, after = (
        uncertainty.estimate(own, held["reference"], held["samples"], classes=classes)
        for own in (held["errors"], errors)
    )
    if classes:
        lost = max(0.0, before["accuracy"] - after["accuracy"])
        return Estimate(
            accuracy=estimate["accuracy"] - lost,
            accuracy_low=max(0.0, estimate["accuracy_low"] - lost),
            accuracy_high=estimate["accuracy_high"] - lost,
        )
    factor = max(1.0, after["rmse"] / (before["rmse"] or 1.0))
    return Estimate(
        rmse=factor * estimate["rmse"],
        rmse_low=factor * estimate["rmse_low"],
        rmse_high=factor * estimate["rmse_high"],
        r2=1 - (1 - estimate["r2"]) * factor**2,
    )
