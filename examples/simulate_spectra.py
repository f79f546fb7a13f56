"""Simulate near-infrared spectra of flour, with scatter, a non-linearity and replicate scans.

python examples/simulate_spectra.py examples/spectra.csv
"""

import sys

import numpy as np
import pandas as pd

# Centre and width in nm, and height, of each constituent's bands.
BANDS = {
    "protein": [(1510, 35, 0.9), (2055, 30, 1.2), (2180, 40, 1.1)],
    "moisture": [(1450, 50, 2.0), (1940, 45, 3.2)],
    "starch": [(1200, 50, 0.15), (1540, 90, 0.35), (2100, 70, 0.6), (2290, 50, 0.5)],
    "oil": [(1725, 20, 1.5), (2310, 18, 2.2)],
}


def simulate(samples=80, scans=2, channels=175, seed=0):
    rng = np.random.default_rng(seed)
    axis = np.linspace(1100, 2492, channels).round(1)
    percent = {
        "protein": rng.uniform(8, 16, samples),
        "moisture": rng.uniform(9, 15, samples),
        "oil": rng.uniform(1, 4, samples),
    }
    percent["starch"] = 98 - sum(percent.values())
    # Water's bands move with temperature.
    shift = {"moisture": rng.normal(0, 4, (samples, 1))}
    absorbance = sum(
        percent[name][:, None] / 100 * height * np.exp(-0.5 * ((axis - centre - shift.get(name, 0)) / width) ** 2)
        for name, bands in BANDS.items()
        for centre, width, height in bands
    )
    rows = samples * scans
    path = np.repeat(rng.normal(1.6, 0.2, (samples, 1)), scans, axis=0) + rng.normal(0, 0.04, (rows, 1))
    baseline = rng.normal(0.25, 0.04, (rows, 1)) + rng.normal(0, 0.02, (rows, 1)) * np.linspace(-1, 1, channels)
    ideal = np.repeat(absorbance, scans, axis=0) * path + baseline
    # Stray light flattens the high peaks.
    spectra = -np.log10(0.96 * 10**-ideal + 0.04) + rng.normal(0, 3e-4, ideal.shape)
    table = pd.DataFrame({"sample": [f"S{number + 1:03}" for number in range(samples)]})
    for name in ("protein", "moisture"):
        table[name] = (percent[name] + rng.normal(0, 0.04, samples)).round(2)
    table = table.loc[table.index.repeat(scans)].reset_index(drop=True)
    return table.join(pd.DataFrame(spectra.round(5), columns=[f"{value:g}" for value in axis]))


if __name__ == "__main__":
    simulate().to_csv(sys.argv[1], index=False)
