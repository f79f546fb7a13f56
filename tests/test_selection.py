"""The blend, and the honesty of its estimate."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import quick, spectra_of
from hypothesis import given
from hypothesis import strategies as st
from simulate_spectra import simulate

from automl.api.reading import load_table
from automl.data import folds
from automl.data.prepare import DataOptions, prepare
from automl.execution.inline import InlineExecutor
from automl.execution.jobs import Job
from automl.fitting.validation import Validate, Validated
from automl.fitting.workspace import Workload
from automl.plugin import Driver, Transform
from automl.plugin.registry import Entry, registry
from automl.selection import optimism
from automl.selection.records import ChooseWeights, MemberKey, Optimism
from automl.selection.select import select
from automl_plugins.drivers.random import RandomSearch

ROWS = 400
BLEND = ChooseWeights(blend=True, seed=0)


def study(rows, seed=0, task="regression"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 20)), columns=1100 + np.arange(20))
    y = rng.normal(size=rows) if task == "regression" else rng.permutation(["a", "b"] * (rows // 2))
    data = prepare(load_table(frame.assign(y=y)), DataOptions(task=task))
    return data, data.plan_validation(0)


def trial(name, *errors):
    settings = [{"place": place} for place in range(len(errors))]
    candidate = {"model": "ridge", "name": name, "transforms": []}
    return Validated(candidate=candidate, settings=settings, errors=np.float32(errors)[..., None])


def noise(seed, size=0.1):
    return np.random.default_rng(seed).normal(0, size, ROWS)


def weights(selection):
    return {(share.candidate["name"], share.setting): share.weight for share in selection.shares}


def test_independent_errors_are_averaged_and_useless_models_left_out():
    trials = [trial("a", noise(1, 5), noise(2)), trial("b", noise(3)), trial("poor", noise(4, 1))]
    (found,) = select([*trials, trial("broken", noise(5) * np.nan)], *study(ROWS), BLEND)
    assert weights(found) == {("a", 1): pytest.approx(0.5, abs=0.1), ("b", 0): pytest.approx(0.5, abs=0.1)}
    assert found.estimate["rmse"] == pytest.approx(0.1 / 2**0.5, rel=0.1)


def test_without_blending_the_single_best_is_kept():
    trials = [trial("a", noise(1), noise(2, 0.08)), trial("b", noise(3))]
    (found,) = select(trials, *study(ROWS), ChooseWeights(blend=False, seed=0))
    assert weights(found) == {("a", 1): 1}


@given(st.integers(0, 1000), st.integers(1, 40))
def test_weights_sum_to_one_and_no_estimate_beats_its_own_members(seed, count):
    trials = [trial(f"m{place}", noise(seed + place), noise(seed + place + 50)) for place in range(count)]
    (found,) = select(trials, *study(ROWS), ChooseWeights(blend=True, seed=seed, rounds=8))
    own = sum(share.weight * share.trial.errors[share.setting] for share in found.shares)
    assert sum(weights(found).values()) == pytest.approx(1)
    assert len(found.shares) <= 16
    assert found.estimate["rmse"] >= np.sqrt(np.mean(own**2)) * (1 - 1e-6)


def test_a_member_that_was_not_fitted_leaves_the_estimate_with_its_twins():
    trials = [*(trial("good", noise(seed, 0.02)) for seed in range(3)), trial("fair", noise(9, 0.5))]
    fitted = {MemberKey.of(trials[-1].candidate | {"place": 0}, 0): None}
    (found,) = select(trials, *study(ROWS), BLEND, fitted)
    assert weights(found) == {("fair", 0): 1}
    assert found.estimate["rmse"] == pytest.approx(0.5, rel=0.1)


def test_hidden_mistakes_are_put_on_the_least_sure_rows():
    y = np.eye(2)[[0, 0, 0, 1]]
    errors = np.array([[0.9, 0.1], [0.6, 0.4], [0.3, 0.7], [0.2, 0.8]]) - y
    probabilities = optimism.corrected(errors, y, Optimism(hidden_mistakes=0.25)) + y
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 1, 1]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def claimed_r2(seed, space):
    """A search of about the default one's size, in the families that are quick."""
    rng = np.random.default_rng(seed)
    x = spectra_of(simulate(30, 1, 60, seed=seed)) + rng.normal(0, 0.02, (30, 60))
    return quick(x, rng.normal(size=30), trials=300, space=space, ordered=True).estimate["y"]["r2"]


