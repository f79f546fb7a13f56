"""Any scikit-learn estimator or transformer as a plugin. Fitted ones are stored by skops, which uses no pickle."""

import pkgutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl.data.layout import Layout
from automl.errors import UserError, choose, listing
from automl.fitting.training import Training
from automl.plugin.records import Base, State, Transform
from automl.space.nodes import Parameter

# A class that is given no chance at all gets this one, so that its score is finite.
_LEAST_PROBABILITY = 1e-3


def sklearn_base(name: str, *estimators: Any, parameters: Mapping[str, Parameter] | None = None, **fields: Any) -> Base:
    """Return a base from a regressor, a classifier, or one of each. A regressor alone serves for classes too.

    Args:
        name: The plugin's name.
        estimators: Unfitted estimators or pipelines, which are cloned for each fit.
        parameters: What to search, by the names that `set_params` takes.
        fields: Any other fields of `Base`, such as `summary` or `cost`.
    """
    from sklearn.base import is_classifier

    given = [_instance(estimator, parameters or {}) for estimator in estimators]
    regressor, classifier = (next((own for own in given if is_classifier(own) == kind), None) for kind in (False, True))
    if len(given) not in (1, 2) or (len(given) == 2 and (regressor is None or classifier is None)):
        raise TypeError(f"The base '{name}' takes a regressor, a classifier, or one of each.")
    packages = _packages(given)

    def fit(training: Training, **values: Any) -> State:
        state: State = {"outputs": training.y.shape[1]}
        if classifier is not None and (training.classes or regressor is None):
            fitted = _prepared(classifier, values, training.seed).fit(training.x, training.y.argmax(axis=1))
            return state | {"fitted": _Stored(fitted, packages)}
        each = [_prepared(regressor, values, training.seed).fit(training.x, y.copy()) for y in training.y.T]
        return state | {"fitted": _Stored(each, packages)}

    def predict(state: State, x: np.ndarray) -> np.ndarray:
        fitted = _fitted(state, packages)
        if isinstance(fitted, list):
            return np.column_stack([own.predict(np.array(x)) for own in fitted])
        return _class_scores(fitted, np.array(x), state["outputs"])

    usual: dict[str, Any] = {"summary": _summary(given), "per_target": True}
    usual |= {"applies": lambda problem: problem.classes} if regressor is None else {}
    return Base(name, parameters=parameters or {}, fit=fit, predict=predict, **usual | fields)


def sklearn_transform(
    name: str, transformer: Any, *, parameters: Mapping[str, Parameter] | None = None, **fields: Any
) -> Transform:
    """Return a transform from a transformer or a selector of features.

    Args:
        name: The plugin's name.
        transformer: An unfitted transformer or pipeline, which is cloned for each fit.
        parameters: What to search, by the names that `set_params` takes.
        fields: Any other fields of `Transform`, such as `summary` or `needs_order`.
    """
    from sklearn.utils import get_tags

    given = _instance(transformer, parameters or {})
    packages, tags = _packages([given]), get_tags(given).target_tags

    def fit(x: np.ndarray, layout: Layout, y: np.ndarray | None = None, **values: Any) -> State:
        fitted = _prepared(given, values, seed=0).fit(x.copy(), y if y is None or tags.multi_output else _one_column(y))
        kept = fitted.get_support(indices=True) if hasattr(fitted, "get_support") else None
        return {"fitted": _Stored(fitted, packages), "width": np.shape(fitted.transform(x[:2].copy()))[1], "kept": kept}

    def apply(state: State, x: np.ndarray) -> np.ndarray:
        return np.array(_fitted(state, packages).transform(np.array(x)), dtype=float)

    usual: dict[str, Any] = {
        "summary": _summary([given]),
        "needs_targets": tags.required or hasattr(given, "get_support"),
    }
    return Transform(name, parameters=parameters or {}, fit=fit, apply=apply, layout=_layout_after, **usual | fields)


@dataclass(frozen=True, eq=False)
class _Stored:
    """Most fits are never saved, so an estimator is turned into bytes only when `pack` asks."""

    fitted: Any
    packages: Collection[str]

    def as_saved_array(self) -> np.ndarray:
        import zipfile

        from skops import io

        content = io.dumps(self.fitted, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        _trusted_types(content, self.packages)
        return np.frombuffer(content, dtype=np.uint8)


def _fitted(state: State, packages: Collection[str]) -> Any:
    if isinstance(state["fitted"], _Stored):
        return state["fitted"].fitted
    if "_fitted" not in state:
        from skops import io

        content = state["fitted"].tobytes()
        state["_fitted"] = io.loads(content, trusted=_trusted_types(content, packages))
    return state["_fitted"]


def _trusted_types(content: bytes, packages: Collection[str]) -> list[str]:
    """Beyond what skops trusts, a file may name only what the plugin's own packages define."""
    from skops import io

    def is_own(name: str) -> bool:
        # The second test catches what such a package has merely imported.
        return (
            _package(name) in packages and _package(getattr(pkgutil.resolve_name(name), "__module__", "")) in packages
        )

    names = io.get_untrusted_types(data=content)
    if foreign := [name for name in names if not is_own(name)]:
        raise UserError(
            f"The estimator holds {listing(foreign)}, but may hold only types of {listing(sorted(packages))}."
        )
    return names


def _package(module: str) -> str:
    return module.partition(".")[0]


def _packages(estimators: list[Any]) -> set[str]:
    parts = [part for own in estimators for part in (own, *own.get_params().values()) if hasattr(part, "get_params")]
    return {"sklearn", *(_package(type(part).__module__) for part in parts)}


def _instance(estimator: Any, parameters: Collection[str]) -> Any:
    estimator = estimator() if isinstance(estimator, type) else estimator
    for name in parameters:
        choose(name, list(estimator.get_params()), f"parameter of {type(estimator).__name__}:")
    return estimator


def _summary(estimators: list[Any]) -> str:
    return " or ".join(type(own).__name__ for own in estimators)


def _prepared(estimator: Any, values: Mapping[str, Any], seed: int) -> Any:
    from sklearn.base import clone

    unseeded = [name for name, own in estimator.get_params().items() if name.endswith("random_state") and own is None]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed) | dict(values))


def _class_scores(classifier: Any, x: np.ndarray, classes: int) -> np.ndarray:
    if hasattr(classifier, "predict_proba"):
        own = np.log(classifier.predict_proba(x) + _LEAST_PROBABILITY)
    elif hasattr(classifier, "decision_function"):
        own = classifier.decision_function(x)
        own = np.column_stack([-own, own]) if own.ndim == 1 else own
    else:
        own = (classifier.predict(x)[:, None] == classifier.classes_).astype(float)
    # A class that the training rows lacked must lose.
    scores = np.tile(own.min(axis=1, keepdims=True) - 1, classes)
    scores[:, classifier.classes_] = own
    return scores


def _one_column(y: np.ndarray) -> np.ndarray:
    """Return the classes' numbers, or else the first target."""
    are_classes = y.shape[1] > 1 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()
    return y.argmax(axis=1) if are_classes else y[:, 0]


def _layout_after(state: State, layout: Layout) -> Layout:
    if state["width"] == layout.channels:
        return layout
    if state["kept"] is not None and layout.layers == 1:
        return replace(layout, axis=layout.axis[state["kept"]], shape=None)
    return Layout(np.arange(1.0, state["width"] + 1), ordered=False, extras=layout.extras)
