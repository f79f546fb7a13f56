"""The estimate is of the model that is saved, whatever becomes of the final fits, and the user is told."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import quick, rmse, run, spectra_of

import automl
from automl import ResultWarning, UserError
from automl.searching.budget import Budget

# The best model by far in validation, which goes wrong only when it is given all 100 rows.
FICKLE = """
import os, time
from automl.plugin import Base, Choice, Int, fit_slots, hookimpl, predict_slot

def fit(data, fault, twin):
    if len(data.rows) == 100:
        {"raise": lambda: 1 / 0, "die": lambda: os._exit(1), "late": lambda: time.sleep(1000)}[fault]()
    return fit_slots({"model": "ridge", "transforms": [{"transform": "snv"}], "penalty": 1e-6}, [data])[0]

@hookimpl
def automl_base():
    parameters = {"fault": Choice(["raise", "die", "late"]), "twin": Int(1, 3, default=1)}
    return Base("fickle", "Fails at the end", parameters=parameters, fit=fit, predict=predict_slot)
"""


@pytest.fixture
def fickle():
    Path("fickle.py").write_text(FICKLE)
    return ["fickle.py"]


def assert_describes_itself(model, new):
    assert 0.6 < model.estimate["protein"]["rmse"] / rmse(model.predict(new), new.protein) < 1.6
    for member, entry in zip(model.members, model.summary["blend"]["protein"], strict=True):
        assert member.fitted["model"] == member.candidate["model"] == entry["candidate"]["model"] != "fickle"
    assert sum(member.weights[0] for member in model.members) == pytest.approx(1)


@pytest.mark.parametrize(("fault", "executor"), [("raise", "inline"), ("die", "local"), ("die", "ray")])
def test_a_member_that_cannot_be_fitted_gives_way_to_the_next_best(fault, executor, fickle, flour, new_flour, space):
    source = space(f"transforms: []\nmodels: {{fickle: {{fault: {fault}}}, trees: {{trees: 20}}}}")
    with pytest.warns(ResultWarning, match=r"fickle.* could not be fitted to all rows"):
        model = quick(flour, target="protein", plugins=fickle, space=source, executor=executor, out="run")
    assert {member.candidate["model"] for member in model.members} == {"trees"}
    assert_describes_itself(model, new_flour)


def test_a_late_member_leaves_the_blend_and_the_estimate(fickle, flour, new_flour, space, monkeypatch):
    # Time is up as soon as the trials end. The other members are waited for, since they have most of the weight.
    monkeypatch.setattr(Budget, "fits_are_overdue", True)
    monkeypatch.setattr("automl.searching.delivery._ENOUGH_WEIGHT", 0.01)
    source = space("transforms: [snv]\nmodels: {fickle: {fault: late, twin: 1, transforms: []}, pls: }")
    with pytest.warns(ResultWarning, match=r"\d+% of the blend's weight were not fitted in time.*fickle"):
        model = quick(flour, target="protein", plugins=fickle, space=source, executor="local", workers=8)
    assert_describes_itself(model, new_flour)
    alone = quick(flour, target="protein", space=space("transforms: [snv]\nmodels: [pls]"))
    assert model.estimate["protein"]["rmse"] >= 0.99 * alone.estimate["protein"]["rmse"]


def test_a_network_that_is_hurried_in_its_final_fit_is_named(flour, space, monkeypatch):
    monkeypatch.setattr(Budget, "fit_seconds", lambda *_: 1000.0)
    with pytest.warns(ResultWarning, match="100% of the blend's weight had less time for their final fit"):
        quick(flour, space=space("transforms: []\nmodels: {network: {epochs: 2, blocks: [mlp]}}"), trials=1, time=200)


def test_a_fallback_to_the_baseline_reaches_the_terminal_the_summary_and_the_report(fickle, csv, new_flour, space):
    source = space("transforms: []\nmodels: {fickle: {fault: raise}}")
    words = ["--target", "protein", "--plugin", *fickle, "--space", source, "--trials", 2, "--out", "run", "--no-track"]
    shown = run("search", "--task", "regression", "--data", csv, *words)
    warning = "No trial could be fitted to all rows, so the model is the baseline."
    assert shown.count(warning) == 1
    assert warning in json.loads(Path("run/summary.json").read_text())["warnings"]
    assert warning in Path("run/report.html").read_text()
    assert_describes_itself(automl.load("run"), new_flour)


def test_if_even_the_baseline_cannot_be_fitted_the_search_says_why(fickle, flour, space):
    source = space("transforms: []\nmodels: {fickle: {fault: raise}}\nbaseline: fickle")
    with pytest.raises(UserError, match=r"No model could be fitted.*ZeroDivisionError"):
        quick(flour, plugins=fickle, space=source)


def test_a_model_too_poor_to_use_is_called_that_and_never_better_than_chance(flour):
    y = np.repeat(np.random.default_rng(0).normal(size=50), 2)
    with pytest.warns(ResultWarning, match="do not use this model"):
        quick(spectra_of(flour), y, out="run")
    page = Path("run/report.html").read_text()
    assert "do not use this model" in page
    assert "by more than chance" not in page


@pytest.mark.filterwarnings("error")
def test_a_sound_search_raises_no_warning(flour):
    assert quick(flour).summary["warnings"] == []
