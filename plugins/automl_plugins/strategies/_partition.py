"""Cluster PLS scores, and assign new scores to the clusters."""

import numpy as np

from automl.plugin import State, softmax
from automl_plugins.bases._kernels import square_distances

SMALLEST = 10
_MOST_ROWS = 2000


def _fuzzy_membership(scores: np.ndarray, centres: np.ndarray) -> np.ndarray:
    closeness = 1 / (square_distances(scores, centres) + 1e-12)
    return closeness / closeness.sum(axis=1, keepdims=True)


def _centres(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([scores[labels == label].mean(axis=0) for label in np.unique(labels)])


def _cluster(scores: np.ndarray, count: int, method: str, seed: int) -> np.ndarray:
    if method == "fcm":
        from scipy.cluster.vq import kmeans2
        from skfuzzy.cluster import cmeans

        starts = [kmeans2(scores, count, 3, minit="++", seed=seed + attempt) for attempt in range(3)]
        start = min(starts, key=lambda found: ((scores - found[0][found[1]]) ** 2).sum())[0]
        # Given a seed instead of a start, cmeans would reseed numpy's global generator.
        return cmeans(scores.T, count, 2, 1e-3, 100, init=_fuzzy_membership(scores, start).T)[1].argmax(axis=0)
    from sklearn.cluster import AgglomerativeClustering, SpectralClustering

    if method == "agglomerative":
        return AgglomerativeClustering(count).fit_predict(scores)
    return SpectralClustering(count, gamma=2.0, assign_labels="cluster_qr", random_state=seed).fit_predict(scores)


def partition(scores: np.ndarray, samples: np.ndarray, count: int, method: str, seed: int) -> np.ndarray:
    """A cluster number per row. A cluster of under ten samples is dissolved into the others, by membership."""
    some = slice(None, None, 1 + len(scores) // _MOST_ROWS)
    count = min(count, len(np.unique(scores[some], axis=0)) - 1)
    if count < 2:
        return np.zeros(len(scores), dtype=int)
    found = np.unique(_cluster(scores[some], count, method, seed), return_inverse=True)[1]
    labels = _fuzzy_membership(scores, _centres(scores[some], found)).argmax(axis=1)
    labels[some] = found
    while labels.max() > 0:
        sizes = [len(np.unique(samples[labels == label])) for label in range(labels.max() + 1)]
        if min(sizes) >= SMALLEST:
            break
        leaving = labels == np.argmin(sizes)
        staying = np.unique(labels[~leaving], return_inverse=True)[1]
        labels[leaving] = _fuzzy_membership(scores[leaving], _centres(scores[~leaving], staying)).argmax(axis=1)
        labels[~leaving] = staying
    return labels


def fit_assigner(scores: np.ndarray, labels: np.ndarray, method: str) -> State:
    """LDA, QDA and naive Bayes are one Gaussian model, with a pooled, a full or a diagonal covariance."""
    centres = _centres(scores, labels)
    if method == "fcm":
        return {"centres": centres}
    shares = np.bincount(labels) / len(labels)
    spreads = [scores[labels == label] - centre for label, centre in enumerate(centres)]
    covariances = np.array([spread.T @ spread / len(spread) for spread in spreads])
    pooled, identity = np.tensordot(shares, covariances, 1), np.eye(scores.shape[1])
    forms = {
        "lda": 0 * covariances + pooled,
        "qda": 0.98 * covariances + 0.02 * pooled,
        "bayes": covariances * identity,
    }
    roots = np.linalg.cholesky(forms[method] + 1e-9 * identity)
    offsets = np.log(shares) - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    return {"centres": centres, "whiteners": np.linalg.inv(roots).mT, "offsets": offsets}


def membership(assigner: State, scores: np.ndarray) -> np.ndarray:
    if "whiteners" not in assigner:
        return _fuzzy_membership(scores, assigner["centres"])
    whitened = (scores - assigner["centres"][:, None]) @ assigner["whiteners"]
    return softmax(assigner["offsets"] - 0.5 * (whitened**2).sum(axis=2).T)
