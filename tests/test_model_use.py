import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import graded, quick, rmse, run, spectra_of
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes
from scipy import stats

import automl
from automl import UserError, evaluate
from automl.api.reading import load_table
from automl.model import archive

STATES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | arrays(scalar_dtypes(), array_shapes(min_dims=0, min_side=0)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abé/", min_size=1), inner, max_size=3),
    max_leaves=8,
)


@given(STATES)
def test_any_state_survives_the_file(state):
    archive.write(Path("state.automl"), {"state": state})
    np.testing.assert_equal(archive.read(Path("state.automl"))["state"], state)


@given(st.floats(0, 0.999), st.booleans())
def test_a_damaged_model_is_refused_or_unharmed(model, new_flour, place, cut):
    model.save("whole.automl")
    content = bytearray(Path("whole.automl").read_bytes())
    content[int(place * len(content))] ^= 0xFF
    Path("damaged.automl").write_bytes(content[: int(place * len(content))] if cut else content)
    try:
        loaded = automl.load("damaged.automl")
    except UserError as error:
        assert "damaged" in str(error)
    else:
        np.testing.assert_array_equal(loaded.predict(new_flour[:2]), model.predict(new_flour[:2]))


def test_the_file_is_json_and_arrays_and_a_newer_one_is_refused(saved):
    with zipfile.ZipFile(saved) as file:
        assert {Path(name).suffix for name in file.namelist()} == {".json", ".npy"}
        manifest = json.loads(file.read("manifest.json"))
    with zipfile.ZipFile("newer.automl", "w") as file:
        file.writestr("manifest.json", json.dumps(manifest | {"format": archive.FORMAT + 1}))
    with pytest.raises(UserError, match="newer release"):
        automl.load("newer.automl")


def test_predicting_and_listing_import_nothing_heavy(saved, csv):
    for words in (["--help"], ["plugins"], ["predict", saved, "--data", csv, "--out", "out.csv"]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "automl", *words], capture_output=True, text=True, check=True
        )
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "typer" in imported
        assert not imported & {"torch", "ray", "mlflow", "sklearn", "optuna", "pandas"}


def test_channels_match_by_axis_and_a_row_alone_is_the_same(model, new_flour):
    expected = model.predict(new_flour)
    np.testing.assert_array_equal(model.predict(new_flour.sample(frac=1, axis=1, random_state=0)), expected)
    np.testing.assert_allclose(model.predict(spectra_of(new_flour).to_numpy()[7]), expected[[7]], rtol=1e-8)
    shuffled = new_flour.sample(frac=1, random_state=0)
    np.testing.assert_allclose(model.predict_frame(shuffled).protein.sort_index(), expected[:, 0], rtol=1e-8)


def test_another_axis_is_refused_or_interpolated_but_never_extrapolated(model, new_flour):
    x, fine = spectra_of(new_flour), np.arange(1099.0, 2494, 0.73)
    other = pd.DataFrame(
        [np.interp(fine, x.columns.astype(float), row) for row in x.to_numpy()[:9]], columns=fine.round(3)
    )
    coarse = other.iloc[:, [*range(0, len(fine) - 1, 3), -1]]
    with pytest.raises(UserError, match=r"axis differs.*--resample"):
        model.predict(coarse)
    assert rmse(model.predict(coarse, resample=True), model.predict(x[:9])) < 0.3
    with pytest.raises(UserError, match=r"lacks 1100\..*never extrapolated"):
        model.predict(other.iloc[:, 10:], resample=True)


def test_the_domain_check(model, new_flour):
    assert model.predict_frame(new_flour).in_domain.mean() >= 0.9
    x = spectra_of(new_flour).to_numpy()
    spike, slope = x[0].copy(), np.polyfit(new_flour.protein, x, 1)[0]
    spike[30] += 0.05
    reasons = model.predict_frame(np.array([np.full(60, 0.5), spike, x[0][::-1], x.mean(axis=0) + 12 * slope])).reason
    for reason, expected in zip(
        reasons, ["flat spectrum", "spike", "(Q)", "protein outside the calibrated range"], strict=True
    ):
        assert expected in reason


def test_keep_going_average_and_explain(saved, flour):
    frame = flour.astype({"1100": object})
    frame.loc[2, "1100"] = "n.d."
    frame.loc[:1, "sample"] = "=1+1"
    Path("new.csv").write_text(frame.to_csv(index=False) + "S999,1,2\n")
    predict = ["predict", saved, "--data", "new.csv", "--out", "out.csv"]
    assert "Line 102" in run(*predict, code=2)
    run(*predict, "--keep-going", "--explain")
    found = pd.read_csv("out.csv")
    assert found.index[found.protein.isna()].tolist() == [2, 100]
    assert (found.reason[2], found.in_domain[2]) == ("channel 1100: 'n.d.' is not a finite number", False)
    np.testing.assert_allclose(found.protein_linear + found.protein_nonlinear, found.protein)
    assert (found["sample"][0], found.model[0]) == ("'=1+1", automl.load(saved).name)
    run(*predict, "--keep-going", "--average")
    averaged = pd.read_csv("out.csv")
    assert averaged.scans[:3].tolist() == [2, 1, 2]
    np.testing.assert_allclose(averaged.protein[:2], [found.protein[:2].mean(), found.protein[3]])


def test_an_input_is_never_replaced(saved, csv):
    before = csv.read_bytes(), saved.read_bytes()
    for out in (csv, saved):
        assert "one of the inputs" in run("predict", saved, "--data", csv, "--out", out, code=2)
    assert before == (csv.read_bytes(), saved.read_bytes())


def test_evaluate_gives_the_textbook_figures(model, saved, new_flour):
    new_flour.to_csv("new.csv", index=False)
    found = json.loads(run("evaluate", saved, "--data", "new.csv", "--json"))["targets"]["protein"]
    predicted = model.predict(new_flour)[:, 0]
    errors, line = predicted - new_flour.protein, stats.linregress(predicted, new_flour.protein)
    expected = {
        "rmsep": rmse(errors, 0),
        "bias": errors.mean(),
        "sep": errors.std(),
        "rpd": new_flour.protein.std() / errors.std(),
        "slope": line.slope,
        "bias_p": stats.ttest_1samp(errors, 0).pvalue,
        "slope_p": 2 * stats.t.sf(abs(line.slope - 1) / line.stderr, 148),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-6)
    repeated = evaluate(model, load_table(new_flour.loc[new_flour.index.repeat(5)]))["targets"]["protein"]
    assert (repeated["samples"], repeated["bias_p"]) == (150, pytest.approx(found["bias_p"]))


def test_evaluate_for_classes(flour, new_flour):
    from sklearn.metrics import balanced_accuracy_score, recall_score

    model, new = quick(graded(flour), task="classification"), graded(new_flour)
    found, predicted = evaluate(model, load_table(new))["targets"]["grade"], model.predict(new)
    assert found["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(new.grade, predicted))
    assert found["classes"]["mid"]["specificity"] == pytest.approx(recall_score(new.grade != "mid", predicted != "mid"))
