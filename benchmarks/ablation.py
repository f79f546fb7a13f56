"""What each model family adds to the blend, by the honest estimate on training data alone.

python benchmarks/ablation.py DATA_FOLDER RUNS_FOLDER

For each NAME, DATA_FOLDER/NAME has train.csv.gz and meta.json, and RUNS_FOLDER/NAME is a search of it with seed 0.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from automl.api import read
from automl.data.folds import plan_folds
from automl.data.prepare import Selection, prepare
from automl.engine.blend import choose_blend
from automl.engine.journal import Journal


def load(folder, run):
    meta = json.loads((folder / "meta.json").read_text())
    data = prepare(read(folder / "train.csv.gz"), Selection(meta["task"], meta["targets"], meta["group"]))
    folds = plan_folds(data.groups, data.samples, data.y.argmax(axis=1) if data.classes else None, 0)
    return data, folds, Journal(run, {"data": data.fingerprint()}, resume=True).finished


def log_error(trials, data, folds):
    """Of the RMSE, or of the root of the Brier score with one wrong row added, averaged over targets."""
    blends = [choose_blend(trials, data, folds.rows, target, True, 0) for target in range(len(data.targets))]
    return np.mean([0.5 * np.log((blend.errors**2).sum() + 2 * bool(data.classes)) for blend in blends])


def main(data_folder, runs):
    changes = defaultdict(lambda: defaultdict(list))
    for run in sorted(Path(runs).iterdir()):
        data, folds, trials = load(Path(data_folder, run.name), run)
        whole = log_error(trials, data, folds)
        for family in {trial.candidate["model"] for trial in trials}:
            rest = [trial for trial in trials if trial.candidate["model"] != family]
            changes[family][data.task].append(log_error(rest, data, folds) - whole)
    print("| Without | Regression, mean | Regression, worst | Classes, mean | Classes, worst |\n" + "| --- " * 5 + "|")
    for family, tasks in sorted(changes.items()):
        both = [tasks["regression"] or [0], tasks["classification"] or [0]]
        figures = [f"{np.expm1(way(found)):+.1%}" for found in both for way in (np.mean, max)]
        print(f"| `{family}` | {' | '.join(figures)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
