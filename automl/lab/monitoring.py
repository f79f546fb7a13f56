"""Control charts for a calibration in routine, and what they call for."""

from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any, TypedDict

import numpy as np

from automl.data.dates import date_column, read_dates
from automl.data.summary_rows import without_summary_rows
from automl.data.table import Table
from automl.lab import acceptance, run_rules
from automl.lab.checked import Checked, check_rows
from automl.lab.evaluation import calibration_samples
from automl.lab.run_rules import RuleBreak
from automl.model import metrics
from automl.model.calibration import Calibration
from automl.wording import counted, number

SPECTRA = "spectra"
"""The `target` of an alarm about the spectra themselves."""

# More rows of one sample in a row than this are a check sample that is measured again and again.
_MOST_SCANS = 6
# An alarm is past once this many points have followed it without another.
_QUIET_POINTS = 10
# Of sound spectra, up to this share lie outside the domain. No classifier is taken to err less than the second.
_USUALLY_OUTSIDE, _LEAST_WRONG = 0.1, 0.02
# The points after an alarm were picked for being odd, so they are tested more strictly.
_STRICT = 0.01
# A slope counts once it causes this share of the calibration's error.
_NOTABLE_SLOPE = 0.5


class Action(StrEnum):
    """From the mildest to the gravest."""

    GO_ON = "go on"
    CORRECT_BIAS = "correct the bias"
    UPDATE = "update"


class Alarm(TypedDict):
    target: str
    rule: str
    id: str
    """The sample at which it fired."""
    point: int
    """That sample's place on its chart, counted from 1."""
    since: int
    date: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class ControlChart:
    """A point for each sample. Its value is an error, 1 for a wrong class, or a distance."""

    name: str
    rows: np.ndarray
    """Each point's first row."""
    values: np.ndarray
    signals: list[RuleBreak]
    action: Action = Action.GO_ON
    advice: str
    deviation: float | None = None
    sums: np.ndarray | None = None
    bias: float | None = None
    """Since the likeliest start of the alarm, if there is one."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Monitored:
    checked: Checked
    dates: np.ndarray | None
    targets: list[ControlChart]
    spectra: ControlChart

    @property
    def charts(self) -> list[ControlChart]:
        return [*self.targets, self.spectra]

    @property
    def action(self) -> Action:
        return max((chart.action for chart in self.charts), key=list(Action).index)

    def alarms(self, chart: ControlChart) -> list[Alarm]:
        return [
            Alarm(
                target=chart.name,
                rule=signal.rule,
                id=self.checked.ids[chart.rows[signal.last]],
                point=signal.last + 1,
                since=signal.first + 1,
                date=None if self.dates is None else str(self.dates[chart.rows[signal.last]].astype("datetime64[D]")),
            )
            for signal in chart.signals
        ]

    def as_json(self) -> dict[str, Any]:
        def about(chart: ControlChart) -> dict[str, Any]:
            return {"points": len(chart.values), "action": chart.action.value, "advice": chart.advice}

        return {
            "model": self.checked.model.name,
            "rows": len(self.checked.ids),
            "action": self.action.value,
            "alarms": [alarm for chart in self.charts for alarm in self.alarms(chart)],
            "targets": {chart.name: about(chart) | {"bias": chart.bias} for chart in self.targets},
            "spectra": about(self.spectra) | {"outside": int((self.spectra.values > 1).sum())},
            "notes": self.checked.notes,
        }


def monitor(model: Calibration, table: Table, zeros: str | None = None, resample: bool = False) -> Monitored:
    """Any row may lack lab values, and the table may lack their columns."""
    table, dates = _in_order(without_summary_rows(table))
    checked = check_rows(model, table, zeros, resample, needed=())
    if checked.seen.any():
        checked.notes.append(f"Not among the check samples: {counted(checked.seen.sum(), 'training spectrum')}.")
    points = _points(checked, table, dates)
    rows = np.unique(points, return_index=True)[1]
    distances = np.maximum.reduceat(checked.assessed.doubts.distances, rows)
    chart_of = _class_chart if model.classes else _value_chart
    targets = [chart_of(checked, target, points) for target in range(len(model.targets))]
    return Monitored(checked=checked, dates=dates, targets=targets, spectra=_spectra_chart(rows, distances))


def _in_order(table: Table) -> tuple[Table, np.ndarray | None]:
    column = date_column(table)
    dates = read_dates(table.columns[column], column) if column else None
    if dates is None:
        why = f", since not every cell of '{column}' is a date" if column else ""
        return replace(table, notes=[*table.notes, f"The rows are in the order given{why}."]), None
    order = np.argsort(dates, kind="stable")
    return replace(table.take(order), notes=[*table.notes, f"The rows are in the order of '{column}'."]), dates[order]


def _points(checked: Checked, table: Table, dates: np.ndarray | None) -> np.ndarray:
    """Return each row's point. Scans of one sample that follow each other on one day are one point."""
    keys = [checked.samples] if dates is None else [checked.samples, dates.astype("datetime64[D]")]
    if "file" in table.columns and len(set(table.columns["file"])) < len(table):
        keys.append(np.array(table.columns["file"]))
    starts = np.append(True, np.any([key[1:] != key[:-1] for key in keys], axis=0))
    for first, end in pairwise([*np.flatnonzero(starts), len(starts)]):
        starts[first:end] |= end - first > _MOST_SCANS
    return np.cumsum(starts) - 1


