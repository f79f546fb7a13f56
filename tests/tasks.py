"""Tasks for the executors' tests. Workers import this module, so it is kept light."""

import os
import time

import numpy as np


def open_workspace(x):
    return {"total": float(x.sum())}


def act(action, workspace, run):
    print("A plugin's chatter must not reach the terminal or the pipes.")
    if action == "die":
        os._exit(1)
    if action == "raise":
        raise RuntimeError("on purpose")
    if action == "hoard":
        workspace["cache"] = np.ones(50_000_000)
    time.sleep({"hang": 1000, "nap": 0.2}.get(action, 0))
    return {"answer": workspace["total"] * action if isinstance(action, int) else None, "process": os.getpid()}
