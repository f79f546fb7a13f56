"""ONNX graphs in onnxruntime, and exported coefficients followed by hand."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from conftest import graded, quick, rmse, run, spectra_of
from scipy.signal import savgol_filter
from test_maintenance import on_second_instrument

import automl
from automl.conformance import default_candidate
from automl.fitting.view import View
from automl.model.calibration import Member
from automl.plugin import Layout, Training, fit_slots
from automl.plugin.registry import registry

FIXTURES = Path(__file__).parent / "fixtures"


def in_onnxruntime(path, spectra, **more):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    found = session.run(None, {"spectra": np.asarray(spectra, dtype=float)} | more)
    return {output.name: own for output, own in zip(session.get_outputs(), found, strict=True)}


def check_against_predict(model, frame, spectra=None, **more):
    assert automl.export(model, "onnx", "model.onnx") == []
    found = in_onnxruntime("model.onnx", spectra_of(frame) if spectra is None else spectra, **more)
    expected = model.predict_frame(frame)
    np.testing.assert_allclose(found["distance"], expected.distance, rtol=1e-3)
    assert (found["in_domain"] == expected.in_domain).all()
    if model.classes:
        np.testing.assert_allclose(found["probabilities"], expected.filter(regex="^p_"), atol=1e-4)
        assert (found["label"] == expected[model.targets[0]]).all()
    for column, name in enumerate(() if model.classes else model.targets):
        for output, ending in (("prediction", ""), ("low", "_low"), ("high", "_high")):
            np.testing.assert_allclose(
                found[output][:, column], expected[name + ending], atol=0.01 * model.estimate[name]["rmse"], rtol=0
            )
    return found


def step(name, **given):
    return (
        {"transform": name}
        | {key: node.default for key, node in registry().get("transform", name).parameters.items()}
        | given
    )


CANDIDATES = {name: default_candidate(name) for name in registry().of("model")}
CANDIDATES |= {name: default_candidate("ridge", transforms=[step(name)]) for name in registry().of("transform")}
CANDIDATES |= {name: default_candidate("network", blocks=[{"block": name}]) for name in registry().of("block")}
CANDIDATES |= {
    "a baseline from bins": default_candidate("ridge", transforms=[step("baseline", stiffness=0.05)]),
    "a fourth root": default_candidate("ridge", transforms=[step("root", power=0.25)]),
    "after layers": default_candidate("gp", transforms=[step("layers", with_snv=True), step("msc")]),
    "bins and a bypass": default_candidate("network", blocks=[{"block": "cnn"}], components=4, bypass=True, seeds=2),
    "weighted clusters": default_candidate(
        "cluster", assign="qda", weighted=True, local=default_candidate("svm", kernel="sigmoid")
    ),
}


@pytest.fixture(scope="module")
def classifier(flour):
    return quick(graded(flour, ("low", "mittelgroß", "high")), task="classification", trials=12)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("name", CANDIDATES)
def test_every_built_in_predicts_the_same_in_onnxruntime(name, classes, model, classifier, flour, new_flour):
    if name in (("ratio", "warped") if classes else ("library",)):
        pytest.skip("not for this task")
    host, rows = classifier if classes else model, np.arange(100)
    y = np.eye(3)[np.digitize(flour.protein, [10.7, 13.3])] if classes else flour[["protein", "moisture"]].to_numpy()
    view = View(spectra_of(flour).to_numpy(), Layout(host.inputs.axis, shape=(6, 10) if name == "conv2d" else None))
    fitted = fit_slots(CANDIDATES[name], [Training(view, rows, y, classes, rows // 2, rows // 2)])[0]
    member = Member(CANDIDATES[name], list(range(y.shape[1])), np.ones(y.shape[1]), fitted)
    check_against_predict(replace(host, members=[member]), new_flour)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_whole_model_with_its_transfer_and_its_domain(task, model, classifier, new_flour):
    first = model if task == "regression" else classifier
    second = on_second_instrument(new_flour)
    moved = automl.transfer(first, second[:20], new_flour[:20])
    second.iloc[:10, 20] += 0.3
    second.iloc[10, 3:] = 1.0
    assert 0.7 < check_against_predict(moved, second)["in_domain"].mean() < 0.93
    spoilt = spectra_of(second).to_numpy(copy=True)[20:24]
    spoilt[:, 5] = [np.nan, np.inf, -np.inf, np.nan]
    assert not in_onnxruntime("model.onnx", spoilt)["in_domain"].any()


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_model_of_the_first_release_is_exported(task):
    check_against_predict(
        automl.load(FIXTURES / f"format-1/{task}.automl"), pd.read_csv(FIXTURES / "format-1/data.csv")
    )


def test_the_graph_takes_the_training_files_channels_and_features(flour, new_flour):
    def as_saved(frame):
        return frame.iloc[:, ::-1].assign(mill=np.where(frame.protein > 12, "a", "b"))

    as_saved(flour).to_csv("flour.csv", index=False)
    model, new = quick("flour.csv", range="1300-2300", feature="mill"), as_saved(new_flour)
    check_against_predict(model, new, features=np.column_stack([new.mill == "a", new.mill == "b"]).astype(float))
    about = {own.key: json.loads(own.value) for own in onnx.load("model.onnx").metadata_props}
    assert about["axis"] == list(map(float, spectra_of(new).columns))
    assert (about["targets"], about["features"]) == (["moisture", "protein"], ["mill=a", "mill=b"])


def test_a_member_that_cannot_be_exported_is_replaced_and_the_estimate_follows(flour, new_flour, space):
    Path("opaque.py").write_text("""
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from automl.plugin import hookimpl, sklearn_base
@hookimpl
def automl_base():
    return sklearn_base("opaque", make_pipeline(PCA(5, whiten=True), PolynomialFeatures(), Ridge(0.01)))
