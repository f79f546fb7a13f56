import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import graded, quick, rmse, run, spectra_of
from simulate_spectra import simulate

import automl
from automl import UserError


def test_the_blend_beats_plain_pls_and_its_estimate_holds(model, new_flour):
    found = model.predict_frame(new_flour)
    for name in ("protein", "moisture"):
        error = rmse(found[name], new_flour[name])
        assert error < model.summary["baseline"][name]["rmse"]
        assert 0.6 < model.estimate[name]["rmse"] / error < 1.6
        assert new_flour[name].between(found[f"{name}_low"], found[f"{name}_high"]).mean() > 0.8


@pytest.mark.parametrize(("scans", "blend"), [(1, True), (3, True), (1, False)])
def test_random_targets_show_no_skill(scans, blend):
    x = spectra_of(simulate(40, scans, 60, seed=scans))
    y = np.repeat(np.random.default_rng(scans).normal(size=(40, 3)), scans, axis=0)
    model = quick(x, y, trials=40, space="linear", blend=blend)
    assert max(own["r2"] for own in model.estimate.values()) < 0.15
    assert blend or all(len(members) == 1 for members in model.summary["blend"].values())


def test_targets_are_scored_on_their_own_scales_and_may_be_missing(flour, new_flour, model):
    frame = flour.assign(moisture=flour.moisture.mask(flour.index < 30) * 1e-6)
    other = quick(frame, trials=12)
    np.testing.assert_allclose(other.predict(new_flour)[:, 0], model.predict(new_flour)[:, 0], rtol=1e-6)
    assert rmse(other.predict(new_flour)[:, 1] * 1e6, new_flour.moisture) < 0.3


@pytest.mark.parametrize("labels", [("01", "NA", "é"), ("3", "7", "10")])
def test_labels_come_back_as_they_came(flour, new_flour, labels):
    graded(flour, labels).to_csv("graded.csv", index=False)
    model = quick("graded.csv", task="classification")
    found = model.predict_frame(new_flour)
    assert (found.grade == graded(new_flour, labels).grade).mean() > 0.85
    np.testing.assert_allclose(found[[f"p_{label}" for label in labels]].sum(axis=1), 1)


@pytest.mark.parametrize("labels", [[3, 7, 10], [0.5, 1.0, 2.0], [False, False, True]])
def test_labels_from_python_keep_their_type(flour, labels):
    y = np.array(labels)[np.digitize(flour.protein, [10.7, 13.3])]
    quick(spectra_of(flour), y, task="classification").save("model.automl")
    model = automl.load("model.automl")
    for found in (model.predict(flour), model.predict_frame(flour).y):
        assert found.dtype == y.dtype
        assert (found == y).mean() > 0.9


def test_other_scans_of_a_training_sample_are_counted_apart(flour):
    test = quick(flour.assign(part=np.where(flour.index < 79, "cal", "val")), test="part=val").summary["test"]
    assert (test["rows"], test["rows_in_training"]) == (21, 1)


def test_rare_classes_survive():
    labels, rng = np.repeat(list("abcd"), [50, 50, 4, 2]), np.random.default_rng(0)
    peaks = dict(zip("abcd", np.exp(-(((np.arange(40) - np.array([[5], [15], [25], [35]])) / 3) ** 2)), strict=True))
    x = np.array([peaks[label] for label in labels]) + rng.normal(0, 0.05, (106, 40))
    assert quick(x, labels, task="classification").predict(np.array(list(peaks.values()))).tolist() == list("abcd")


def test_twelve_samples_with_a_dead_channel_and_a_flat_spectrum(new_flour):
    frame = new_flour[:13].copy()
    frame["1100"] = 0.0
    frame.iloc[12, 3:] = 0.0
    model = quick(frame, trials=30)
    assert np.isfinite(model.predict(new_flour)).all()
    assert {finding.split()[0] for finding in model.summary["findings"]} >= {"Flat", "Dead", "Only"}


