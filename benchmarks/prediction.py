"""Predict 20,000 spectra, beside a pipeline of SNV, Savitzky-Golay and PLS from scipy and scikit-learn.

python benchmarks/prediction.py RUNS DATA

RUNS has a search's folder, and DATA a folder with train.csv.gz, under each name. Very wide spectra are fewer.
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression

import automl

ROWS, MOST_VALUES = 20_000, 40_000_000


def preprocessed(x):
    return savgol_filter((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True), 15, 2, deriv=1)


def seconds(function, x):
    function(x[:10])  # a model with a network imports torch
    times = []
    while len(times) < 2 and sum(times) < 2:
        start = time.perf_counter()
        function(x)
        times.append(time.perf_counter() - start)
    return min(times)


def main(runs, data):
    print("| Data | Members | MB | Spectra a second | `predict` | `predict_frame` |\n" + "| --- " * 6 + "|")
    found = []
    for run in sorted(Path(runs).iterdir()):
        model = automl.load(run)
        table = model.table(Path(data, run.name, "train.csv.gz"))
        rng, some = np.random.default_rng(0), model.inputs.matrix(table).astype(float)
        some = some if table.given_axis is None else some[:, ::-1]
        x = some[rng.integers(len(some), size=min(ROWS, MOST_VALUES // some.shape[1]))]
        pls = PLSRegression(10, scale=False).fit(preprocessed(x[:200]), rng.normal(size=200))
        plain = seconds(lambda x, pls=pls: pls.predict(preprocessed(x)), x)
        ours, whole = seconds(model.predict, x), seconds(model.predict_frame, x)
        found.append([(run / "model.automl").stat().st_size / 1e6, len(x) / ours, ours / plain, whole / plain])
        print(
            "| {} | {} | {:.1f} | {:,.0f} | {:.1f} | {:.1f} |".format(run.name, len(model.members), *found[-1]),
            flush=True,
        )
    print("| Median | | {:.1f} | {:,.0f} | {:.1f} | {:.1f} |".format(*np.median(found, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
