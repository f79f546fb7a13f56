"""Real Ray, real MLflow and real signals."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import command, quick, run
from test_plugins import install, template

import automl
from automl.execution.crew import usable_gpus
from automl.execution.jobs import Resources
from automl.execution.ray_executor import ray_environment
from automl.processes import kill_descendants

FAULTY = """
import os, time
import numpy as np
from automl.plugin import Base, Choice, hookimpl

def fit(data, fault):
    if fault == "raise":
        raise RuntimeError("broken on purpose")
    if fault == "die":
        os._exit(1)
    if fault == "hang":
        time.sleep(1000)
    return {"y": data.y.mean(axis=0) * (np.nan if fault == "nan" else 1)}

@hookimpl
def automl_base():
    return Base("faulty", "Fails", parameters={"fault": Choice(["raise", "nan", "die", "hang"])},
                fit=fit, predict=lambda state, x: np.tile(state["y"], (len(x), 1)))
"""


def search(csv, *words):
    return ["search", "--task", "regression", "--data", csv, "--out", "run", *words]


def lines():
    path = Path("run/trials.jsonl")
    return [json.loads(line) for line in path.read_text().rpartition("\n")[0].splitlines()] if path.exists() else []


def summary():
    return json.loads(Path("run/summary.json").read_text())


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.1)
    return found


def start(*words, **options):
    return subprocess.Popen(command(*words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def gone(processes):
    return not [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


def runs_in(folder):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    found = client.search_runs(["1"])
    return (
        client,
        [r for r in found if "mlflow.parentRunId" not in r.data.tags],
        [r for r in found if "mlflow.parentRunId" in r.data.tags],
    )


def test_ray_runs_the_trials_quietly_on_loopback_and_mlflow_has_them(csv, tmp_path):
    tracing = (
        ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmsg,sendmmsg", "-o", "trace"]
        if shutil.which("strace")
        else []
    )
    assert tracing or not os.environ.get("CI")
    (long := tmp_path / ("long" * 30)).mkdir()
    words = command(*search(csv, "--trials", 5, "--executor", "ray"))
    done = subprocess.run(
        [*tracing, *words], capture_output=True, text=True, env=os.environ | {"TMPDIR": str(long)}, timeout=200
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not re.search("INFO|WARNING|not available", done.stdout)
    assert summary()["executor"] == "ray"
    assert [("worker" in line, line["status"]) for line in lines()] == [(True, "ok")] * 5
    if tracing:
        addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', Path("trace").read_text()))
        assert "127.0.0.1" in addresses
        assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    client, (parent,), children = runs_in(tmp_path)
    assert parent.data.metrics["protein.rmse"] == summary()["estimate"]["protein"]["rmse"]
    assert {file.path for file in client.list_artifacts(parent.info.run_id)} == {
        "model.automl",
        "summary.json",
        "report.html",
        "held_out.csv",
    }
    first = next(child for child in children if child.info.run_name == "1: pls")
    assert (len(children), first.data.params["model"], first.data.metrics["loss"]) == (5, "pls", pytest.approx(1))


@pytest.mark.parametrize("executor", ["local", "ray"])
def test_a_faulty_trial_is_recorded_and_the_search_goes_on(executor, csv, space):
    Path("faulty.py").write_text(FAULTY)
    source = space("models: [faulty, ridge]\ntransforms: []")
    run(
        *search(
            csv,
            "--plugin",
            "faulty.py",
            "--space",
            source,
            "--trials",
            5,
            "--trial-time",
            2,
            "--executor",
            executor,
            "--no-track",
        )
    )
    statuses = {line["candidate"].get("fault"): line["status"] for line in lines()}
    assert statuses == {"raise": "failed", "nan": "failed", "die": "failed", "hang": "stopped", None: "ok"}
    assert (summary()["families"], summary()["executor"]) == ({"ridge": 1}, executor)


def test_if_every_trial_fails_the_command_says_why(csv, space):
    Path("faulty.py").write_text(FAULTY)
    source = space("models: {faulty: {fault: raise}}")
    assert "broken on purpose" in run(
        *search(csv, "--plugin", "faulty.py", "--space", source, "--trials", 2, "--no-track"), code=2
    )


def test_a_network_that_is_cut_short_does_not_compete(csv, space):
    source = space(
        "transforms: []\nmodels: [ridge, network]\nportfolio: [{models: [ridge, {network: {epochs: 100000}}]}]"
    )
    model = quick(csv, space=source, trials=2, trial_time=1, out="run")
    assert [line["status"] for line in lines()] == ["ok", "stopped"]
    assert {member.candidate["model"] for member in model.members} == {"ridge"}


ALTERNATING = """
transforms: []
models: [ridge, network]
portfolio:
  - views: [[], [snv], [msc], [detrend]]
    models: [{network: {epochs: 2}}, ridge]
