"""Score automl or a peer on folders of data. Run it with the Python of the environment that has that tool.

PYTHON benchmarks/peers.py {automl,pls,blender,autogluon} FOLDER... [--time SECONDS]

A folder has train.csv.gz, test.csv.gz and meta.json with "task", "targets" and "group". The peers' packages are
scikit-learn, nirs4all-aom and autogluon.tabular, each with pandas; install them apart from automl.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def automl(x, y, new, groups, classes, seconds):
    import automl

    task = "classification" if classes else "regression"
    return automl.search(x, y, groups=groups, task=task, time=seconds).predict(new)


def pls(x, y, new, groups, classes, seconds):
    """Six preprocessings and up to 40 components, by grouped 5-fold cross-validation."""
    from scipy.signal import savgol_filter
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import GroupKFold

    def views(rows):
        snv = (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
        return [rows, snv, *(savgol_filter(source, 15, 2, order) for source in (rows, snv) for order in (1, 2))]

    def path(train, known, test):
        most = min(40, len(train) - 2, train.shape[1])
        model = PLSRegression(most, scale=False).fit(train, pd.get_dummies(known).astype(float) if classes else known)
        head = LinearDiscriminantAnalysis() if classes else LinearRegression()
        inside, outside = model.transform(train), model.transform(test)
        return np.array(
            [head.fit(inside[:, :count], known).predict(outside[:, :count]) for count in range(1, most + 1)]
        )

    y, scores = y.to_numpy(), {}
    groups = np.arange(len(y)) if groups is None else groups
    folds = list(GroupKFold(5, shuffle=True, random_state=0).split(x, y, groups))
    for place, view in enumerate(views(x.to_numpy())):
        found = [(path(view[train], y[train], view[test]), y[test]) for train, test in folds]
        for count in range(min(len(guess) for guess, _ in found)):
            scores[place, count] = sum(((g[count] != t) if classes else (g[count] - t) ** 2).sum() for g, t in found)
    place, count = min(scores, key=scores.get)
    return path(views(x.to_numpy())[place], y, views(new.to_numpy())[place])[count]


def blender(x, y, new, groups, classes, seconds):
    from aom_nirs.ridge.blender import AOMRidgeBlender

    return None if classes else AOMRidgeBlender().fit(x.to_numpy(), y.to_numpy()).predict(new.to_numpy()).ravel()


def autogluon(x, y, new, groups, classes, seconds):
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        kind = ("binary" if y.nunique() == 2 else "multiclass") if classes else "regression"
        predictor = TabularPredictor(y.name, kind, path=folder, verbosity=0)
        return predictor.fit(x.join(y), presets="medium_quality", time_limit=seconds).predict(new).to_numpy()


def main():
    tools = {tool.__name__: tool for tool in (automl, pls, blender, autogluon)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=tools)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--time", type=float, default=60)
    options = parser.parse_args()
    print("data,target,tool,error,seconds")
    for folder in options.folders:
        meta = json.loads((folder / "meta.json").read_text())
        classes = meta["task"] != "regression"
        train, test = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test"))
        channels = train.columns.difference([*meta["targets"], meta["group"]], sort=False)
        for target in meta["targets"]:
            start, groups = time.monotonic(), train[meta["group"]] if meta["group"] else None
            found = tools[options.tool](train[channels], train[target], test[channels], groups, classes, options.time)
            if found is not None:
                wrong = np.asarray(found).astype(str) != test[target].astype(str)
                error = wrong.mean() if classes else np.sqrt(((found - test[target]) ** 2).mean())
                print(f"{folder.name},{target},{options.tool},{error:.5g},{time.monotonic() - start:.1f}", flush=True)


if __name__ == "__main__":
    main()
