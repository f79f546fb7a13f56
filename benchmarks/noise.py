"""How much skill the default search claims where there is none: spectra with random targets.

python benchmarks/noise.py --samples 20 30 60 --seeds 20 --time 15

Even seeds have smooth spectra with noise on every channel, and odd seeds noise alone. `automl` must be on PATH.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

CHANNELS = 100


def random_study(samples, seed):
    rng, position = np.random.default_rng([samples, seed]), np.linspace(0, 1, CHANNELS)
    bands = np.exp(-0.5 * ((position - np.linspace(0, 1, 12)[:, None]) / 0.05) ** 2)
    smooth = 0 if seed % 2 else rng.normal(0, 0.03, (samples, len(bands))) @ bands
    spectra = 0.4 + 0.3 * position + bands[4] / 3 + smooth + rng.normal(0, 0.01, (samples, CHANNELS))
    frame = pd.DataFrame(spectra, columns=1100 + 10 * np.arange(CHANNELS))
    return frame.assign(value=rng.normal(10, 1, samples))


def claimed_r2(frame, seconds):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "data.csv"), index=False)
        words = ["--task", "regression", "--data", "data.csv", "--time", str(seconds), "--out", "run"]
        subprocess.run(["automl", "search", *words], cwd=folder, check=True, capture_output=True)
        summary = json.loads(Path(folder, "run/summary.json").read_text())
    return summary["estimate"]["value"]["r2"], summary["trials"], bool(summary.get("warnings"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="+", default=[20, 30, 60])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--time", type=float, default=15)
    arguments = parser.parse_args()
    print("| Samples | Mean R² | Highest R² | Mean trials | Warned |\n" + "| --- " * 5 + "|")
    for samples in arguments.samples:
        runs = [claimed_r2(random_study(samples, seed), arguments.time) for seed in range(arguments.seeds)]
        r2, trials, warned = np.array(runs).T
        figures = f"{r2.mean():.2f} | {r2.max():.2f} | {trials.mean():.0f} | {warned.sum():.0f} of {len(runs)}"
        print(f"| {samples} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
