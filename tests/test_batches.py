"""Batches are used unasked, and the figures are then for a new one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import quick, rmse, run

import automl
from automl import ResultWarning, UserError, refit
from automl.api.reading import load_table
from automl.data.prepare import DataOptions, prepare

POSITION = np.linspace(0, 1, 40)
BAND = np.exp(-(((POSITION - 0.5) / 0.08) ** 2))


def lots(count, seed, size=15, bias=1.0):
    """Each lot has a fingerprint, and lab values with a bias that the spectra do not show."""
    rng, lot = np.random.default_rng(seed), np.repeat(np.arange(count), size)
    amount = rng.normal(10, 3, len(lot))
    x = 0.01 * np.outer(amount, BAND) + rng.normal(0, 0.002, (count, 40))[lot] + rng.normal(0, 0.001, (len(lot), 40))
    frame = pd.DataFrame(x, columns=[str(1100 + 10 * place) for place in range(40)])
    return frame.assign(lot=[f"L{seed}-{n}" for n in lot], fat=amount + rng.normal(0, bias, count)[lot])


def dataset(frame, **options):
    return prepare(load_table(frame), DataOptions(**options))


@pytest.mark.parametrize(
    "heading",
    ["batch", "Batch No.", "BatchID", "lot#", "LOT_NUMBER", "Season", "harvest year", "site", "study_id", "Instrument"],
)
@pytest.mark.parametrize("spelling", ["B{}", "202{}"])
def test_a_batch_is_found_by_its_heading(heading, spelling):
    frame = lots(6, 0).drop(columns="lot").assign(**{heading: [spelling.format(n // 15) for n in range(90)]})
    data = dataset(frame)
    assert (data.targets, data.batches.column, len(data.batches.names)) == (["fat"], heading, 6)


def test_dates_count_by_the_day_and_blanks_are_a_batch():
    times = [f"2026-03-0{1 + row // 15} 10:{row % 60:02}:00" if row < 75 else "" for row in range(90)]
    assert dataset(lots(6, 0).drop(columns="lot").assign(measured=times)).batches.names[-2:] == [
        "2026-03-05",
        "(blank)",
    ]


def test_a_column_that_most_rows_lack_is_a_batch_only_if_it_is_named():
    frame = lots(6, 0).assign(lot=[""] * 60 + ["a"] * 15 + ["b"] * 15)
    assert dataset(frame).batches is None
    assert "'lot' is not used as the batch: most of its cells are blank." in dataset(frame).notes
    assert dataset(frame, batch="lot").batches.names == ["(blank)", "a", "b"]


def test_of_several_columns_the_one_that_matters_is_used_unless_the_user_names_one():
    frame = lots(6, 0).rename(columns={"lot": "season"}).assign(batch=np.arange(90) % 3)
    assert (dataset(frame).batches.column, dataset(frame).unused_batches) == ("season", ["batch"])
    assert dataset(frame, batch="BATCH").batches.column == "batch"
    assert dataset(frame, batch=False).batches is None
    assert dataset(frame, features=["season"]).batches.column == "batch"


@pytest.mark.parametrize("cells", [[f"B{row}" for row in range(90)], ["a"] * 87 + ["b"] * 3])
def test_a_column_that_cannot_show_a_new_batch_is_named_and_not_used(cells):
    data = dataset(lots(6, 0).assign(lot=cells))
    assert data.batches is None
    assert "'lot' is not used as the batch" in " ".join(data.notes)
    with pytest.raises(UserError, match="cannot show the error on a new batch"):
        dataset(lots(6, 0).assign(lot=cells), batch="lot")


@pytest.mark.parametrize("options", [{}, {"group": "lot"}])
def test_every_batch_is_scored_however_many_rows_there_are(options):
    data = dataset(lots(40, 0, size=800)[["1100", "1110", "1120", "lot", "fat"]], **options)
    plan = data.plan_validation(0)
    folds = plan.across_batches or plan.folds
    assert sorted(folds.rows) == list(range(32_000))
    assert all(not set(data.batches.numbers[train]) & set(data.batches.numbers[test]) for train, test in folds.splits)


def test_few_groups_are_nested_however_many_samples_they_hold():
    data = dataset(lots(8, 0, size=50), group="lot")
    nesting = data.plan_validation(0).nesting
    assert all(not set(data.groups[train]) & set(data.groups[test]) for train, test in nesting.pairs.splits)
    assert dataset(lots(8, 0, size=50)).plan_validation(0).nesting is None


def test_the_figures_hold_for_new_batches_though_there_are_only_four():
    held, covered, unaware = [], [], []
    for seed in range(20):
        new = lots(60, 100 + seed, size=3)
        for found, batch in ((held, True), (unaware, False)):
            model = quick(lots(4, seed), trials=3, batch=batch)
            predicted, own = model.predict_frame(new), model.estimate["fat"]
            found.append(own["rmse_low"] < rmse(predicted.fat, new.fat) < own["rmse_high"])
            covered.append(new.fat.between(predicted.fat_low, predicted.fat_high).mean())
    assert sum(held) >= 17
    assert sum(unaware) <= 4
    assert np.mean(covered[::2]) > 0.85 > 0.5 > np.mean(covered[1::2])


def test_the_command_gives_both_figures_and_can_be_told_not_to():
    lots(8, 0).to_csv("lots.csv", index=False)
    words = ["search", "--task", "regression", "--data", "lots.csv", "--trials", 4, "--no-track", "--out"]
    shown, plain = run(*words, "run"), run(*words, "plain", "--no-batch")
    summary, within = (json.loads(Path(folder, "summary.json").read_text()) for folder in ("run", "plain"))
    assert "Expected on a new batch, by 'lot'" in shown
    assert f"within the known batches: RMSE {within['estimate']['fat']['rmse']:.4g}" in shown
    assert "Not used: lot" in plain
    assert summary["estimate"]["fat"]["rmse"] > 2 * summary["within_batch"]["fat"]["rmse"]
    assert summary["baseline"]["fat"]["rmse"] > 2 * within["baseline"]["fat"]["rmse"]
    assert "Within the known batches" in Path("run/report.html").read_text()
    assert "batch" not in refit(automl.load("plain"), [load_table("lots.csv")]).summary
    renewed = refit(automl.load("run"), [load_table("lots.csv")])
    assert renewed.estimate["fat"]["rmse"] == pytest.approx(summary["estimate"]["fat"]["rmse"], rel=1e-3)


def test_a_refit_that_loses_the_batches_says_so():
    model = quick(lots(4, 0), trials=2)
    for frame in (lots(1, 1, size=30), lots(4, 0).drop(columns="lot")):
        assert "not for a new batch of 'lot'" in " ".join(refit(model, [load_table(frame)]).summary["warnings"])


@pytest.mark.parametrize("count", [2, 4])
def test_a_class_in_one_batch_cannot_be_told_from_it(count):
    frame = lots(count, 0).assign(kind=lambda own: np.where(own.lot == "L0-0", "rare", "usual")).drop(columns="fat")
    with pytest.warns(ResultWarning, match=r"cannot be told apart: 'rare' \(in L0-0\)"):
        model = quick(frame, task="classification")
    assert model.summary["within_batch"]["kind"]["accuracy"] > 0.95
    assert model.estimate["kind"]["accuracy"] <= 1 - 1 / count


def test_a_level_in_one_batch_cannot_be_told_from_it():
    frame = lots(4, 0)
    with pytest.warns(ResultWarning, match="In lot L0-1, fat has a level that no other batch has"):
        quick(frame.assign(fat=frame.fat + 15 * (frame.lot == "L0-1")), trials=2)
    with pytest.warns(ResultWarning, match="Each batch of 'lot' has its own level of fat"):
        quick(frame.assign(fat=np.repeat([1.5, 2.5, 3.5, 4.5], 15)), trials=2)
    with pytest.warns(ResultWarning, match="ash is known in one batch of 'lot' alone"):
        model = quick(frame.assign(ash=frame.fat.where(frame.lot == "L0-1")), trials=2)
    assert list(model.summary["within_batch"]) == ["fat"]
