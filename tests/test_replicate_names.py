"""Which names make scans one sample, where the spectra and the order of the rows give no hint."""

import numpy as np
import pandas as pd
import pytest
from conftest import quick

from automl import evaluate
from automl.api.reading import load_table
from automl.data.prepare import DataOptions, prepare

SAMPLE, SCAN = np.tile(np.arange(40), 3), np.repeat(np.arange(3), 40)
TASKS = ["regression", "classification"]


def scans(task, sample=SAMPLE, **columns):
    rng = np.random.default_rng(0)
    values = rng.normal(10, 2, sample.max() + 1).round(3)
    y = values if task == "regression" else np.where(values > 10, "high", "low")
    return pd.DataFrame(rng.normal(size=(len(sample), 12)), columns=1100 + np.arange(12)).assign(y=y[sample], **columns)


def samples(frame, task, **options):
    return prepare(load_table(frame), DataOptions(task=task, targets=["y"], **options)).samples


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "pattern",
    [
        *("S{s:02}_{n}", "S{s}-{n}", "S{s}.{n}", "S{s} {n}", "S{s}/{n}", "S{s}#{n}", "{s}.{n}", "{s}-{n:03}"),
        *("S{s}{letter}", "S{s}_{letter}", "S_{s}{letter}", "S{s} ({n})", "S{s}({n})", "S{s}[{n}]", "S{s}r{n}"),
        *("S{s}_rep{n}", "S{s} Rep {n}", "S{s}scan{n}", "rep{n}_S{s}", "S{s}_rep{n}_abs", "S{s}_{side}"),
        *("S{s}_{n}.spc", "day 1/S{s}-{n}.CSV", "S{s}_{n}_abs", "LAB-24-{s:03}-{n}", "{word}_{n}", "S_{s}{copy}"),
        "S{s}_20260301_1{s:02}{n}",
    ],
)
def test_a_suffix_in_any_usual_spelling_names_a_replicate(pattern, task):
    names = [
        pattern.format(
            s=s + 1,
            n=n + 1,
            letter="abc"[n],
            side=["top", "mid", "bottom"][n],
            word="wheat" + chr(97 + s % 26) + chr(97 + s // 26),
            copy=["", " (2)", " (3)"][n],
        )
        for s, n in zip(SAMPLE, SCAN, strict=True)
    ]
    np.testing.assert_array_equal(samples(scans(task, id=names), task), SAMPLE)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "pattern", ["S_{row}", "S{row}", "2026-{row:03}", "scan_{row}", "{kind}_{row}", "B{batch}_{place}", "{well}"]
)
def test_serial_ids_are_not_merged(pattern, task):
    frame = scans(task, np.arange(120))
    kinds = frame.y if task == "classification" else ["wheat", "barley"] * 60
    names = [
        pattern.format(row=row, kind=kind, batch=row // 4, place=row % 4, well=f"{chr(65 + row // 12)}{row % 12}")
        for row, kind in enumerate(kinds)
    ]
    assert samples(frame.assign(id=names), task).max() == 119


def test_a_mistyped_lab_value_or_a_few_replicates_change_nothing():
    frame = scans("regression", id=[f"S{s}_{n}" for s, n in zip(SAMPLE, SCAN, strict=True)])
    frame.loc[0, "y"] *= 10
    np.testing.assert_array_equal(samples(frame, "regression"), SAMPLE)
    np.testing.assert_array_equal(samples(frame[1:46], "regression"), (SAMPLE[1:46] - 1) % 40)


def test_file_names_in_a_folder_have_suffixes_too(tmp_path):
    frame = scans("classification", id=[f"S{s}_{n}" for s, n in zip(SAMPLE, SCAN, strict=True)])
    (tmp_path / "scans").mkdir()
    for _, row in frame.iterrows():
        row[:12].to_csv(tmp_path / "scans" / f"{row.id}.csv", header=False)
    data = prepare(load_table("scans", frame[["id", "y"]]), DataOptions(task="classification"))
    assert data.samples.max() == 39


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("options", [{}, {"id": "bag"}, {"group": "bag"}, {"id": "bag", "group": "bag"}])
def test_the_cup_that_a_sample_was_measured_in_is_no_sample(task, options):
    frame = scans(task, cup_id=np.arange(120) % 12 + 1, bag=[f"bag {chr(65 + s % 20)}{s // 20}x" for s in SAMPLE])
    np.testing.assert_array_equal(samples(frame, task, **options), SAMPLE)


def test_what_the_user_names_overrides_a_column_that_agrees_by_design():
    frame = scans("classification", sample_no=SAMPLE)
    frame["cup_id"] = np.arange(120) % 7 + 10 * (frame.y == "high")
    np.testing.assert_array_equal(samples(frame, "classification", id="sample_no"), SAMPLE)
    frame = scans("regression", id=[f"S{s}_{n}" for s, n in zip(SAMPLE, SCAN, strict=True)])
    assert samples(frame, "regression", group="id").max() == 119


def test_evaluation_and_test_rows_count_suffixed_scans_as_one_sample():
    frame = scans("regression", id=[f"S{s}_{n}" for s, n in zip(SAMPLE, SCAN, strict=True)])
    model = quick(frame.assign(part=np.where((SCAN == 2) | (SAMPLE >= 30), "val", "cal")), test="part=val", trials=1)
    assert model.summary["test"]["rows_in_training"] == 30
    assert evaluate(model, load_table(frame))["targets"]["y"]["samples"] == 40
