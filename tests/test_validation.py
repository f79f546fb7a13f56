"""`evaluate` gives verdicts, and `refit` and `transfer` report as it does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import HOSTILE, graded, open_report, quick, rmse, run, spectra_of
from scipy import stats
from simulate_spectra import simulate
from test_maintenance import on_second_instrument

import automl
from automl.lab import acceptance


def failures(predicted, reference, samples, promised=1.0):
    verdicts = acceptance.about_values(
        predicted, reference, samples, calibration={"rmse": promised}, calibration_samples=80
    )
    return {own["test"] for own in verdicts if not own["passed"]}


@pytest.mark.parametrize(
    ("bias", "slope", "scatter", "caught"),
    [(0, 1, 1, None), (0.7, 1, 1, "bias"), (0, 1.15, 1, "slope"), (0, 1, 1.7, "SEP")],
)
def test_each_verdict_fails_one_time_in_twenty_and_catches_its_own_fault(bias, slope, scatter, caught):
    rng, samples, found = np.random.default_rng(0), np.repeat(np.arange(30), 3), []
    for _ in range(600):
        predicted, promised = rng.normal(0, 5, 30), rng.normal(size=80).std()
        reference = slope * predicted - bias + rng.normal(0, scatter, 30)
        found.append(failures(predicted[samples] + rng.normal(0, 0.05, 90), reference[samples], samples, promised))
    shares = {test: np.mean([test in own for own in found]) for test in ("bias", "slope", "SEP")}
    if caught:
        assert shares[caught] > 0.9
    else:
        assert all(0.02 < share < 0.075 for share in shares.values()), shares


def test_the_limits_are_those_of_the_formulas(model, new_flour):
    found = automl.evaluate(model, new_flour, lab_error={"Protein": 0.01})["targets"]["protein"]
    limits = {own["test"]: own["limit"] for own in found["verdicts"]}
    assert limits["bias"] == pytest.approx(stats.t.ppf(0.975, 149) * found["sep"] / 150**0.5)
    assert limits["SEP"] == pytest.approx(model.estimate["protein"]["rmse"] * stats.f.ppf(0.95, 149, 49) ** 0.5)
    assert (limits["lab error"], found["repeatability"]) == (0.02, None)
    assert "lab error" in found["verdict"]


def test_evaluate_writes_a_report_and_names_the_worst_misses(saved, model, browser):
    frame = simulate(30, 2, 60, seed=5).replace({"sample": {"S004": HOSTILE, "S005": "=1+1"}})
    frame.loc[6:7, "protein"] += 3
    frame.to_csv("new.csv", index=False)
    words = ["evaluate", saved, "--data", "new.csv", "--out", "checked", "--lab-error", "moisture=0,1"]
    assert f"missed  {HOSTILE}" in run(*words)
    found, samples = json.loads(run(*words, "--json")), pd.read_csv("checked/samples.csv")
    np.testing.assert_allclose(samples.protein_error, model.predict(frame)[:, 0] - frame.protein, atol=1e-9)
    assert samples["sample"][8] == "'=1+1"
    pooled = samples.groupby("sample").moisture_predicted.var().mean() ** 0.5
    assert found["targets"]["moisture"]["repeatability"] == pytest.approx(pooled)
    text = open_report(browser, "checked/report.html").inner_text("body")
    assert all(part in text for part in ("Failed on SEP", "lab's own error of 0.1", "does not certify", "new.csv"))

    samples.assign(remark="mine").to_csv("checked/samples.csv", index=False)
    assert "is not replaced" in run(*words, code=2)


def test_evaluate_leaves_a_searchs_report_alone(flour):
    quick(flour, trials=1, out="run")
    with pytest.raises(automl.UserError, match="is not replaced"):
        automl.evaluate("run", flour, out="run")


def test_two_models_are_compared_on_the_samples_that_neither_has_seen(model, flour, new_flour, space):
    poor = quick(new_flour[:40], target="protein", space=space("transforms: []\nmodels: {pls: {components: 2}}"))
    duel = automl.evaluate(model, new_flour, against=poor)["against"]["targets"]["protein"]
    rest = new_flour[40:]
    ours, theirs = (model.predict(rest)[:, 0] - rest.protein) ** 2, (poor.predict(rest) - rest.protein) ** 2
    assert (duel["samples"], duel["better"]) == (110, model.name)
    assert duel["p_value"] == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    assert automl.evaluate(model, new_flour, against=model)["against"]["targets"]["protein"]["better"] is None
    with pytest.raises(automl.UserError, match="different things"):
        automl.evaluate(model, new_flour, against=quick(graded(flour), task="classification", trials=1))


def test_classes_pass_or_fail_against_the_calibrations_accuracy(flour, new_flour, browser):
    model, new = quick(graded(flour), task="classification"), graded(new_flour)
    assert automl.evaluate(model, new)["targets"]["grade"]["verdict"] == "Passed."
    found = automl.evaluate(model, spectra_of(new).to_numpy(), new.grade.to_numpy()[::-1], out="checked")
    assert found["targets"]["grade"]["verdict"].startswith("Failed on accuracy")
    assert len(found.samples) == 150
    assert "sensitivity" in open_report(browser, "checked/report.html").inner_text("body")


@pytest.mark.parametrize("paired", [True, False])
def test_a_transferred_model_is_refitted_for_its_own_instrument(paired, model, flour, new_flour, browser):
    second = on_second_instrument(new_flour) if paired else new_flour.assign(protein=1.2 * new_flour.protein + 1)
    second = second.assign(sample=[f"N{row}" for row in range(150)])
    first = new_flour[:12].assign(sample=second["sample"][:12]) if paired else None
    moved = automl.transfer(model, second[:12], first, out="moved.automl")
    assert "Before the transfer: protein" in open_report(browser, "moved.report.html").inner_text("body")
    held = pd.read_csv("moved.held_out.csv")
    assert paired or rmse(held.protein_error, 0) == pytest.approx(moved.estimate["protein"]["rmse"])

    once = automl.refit("moved.automl", [flour, second[12:45]], out="once.automl")
    twice, rest = automl.refit(once, [flour, second[12:70]]), second[70:]
    for renewed in (once, twice):
        found = renewed.predict_frame(rest)
        assert rmse(found.protein, rest.protein) < 1.15 * rmse(moved.predict(rest)[:, 0], rest.protein)
        assert rmse(found.protein, rest.protein) == pytest.approx(renewed.estimate["protein"]["rmse"], rel=0.4)
        assert found.in_domain.mean() > 0.85
        assert renewed.summary["refit"]["old_rows_absent"] == 0
    assert [own["model"] for own in twice.summary["audit"]["parents"]] == [once.name, moved.name, model.name]
    text = open_report(browser, "once.report.html").inner_text("body")
    assert all(part in text for part in ("The old model on the new samples: protein", "second instrument", model.name))


def test_a_refit_can_search_anew_once_outliers_are_out(flour, new_flour):
    spoilt = flour.assign(protein=flour.protein.mask(flour.index < 10, flour.protein[::-1].to_numpy() + 8))
    old, bad = quick(spoilt, target="protein", robust=False, trials=12), "S001,S002,S003,S004,S005"
    old.save("old.automl")
    spoilt.to_csv("lab.csv", index=False)
    kept = automl.refit(old, spoilt, exclude=bad)
    assert any("--search" in warning for warning in kept.summary["warnings"])
    assert "after a new search" in run(
        "refit", "old.automl", "--data", "lab.csv", "--exclude", bad, "--trials", 20, "--out", "new.automl"
    )
    errors = [rmse(own.predict(new_flour), new_flour.protein) for own in (automl.load("new.automl"), kept)]
    assert errors[0] < 0.7 * errors[1]
    assert Path("new.report.html").exists()
