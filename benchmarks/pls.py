"""Cross-validating PLS (10 folds, 1 to 30 components) beside ikpls, on one core.

python -m venv /tmp/peers && /tmp/peers/bin/pip install ikpls
python benchmarks/pls.py /tmp/peers/bin/python
"""

import contextlib
import io
import json
import subprocess
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

SIZES = [(60, 700), (500, 700), (100, 3500), (20_000, 1000)]
FOLDS, COMPONENTS = 10, 30


def problem(rows, channels):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, channels)).cumsum(axis=1)
    y = x @ rng.normal(size=(channels, 1))
    return x, y / y.std() + rng.normal(0, 0.05, y.shape), np.arange(rows) % FOLDS


def fastest(work, rows):
    times = []
    for _ in range(2 if rows > 1000 else 7):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def ours(x, y, fold):
    from automl.fitting.view import View
    from automl.plugin import Layout, Training
    from automl_plugins.bases import pls

    view = View(x, Layout(np.arange(x.shape[1], dtype=float)))
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(FOLDS)]
    return pls.path([Training(view, a, y[a], False, a, a, test=b) for a, b in splits], range(1, COMPONENTS + 1))


def ikpls_seconds(rows, channels):
    """The best of its two algorithms, each with its plain and its fast cross-validation."""
    try:
        from ikpls.fast_cross_validation.numpy import PLS as Fast
        from ikpls.numpy import PLS
    except ImportError:
        from ikpls.fast_cross_validation.numpy_ikpls import PLS as Fast
        from ikpls.numpy_ikpls import PLS

    x, y, fold = problem(rows, channels)
    unscaled = {"scale_X": False, "scale_Y": False}

    def plain(algorithm):
        for k in range(FOLDS):
            model = PLS(algorithm, **unscaled)
            model.fit(x[fold != k], y[fold != k], COMPONENTS)
            model.predict(x[fold == k])

    def fast(algorithm):
        Fast(algorithm, **unscaled).cross_validate(x, y, COMPONENTS, fold, lambda _, found: found, n_jobs=1, verbose=0)

    ways = [(way, algorithm) for way in (plain, fast) for algorithm in (1, 2)]
    # Algorithm 1 is for wide data and 2 for tall; far from home, each only wastes the benchmark's time.
    ways = [
        (way, a) for way, a in ways if not (a == 1 and rows > 10 * channels) and not (a == 2 and channels > 20 * rows)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        return min(fastest(lambda way=way, algorithm=algorithm: way(algorithm), rows) for way, algorithm in ways)


def main(peer_python):
    from sklearn.cross_decomposition import PLSRegression

    print(
        "| Rows × channels | ikpls, ms | automl, ms | Ratio | Largest gap to scikit-learn / spread |\n"
        + "| --- " * 5
        + "|"
    )
    for rows, channels in SIZES:
        theirs = json.loads(subprocess.check_output([peer_python, __file__, str(rows), str(channels)]))
        x, y, fold = problem(rows, channels)
        seconds, outputs = fastest(lambda x=x, y=y, fold=fold: ours(x, y, fold), rows), ours(x, y, fold)
        gap = max(
            np.abs(
                PLSRegression(count, scale=False).fit(x[fold != 0], y[fold != 0]).predict(x[fold == 0])
                - outputs[count - 1, : rows // FOLDS]
            ).max()
            for count in (1, 10, COMPONENTS)
        )
        times = f"{theirs * 1e3:.0f} | {seconds * 1e3:.1f} | {theirs / seconds:.1f}"
        print(f"| {rows:,} × {channels:,} | {times} | {gap / y.std():.0e} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        print(ikpls_seconds(*map(int, sys.argv[1:]))) if len(sys.argv) == 3 else main(sys.argv[1])
