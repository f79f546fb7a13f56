import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from simulate_spectra import simulate

import automl
from automl.plugin.registry import registry

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


HOSTILE = "<img src=x onerror=window.hit=1></script><b>"


def command(*words):
    return [sys.executable, "-m", "automl", *map(str, words)]


def run(*words, code=0, cwd=None, env=None):
    """Run the command as a user would, and return all that it printed."""
    done = subprocess.run(
        command(*words), capture_output=True, text=True, cwd=cwd, env=os.environ | (env or {}), timeout=240
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def quick(data, y=None, **options):
    """A short search in this process."""
    return automl.search(data, y, **{"trials": 6, "executor": "inline", "track": False} | options)


def rmse(predicted, truth):
    return float(np.sqrt(np.mean((np.asarray(predicted) - np.asarray(truth)) ** 2)))


def spectra_of(frame):
    return frame[[name for name in frame.columns if name[0].isdigit()]]


def graded(frame, labels=("low", "mid", "high")):
    """The same spectra, with a class in place of the lab values."""
    grade = np.array(labels, dtype=object)[np.digitize(frame.protein, [10.7, 13.3])]
    return frame.drop(columns=["protein", "moisture"]).assign(grade=grade)


def open_report(browser, path="run/report.html"):
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url)
    )
    page.goto(Path(path).resolve().as_uri())
    assert faults == []
    assert page.locator(".chart:has(.main-svg)").count() == page.locator("figure").count() > 0
    assert page.evaluate("window.hit") is None
    assert page.locator("img, b").count() == 0
    return page


@pytest.fixture(autouse=True)
def _own_folder_and_plugins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry(), "entries", dict(registry().entries))
    monkeypatch.setattr(registry(), "files", {})
    monkeypatch.setattr(registry(), "problems", [])


@pytest.fixture(scope="session")
def flour():
    return simulate(samples=50, scans=2, channels=60, seed=1)


@pytest.fixture(scope="session")
def new_flour():
    return simulate(samples=150, scans=1, channels=60, seed=2)


@pytest.fixture
def csv(flour, tmp_path):
    flour.to_csv(tmp_path / "flour.csv", index=False)
    return tmp_path / "flour.csv"


@pytest.fixture(scope="session")
def model(flour):
    return quick(flour, trials=12)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.automl")
    return tmp_path / "model.automl"


@pytest.fixture
def space(tmp_path):
    def write(text):
        (tmp_path / "space.yaml").write_text(text)
        return str(tmp_path / "space.yaml")

    return write


@pytest.fixture(scope="session")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program and not os.environ.get("CI"):
        pytest.skip("needs Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=program, args=offline)
