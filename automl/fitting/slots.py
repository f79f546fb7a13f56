"""Fit, validate and apply any candidate. The engine does so with these, and so does a strategy with its slots."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from automl.fitting.arrays import by_rows
from automl.fitting.classes import fit_temperature, softmax
from automl.fitting.explanations import explained
from automl.fitting.preprocess import apply_step, preprocess
from automl.fitting.training import Training
from automl.plugin.records import Explanation, Model, State, Sweep
from automl.plugin.registry import registry
from automl.space.nodes import AUTO, Candidate, Problem, Slot

# For a model that does not say what its predictions cost.
_SECONDS_PER_CHANNEL = 2e-9


def model_of(candidate: Candidate | State) -> Model:
    return registry().get("model", candidate["model"])


def _parameters(candidate: Candidate) -> dict[str, Any]:
    return {name: candidate.get(name, node.default) for name, node in model_of(candidate).parameters.items()}


def parts(candidate: Candidate) -> Iterator[Candidate]:
    """The candidate and everything in its slots."""
    yield candidate
    for name, node in model_of(candidate).parameters.items():
        if isinstance(node, Slot):
            yield from parts(candidate[name])


def uses_network(candidate: Candidate) -> bool:
    return any(model_of(part).network for part in parts(candidate))


def needs_tuning(candidate: Candidate) -> bool:
    """Return whether the model's sweep has a value to settle, of its own or in a slot."""
    model, values = model_of(candidate), _parameters(candidate)
    slots = [values[name] for name, node in model.parameters.items() if isinstance(node, Slot)]
    return model.sweep is not None and (AUTO in values.values() or any(map(needs_tuning, slots)))


def fits_targets_apart(candidate: Candidate) -> bool:
    """Return whether a target's model is the same whichever other targets are fitted with it."""
    return all(
        model_of(part).per_target
        and not any(registry().get("transform", step["transform"]).needs_targets for step in part["transforms"])
        for part in parts(candidate)
    )


def settle(candidate: Candidate, problem: Problem) -> Candidate:
    """Write out the values that depend on the data's size."""

    def settled(record: Any, values: dict[str, Any]) -> dict[str, Any]:
        own = {name: values.get(name, node.default) for name, node in record.parameters.items()}
        return values | record.settle(problem, **own) if record.settle else values

    model = model_of(candidate)
    steps = [settled(registry().get("transform", step["transform"]), step) for step in candidate["transforms"]]
    slots = {
        name: settle(candidate[name], problem) for name, node in model.parameters.items() if isinstance(node, Slot)
    }
    return settled(model, candidate | slots | {"transforms": steps})


def step_cost(step: Candidate, channels: int) -> float:
    """Rough seconds to transform one spectrum."""
    transform = registry().get("transform", step["transform"])
    if not callable(guess := transform.seconds_per_value):
        return guess * channels
    parameters = {name: step.get(name, node.default) for name, node in transform.parameters.items()}
    return guess(channels, **parameters) * channels


def fold_cost(candidate: Candidate, problem: Problem) -> float:
    """Rough seconds to validate a candidate on one fold."""
    model, values = model_of(candidate), problem.rows * problem.channels
    steps = sum(step_cost(step, problem.channels) for step in candidate["transforms"])
    own = model.cost(problem, **_parameters(candidate)) if model.cost else 0.01 + 1e-7 * values
    return own + steps * problem.rows / problem.folds


def predict_cost(candidate: Candidate, problem: Problem) -> float:
    """Rough seconds to predict one spectrum, without the candidate's own transforms."""
    model = model_of(candidate)
    if model.predict_cost:
        return model.predict_cost(problem, **_parameters(candidate))
    slots = [candidate[name] for name, node in model.parameters.items() if isinstance(node, Slot)]
    return _SECONDS_PER_CHANNEL * problem.channels + sum(predict_cost(slot, problem) for slot in slots)