def test_features_are_used_only_when_asked_for(new_flour):
    rng = np.random.default_rng(0)
    frame = new_flour.assign(heat=rng.normal(300, 20, 150), mill=rng.choice(["a", "b"], 150))
    frame["y"] = frame.protein + frame.heat / 10 + 3 * (frame.mill == "a")
    assert quick(frame, target="y").estimate["y"]["rmse"] > 2
    model = quick(frame[:100], target="y", feature=["heat", "mill"])
    assert rmse(model.predict(frame[100:]), frame.y[100:]) < 0.4
    with pytest.raises(UserError, match="'c' is not one of a, b"):
        model.predict(frame.assign(mill="c"))


def test_test_rows_never_steer_the_search(flour, new_flour):
    def search(test_targets):
        new = new_flour.assign(part="val", protein=test_targets, sample="new " + new_flour["sample"])
        frame = pd.concat([flour.assign(part="cal"), new, flour[:2].assign(part="val")])
        return quick(frame, target="protein", test="part=VAL")

    honest, spoiled = search(new_flour.protein), search(-new_flour.protein)
    assert honest.name == spoiled.name
    assert (honest.summary["test"]["rows"], honest.summary["test"]["rows_in_training"]) == (152, 2)
    assert honest.summary["test"]["targets"]["protein"]["rmsep"] == pytest.approx(
        rmse(honest.predict(new_flour), new_flour.protein)
    )


@pytest.mark.parametrize("driver", ["bayes", "random", "qlearning"])
def test_one_seed_gives_one_model_and_leaves_the_callers_state(driver, flour, space):
    source = space(
        "models: {kernel: , cluster: {local: pls}, network: {epochs: 3, blocks: {each: mlp}}}\ntransforms: [snv]"
    )
    states, before = (random.getstate(), np.random.get_state()[1].tolist()), flour.copy()  # noqa: NPY002
    first, second, other = (
        quick(flour, target="protein", space=source, driver=driver, trials=4, seed=seed) for seed in (3, 3, 4)
    )
    np.testing.assert_array_equal(first.predict(flour), second.predict(flour))
    assert not np.array_equal(first.predict(flour), other.predict(flour))
    assert states == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002
    pd.testing.assert_frame_equal(flour, before)


def test_the_command_from_file_to_predictions(csv, new_flour):
    shown = run("search", "--task", "regression", "--data", csv, "--time", 5)
    assert "100 rows are 50 samples" in shown
    assert "plain PLS" in shown
    (folder,) = Path("runs").iterdir()
    summary = json.loads((folder / "summary.json").read_text())
    lines = [json.loads(line) for line in (folder / "trials.jsonl").read_text().splitlines()]
    assert (summary["rows"], summary["channels"], summary["executor"], summary["trials"]) == (
        100,
        60,
        "local",
        len(lines),
    )
    assert sum(summary["families"].values()) == sum(line["status"] == "ok" for line in lines) > 0
    new_flour.drop(columns=["protein", "moisture"]).to_csv("new.csv", index=False)
    assert "150 rows" in run("predict", folder / "model.automl", "--data", "new.csv", "--out", "out.csv")
    found = pd.read_csv("out.csv")
    assert found["sample"].tolist() == new_flour["sample"].tolist()
    np.testing.assert_allclose(found[["protein", "moisture"]], automl.load(folder).predict(new_flour))
    assert "exists already" in run("search", "--task", "regression", "--data", csv, "--out", folder, code=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--data", "absent.csv"], "no file absent.csv"),
        (["--driver", "bays"], "Did you mean 'bayes'"),
        (["--space", "liner"], "Did you mean 'linear'"),
        (["--time", "0"], "--time must be above 0"),
        (["--resume"], "--resume needs --out"),
        (["--shape", "7x7"], "product of 60"),
    ],
)
def test_a_mistake_exits_with_2_and_leaves_no_run(csv, words, message):
    assert message in run("search", "--task", "regression", "--data", csv, *words, code=2)
    assert not list(Path().glob("runs/*"))


def test_a_terminal_gets_live_progress(csv):
    import os
    import pty
    import subprocess

    from conftest import command

    ours, theirs = pty.openpty()
    words = command("search", "--task", "regression", "--data", csv, "--time", 4, "--no-track")
    with subprocess.Popen(words, stdout=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "150"}):
        shown = b""
        while b"Report:" not in shown:
            shown += os.read(ours, 4096)
    assert b"\x1b[2K" in shown
    assert b"s left" in shown
    assert b"best single model" in shown
