"""Transfer between two instruments that measured the same samples in the same order, beside a full PLS calibration.

python benchmarks/transfer.py FIRST_FOLDER SECOND_FOLDER [MODEL]; each folder has train.csv.gz and test.csv.gz
"""

import sys
from pathlib import Path

import numpy as np

import automl
from automl import transfer
from automl.api.reading import load_table


def main(first, second, model=None):
    old, new, test = (
        load_table(path)
        for path in (Path(first, "train.csv.gz"), Path(second, "train.csv.gz"), Path(second, "test.csv.gz"))
    )
    model = automl.load(model) if model else automl.search(old)
    truth = np.column_stack([test.numbers(name) for name in model.targets])

    def errors(calibration):
        return np.sqrt(((calibration.predict(test).reshape(truth.shape) - truth) ** 2).mean(axis=0))

    full = errors(automl.search(new, space=Path(__file__).with_name("careful-pls.yaml"), trials=6))
    print("Full PLS:", full.round(3), "flagged without transfer:", 1 - model.predict_frame(test).in_domain.mean())
    print(f"No transfer: {np.exp(np.log(errors(model) / full).mean()):.2f} times that")
    for seed in range(5):
        rows = np.random.default_rng(seed).choice(len(new), 20, replace=False)
        moved = transfer(model, new.take(rows), old.take(rows))
        ratio, inside = np.exp(np.log(errors(moved) / full).mean()), moved.predict_frame(test).in_domain.mean()
        promised = np.mean([own["rmse"] for own in moved.estimate.values()] / errors(moved))
        method = moved.summary["transfer"]["method"]
        print(f"20 samples: {ratio:.2f} times; estimate/test {promised:.2f}; {inside:.0%} in domain; {method}")


if __name__ == "__main__":
    main(*sys.argv[1:])
