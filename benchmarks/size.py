"""Time a default search, and sample the memory of all its processes together.

python benchmarks/size.py TRAIN.csv TEST.csv SECONDS
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil


def measured(*words, folder):
    """Seconds, and the peak of the summed proportional set sizes in GB, which counts shared memory once."""
    start, peak = time.monotonic(), 0
    process = psutil.Popen([sys.executable, "-m", "automl", *map(str, words)], cwd=folder, stdout=sys.stderr)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)]))
        with contextlib.suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            process.wait(0.5)
    if process.returncode:
        raise SystemExit(process.returncode)
    return round(time.monotonic() - start, 1), round(peak / 1e9, 2)


def main(train, test, seconds, keep=None):
    train, test = Path(train).resolve(), Path(test).resolve()
    with contextlib.nullcontext(keep) if keep else tempfile.TemporaryDirectory() as folder:
        search = measured(
            "search", "--task", "regression", "--data", train, "--time", seconds, "--out", "run", folder=folder
        )
        predict = measured("predict", "run", "--data", test, "--out", "out.csv", folder=folder)
        summary = json.loads(Path(folder, "run/summary.json").read_text())
        lines = [json.loads(line) for line in Path(folder, "run/trials.jsonl").read_text().splitlines()]
        targets = summary["targets"]
        errors = pd.read_csv(Path(folder, "out.csv"))[targets] - pd.read_csv(test, usecols=targets)
    figures = {"rows": summary["rows"], "channels": summary["channels"], "trials": len(lines)}
    figures |= {
        "search_s_gb": search,
        "predict_s_gb": predict,
        "mae": round(float(np.abs(errors.to_numpy()).mean()), 4),
    }
    print(json.dumps(figures | {"trial_seconds": round(sum(line["seconds"] for line in lines), 1)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
