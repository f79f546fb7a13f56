"""What every executor promises, and what the local workers must not do to their caller."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import wait
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from tasks import act, open_workspace

from automl.execution.jobs import Job, Resources, Status
from automl.execution.local import LocalExecutor
from automl.execution.local_worker import SPECTRA_FILE
from automl.execution.ray_executor import RayExecutor


@pytest.fixture(params=["local", "ray"])
def executor(request):
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        np.save(Path(folder, SPECTRA_FILE), np.ones((3, 2)))
        kind = LocalExecutor if request.param == "local" else partial(RayExecutor, head_start=False)
        with closing(kind(Path(folder), open_workspace, Resources(workers=2))) as executor:
            yield executor


def submit(executor, action, **options):
    return executor.submit(Job(partial(act, action), **options))


def test_each_future_gets_its_own_result_whatever_its_neighbours_do(executor):
    actions = [1, 2, "die", 3, "raise", 4, "hang", 5]
    results = [future.result(120) for future in [submit(executor, action, limit_seconds=2) for action in actions]]
    assert [result.value and result.value["answer"] for result in results] == [6, 12, None, 18, None, 24, None, 30]
    assert [(result.status, result.message) for result in results[2::2]] == [
        (Status.FAILED, "its worker died"),
        (Status.FAILED, "RuntimeError: on purpose"),
        (Status.STOPPED, "it hung, so its worker was ended"),
    ]
    assert os.getpid() not in {result.value["process"] for result in results if result.value}


def test_cancelled_jobs_make_room_and_idle_workers_stay(executor):
    wait([submit(executor, 1, network=True) for _ in range(4)], 120)
    stuck = [submit(executor, "hang", expected_seconds=100) for _ in range(5)]
    time.sleep(1)
    executor.cancel_all()
    assert all(future.cancelled() for future in stuck)
    processes = set()
    for _ in range(4):
        futures = [submit(executor, "nap", expected_seconds=100) for _ in range(4)]
        processes |= {future.result(60).value["process"] for future in futures}
        time.sleep(0.5)
    assert len(processes) <= 2


@pytest.mark.parametrize("executor", ["local"], indirect=True)
def test_a_worker_keeps_a_large_cache(executor):
    futures = [submit(executor, action, expected_seconds=1) for action in [1, 1, "hoard", "hoard"] + ["nap"] * 20]
    assert len({future.result(60).value["process"] for future in futures}) <= 2


SCRIPT = """
import multiprocessing
import numpy as np
from joblib import Parallel, delayed
import automl

def search(seed):
    x = np.random.default_rng(seed).normal(size=(30, 8))
    return automl.search(x, x[:, 0], trials=2, executor="local", workers=1).summary["trials"]

print("ran", search(0), Parallel(2)(map(delayed(search), [1, 2])))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print("pool", pool.map(search, [3]))
"""


def test_a_script_needs_no_main_guard_and_may_search_inside_its_own_pools(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "elsewhere/script.py"], capture_output=True, text=True, timeout=200)
    assert (done.stdout, done.stderr) == ("ran 2 [2, 2]\npool [2]\n", "")


def test_closing_never_waits_for_a_worker_that_has_not_read_its_data(tmp_path):
    np.save(tmp_path / SPECTRA_FILE, np.ones((3, 2)))
    # Far more than a pipe holds.
    bulky = partial(open_workspace, np.ones(2_000_000))
    for pause in (0, 0.02, 0.1):
        executor = LocalExecutor(tmp_path, bulky, Resources(workers=2))
        future = submit(executor, 1)
        time.sleep(pause)
        (closer := threading.Thread(target=executor.close, daemon=True)).start()
        closer.join(60)
        assert not closer.is_alive()
        assert future.done()
