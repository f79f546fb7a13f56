"""Do the drivers learn? Train every architecture of a small space once, then replay searches on that table.

python benchmarks/drivers.py train DATA.csv TARGET table.json
python benchmarks/drivers.py compare table.json
"""

import json
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from automl.api import read
from automl.data.prepare import DataOptions, prepare
from automl.fitting.view import View
from automl.plugin import Outcome, Problem, Training, sweep_slot
from automl.plugin.registry import registry
from automl.space.growth import Growth, Position
from automl.space.naming import label
from automl.space.presets import load_preset

SEEDS, STEPS = 20, 300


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
    data = prepare(read(path), DataOptions(targets=[target]))
    whole = Training(View(data.x, data.layout), np.arange(len(data.x)), data.y, False, data.groups, data.samples)
    folds = whole.inner_folds(5)
    y, epochs = data.y[np.concatenate([held for _, held in folds])], round(STEPS * 32 / (0.7 * len(data.x)))
    table = {}
    for candidate in architectures():
        outputs = sweep_slot(candidate | {"epochs": epochs}, [fold for fold, _ in folds]).outputs[0]
        table[key(candidate)] = float(np.abs(outputs - y).mean())
    Path(out).write_text(json.dumps(table))


def needed(table, name, seed, **settings):
    """The distinct architectures tried until one is among the best 1%."""
    setup, goal, seen = preset(), np.quantile(list(table.values()), 0.01), set()
    setup.driver[name] = settings
    driver = setup.start_driver(registry().get("driver", name), seed)
    for _ in range(300_000):
        if (proposal := driver.ask()) is None:
            break
        architecture = key(proposal.candidate)
        driver.tell(Outcome(proposal, table[architecture], float(architecture not in seen), table[architecture]))
        seen.add(architecture)
        if table[architecture] <= goal:
            return len(seen)
    return len(table)


def compare(path):
    table = json.loads(Path(path).read_text())
    print(
        f"{len(table)} architectures\n\n| Driver | Mean | Median | Standard error of the mean |\n" + "| --- " * 4 + "|"
    )
    for name, settings in (("random", {}), ("bayes", {}), ("qlearning", {"learn": False}), ("qlearning", {})):
        counts = [needed(table, name, seed, **settings) for seed in range(SEEDS)]
        title = f"`{name}`" + ", learning off" * bool(settings)
        print(
            f"| {title} | {np.mean(counts):.0f} | {np.median(counts):.0f} | {np.std(counts, ddof=1) / SEEDS**0.5:.0f} |"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        {"train": train, "compare": compare}[sys.argv[1]](*sys.argv[2:])
