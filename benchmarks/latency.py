"""How long a loaded model takes for one spectrum, and for 100,000.

python benchmarks/latency.py MODEL DATA [ROWS]
"""

import sys
import time
import tracemalloc

import numpy as np

import automl


def main(path, data, rows=100_000):
    model = automl.load(path)
    table = model.table(data)
    x = model.inputs.matrix(table)
    x = x if table.given_axis is None else x[:, ::-1]
    times = []
    for row in x[np.arange(40) % len(x)]:
        start = time.perf_counter()
        model.predict(row)
        times.append(time.perf_counter() - start)
    print(f"{len(model.members)} members, {x.shape[1]} channels: one spectrum in {np.median(times) * 1e3:.1f} ms")
    if int(rows):
        many, start = x[np.arange(int(rows)) % len(x)], time.perf_counter()
        tracemalloc.start()
        model.predict(many)
        extra = tracemalloc.get_traced_memory()[1] / 1e6
        print(f"{len(many):,} in {time.perf_counter() - start:.1f} s, with {extra:.0f} MB beyond the input")


if __name__ == "__main__":
    main(*sys.argv[1:])