@pytest.mark.parametrize("nested", [True, False], ids=["as-it-is", "planted-fault"])
def test_a_large_search_finds_no_skill_in_noise(nested, space, monkeypatch):
    if not nested:
        monkeypatch.setattr(folds, "NESTED_UNITS", 0)
    source = space("extends: default\nonly: [pls, ridge, pcr, kernel]")
    claims = [claimed_r2(seed, source) for seed in range(8)]
    assert (np.mean(claims) <= 0.03 and max(claims) <= 0.35) == nested


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_nothing_that_chooses_for_a_block_depends_on_its_targets(task):
    data, plan = study(40, task=task)
    candidate = {"model": "pls", "transforms": [{"transform": "autoscale", "power": 1.0}], "components": "auto"}

    def inner_errors():
        executor = InlineExecutor(data.x, Workload.of(data, plan, 0).open)
        return executor.submit(Job(Validate(candidate))).result().value.nested.inner

    before, block = inner_errors(), plan.nesting.block_of_row == 0
    data.y[block] = data.y[block][::-1, ::-1] if data.classes else data.y[block] + 5
    data.x[block] *= 3
    after, without = inner_errors(), plan.nesting.partner == 0
    np.testing.assert_allclose(after[:8, without], before[:8, without], atol=1e-5)
    assert not np.allclose(after[:8, ~without], before[:8, ~without], atol=1e-2)


def test_a_workload_never_changes_while_other_threads_may_be_pickling_it():
    data, plan = study(40)
    workload = Workload.of(data, plan, 0)
    before = pickle.dumps(workload)
    task = Validate({"model": "pls", "transforms": [], "components": "auto"})
    select([InlineExecutor(data.x, workload.open).submit(Job(task)).result().value], data, plan, BLEND)
    assert pickle.dumps(workload) == before


def test_each_copy_of_the_driver_hears_nothing_of_its_own_block():
    heard = []

    class Listening(RandomSearch):
        def __init__(self, space, seed):
            super().__init__(space, seed)
            heard.append(losses := [])
            self.tell = lambda outcome: losses.append(outcome.loss)

    registry().entries["driver", "listening"] = Entry(Driver("listening", "Listens", start=Listening), "test")
    data, plan = study(40)
    for shift in (0, 5):
        y = data.y[:, 0] + shift * (plan.nesting.block_of_row == 0)
        quick(data.x, y, driver="listening", space="linear", trials=5)
    assert len(heard) == 10
    assert min(map(len, heard)) >= 5
    assert [np.allclose(one, other) for one, other in zip(heard[:5], heard[5:], strict=True)] == [True] + [False] * 4


def test_a_transform_learns_from_the_training_rows_alone(space):
    learned = []

    def fit(x, layout):
        learned.append(set(x[:, 0].tolist()))
        return {}

    spy = Transform("spy", "Notes its rows", fit=fit, apply=lambda state, x: x)
    registry().entries["transform", "spy"] = Entry(spy, "test")
    data, plan = study(40)
    quick(data.x, data.y[:, 0], space=space("models: [ridge]\ntransforms: [spy]"), trials=1)
    trainings = [train for train, _ in (*plan.folds.splits, *plan.nesting.pairs.splits)] + [np.arange(40)]
    assert learned == [set(data.x[rows, 0].tolist()) for rows in trainings]
