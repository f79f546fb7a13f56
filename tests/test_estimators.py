import numpy as np
import pandas as pd
import pytest
from conftest import graded, rmse, spectra_of
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import automl
from automl import SpectralClassifier, SpectralRegressor


@parametrize_with_checks([SpectralRegressor(trials=3), SpectralClassifier(trials=3)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipelines_cross_validation_and_groups(flour):
    x = spectra_of(flour)
    pipeline = make_pipeline(StandardScaler(), SpectralRegressor(trials=3))
    options = {"groups": flour["sample"], "params": {"spectralregressor__groups": flour["sample"]}}
    assert cross_val_score(pipeline, x, flour.protein, cv=GroupKFold(3), **options).min() > 0.95
    classifier = SpectralClassifier(trials=3).fit(x, graded(flour).grade, groups=np.arange(100) // 20)
    assert classifier.model_.summary["groups"] == 5
    assert classifier.model_.inputs.axis[0] == 1100


def test_a_shuffled_index_and_a_descending_axis(flour, new_flour):
    shuffled = flour.sample(frac=1, random_state=0)
    model = automl.search(spectra_of(shuffled), shuffled.protein, trials=3, executor="inline")
    assert model.targets == ["protein"]
    assert rmse(model.predict(new_flour), new_flour.protein) < 0.3
    x, axis = spectra_of(flour).to_numpy()[:, ::-1], spectra_of(flour).columns.astype(float)[::-1]
    model = automl.search(x, flour.protein.to_numpy(), axis=axis, trials=3, executor="inline")
    np.testing.assert_allclose(model.predict(x), model.predict(pd.DataFrame(x, columns=axis)))
    with pytest.raises(automl.UserError, match="100 spectra but 99"):
        automl.search(x, flour.protein[1:])
