"""Combine every reason for doubt into one distance, whose limit is 1."""

from dataclasses import dataclass

import numpy as np

from automl.model.domain import format1, spectral
from automl.model.domain.membership import class_distances
from automl.model.domain.tolerance import likely_harm
from automl.model.intervals import Signs
from automl.plugin.records import State

_NAMED_REASONS = 4
_FLAT_DISTANCE = 10.0
# How far past the calibrated range a prediction may lie, as shares of that range.
_LEAST_RANGE_MARGIN, _MOST_RANGE_MARGIN = 0.05, 0.15


@dataclass(frozen=True, eq=False)
class Doubts:
    ratios: dict[str, np.ndarray]
    """For each reason, each row's figure as a multiple of its limit."""

    @property
    def distances(self) -> np.ndarray:
        return np.column_stack(list(self.ratios.values())).max(axis=1)

    def reasons(self) -> list[str]:
        """Return why each row is outside the domain, the strongest reason first, or an empty string."""
        names, table = list(self.ratios), np.column_stack(list(self.ratios.values()))
        found = [""] * len(table)
        for row in np.flatnonzero((table > 1).any(axis=1)).tolist():
            strongest = np.argsort(-table[row], kind="stable")
            # Whatever is wrong with the spectrum, the user should hear of a prediction out of range or a flat line.
            always = [place for place in strongest[_NAMED_REASONS:] if names[place] not in spectral.REASONS]
            shown = [*strongest[:_NAMED_REASONS], *always]
            found[row] = "; ".join(names[place] for place in shown if table[row, place] > 1)
        return found


def spectral_ratios(domain: State, x: np.ndarray) -> np.ndarray:
    return (format1 if format1.is_format1(domain) else spectral).statistics(domain, x) / domain["limits"]


def signs(domain: State, ratios: np.ndarray, target: int, *, level: np.ndarray, spread: np.ndarray) -> Signs:
    """Return all that the intervals follow. Unfamiliarity is one smooth figure of all the spectral ratios."""
    return Signs(level, spread, np.sqrt((ratios**2).mean(axis=1)), likely_harm(domain, ratios, target))


def doubts_about_spectra(domain: State, x: np.ndarray, ratios: np.ndarray) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    old = format1.is_format1(domain)
    reasons, ratios = (format1.REASONS, ratios) if old else (spectral.REASONS, spectral.with_causes(domain, ratios))
    for column, reason in enumerate(reasons):
        found[reason] = np.maximum(ratios[:, column], found.get(reason, 0))
    found["flat spectrum"] = _FLAT_DISTANCE * ((np.ptp(x, axis=1) == 0) & domain["flat"])
    return found


def doubts_about_values(
    domain: State, values: np.ndarray, spreads: np.ndarray, targets: list[str]
) -> dict[str, np.ndarray]:
    """`values` are predictions before they are kept within bounds; `spreads` has their members' spread."""
    found = {}
    for column, name in enumerate(targets):
        low, high = domain["y_range"][column]
        margin = domain["y_margins"][column] if "y_margins" in domain else _LEAST_RANGE_MARGIN * (high - low)
        beyond = np.maximum(low - values[:, column], values[:, column] - high)
        found[f"predicted {name} outside the calibrated range"] = np.maximum(1 + beyond / margin, 0)
    if "spread_limits" in domain:
        found["members disagree"] = (spreads / domain["spread_limits"]).max(axis=1)
    return found


def doubts_about_class(domain: State, standardised: np.ndarray, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    if not domain.get("membership"):
        return {}
    return {"unlike its class": class_distances(domain["membership"], standardised, probabilities.argmax(axis=1))}


def with_target_range(domain: State, y: np.ndarray, half_widths: np.ndarray) -> State:
    """Return the domain with the range of each target, widened by its interval within limits."""
    low, high = np.nanmin(y, axis=0), np.nanmax(y, axis=0)
    margin = np.clip(half_widths, _LEAST_RANGE_MARGIN * (high - low), _MOST_RANGE_MARGIN * (high - low))
    return domain | {"y_range": np.column_stack([low - margin, high + margin]), "y_margins": margin}


def move_domain(domain: State, new: np.ndarray, old: np.ndarray | None) -> State:
    """Return the domain on another instrument: shifted to its spectra, and wide enough for what still differs."""
    shift = new.mean(axis=0) / domain["scale"] - (domain["mean"] if old is None else old.mean(axis=0) / domain["scale"])
    moved = domain | {"mean": domain["mean"] + shift}
    return (format1 if format1.is_format1(domain) else spectral).widened(moved, new)
