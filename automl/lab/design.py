"""Choose the samples whose lab values would teach a calibration most."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl.data import replicates
from automl.data.dataset import spectrum_digests
from automl.data.groups import links_by_id
from automl.data.inputs import Inputs
from automl.data.layout import Layout, looks_ordered
from automl.data.prepare import row_ids
from automl.data.roles import id_column, roles
from automl.data.summary_rows import without_summary_rows
from automl.data.table import Table
from automl.errors import UserError, listing
from automl.fitting.training import Training
from automl.fitting.view import View
from automl.model.calibration import Calibration
from automl.model.domain.spectral import fit_domain
from automl.model.predictions import id_of
from automl.selection.screening import bad_scans
from automl.wording import counted

_COMPONENTS, _FITTED_ROWS = 40, 1500
# A component's variance is raised to this power, since small ones carry much of what a calibration uses.
_VARIANCE_POWER = 0.3
# The lab's error, as a share of the variance that the spectra are expected to explain.
_NOISE = 0.02
_FEWEST_TO_SCREEN = 20


@dataclass(frozen=True, kw_only=True)
class Chosen:
    heading: str
    ids: list[str | int]
    """The most useful first. Rows without an id column have their number."""
    candidates: int
    notes: list[str]


def choose_samples(
    table: Table, count: int, model: Calibration | None = None, *, id: str | None = None, resample: bool = False
) -> Chosen:
    """No lab value in the table plays any part."""
    if count < 1:
        raise UserError(f"--count must be 1 or more, not {count}.")
    table = without_summary_rows(model.as_trained(table) if model else table)
    if not (model or len(table.axis)):
        raise UserError("No columns are headed by an axis (1100, 1102, ...). For a plain table, give --model.")
    inputs = model.inputs if model else Inputs(table.axis, units=table.units)
    x, notes = inputs.matrix(table, resample), table.notes + inputs.changes_to(table, resample)
    heading = table.column(id) if id else id_of(model, table) if model else id_column(roles(table))
    names = table.columns[heading] if heading else [""] * len(x)
    digests = spectrum_digests(x)
    by_name = links_by_id(names, replicates.Likeness(x, x[:, :0], classes=False))
    samples = replicates.connect(len(x), by_name, replicates.same_value(digests.tolist()))
    ids: Sequence[str | int] = row_ids(table, heading) if heading else list(range(1, len(x) + 1))

    layout = model.layout if model else Layout(table.axis, looks_ordered(x))
    data = Training(View(x, layout), np.arange(len(x)), x[:, :0], False, samples, samples)
    usable = np.ones(len(x), dtype=bool)
    if samples.max() + 1 >= _FEWEST_TO_SCREEN and (faults := bad_scans(fit_domain(data), samples)):
        usable[list(faults)] = False
        notes.append(f"Bad scans, not used: {listing(f'{ids[row]} ({why})' for row, why in faults.items())}.")
    if model and (known := np.isin(samples, samples[np.isin(digests, model.seen)])).any():
        usable &= ~known
        notes.append(f"In the model already: {counted(len(np.unique(samples[known])), 'sample')}.")
    rows = np.flatnonzero(usable)
    _, first_rows, sample = np.unique(samples[rows], return_index=True, return_inverse=True)
    if count > len(first_rows):
        raise UserError(f"--count is {count}, but there are only {counted(len(first_rows), 'sample')} to choose from.")
    order = most_informative(*_features(data.subset(rows), sample, model), count)
    chosen = [ids[row] for row in rows[first_rows[order]]]
    return Chosen(heading=heading or "row", ids=chosen, candidates=len(first_rows), notes=notes)


def _features(data: Training, sample: np.ndarray, model: Calibration | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's scaled scores with a constant, and the sum of their products over the model's samples."""
    scale = model.domain["scale"] if model else 1.0
    some = data.view.x[data.rows[:: 1 + len(data.rows) // _FITTED_ROWS]] / scale
    mean = some.mean(axis=0)
    # With a model, the step from its mean to these spectra is a direction to learn too.
    centre = model.domain["mean"] if model else mean
    _, singular, directions = np.linalg.svd(some - centre, full_matrices=False)
    count = max(1, min(_COMPONENTS, int((singular > 1e-9 * singular[0]).sum())))
    variances = singular[:count] ** 2 / len(some) + 1e-300
    wanted = variances**_VARIANCE_POWER / (variances**_VARIANCE_POWER).sum()
    mix = directions[:count].T * np.sqrt(wanted / variances)
    scores = np.vstack([block / scale @ mix for _, block in data.view.blocks(data.rows, centre * scale)])
    means = np.column_stack([np.bincount(sample, column) for column in scores.T]) / np.bincount(sample)[:, None]
    known = np.zeros((count + 1, count + 1))
    if model:
        spread = model.domain["spread"][:, None] * (model.domain["loadings"].T @ mix)
        known[:count, :count], known[count, count] = spread.T @ spread, 1
        known *= model.summary["samples"]
    return np.column_stack([means, np.ones(len(means))]), known


def most_informative(features: np.ndarray, known: np.ndarray, count: int) -> list[int]:
    """Pick, again and again, the row that most lowers a linear model's variance over all rows (I-optimal design).

    Unlike a search for the furthest points, this passes over an oddity that tells nothing about the others.
    """
    moments = features.T @ features / len(features)
    # Each row times the coefficients' covariance, and that times the moments.
    pulls = features @ np.linalg.inv(np.eye(len(known)) + known / _NOISE)
    reaches, order = pulls @ moments, list[int]()
    for _ in range(count):
        doubts = np.vecdot(pulls, features) + _NOISE
        gains = np.vecdot(reaches, pulls) / doubts
        gains[order] = -np.inf
        order.append(best := int(gains.argmax()))
        shares = (features @ pulls[best] / doubts[best])[:, None]
        pulls, reaches = pulls - shares * pulls[best], reaches - shares * reaches[best]
    return order
