"""A random forest, and two transforms from chemotools, as plugins.

automl search --task regression --data examples/spectra.csv --plugin examples/scikit_learn_plugins.py
"""

from chemotools.derivative import NorrisWilliams
from chemotools.scatter import RobustNormalVariate
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from automl.plugin import Choice, Int, hookimpl, sklearn_base, sklearn_transform


@hookimpl
def automl_base():
    forests = RandomForestRegressor(30, max_features="sqrt"), RandomForestClassifier(30)
    return sklearn_base("forest", *forests, parameters={"min_samples_leaf": Int(1, 5, default=1)})


@hookimpl
def automl_transform():
    return [
        sklearn_transform("rnv", RobustNormalVariate(), parameters={"percentile": Choice([25, 50, 75])}),
        sklearn_transform("norris", NorrisWilliams(), needs_order=True),
    ]