def _by_point(checked: Checked, target: int, points: np.ndarray, *values: np.ndarray) -> list[np.ndarray]:
    """Return the first row of each point that has a lab value, and then each point's mean of each of the values."""
    rows = checked.new_rows(target)
    first = rows[np.unique(points[rows], return_index=True)[1]]
    return [first, *(metrics.sample_means(own[rows], points[rows]) for own in values)]


def _is_current(signals: list[RuleBreak], points: int) -> bool:
    return bool(signals) and points - 1 - signals[-1].last < _QUIET_POINTS


def _calm_advice(signals: list[RuleBreak], points: int, what: str) -> str:
    if not points:
        return "No new sample has a lab value, so its errors cannot be checked."
    if not signals:
        return f"No alarm in {counted(points, what)}."
    return f"No alarm in the last {counted(points - 1 - signals[-1].last, what)}."


def _spectra_chart(rows: np.ndarray, distances: np.ndarray) -> ControlChart:
    signals = run_rules.share_signals(distances > 1, _USUALLY_OUTSIDE, "samples outside the domain")
    chart = ControlChart(
        name=SPECTRA, rows=rows, values=distances, signals=signals, advice=_calm_advice(signals, len(rows), "sample")
    )
    if not _is_current(signals, len(rows)):
        return chart
    advice = "The spectra have left the model's domain. Check the instrument; if the samples are new, add them."
    return replace(chart, action=Action.UPDATE, advice=advice)


def _class_chart(checked: Checked, target: int, points: np.ndarray) -> ControlChart:
    name = checked.model.targets[target]
    rows, wrong = _by_point(checked, target, points, checked.losses(target))
    usual = max(1 - checked.model.estimate[name]["accuracy_low"], _LEAST_WRONG)
    signals = run_rules.share_signals(wrong > 0.5, usual, "check samples in the wrong class")
    advice = _calm_advice(signals, len(rows), "check sample")
    chart = ControlChart(name=name, rows=rows, values=wrong, signals=signals, advice=advice)
    if not _is_current(signals, len(rows)):
        return chart
    return replace(chart, action=Action.UPDATE, advice="Too many classes are wrong. Add these samples to the model.")


def _value_chart(checked: Checked, target: int, points: np.ndarray) -> ControlChart:
    model, name = checked.model, checked.model.targets[target]
    rows, predicted, reference = _by_point(
        checked, target, points, checked.predicted[:, target], checked.reference[:, target]
    )
    errors = predicted - reference
    # A sample that comes back keeps its own error, which is no news. It is compared with its first reading.
    _, first, sample = np.unique(
        np.column_stack([checked.samples[rows], reference]), axis=0, return_index=True, return_inverse=True
    )
    is_first = first[sample] == np.arange(len(rows))
    errors = np.where(is_first, errors, errors - errors[first[sample]])

    promised = max(model.estimate[name]["rmse"], 1e-150)
    # With batches, the calibration's error allows for each day's own bias, and successive points would not.
    usual = promised if "batch" in model.summary else run_rules.pooled_deviation(errors[is_first], promised)
    signals, sums = run_rules.error_signals(errors, promised, usual)
    advice = _calm_advice(signals, len(rows), "check sample")
    chart = ControlChart(
        name=name, rows=rows, values=errors, signals=signals, advice=advice, deviation=promised, sums=sums
    )
    if not _is_current(signals, len(rows)):
        return chart
    return _with_remedy(chart, predicted, calibration_samples(model, target), checked.ids[rows[signals[-1].last]])


def _with_remedy(chart: ControlChart, predicted: np.ndarray, calibration_samples: int, last_id: str) -> ControlChart:
    """Tell a wild point from a bias, and a bias from errors that no constant would remove."""
    assert chart.deviation
    episode = [chart.signals[-1]]
    for signal in reversed(chart.signals[:-1]):
        if episode[-1].last - signal.last <= _QUIET_POINTS:
            episode.append(signal)
    if [signal.rule for signal in episode] == [run_rules.BEYOND_ACTION]:
        return replace(chart, advice=f"One sample, {last_id}, is far off. Measure it again, here and in the lab.")

    change = run_rules.change_point(chart.values)
    bias, start = float(chart.values[change:].mean()), min(change, episode[-1].first)
    left = chart.values[start:] - bias * (np.arange(start, len(chart.values)) >= change)
    scatter = acceptance.sep_verdict(float(left.std(ddof=1)), len(left), chart.deviation, calibration_samples, _STRICT)
    slope = acceptance.slope_verdict(predicted[start:], predicted[start:] - left, np.arange(len(left)), _STRICT)
    if slope and abs(slope["value"] - 1) * predicted[start:].std() < _NOTABLE_SLOPE * chart.deviation:
        slope = None
    if faults := [own["text"] for own in (scatter, slope) if own and not own["passed"]]:
        advice = f"Since point {start + 1}, no constant would mend the errors. {' '.join(faults)}"
        return replace(chart, action=Action.UPDATE, bias=bias, advice=f"{advice} Add samples with `automl refit`.")
    advice = (
        f"Since point {change + 1}, predictions are {number(abs(bias), 3)} too {'high' if bias > 0 else 'low'}. "
        "Confirm that on more samples, and give them to `automl transfer`."
    )
    return replace(chart, action=Action.CORRECT_BIAS, bias=bias, advice=advice)
