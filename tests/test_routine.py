"""`monitor` and `select`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import HOSTILE, graded, open_report, quick, run, spectra_of
from simulate_spectra import simulate

import automl
from automl.data.dates import read_dates
from automl.lab import run_rules
from automl.lab.design import most_informative


def simulated_rates():
    rng, false_alarms, caught = np.random.default_rng(0), 0, 0
    for _ in range(400):
        # The calibration's own estimate is uncertain too.
        errors, promised = rng.normal(size=50) + (np.arange(50) >= 40), rng.normal(size=80).std()
        alarms = np.array([signal.last for signal in run_rules.error_signals(errors, promised)[0]])
        false_alarms, caught = false_alarms + (alarms < 40).sum(), caught + (alarms >= 40).any()
    return false_alarms / (400 * 40), caught / 400


def test_a_steady_process_seldom_alarms_and_a_bias_of_one_sep_is_caught_within_ten(monkeypatch):
    false_alarms, caught = simulated_rates()
    assert false_alarms < 0.013
    assert caught > 0.75
    monkeypatch.setattr(run_rules, "CUSUM_LIMIT", 40)
    assert simulated_rates()[1] < 0.6


@pytest.mark.parametrize(
    ("scores", "rule"),
    [([0, 3.1], "action"), ([2.1, 0, 2.1], "two of three"), ([0.6] * 9, "nine"), ([1.6] * 4, "cumulative")],
)
def test_each_run_rule_fires_at_its_last_point(scores, rule):
    for side in (1, -1):
        (signal,), _ = run_rules.error_signals(side * np.array(scores), 1.0, 1.0)
        assert (rule in signal.rule, signal.last) == (True, len(scores) - 1)


@pytest.fixture(scope="module")
def routine(model):
    """Its protein errors are small and alternate, so that only a planted fault can raise an alarm."""
    frame = simulate(60, 1, 60, seed=9)
    wobble = 0.7 * (-1.0) ** np.arange(60)[:, None] * [own["rmse"] for own in model.estimate.values()]
    frame[["protein", "moisture"]] = model.predict(frame) + wobble
    return frame


@pytest.mark.parametrize(
    ("fault", "action"),
    [(lambda n: 0, "go on"), (lambda n: 6 * (n == 58), "go on"), (lambda n: 6 * (n >= 45), "correct the bias"),
     (lambda n: 1.5 * (n >= 45), "correct the bias"), (lambda n: 5 * (n >= 45) * np.sin(2 * n), "update"),
     (lambda n: 3 * (n < 20), "go on")],
)  # fmt: skip
def test_the_action_fits_the_fault(fault, action, model, routine):
    errors = fault(np.arange(60)) * model.estimate["protein"]["rmse"]
    found = automl.monitor(model, routine.assign(protein=routine.protein - errors))
    assert found["action"] == action
    assert {alarm["target"] for alarm in found["alarms"]} == ({"protein"} if np.any(errors) else set())
    if action == "correct the bias":
        assert found["targets"]["protein"]["bias"] == pytest.approx(errors[-1], rel=0.2)


def test_files_are_charted_by_date_and_need_no_lab_values(saved, model, routine, browser):
    frame = routine.assign(date=pd.date_range("2026-01-05", periods=60).strftime("%d/%m/%Y"))
    frame.loc[40:, "moisture"] += 2 * model.estimate["moisture"]["rmse"]
    frame.loc[40:, "sample"] += HOSTILE
    frame[30:].sample(frac=1, random_state=0).to_csv("late.csv", index=False)
    frame[:30].drop(columns=["protein", "moisture"]).to_csv("early.csv", index=False)
    words = ["monitor", saved, "--data", "late.csv", "early.csv", "--out", "charts.html"]
    found = json.loads(run(*words, "--json"))
    assert (found["targets"]["moisture"]["points"], found["spectra"]["points"]) == (30, 60)
    assert "2026-02-14" <= found["alarms"][0]["date"] <= "2026-02-19"
    assert "Verdict: correct the bias" in run(*words)
    assert "too low" in open_report(browser, "charts.html").inner_text("#verdict")


def test_drifting_spectra_alarm_without_lab_values(model, routine):
    x = (
        spectra_of(routine).to_numpy()
        + np.random.default_rng(0).normal(0, 0.01, (60, 60)) * (np.arange(60) >= 50)[:, None]
    )
    found = automl.monitor(model, x)
    assert (found["action"], [alarm["target"] for alarm in found["alarms"]]) == ("update", ["spectra"])
    assert "<img" in found._repr_html_()


def test_a_check_sample_that_comes_back_alarms_only_when_it_moves(model, routine):
    daily = routine.loc[[0] * 40].reset_index(drop=True)
    daily["protein"] += model.estimate["protein"]["rmse"]
    channels = spectra_of(daily).columns
    daily[channels] += np.random.default_rng(0).normal(0, 1e-5, (40, 60))
    assert automl.monitor(model, daily)["alarms"] == []
    daily.loc[25:, channels] += 0.1 * (routine.loc[routine.protein.idxmin(), channels] - daily.loc[0, channels]).astype(
        float
    )
    assert automl.monitor(model, daily)["targets"]["protein"]["action"] == "correct the bias"


def test_wrong_classes_alarm(flour, new_flour):
    model, new = quick(graded(flour), task="classification"), graded(new_flour)
    assert automl.monitor(model, new)["targets"]["grade"]["action"] == "go on"
    new.loc[135:, "grade"] = new.grade[135:].map({"low": "high", "mid": "low", "high": "low"})
    assert automl.monitor(model, new)["targets"]["grade"]["action"] == "update"


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y %H:%M", "%d-%b-%Y", "%Y-%m-%dT%H:%M:%S"]
)
def test_dates_as_people_write_them(style):
    dates = pd.date_range("2025-12-20", periods=30, freq="3D")[::-1]
    assert (read_dates(dates.strftime(style).tolist(), "date") == dates.to_numpy()).all()


def test_dates_whose_order_is_unclear_are_refused():
    assert read_dates(["01/02/2026", ""], "date") is None
    with pytest.raises(automl.UserError, match="day or the month"):
        read_dates(["02/03/2026", "03/01/2026", "01/02/2026"], "date")


def test_the_choice_matches_a_design_that_is_computed_in_full():
    features, chosen = np.random.default_rng(0).normal(size=(25, 4)), []

    def variance(rows):
        return np.trace(features @ np.linalg.inv(np.eye(4) + features[rows].T @ features[rows] / 0.02) @ features.T)

    for _ in range(8):
        chosen.append(min(set(range(25)) - set(chosen), key=lambda row: variance([*chosen, row])))
    assert most_informative(features, np.zeros((4, 4)), 8) == chosen


def test_select_names_whole_samples_and_ignores_lab_values_and_bad_scans(flour):
    frame = flour.rename(columns={"sample": "Probe Nr"})
    frame.iloc[20:22, 30] += 0.5
    frame.to_csv("pool.csv", index=False)
    assert "S011 (spike)" in run("select", "--data", "pool.csv", "--count", 20, "--out", "chosen.csv")
    chosen = pd.read_csv("chosen.csv")["Probe Nr"]
    assert len(set(chosen) - {"S011"}) == 20
    assert automl.select(frame.drop(columns=["protein", "moisture"]), 5)["Probe Nr"].tolist() == chosen[:5].tolist()
    assert "only 49 samples" in run("select", "--data", "pool.csv", "--count", 51, "--out", "chosen.csv", code=2)
    assert "one of the inputs" in run("select", "--data", "pool.csv", "--count", 5, "--out", "pool.csv", code=2)
    assert Path("chosen.csv").exists()


def test_with_a_model_it_prefers_what_the_model_lacks(model, flour, new_flour):
    pool = new_flour.assign(sample=[f"N{row}" for row in range(150)])
    pool.iloc[:15, 3:] += np.random.default_rng(0).uniform(0.01, 0.03, (15, 1)) * np.sin(np.arange(60) / 4)
    chosen = automl.select(pd.concat([flour, pool]), 100, model)["sample"]
    assert chosen.str.startswith("N").all()
    assert chosen[0] in set(pool["sample"][:15])


def test_chosen_samples_calibrate_better_than_random_ones():
    rng, gains = np.random.default_rng(0), []
    bands = np.exp(-(((np.arange(60) - np.linspace(10, 50, 6)[:, None]) / 8) ** 2))
    for _ in range(12):
        # As in real lots, some constituents are in few samples.
        amounts = rng.normal(size=(200, 6)) * (rng.random((200, 6)) < [1, 1, 1, 0.1, 0.1, 0.1])
        x, y = amounts @ bands + rng.normal(0, 1e-3, (200, 60)), amounts.sum(axis=1) + rng.normal(0, 0.05, 200)
        choices = (automl.select(x, 15).row - 1, np.arange(15))
        ours, random = ((x @ np.linalg.lstsq(x[rows], y[rows], rcond=2e-3)[0] - y).std() for rows in choices)
        gains.append(np.log(ours / random))
    assert np.mean(gains) < -0.25


def test_a_spreadsheets_day_numbers_are_dates():
    found = read_dates(["46067", "46023,75"], "date").astype("datetime64[m]")
    assert found.astype(str).tolist() == ["2026-02-14T00:00", "2026-01-01T18:00"]
