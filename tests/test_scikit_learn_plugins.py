"""Any estimator or transformer as a plugin, stored without pickle."""

import io
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import graded, quick, run, spectra_of

import automl
from automl.conformance import default_candidate, sample_training
from automl.fitting.state import as_saved
from automl.plugin import Int, check_plugin, fit_slots, predict_slot, sklearn_base
from automl.plugin.registry import registry

EXAMPLE = Path(__file__).parents[1] / "examples/scikit_learn_plugins.py"
MORE = """
from chemotools.baseline import AirPls
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from automl.plugin import *

@hookimpl
def automl_base():
    return [
        sklearn_base("boosted", HistGradientBoostingRegressor(max_iter=5)),
        sklearn_base("neighbours", make_pipeline(PCA(4), KNeighborsRegressor())),
        sklearn_base("svc", make_pipeline(StandardScaler(), SVC()), parameters={"svc__C": Float(1, 9, default=2)}),
    ]

@hookimpl
def automl_transform():
    given = {"airpls": AirPls, "pca": PCA(5), "best": SelectKBest(f_regression)}
    return [sklearn_transform(name, own) for name, own in given.items()]
"""


@pytest.mark.parametrize("name", ["forest", "rnv", "norris", "boosted", "neighbours", "svc", "airpls", "pca", "best"])
def test_each_keeps_the_contract(name):
    registry().add_file(EXAMPLE) if name in ("forest", "rnv", "norris") else registry().add_source("more.py", MORE)
    check_plugin(name)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_saved_forest_predicts_as_scikit_learn_does(task, flour, new_flour, space):
    from chemotools.scatter import RobustNormalVariate
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    frame, target = (flour, "protein") if task == "regression" else (graded(flour), "grade")
    only = space("transforms: [{rnv: {percentile: 25}}]\nmodels: {forest: {min_samples_leaf: 1}}")
    quick(frame, task=task, target=target, space=only, plugins=[EXAMPLE], out="run")
    new_flour.to_csv("new.csv", index=False)
    run("predict", "run", "--data", "new.csv", "--out", "out.csv", "--plugin", EXAMPLE)
    forest = RandomForestRegressor(30, max_features="sqrt") if task == "regression" else RandomForestClassifier(30)
    x, new = (RobustNormalVariate(25).fit_transform(spectra_of(own).to_numpy()) for own in (flour, new_flour))
    expected = forest.set_params(random_state=0).fit(x, frame[target]).predict(new)
    assert pd.read_csv("out.csv")[target].tolist() == pytest.approx(expected.tolist())
    with zipfile.ZipFile("run/model.automl") as archive:
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if name.endswith(".npy")]
    stored = [zipfile.ZipFile(io.BytesIO(own.tobytes())) for own in arrays if own.dtype == np.uint8]
    assert {Path(name).suffix for own in stored for name in own.namelist()} == {".json", ".npy"}


def test_a_file_that_names_a_foreign_function_is_refused():
    from sklearn.preprocessing import FunctionTransformer
    from skops.io import dumps

    registry().add_file(EXAMPLE)
    data = sample_training(False, 1)
    saved = as_saved(fit_slots(default_candidate("forest"), [data])[0])
    saved["state"]["fitted"] = np.frombuffer(dumps([FunctionTransformer(os.getcwd)]), dtype=np.uint8)
    with pytest.raises(automl.UserError, match="getcwd, but may hold only types of sklearn"):
        predict_slot(saved, data.x)


def test_a_misspelt_parameter_is_named():
    from sklearn.linear_model import Lasso

    with pytest.raises(automl.UserError, match="Did you mean 'alpha'"):
        sklearn_base("lasso", Lasso(), parameters={"alpah": Int(1, 2, 1)})