""")
    both = "transforms: [snv]\nmodels: {opaque: , pls: {components: [4, 5]}}"
    model = quick(flour, target="protein", space=space(both), plugins=["opaque.py"], trials=9, out="run")
    shown = run("export", "run", "--format", "onnx", "--out", "model.onnx", "--plugin", "opaque.py")
    assert "Left out, since it cannot be written in ONNX: snv > opaque" in shown
    own = json.loads(next(own.value for own in onnx.load("model.onnx").metadata_props if own.key == "estimate"))
    found = in_onnxruntime("model.onnx", spectra_of(new_flour))
    assert own["protein"]["rmse"] > model.estimate["protein"]["rmse"]
    assert own["protein"]["rmse"] == pytest.approx(rmse(found["prediction"][:, 0], new_flour.protein), rel=0.3)
    whole = model.predict_frame(new_flour)
    widening = np.median((found["high"] - found["low"])[:, 0] / (whole.protein_high - whole.protein_low))
    assert widening == pytest.approx(own["protein"]["rmse"] / model.estimate["protein"]["rmse"], rel=0.1)
    covered = new_flour.protein.between(found["low"][:, 0], found["high"][:, 0]).mean()
    assert covered == pytest.approx(new_flour.protein.between(whole.protein_low, whole.protein_high).mean(), abs=0.1)
    Path("theirs.onnx").write_bytes(b"not ours")
    assert "is not replaced" in run(
        "export", "run", "--format", "onnx", "--out", "theirs.onnx", "--plugin", "opaque.py", code=2
    )


def test_coefficients_reproduce_a_linear_model_and_others_are_refused(flour, model, new_flour):
    linear = quick(flour, space="coefficients", trials=10)
    linear.save("linear.automl")
    run("export", "linear.automl", "--format", "coefficients", "--out", "table.csv")
    table = pd.read_csv("table.csv", index_col="channel")
    found = new_flour[table.index[1:]] @ table[1:] + table.loc["intercept"]
    np.testing.assert_allclose(found, linear.predict(new_flour), rtol=1e-7)
    assert not Path("table.steps.txt").exists()
    with pytest.raises(automl.UserError, match="--space linear"):
        automl.export(model, "coefficients", "table.csv")


def follow(name, text, x, vectors):
    """Do a step as its words say, with none of our code."""
    numbered = lambda stem: [own for key, own in vectors.items() if key.startswith(f"{stem}_")]  # noqa: E731
    if name == "snv":
        return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    if name == "savgol":
        window, derivative, degree = map(int, re.findall(r"\d+", text)[:3])
        return savgol_filter(x, window, degree, deriv=derivative)
    if name == "cut":
        first, last = map(int, re.search(r"channels (\d+) to (\d+)", text).groups())
        return x[:, first - 1 : last]
    if name == "transfer":
        d, shift = x - vectors["centre"], int(re.search(r"k - (\d+)", text)[1])
        moved = (d[:, np.clip(np.arange(60) + k - shift, 0, 59)] * own for k, own in enumerate(numbered("window"), 1))
        return (
            vectors["level"]
            + sum(moved)
            + sum(np.outer(d @ a, b) for a, b in zip(numbered("into"), numbered("out"), strict=True))
        )
    assert name in ("msc", "emsc")
    scale = x @ vectors["probe"]
    for basis in numbered("basis"):
        x = x - np.outer(x @ basis, basis)
    return x / scale[:, None] + vectors["level"]


@pytest.mark.parametrize("transferred", [False, True])
def test_steps_and_coefficients_can_be_followed_by_hand(transferred, flour, new_flour, space):
    views = "[[snv, savgol], [savgol, snv, autoscale], [cut, emsc], [msc, cut], [detrend]]"
    model = quick(
        flour, space=space(f"models: [pls, ridge]\nportfolio: [{{views: {views}, models: [pls, ridge]}}]"), trials=10
    )
    frame = on_second_instrument(new_flour) if transferred else new_flour
    model = automl.transfer(model, frame[:20], new_flour[:20]) if transferred else model
    for _ in range(2):
        automl.export(model, "coefficients", "table.xlsx")
    table, found = pd.read_excel("table.xlsx", engine="openpyxl", index_col="channel"), dict.fromkeys(model.targets, 0)
    parts = Path("table.steps.txt").read_text().split("\nPart ")[1:]
    for part in parts:
        x = spectra_of(frame).to_numpy()
        for name, text in re.findall(r"^  \d+\. (\w+)(.*(?:\n     .*)*)", part, re.MULTILINE):
            vectors = {
                key: table[column][1:].dropna().to_numpy()
                for key, column in re.findall(r"(\w+) is the column '(.*)'", text)
            }
            x = follow(name, text, x, vectors)
        for target, column in re.findall(r"For (\w+): .* column '(.*)'", part):
            found[target] += table[column]["intercept"] + x @ table[column][1:].dropna()
    assert len(parts) > 1
    np.testing.assert_allclose(pd.DataFrame(found), model.predict(frame), rtol=1e-6)


def test_neighbours_that_are_all_of_one_class_give_no_nan(classifier, flour):
    rows, kinds = np.arange(100), np.arange(100) // 34
    x = spectra_of(flour).to_numpy() + kinds[:, None] * np.linspace(0, 1, 60) ** 2
    candidate = default_candidate("local", neighbours=1, components=1)
    training = Training(View(x, Layout(classifier.inputs.axis)), rows, np.eye(3)[kinds], True, rows, rows)
    member = Member(candidate, [0, 1, 2], np.ones(3), fit_slots(candidate, [training])[0])
    check_against_predict(replace(classifier, members=[member]), flour)