"""


@pytest.mark.parametrize(("workers", "share"), [(2, ()), (2, ("--gpus-per-trial", 1))])
def test_workers_stay_alive_between_networks_and_other_models(csv, space, workers, share):
    options = ["--trials", 8, "--executor", "ray", "--workers", workers, "--gpus", 1, *share, "--no-track"]
    run(*search(csv, "--space", space(ALTERNATING), *options))
    assert [line["status"] for line in lines()] == ["ok"] * 8
    assert len({line["worker"]["process"] for line in lines()}) <= workers
    assert all(line["worker"]["gpus"] == ["0"] for line in lines() if line["candidate"]["model"] == "network")


def test_only_gpus_that_torch_can_use_are_counted(monkeypatch):
    import torch

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert usable_gpus(Resources(workers=2), seen_by_ray=1) == 0
    assert usable_gpus(Resources(workers=2, ray_address="head:6379"), seen_by_ray=3) == 3
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert usable_gpus(Resources(workers=2), seen_by_ray=2) == 2
    assert usable_gpus(Resources(workers=2, gpus_per_trial=0), seen_by_ray=2) == 0


def test_ctrl_c_finishes_with_the_best_so_far(csv):
    process = start(*search(csv, "--time", 600, "--no-track"), start_new_session=True)
    wait_until(lambda: any("worker" in line for line in lines()))
    helpers = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    assert "Interrupted" in process.communicate(timeout=120)[0]
    assert process.returncode == 0
    assert automl.load("run").estimate["protein"]["r2"] > 0.9
    wait_until(lambda: gone(helpers), 10)


def test_after_sigkill_nothing_is_left_and_resume_loses_and_repeats_nothing(csv, flour):
    process = start(*search(csv, "--time", 600, "--space", "linear"))
    wait_until(lambda: any("worker" in line for line in lines()))
    assert "Another search" in run(*search(csv, "--resume", "--space", "linear"), code=2)
    helpers = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    wait_until(lambda: gone(helpers), 20)
    before = lines()
    with Path("run/trials.jsonl").open("a") as journal:
        journal.write('{"number": 99999, "sta')
    flour.assign(protein=flour.protein + 1).to_csv("changed.csv", index=False)
    assert "data has changed" in run(*search("changed.csv", "--resume", "--space", "linear"), code=2)
    run(*search(csv, "--resume", "--space", "linear", "--trials", len(before) + 5, "--executor", "local", "--no-track"))
    assert lines()[: len(before)] == before
    assert len({json.dumps(line["candidate"]) for line in lines()}) == len(before) + 5 == summary()["trials"]


def test_one_worker_gives_the_same_model_on_every_executor(csv):
    found = [
        quick(csv, executor=executor, workers=1, trials=6, driver="random", space="linear").predict(csv)
        for executor in ("inline", "local", "ray")
    ]
    np.testing.assert_allclose(found[0], found[1], rtol=1e-6)
    np.testing.assert_array_equal(found[1], found[2])


def test_without_ray_the_local_executor_takes_over(csv, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/ray.py").write_text("raise ImportError('no Ray here')")
    shown = run(
        *search(csv, "--trials", 3, "--executor", "ray", "--no-track"), env={"PYTHONPATH": str(tmp_path / "site")}
    )
    assert "Ray is not available (ImportError: no Ray here)" in shown
    assert (summary()["executor"], summary()["trials"]) == ("local", 3)


def test_a_stalled_mlflow_server_does_not_cost_the_model(csv):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        shown = run(
            *search(csv, "--time", 4), env={"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        )
    assert "MLflow has only part" in shown
    assert automl.load("run").targets == ["protein", "moisture"]


def test_two_searches_start_together_on_a_new_store(csv, tmp_path):
    processes = [
        start("search", "--task", "regression", "--data", csv, "--trials", 2, "--workers", 1) for _ in range(2)
    ]
    assert ["MLflow" in process.communicate()[0] for process in processes] == [False, False]
    _, parents, children = runs_in(tmp_path)
    assert ([parent.info.status for parent in parents], len(children), len(list(Path("runs").iterdir()))) == (
        ["FINISHED"] * 2,
        4,
        2,
    )


def test_the_callers_mlflow_run_and_environment_are_left_alone(flour, tmp_path):
    import mlflow
    import threadpoolctl  # noqa: F401  It sets a variable of its own on import, whoever imports it.

    mlflow.set_tracking_uri(f"sqlite:///{tmp_path}/theirs.db")
    with mlflow.start_run() as theirs:
        before = dict(os.environ)
        quick(flour, executor="local", out="run", track=True, trials=2)
        assert mlflow.active_run().info.run_id == theirs.info.run_id
        assert dict(os.environ) == before
    mlflow.set_tracking_uri(None)
    assert "ray" not in sys.modules


TWO_NODES = """
import time
from ray.cluster_utils import Cluster

small = {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args=small | {"include_dashboard": False})
nodes = [cluster.head_node, cluster.add_node(wait=False, **small)]
print(cluster.address, *(node.all_processes["raylet"][0].process.pid for node in nodes), flush=True)
time.sleep(600)
"""


@pytest.fixture
def cluster():
    """Two Ray nodes on loopback, with their own folder and plugins: the address, their home, their processes."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        env = (
            os.environ
            | ray_environment(Path(folder))
            | {"RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9", "RAY_TMPDIR": folder}
        )
        with subprocess.Popen(
            [sys.executable, "-c", TWO_NODES], env=env, cwd=folder, stdout=subprocess.PIPE, text=True
        ) as host:
            try:
                address, *pids = host.stdout.readline().split()
                yield address, folder, [psutil.Process(int(pid)) for pid in pids]
            finally:
                kill_descendants(host.pid, including=True)


def test_a_cluster_loses_a_node_and_lacks_a_plugin(cluster, csv, space, tmp_path):
    address, home, nodes = cluster
    install(tmp_path / "site", "only-here", template("base", "near"))
    source = space("models: [kernel, near]\nportfolio: [{models: [near]}]")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HOME": home, "RAY_AUTH_MODE": "token"}
    process = start(*search(csv, "--ray-address", address, "--space", source, "--trials", 5000, "--no-track"), env=env)
    wait_until(lambda: len({line["worker"]["node"] for line in lines() if "worker" in line}) == 2)
    kill_descendants(nodes[1].pid, including=True)
    count = len(lines())
    wait_until(lambda: len(lines()) > count + 15)
    process.send_signal(signal.SIGINT)
    shown = process.communicate(timeout=120)[0]
    assert (process.returncode, summary()["executor"]) == (0, "ray")
    assert "'near' is missing on this worker: install only-here" in shown
    assert not gone(nodes[:1])
