"""What Ray and MLflow cost a small search: its trials with both, beside those with neither.

python benchmarks/overhead.py examples/spectra.csv --seeds 3 --time 60

`automl` must be on PATH. Each search makes a new MLflow store.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path


def trials(data, *words):
    with tempfile.TemporaryDirectory() as folder:
        search = ["automl", "search", "--task", "regression", "--data", data.resolve(), "--out", "run"]
        subprocess.run([*search, *map(str, words)], cwd=folder, check=True, capture_output=True)
        return json.loads(Path(folder, "run/summary.json").read_text())["trials"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time", type=float, default=60)
    arguments = parser.parse_args()
    print("| Seed | Ray and MLflow | `--executor local --no-track` | Share |\n" + "| --- " * 4 + "|")
    for seed in range(arguments.seeds):
        common = ["--seed", seed, "--time", arguments.time]
        both, neither = (
            trials(arguments.data, *common),
            trials(arguments.data, *common, "--executor", "local", "--no-track"),
        )
        print(f"| {seed} | {both:,} | {neither:,} | {both / neither:.0%} |", flush=True)


if __name__ == "__main__":
    main()
