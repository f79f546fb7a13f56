"""What each model family adds to the blend, by the estimate on training data alone.

python benchmarks/ablation.py DATA_FOLDER RUNS_FOLDER

For each NAME, DATA_FOLDER/NAME has train.csv.gz and meta.json, and RUNS_FOLDER/NAME is a search of it with seed 0.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from automl.api.reading import load_table
from automl.data.prepare import DataOptions, prepare
from automl.searching.journal import Journal, SearchIdentity
from automl.selection.records import ChooseWeights
from automl.selection.screening import screen
from automl.selection.select import select


def load(folder, run):
    meta = json.loads((folder / "meta.json").read_text())
    options = DataOptions(task=meta["task"], targets=meta["targets"], group=meta["group"])
    data = screen(prepare(load_table(folder / "train.csv.gz"), options)).data
    journal = Journal(run, plan := data.plan_validation(0), data.set_aside)
    journal.resume(SearchIdentity.of(data, seed=0, space="default", space_files=[], driver="bayes"), data)
    return data, plan, journal.validated


def log_error(trials, data, plan):
    """Return the log of the RMSE, or of the root of the Brier score with one wrong row added, averaged over targets."""
    found = select(trials, data, plan, ChooseWeights(blend=True, seed=0))
    return np.mean([0.5 * np.log((own.held_out.errors**2).sum() + 2 * bool(data.classes)) for own in found])


def main(data_folder, runs):
    changes = defaultdict(lambda: defaultdict(list))
    for run in sorted(Path(runs).iterdir()):
        data, plan, trials = load(Path(data_folder, run.name), run)
        whole = log_error(trials, data, plan)
        for family in {trial.candidate["model"] for trial in trials}:
            rest = [trial for trial in trials if trial.candidate["model"] != family]
            changes[family][data.task].append(log_error(rest, data, plan) - whole)
    print("| Without | Regression, mean | Regression, worst | Classes, mean | Classes, worst |\n" + "| --- " * 5 + "|")
    for family, tasks in sorted(changes.items()):
        both = [tasks["regression"] or [0], tasks["classification"] or [0]]
        figures = [f"{np.expm1(way(found)):+.1%}" for found in both for way in (np.mean, max)]
        print(f"| `{family}` | {' | '.join(figures)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
