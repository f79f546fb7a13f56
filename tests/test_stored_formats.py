"""What a release has stored must open in every later one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import quick

import automl
from automl.engine import journal
from automl.model import archive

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
