"""Among classifiers that validation cannot tell apart, prefer the stable ones, and average over several."""

from collections.abc import Sequence

import numpy as np

from automl.fitting.validation import Validated
from automl.selection.prices import Price, Prices, total_price
from automl.selection.records import Share

# Validation has nothing left to say once the best classifier is wrong in at most this share of the rows.
_SATURATED = 0.01
# A classifier is tied with the best if it has at most this share of the rows more wrong, or as many as chance gives.
_TIED_SHARE, _CHANCE = 0.005, 2
_FEWEST_TIED = 3
# A member that adds this share of the allowance for predicting is always affordable.
_TRIFLE = 0.05
# Members have a Brier score on disturbed spectra within this factor and this margin of the steadiest one's.
_NEARLY_AS_STABLE, _STABLE_MARGIN = 1.25, 0.01


def steadiest(
    trials: Sequence[Validated], y: np.ndarray, most: int, prices: Prices | None = None
) -> list[Share] | None:
    """Return an even blend of up to `most` trials, or None if validation can choose. `y` is for the folds' rows."""
    scored = [trial for trial in trials if trial.instability is not None]
    mistakes = [((trial.errors + y).argmax(axis=2) != y.argmax(axis=1)).sum(axis=1) for trial in scored]
    if len(scored) < _FEWEST_TIED or (fewest := min(own.min() for own in mistakes)) > _SATURATED * len(y):
        return None
    allowed = fewest + max(_TIED_SHARE * len(y), _CHANCE * np.sqrt(fewest))
    tied = []
    for trial, own in zip(scored, mistakes, strict=True):
        assert trial.instability is not None
        scores = np.where(own <= allowed, trial.instability, np.inf)
        if np.isfinite(scores.min()):
            tied.append((float(scores.min()), trial, int(scores.argmin())))
    if len(tied) < _FEWEST_TIED:
        return None
    tied.sort(key=lambda entry: entry[0])
    limit = _NEARLY_AS_STABLE * tied[0][0] + _STABLE_MARGIN
    chosen, paid = list[tuple[float, Validated, int]](), list[Price]()
    for score, trial, setting in tied:
        price = prices.of(Share(trial, setting, 0.0).candidate) if prices else {}
        # The steadiest one is taken at any price.
        affordable = not chosen or total_price([*paid, price]) <= max(1, total_price(paid) + _TRIFLE)
        if affordable and len(chosen) < most and (score <= limit or len(chosen) < _FEWEST_TIED):
            chosen.append((score, trial, setting))
            paid.append(price)
    # The few that only fill the blend up must not outvote a much steadier member.
    weights = np.array([min(1, limit / (score + 1e-300)) ** 2 for score, _, _ in chosen])
    return [
        Share(trial, setting, weight)
        for (_, trial, setting), weight in zip(chosen, weights / weights.sum(), strict=True)
    ]
