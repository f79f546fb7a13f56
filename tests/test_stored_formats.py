"""What a release has stored must open in every later one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import quick

import automl
from automl import UserError, refit
from automl.api.reading import load_table
from automl.conformance import default_candidate
from automl.data import folds
from automl.model import archive
from automl.plugin import Space
from automl.searching import journal
from automl.space import presets

FIXTURES = Path(__file__).parent / "fixtures"
FORMATS = sorted(FIXTURES.glob("format-*"))


def test_the_current_format_has_its_fixture():
    assert FIXTURES / f"format-{max(archive.FORMAT, journal.FORMAT)}" in FORMATS


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_stored_model_with_every_plugin_predicts_as_it_did(folder, task):
    found = automl.load(folder / f"{task}.automl").predict_frame(pd.read_csv(folder / "data.csv")[:5])
    expected = pd.read_csv(folder / f"{task}.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False, rtol=1e-6)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_run_resumes_and_keeps_its_model(folder):
    shutil.copytree(folder / "run", "run")
    model = quick(folder / "data.csv", target="protein", out="run", resume=True, trials=4)
    assert model.summary["trials"] == 4
    assert Path("run/trials.jsonl").read_text().startswith((folder / "run/trials.jsonl").read_text())
    assert automl.load("run/earlier-1").name == automl.load(folder / "run").name


def test_a_run_of_format_1_resumes_though_more_replicates_are_found_now():
    folder = FIXTURES / "format-1"
    shutil.copytree(folder / "suffixed-run", "run")
    before = Path("run/trials.jsonl").read_text()
    options = {"task": "classification", "space": "hc-plsr", "out": "run", "resume": True}
    changed = pd.read_csv(folder / "suffixed.csv").replace({"a": "b", "b": "a"})
    with pytest.raises(UserError, match="data has changed"):
        quick(changed, **options)
    for trials in (6, 7):
        model = quick(folder / "suffixed.csv", trials=trials, **options)
        assert (model.summary["trials"], model.summary["samples"]) == (trials, 16)
        assert model.estimate["kind"]["accuracy"] < 0.8 < automl.load("run/earlier-1").estimate["kind"]["accuracy"]
    assert Path("run/trials.jsonl").read_text().startswith(before)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_model_can_be_refitted(folder):
    model = automl.load(folder / "run")
    renewed = refit(model, [load_table(folder / "data.csv")])
    assert renewed.estimate["protein"]["rmse"] == pytest.approx(model.estimate["protein"]["rmse"], rel=1e-3)


@pytest.mark.parametrize("driver", ["bayes", "qlearning"])
def test_a_run_of_format_1_resumes_though_its_preset_has_changed(driver, monkeypatch):
    # As with many samples, the old trials are then told to the driver.
    monkeypatch.setattr(folds, "NESTED_UNITS", 0)
    shutil.copytree(FIXTURES / "format-1/run", "run")
    for name, old, new in (
        ("trials.jsonl", '"answers": {}', '"answers": {"gone": 1}'),
        ("search.json", "bayes", driver),
    ):
        Path("run", name).write_text(Path("run", name).read_text().replace(old, new))
    # Without a portfolio, the sampler is taught the old trials at once.
    monkeypatch.setattr(presets._Compiler, "expand", lambda *_: [default_candidate("pls")])
    monkeypatch.setattr(Space, "families", lambda _: ["pls", "ridge"])
    options = {"target": "protein", "out": "run", "resume": True, "driver": driver, "trial_time": 1}
    assert quick(FIXTURES / "format-1/data.csv", trials=6, **options).summary["trials"] == 6


@pytest.mark.parametrize("edited", ["mine.yaml", "parent.yaml"])
def test_resume_refuses_an_edited_space_but_not_a_new_comment(edited, flour):
    Path("parent.yaml").write_text("models: [pls, ridge]\n")
    Path("mine.yaml").write_text("extends: parent.yaml\n")
    quick(flour, space="mine.yaml", trials=2, out="run")
    Path(edited).write_text(Path(edited).read_text() + "# A comment.\n")
    assert quick(flour, space="mine.yaml", trials=3, out="run", resume=True).summary["trials"] == 3
    Path(edited).write_text(Path(edited).read_text() + "transforms: [snv]\n")
    with pytest.raises(UserError, match=r"the space mine\.yaml has been edited"):
        quick(flour, space="mine.yaml", trials=4, out="run", resume=True)


def test_resuming_a_finished_search_gives_its_model_and_its_estimate_again(flour):
    first = quick(flour, trials=10, out="run")
    again = quick(flour, trials=10, out="run", resume=True)
    assert (again.name, again.estimate) == (first.name, first.estimate)
