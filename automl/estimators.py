"""A search as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from automl.api.searches import search
from automl.data.cells import spectrum_columns


class _Spectral(BaseEstimator):
    """The parameters are those of `automl.search`. Nothing is written to disk or to MLflow."""

    def __init__(
        self, time: float | None = None, trials: int | None = None, space: str = "default", driver: str = "bayes",
        executor: str = "auto", workers: int | None = None, blend: bool = True, axis: Any = None,
        shape: str | None = None, ordered: bool | None = None, seed: int = 0,
    ) -> None:  # fmt: skip
        self.time = time
        self.trials = trials
        self.space = space
        self.driver = driver
        self.executor = executor
        self.workers = workers
        self.blend = blend
        self.axis = axis
        self.shape = shape
        self.ordered = ordered
        self.seed = seed

    def _search(self, task: str, given: Any, x: np.ndarray, y: np.ndarray, groups: Any) -> None:
        options = self.get_params()
        headed = spectrum_columns([str(name) for name in getattr(given, "columns", ())])
        if self.axis is None and len(set(headed.values())) == x.shape[1]:
            options["axis"] = list(headed.values())
        if self.executor == "auto":
            # Inside someone else's cross-validation, starting Ray for every fold would cost more than it gains.
            options["executor"] = "inline" if self.trials and not self.workers else "local"
        self.model_ = search(x, y, task=task, groups=groups, zeros="real", odd_values="real", **options)

    def _checked(self, x: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, x, reset=False, dtype=float)


class SpectralRegressor(RegressorMixin, _Spectral):
    """Searches for a calibration in `fit`, and keeps it as `model_`."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with one value in `groups` stay in one fold."""
        x, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True, ensure_min_samples=2)
        self._target_shape = y.shape[1:]
        self._search("regression", X, x, y.astype(float), groups)
        return self

    def predict(self, X: Any) -> np.ndarray:
        x = self._checked(X)
        return self.model_.predict(x).reshape(len(x), *self._target_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class SpectralClassifier(ClassifierMixin, _Spectral):
    """Searches for a classifier in `fit`, and keeps it as `model_`, whose classes are positions in `classes_`."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with one value in `groups` stay in one fold."""
        x, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, positions = np.unique(y, return_inverse=True)
        self._search("classification", X, x, positions, groups)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        x = self._checked(X)
        return self.model_.predict_proba(x)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
