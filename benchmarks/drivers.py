"""Do the drivers learn? Train every architecture of a small space once, then replay searches on that table.

python benchmarks/drivers.py train DATA.csv TARGET table.json
python benchmarks/drivers.py compare table.json
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from automl.api.reading import load_table
from automl.data.prepare import DataOptions, prepare
from automl.fitting.view import View
from automl.plugin import Outcome, Problem, Training, sweep_slot
from automl.plugin.registry import registry
from automl.space.growth import Growth, Position
from automl.space.naming import label
from automl.space.presets import load_preset

SEEDS, STEPS = 40, 300


def preset():
    return load_preset(Path(__file__).with_name("architectures.yaml"), registry().catalogue(), Problem(200, 100))


def key(candidate):
    return label(candidate).partition("network(")[2].partition(", learning_rate")[0]


def architectures():
    growth, waiting = Growth(preset().space), [Position()]
    while waiting:
        here = growth.look(position := waiting.pop())
        if here.proposal:
            yield here.proposal.candidate
        waiting += [growth.move(position, action) for action in np.flatnonzero(here.mask)]


def train(path, target, out):
    import torch

    torch.set_num_threads(1)
    data = prepare(load_table(path), DataOptions(targets=[target]))
    whole = Training(View(data.x, data.layout), np.arange(len(data.x)), data.y, False, data.groups, data.samples)
    folds = whole.inner_folds(5)
    y, epochs = data.y[np.concatenate([held for _, held in folds])], round(STEPS * 32 / (0.7 * len(data.x)))
    table = {}
    # The first training also loads code, which is no part of an architecture's time.
    sweep_slot(next(architectures()) | {"epochs": 1}, [fold for fold, _ in folds])
    for candidate in architectures():
        start = time.process_time()
        outputs = sweep_slot(candidate | {"epochs": epochs}, [fold for fold, _ in folds]).outputs[0]
        table[key(candidate)] = {"error": float(np.abs(outputs - y).mean()), "seconds": time.process_time() - start}
    Path(out).write_text(json.dumps(table))


def needed(table, name, seed, **settings):
    """Return the training seconds and the distinct architectures until one is among the best 1%."""
    setup, goal = preset(), np.quantile([entry["error"] for entry in table.values()], 0.01)
    setup.driver[name] = settings
    driver, seen = setup.start_driver(registry().get("driver", name), seed), {}
    for _ in range(300_000):
        if (proposal := driver.ask()) is None:
            break
        architecture = key(proposal.candidate)
        error, seconds = table[architecture]["error"], table[architecture]["seconds"]
        driver.tell(Outcome(proposal, error, 0.0 if architecture in seen else seconds, error))
        seen[architecture] = seconds
        if error <= goal:
            return sum(seen.values()), len(seen)
    return sum(entry["seconds"] for entry in table.values()), len(table)


def compare(path):
    table = json.loads(Path(path).read_text())
    headings = ["Driver", "Mean seconds", "Its standard error", "Median seconds", "Mean architectures"]
    print(f"{len(table)} architectures\n\n| {' | '.join(headings)} |\n" + "| --- " * len(headings) + "|")
    for name, settings in (("random", {}), ("bayes", {}), ("qlearning", {}), ("qlearning", {"learn": False})):
        seconds, counts = np.array([needed(table, name, seed, **settings) for seed in range(SEEDS)]).T
        figures = [seconds.mean(), seconds.std(ddof=1) / SEEDS**0.5, np.median(seconds), counts.mean()]
        title = f"`{name}`" + ", learning off" * bool(settings)
        print(f"| {title} | {' | '.join(f'{figure:.0f}' for figure in figures)} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        {"train": train, "compare": compare}[sys.argv[1]](*sys.argv[2:])