def _fit_prepared(candidate: Candidate, trainings: Sequence[Training]) -> list[State]:
    model = model_of(candidate)
    if model.fit_many:
        return model.fit_many(trainings, **_parameters(candidate))
    assert model.fit
    return [model.fit(data, **_parameters(candidate)) for data in in_time(trainings)]


def in_time(trainings: Sequence[Training]) -> Iterator[Training]:
    """Each training in turn, for as long as the trial may run."""
    for data in trainings:
        data.run.check()
        yield data


def fit_slots(candidate: Candidate, trainings: Sequence[Training]) -> list[State]:
    """Fit a candidate to each training. What is "auto" is first tuned on that training's inner folds."""
    if needs_tuning(candidate):
        return [fit_slots(tune_slot(candidate, data), [data])[0] for data in in_time(trainings)]
    prepared = [preprocess(data, candidate["transforms"]) for data in trainings]
    states = _fit_prepared(candidate, [data for data, _ in prepared])
    return [
        {
            "model": candidate["model"],
            "axis": data.layout.axis,
            "steps": steps,
            "state": state,
            "temperature": candidate.get("temperature", 1.0),
        }
        for (data, steps), state in zip(prepared, states, strict=True)
    ]


def slot_inputs(fitted: State, x: np.ndarray) -> np.ndarray:
    for step in fitted["steps"]:
        x = apply_step(step, x)
    return x


def predict_inputs(fitted: State, inputs: np.ndarray) -> np.ndarray:
    """Predict from spectra that have been through the model's steps."""
    outputs = model_of(fitted).predict(fitted["state"], inputs)
    return (outputs if outputs.ndim == 2 else outputs.reshape(len(inputs), -1)) / fitted["temperature"]


def predict_slot(fitted: State, x: np.ndarray) -> np.ndarray:
    return by_rows(
        lambda rows: predict_inputs(fitted, slot_inputs(fitted, rows.astype(float, copy=False))), x, x.shape[1]
    )


def explain_slot(fitted: State, x: np.ndarray) -> Explanation:
    return explained(model_of(fitted), fitted["state"], slot_inputs(fitted, x))


def sweep_slot(candidate: Candidate, folds: Sequence[Training]) -> Sweep:
    """Predict each fold's held-out rows, for every setting that the model tries."""
    model = model_of(candidate)
    folds = [preprocess(fold, candidate["transforms"])[0] for fold in in_time(folds)]
    if model.sweep:
        return model.sweep(folds, **_parameters(candidate))
    outputs = []
    # Networks train as one stack. Any other model is let go as soon as it has predicted its fold.
    for some in [folds] if uses_network(candidate) else ([fold] for fold in folds):
        fitted = zip(_fit_prepared(candidate, some), some, strict=True)
        outputs += [model.predict(state, fold.x_test) for state, fold in fitted]
    return Sweep([{}], np.concatenate(outputs).reshape(1, -1, folds[0].y.shape[1]))


def calibrate(sweep: Sweep, y: np.ndarray) -> Sweep:
    """Class scores as probabilities. The temperature becomes part of each setting."""
    temperatures = fit_temperature(sweep.outputs, y)
    settings = [setting | {"temperature": float(t)} for setting, t in zip(sweep.settings, temperatures, strict=True)]
    return Sweep(settings, softmax(sweep.outputs / temperatures[:, None, None]))


def tune_slot(candidate: Candidate, data: Training) -> Candidate:
    """The candidate with the setting that does best on the training's inner folds."""
    if not needs_tuning(candidate):
        return candidate
    folds = data.inner_folds()
    sweep = sweep_slot(candidate, [fold for fold, _ in folds])
    y = data.y[np.concatenate([held for _, held in folds])]
    if data.classes:
        sweep = calibrate(sweep, y)
    squares = ((sweep.outputs - y) ** 2).mean(axis=1)
    if not (data.classes or data.joint):
        squares = squares / np.maximum(np.nanmin(squares, axis=0), 1e-300)
    return candidate | sweep.settings[int(np.nanargmin(squares.sum(axis=1)))]
