"""A refit keeps what the search knew, takes corrections, and names what it drops."""

import numpy as np
import pandas as pd
import pytest
from conftest import graded, quick, run, spectra_of

import automl
from automl import UserError, refit, transfer
from automl.api.reading import load_table


def bottles(flour, seed=0):
    """Only `sample` says which scans belong together, and `id` counts the rows."""
    frame = flour.sample(frac=1, random_state=seed).reset_index(drop=True)
    frame[spectra_of(frame).columns] += np.random.default_rng(seed).normal(0, 0.05, (len(frame), 60))
    frame.insert(0, "id", np.arange(len(frame)) + 1)
    return frame


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_on_the_same_file_it_gives_the_searchs_samples_and_estimate(task, flour):
    frame = bottles(flour if task == "regression" else graded(flour))
    model = quick(frame, task=task, trials=20)
    once = refit(model, [load_table(frame)])
    for renewed in (once, refit(once, [load_table(frame)])):
        assert renewed.summary["samples"] == model.summary["samples"] == 50
        for name, own in model.estimate.items():
            figure = "rmse" if task == "regression" else "accuracy"
            assert renewed.estimate[name][figure] == pytest.approx(own[figure], rel=1e-3)


def test_the_searchs_replicates_are_kept_though_the_file_no_longer_shows_them(flour):
    frame = bottles(flour)
    renewed = refit(quick(frame, trials=2), [load_table(frame.drop(columns="sample")[1:])])
    assert renewed.summary["samples"] == 50


def test_ids_that_start_again_in_a_new_file_are_other_samples(flour, new_flour):
    old = flour.assign(sample=np.arange(100) // 2)
    renewed = refit(quick(old), [load_table(old), load_table(new_flour.assign(sample=np.arange(150)))])
    assert renewed.summary["samples"] >= 195
    assert (renewed.summary["refit"]["corrections"], renewed.summary["warnings"]) == ([], [])


@pytest.mark.parametrize("decimals", [5, 3])
def test_corrected_lab_values_replace_the_old_ones_and_are_listed(flour, saved, model, decimals):
    typos = flour.assign(protein=flour.protein.mask(flour.index < 4, flour.protein * 10))
    typos.to_csv("typos.csv", index=False)
    # One scan of each of two samples, one row that is right already, and no word on the moisture.
    flour.iloc[[0, 2, 50]].assign(moisture=None).round(decimals).to_csv("fixed.csv", index=False, sep=";", decimal=",")
    shown = run("refit", saved, "--data", "typos.csv", "fixed.csv", "--out", "renewed.automl")
    renewed = automl.load("renewed.automl")
    np.testing.assert_allclose(renewed.predict(flour), model.predict(flour), rtol=1e-5)
    assert [change["id"] for change in renewed.summary["refit"]["corrections"]] == ["S001", "S002"]
    assert f"protein of S002, from {typos.protein[2]} to {flour.protein[2]}" in shown
    assert "Left out 1 row of fixed.csv whose spectra an earlier file has: S026." in shown


def test_a_label_is_corrected_too(flour):
    frame = graded(flour)
    wrong = frame.assign(grade=frame.grade.mask(frame.index < 2, "odd"))
    renewed = refit(quick(wrong, task="classification"), [load_table(wrong), load_table(frame[:2])])
    assert renewed.classes == ["high", "low", "mid"]


def test_every_dropped_row_is_named(flour, new_flour):
    quick(flour, exclude="S001", trials=2).save("model.automl")
    new = new_flour[:30].assign(sample=[f"N{row}" for row in range(30)])
    new.loc[:19, ["protein", "moisture"]] = np.nan
    pd.concat([new, flour[80:]]).to_csv("new.csv", index=False)
    flour.to_csv("old.csv", index=False)
    shown = run("refit", "model.automl", "--data", "old.csv", "new.csv", "--exclude", "N29", "--out", "renewed.automl")
    summary = automl.load("renewed.automl").summary
    dropped = [name for names in summary["refit"]["dropped"].values() for name in names]
    assert summary["rows"] + len(dropped) == 150
    assert set(dropped) == {"S001", "N29", *new["sample"][:20], *flour["sample"][80:]}
    assert all(name in shown for name in dropped)


def test_a_row_that_was_excluded_by_its_number_stays_out(flour):
    frame = flour.drop(columns="sample")
    renewed = refit(quick(frame, exclude="3", trials=2), [load_table(frame[::-1])])
    assert renewed.summary["refit"]["dropped"] == {"that the old model excluded": ["file 1 row 98"]}


def test_transfer_takes_zeros_as_the_search_did_or_as_it_is_told(flour, new_flour, model, saved):
    other_lab = new_flour[:20].assign(protein=new_flour.protein + 1)
    with_zeros = other_lab.assign(protein=other_lab.protein.mask(other_lab.index < 3, 0))
    with_zeros.to_csv("other.csv", index=False)
    with pytest.raises(UserError, match="--zeros missing"):
        transfer(model, load_table(with_zeros))
    run("transfer", saved, "--data", "other.csv", "--zeros", "missing", "--out", "moved.automl")
    for moved in (automl.load("moved.automl"), transfer(quick(flour, zeros="missing"), load_table(with_zeros))):
        assert np.mean(moved.predict(new_flour)[:, 0] - new_flour.protein) == pytest.approx(1, abs=0.1)
