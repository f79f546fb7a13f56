"""The report's opening, in plain words."""

import numpy as np

from automl.engine.search import Record
from automl.errors import listing
from automl.model import metrics
from automl.plugin.slots import model_of
from automl.report.overview import outlying_rows
from automl.report.words import figures_text


def paragraphs(record: Record, distances: np.ndarray) -> list[tuple[str, str]]:
    data, summary = record.data, record.model.summary
    found = [(f"{name}.", _about_target(record, target)) for target, name in enumerate(data.targets)]
    units = f"whole groups of '{data.group_column}'" if data.group_column else "whole samples, with all their scans"
    held_out = f"{summary['validation'].capitalize()}, holding out {units}. "
    held_out += "Each figure comes from rows that played no part in choosing the model."
    if data.unused_batches:
        held_out += (
            f" It did not hold out by {listing(data.unused_batches)}, so the error on a new batch or day may be larger:"
            " give such a column as --group to measure that."
        )
    found.append(("Validation.", held_out))
    for name, own in summary.get("test", {}).get("targets", {}).items():
        figure = (
            f"RMSEP {own['rmsep']:.4g}, bias {own['bias']:.3g}" if "rmsep" in own else f"accuracy {own['accuracy']:.1%}"
        )
        found.append((f"Test set, {name}.", f"On {own['samples']} new samples: {figure}."))
    odd = list(dict.fromkeys(data.ids[row] for row in outlying_rows(distances)))
    suspicious = [*data.findings, *([f"Possible outliers, all kept: {listing(odd)}."] if odd else [])]
    return [
        *found,
        ("To check.", " ".join(suspicious) or "Nothing suspicious was found."),
        ("The data.", " ".join(data.notes)),
    ]


def _about_target(record: Record, target: int) -> str:
    data, summary, ours = record.data, record.model.summary, record.blends[target]
    name, columns, classes = data.targets[target], data.columns_of(target), data.classes is not None
    y, samples = data.y[ours.rows][:, columns], data.samples[ours.rows]
    gain = metrics.losses(record.plain[target].errors, y, classes) - metrics.losses(ours.errors, y, classes)
    p = metrics.p_value(gain.mean(), metrics.standard_error(gain, samples), len(np.unique(samples)) - 1) or 0.0
    side = "better" if gain.mean() > 0 else "worse"
    real = f"This model is {side}, by more than chance" if p < 0.05 else "The difference could be chance"
    text = (
        f"Expect {figures_text(summary['estimate'][name])} on new samples. "
        f"Plain PLS has {figures_text(summary['baseline'][name], limits=False)}. "
        f"{real} ({'p < 0.001' if p < 0.001 else f'p = {p:.2g}'}, over {len(np.unique(samples))} samples). "
    )
    total = ((y - y.mean(axis=0)) ** 2).sum()
    explained = 1 - (ours.errors**2).sum() / total
    if explained < 0.1:
        return text + "The spectra tell next to nothing about it: do not use this model."
    known = ~np.isnan(data.y[record.rows, columns[0]])
    linear = [
        t.errors for t in (record.baseline, *record.trials) if t.errors is not None and model_of(t.candidate).linear
    ]
    left = (
        min(np.nanmin((errors[:, known][:, :, columns] ** 2).sum(axis=(1, 2))) for errors in linear)
        if linear
        else total
    )
    share = np.clip((1 - left / total) / explained, 0, 1)
    return text + f"The best linear model alone carries {share:.1%} of the variance that this one explains."
