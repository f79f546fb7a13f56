"""Search several spaces at an equal budget, and score each on a test file.

python examples/compare_spaces.py TRAIN TEST SPACE... [--time 60] [--task regression] [--target COL] [--shape HxW]
"""

import argparse

import automl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("train")
parser.add_argument("test")
parser.add_argument("spaces", nargs="+")
parser.add_argument("--time", type=float, default=60)
parser.add_argument("--task", default="regression")
parser.add_argument("--target", action="append", default=[])
parser.add_argument("--shape")
options = vars(parser.parse_args())
train, spaces = options.pop("train"), options.pop("spaces")

for space in spaces:
    summary = automl.search(train, space=space, **options).summary
    print(f"{space}: {summary['trials']} trials in {summary['seconds']:.0f} s")
    for name, figures in summary["test"]["targets"].items():
        shown = ", ".join(f"{key} {figures[key]:.4g}" for key in ("rmsep", "r2", "accuracy") if key in figures)
        heaviest = summary["blend"][name][0]
        print(f"  {name}: {shown}; {heaviest['weight']:.0%} {heaviest['name']}")
