"""Whatever makes a model quick or small leaves its predictions as they were."""

from pathlib import Path

import numpy as np
import pytest
from conftest import quick, spectra_of
from hypothesis import given
from hypothesis import strategies as st
from simulate_spectra import simulate
from test_exports import step

import automl
from automl.conformance import default_candidate, sample_training
from automl.fitting.folding import folded
from automl.model import archive
from automl.plugin import Layout, fit_slots, predict_slot
from automl.searching import assembly
from automl.selection.blend import Pool, prune
from automl_plugins.transforms import baseline

LINEAR = ["savgol", "cut", "autoscale", "detrend", "osc"]


@given(
    names=st.lists(st.sampled_from([*LINEAR, "snv", "emsc"]), max_size=4),
    name=st.sampled_from(["pls", "kernel", "local", "ratio", "varying", "warped"]),
)
def test_folding_drops_the_last_linear_steps_and_changes_no_prediction(names, name):
    data = sample_training(False, 2)
    fitted = fit_slots(default_candidate(name, transforms=list(map(step, names))), [data])[0]
    shorter = folded(fitted, data.x.shape[1])
    assert len(shorter["steps"]) == max((place + 1 for place, own in enumerate(names) if own not in LINEAR), default=0)
    np.testing.assert_allclose(predict_slot(shorter, data.x_test), predict_slot(fitted, data.x_test), atol=1e-6)


@pytest.mark.parametrize(("channels", "stiffness", "asymmetry"), [(9, 0.05, 0.1), (60, 0.02, 0.01), (700, 0.05, 0.001)])
def test_many_baselines_at_once_are_those_of_pybaselines(channels, stiffness, asymmetry):
    x = spectra_of(simulate(120, 1, channels)).to_numpy()
    state = baseline.fit(x, Layout(np.arange(channels)), stiffness, asymmetry)
    one_by_one = np.vstack([baseline.apply(state, rows) for rows in np.split(x, 120)])
    np.testing.assert_allclose(baseline.apply(state, x), one_by_one, atol=1e-6)


@pytest.mark.parametrize(("channels", "stiffness"), [(703, 0.005), (703, 0.02), (1999, 0.05)])
def test_a_baseline_from_bins_leaves_the_peaks_and_takes_the_slope(channels, stiffness):
    place = np.linspace(0, 1, channels)
    peaks = sum(np.exp(-(((place - centre) / 0.003) ** 2)) for centre in (0.2, 0.45, 0.8))
    x = np.array([peaks + 2 + 3 * place, peaks - 5 * place])
    state = baseline.fit(x, Layout(np.arange(channels)), stiffness, 0.001)
    assert state["bin"] > 1
    np.testing.assert_allclose(baseline.apply(state, x), [peaks, peaks], atol=0.01)


def test_many_batches_on_several_threads_give_each_row_its_own_result(model, new_flour):
    x, rows = spectra_of(new_flour).to_numpy(), np.random.default_rng(0).integers(150, size=9000)
    few, many = model.predict_frame(x), model.predict_frame(x[rows])
    np.testing.assert_allclose(many.select_dtypes(float), few.select_dtypes(float).iloc[rows], rtol=1e-7)
    assert many.reason.tolist() == few.reason[rows].tolist()


@pytest.mark.parametrize(("slow_error", "stays"), [(1.0, False), (0.4, True)])
def test_a_slow_member_stays_only_if_it_matters(slow_error, stays):
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(5, 400, 1)) * 0.3 + rng.normal(size=(400, 1)) * [
        [[slow_error]],
        [[1]],
        [[1]],
        [[1]],
        [[1]],
    ]
    pool, weights = Pool.of([errors.astype(np.float32)], 1.0, classes=True), np.array([0.4, 0.15, 0.15, 0.15, 0.15])
    assert prune(pool, weights, 16).weights[0] > 0
    pruned = prune(pool, weights, 16, lambda model: {str(model): 20 if model == 0 else 0.1})
    assert (pruned.weights[0] > 0) == stays
    assert 1 <= pruned.loss_factor <= 1.03


def test_rounding_halves_the_file_and_moves_no_prediction(monkeypatch):
    frame, new = simulate(120, 1, 800), simulate(200, 1, 800, seed=1)
    small = quick(frame, target="protein", trials=12)
    monkeypatch.setattr(assembly, "rounded_member", lambda fitted, *_: fitted)
    exact = quick(frame, target="protein", trials=12)
    small.save("small.automl")
    exact.save("exact.automl")
    assert Path("small.automl").stat().st_size < 0.55 * Path("exact.automl").stat().st_size
    assert (small.predict(new) - exact.predict(new)).std() < 0.01 * exact.estimate["protein"]["rmse"]
    np.testing.assert_allclose(automl.load("small.automl").predict(new), small.predict(new), rtol=1e-12)


@given(scale=st.sampled_from([0, 1e-310, 1e-9, 1, 1e300]), precision=st.sampled_from([np.float16, np.float32, float]))
def test_the_file_gives_back_every_array_bit_for_bit(scale, precision, tmp_path_factory):
    values = np.random.default_rng(0).normal(size=(70, 70)).astype(precision).astype(float) * scale
    values[0, :2] = np.inf, -np.inf
    archive.write(path := tmp_path_factory.mktemp("arrays") / "own.automl", {"values": values})
    np.testing.assert_array_equal(archive.read(path)["values"], values, strict=True)
