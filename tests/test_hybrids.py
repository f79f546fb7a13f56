from dataclasses import replace

import numpy as np
import pytest
from conftest import rmse

from automl.conformance import default_candidate, sample_training
from automl.fitting.describe import local_importances
from automl.fitting.slots import explain_slot
from automl.fitting.view import View
from automl.plugin import Layout, Training, fit_slots, predict_slot
from automl_plugins.strategies._partition import partition

NETWORK = default_candidate(
    "network",
    blocks=[{"block": "mlp", "activation": "relu"}],
    epochs=80,
    learning_rate=0.01,
    transforms=[{"transform": "autoscale", "power": 1.0}],
)


def training(x, y, classes=False):
    rows = np.arange(len(y))
    return Training(View(x, Layout(np.arange(x.shape[1], dtype=float))), rows, y, classes, rows, rows)


def curved(rows, seed):
    x = np.random.default_rng(seed).normal(size=(rows, 4))
    return x, np.column_stack([x[:, 0] + x[:, 1] ** 2, x[:, 2] * x[:, 3] - x[:, 0]])


@pytest.mark.parametrize("nonlinear", [NETWORK, default_candidate("kernel")])
def test_residual_finds_the_curvature_and_splits_exactly(nonlinear):
    (x, y), (new, truth) = curved(300, 0), curved(200, 1)
    fitted = fit_slots(default_candidate("residual", nonlinear=nonlinear), [training(x, y)])[0]
    split = vars(explain_slot(fitted, new))
    np.testing.assert_allclose(split["linear"] + split["nonlinear"], predict_slot(fitted, new), atol=1e-12)
    np.testing.assert_allclose(
        split["linear"], predict_slot(fit_slots(default_candidate("pls"), [training(x, y)])[0], new)
    )
    assert rmse(predict_slot(fitted, new), truth) < 0.5 * rmse(split["linear"], truth)


def test_residual_shrinks_to_zero_where_there_is_only_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 4))
    fitted = fit_slots(
        default_candidate("residual", nonlinear=NETWORK), [training(x, x[:, :1] + rng.normal(size=(150, 1)))]
    )[0]
    assert not explain_slot(fitted, x).nonlinear.any()


@pytest.mark.parametrize("loss", ["mse", "ce"])
def test_both_kinds_of_shrinking_learn_a_ring(loss):
    def ring(rows, seed):
        x = np.random.default_rng(seed).normal(size=(rows, 2))
        return x, np.eye(2)[((x**2).sum(axis=1) > 1.4).astype(int)]

    (x, y), (new, truth) = ring(300, 0), ring(300, 1)
    fitted = fit_slots(default_candidate("residual", nonlinear=NETWORK, loss=loss), [training(x, y, True)])[0]
    scores = predict_slot(fitted, new)
    assert (explain_slot(fitted, new).linear.argmax(axis=1) == truth.argmax(axis=1)).mean() < 0.7
    assert (scores.argmax(axis=1) == truth.argmax(axis=1)).mean() > 0.92
    # Calibrated, not flat: the usual row is over 90% sure.
    assert np.median(np.abs(scores[:, 0] - scores[:, 1])) > np.log(9)


def test_a_larger_penalty_keeps_the_networks_part_smaller():
    data = sample_training(True)

    def size(penalty):
        fitted = fit_slots(NETWORK, [replace(data, offset=0.1 * data.y, offset_penalty=penalty)])[0]
        return np.abs(predict_slot(fitted, data.x)).mean()

    assert size(1.0) < 0.3 * size(0.01)


def planted(rows, seed):
    """Three clusters, each with its own band that carries the target."""
    rng = np.random.default_rng(seed)
    cluster, x = rng.integers(3, size=rows), rng.normal(size=(rows, 24))
    y = 6 * cluster + np.choose(cluster, [x[:, band : band + 2].sum(axis=1) for band in (2, 10, 18)])
    x[:, 6:8] += 25 * np.array([[0, 0], [1, 1], [2, -1]])[cluster]
    return x, y[:, None], cluster


@pytest.mark.parametrize(
    ("method", "assign"), [("fcm", "fcm"), ("agglomerative", "lda"), ("spectral", "qda"), ("fcm", "bayes")]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_cluster_finds_the_clusters_and_beats_global_pls(method, assign, weighted):
    (x, y, _), (new, truth, cluster) = planted(300, 0), planted(200, 1)
    fitted = fit_slots(default_candidate("cluster", method=method, assign=assign, weighted=weighted), [training(x, y)])[
        0
    ]
    assert len(set(zip(explain_slot(fitted, new).cluster, cluster, strict=True))) == 3
    plain = fit_slots(default_candidate("pls"), [training(x, y)])[0]
    assert rmse(predict_slot(fitted, new), truth) < 0.3 * rmse(predict_slot(plain, new), truth)


@pytest.mark.parametrize(
    ("local", "method"),
    [
        (default_candidate("pls"), "PLS loadings"),
        (NETWORK, "VarGrad"),
        (default_candidate("svm"), "permutation by band"),
    ],
)
def test_each_clusters_importance_map_finds_its_planted_band(local, method):
    x, y, cluster = planted(450, 0)
    data = training(x, y)
    fitted = fit_slots(default_candidate("cluster", local=local), [data])[0]
    maps, assigned = local_importances(fitted, data), explain_slot(fitted, x).cluster
    for place, found in enumerate(maps):
        band = (2, 10, 18)[cluster[assigned == place][0]]
        assert (found.method, set(np.argsort(-found.values)[:2])) == (method, {band, band + 1})
    assert len(maps) == 3


def test_cluster_classifies_with_a_cluster_of_one_class():
    def labelled(rows, seed):
        x, y, cluster = planted(rows, seed)
        return x, np.eye(3)[np.where(cluster == 2, 2, y[:, 0] > 6 * cluster)]

    (x, y), (new, truth) = labelled(300, 0), labelled(200, 1)
    fitted = fit_slots(default_candidate("cluster"), [training(x, y, True)])[0]
    assert None in fitted["state"]["locals"]
    assert (predict_slot(fitted, new).argmax(axis=1) == truth.argmax(axis=1)).mean() > 0.85


def test_small_clusters_are_dissolved_and_the_global_random_state_is_kept():
    rng, before = np.random.default_rng(0), np.random.get_state()[1].copy()  # noqa: NPY002
    scores = np.vstack([rng.normal(centre, 0.05, (size, 2)) for centre, size in ((0, 30), (2, 30), (3, 6))])
    assert sorted(np.bincount(partition(scores, np.arange(66), 3, "fcm", 0))) == [30, 36]
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_the_one_percent_rule_drops_weak_components():
    x, y, _ = planted(300, 0)
    counts = [
        fit_slots(default_candidate("cluster", least_share=share, components=10), [training(x, y)])[0]["state"][
            "rotations"
        ].shape[1]
        for share in (0.0, 0.01)
    ]
    assert counts[0] == 10
    assert counts[1] <= 3
