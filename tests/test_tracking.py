"""MLflow's store survives what a search does, and the mirror survives what a store does."""

import http.server
import json
import os
import re
import signal
import sqlite3
import subprocess
import threading
import time
import urllib.error
import urllib.request
from collections import deque
from contextlib import closing
from pathlib import Path

import pytest
from conftest import command, run
from test_maintenance import free_port, serving

from automl.tracking.mirror import Mirror
from automl.tracking.records import MetricPoint, SearchBegun, TrialRun


def search(csv):
    return ["search", "--task", "regression", "--data", csv, "--trials", 3, "--workers", 1]


def statuses(file):
    with closing(sqlite3.connect(file)) as database:
        return [status for (status,) in database.execute("SELECT status FROM runs")]


def test_a_search_that_is_killed_while_the_store_is_made_leaves_none(csv, tmp_path):
    with subprocess.Popen(command(*search(csv)), stdout=subprocess.DEVNULL) as process:
        being_made = []
        while not being_made and process.poll() is None:
            time.sleep(0.005)
            folders = [Path(child.cmdline()[-1]) for child in mirrors(process.pid)]
            being_made = [folder for folder in folders if (folder / "mlflow.db").exists()]
        for child in mirrors(process.pid):
            child.kill()
        process.kill()
    assert being_made
    assert not Path("mlflow.db").exists()
    assert "MLflow" not in run(*search(csv))
    assert statuses("mlflow.db") == ["FINISHED"] * 4


def mirrors(pid):
    import psutil

    found = []
    for child in psutil.Process(pid).children():
        try:
            found += [child] * ("automl.tracking.mirror" in child.cmdline())
        except psutil.Error:
            continue
    return found


def test_a_store_that_was_left_half_made_is_made_anew(csv):
    import sqlalchemy
    from mlflow.store.tracking.dbmodels.initial_models import Base

    Base.metadata.create_all(engine := sqlalchemy.create_engine(f"sqlite:///{Path.cwd()}/mlflow.db"))
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE _alembic_tmp_metrics (key TEXT)")
    assert "MLflow" not in run(*search(csv))
    assert "MLflow" not in run(*search(csv))
    assert statuses("mlflow.db") == ["FINISHED"] * 8


@pytest.mark.parametrize("name", ["why?", "a%20b#1"])
def test_the_store_is_in_the_working_folder_whatever_its_name(name, csv, tmp_path):
    (folder := tmp_path / "parent" / name).mkdir(parents=True)
    assert "MLflow" not in run(*search(csv), cwd=folder)
    assert list((tmp_path / "parent").iterdir()) == [folder]
    assert statuses(folder / "mlflow.db") == ["FINISHED"] * 4
    assert len(list((folder / "mlartifacts").rglob("model.automl"))) == 1


def test_runs_written_in_bulk_are_those_that_mlflows_client_writes(tmp_path, monkeypatch):
    from mlflow import MlflowClient

    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/store.db")
    (scratch := tmp_path / "scratch").mkdir()
    mirror = Mirror(scratch, tell=lambda receipt: None)
    mirror.begin(SearchBegun(name="search", parameters={}))
    curve = [MetricPoint("loss", 0.5), MetricPoint("curve", 2.0, 1), MetricPoint("curve", 3.0, 2)]
    trial = TrialRun(
        name="1: it's", status="KILLED", started_ms=5, ended_ms=9, tags={"a": "b"}, parameters={"c": "d"}, metrics=curve
    )
    mirror.write_trials(deque([trial]))
    assert mirror._bulk
    mirror._bulk = None
    mirror.write_trials(deque([trial]))
    client, found = MlflowClient(uri), []
    for child in client.search_runs(["1"], "metrics.curve > 2 and params.c = 'd'"):
        history = [(point.step, point.value) for point in client.get_metric_history(child.info.run_id, "curve")]
        found.append((str(child.to_dictionary()).replace(child.info.run_id, ""), history))
    assert len(found) == 2
    assert found[0] == found[1]


class Flaky(http.server.BaseHTTPRequestHandler):
    """Passes requests on to a real server, but answers the first three of each kind with 503."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(kind := self.path.partition("?")[0].rpartition("/")[2])
        status, answer = 503, b"busy"
        if self.server.seen.count(kind) > 3:
            headers = {"Content-Type": self.headers.get("Content-Type", "application/octet-stream")}
            request = urllib.request.Request(self.server.real + self.path, body or None, headers, method=self.command)
            try:
                reply = urllib.request.urlopen(request)
            except urllib.error.HTTPError as error:
                reply = error
            status, answer = reply.status, reply.read()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *_):
        pass


def test_a_server_that_is_busy_now_and_then_still_gets_everything(csv, monkeypatch):
    monkeypatch.setitem(os.environ, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    words = ["mlflow", "server", "--backend-store-uri", "sqlite:///server.db", "--host", "127.0.0.1", "--workers", "1"]
    with serving(words, free_port(), "/health") as real, http.server.HTTPServer(("127.0.0.1", 0), Flaky) as proxy:
        proxy.real, proxy.seen = real, []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        shown = run(*search(csv), env={"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{proxy.server_port}"})
        proxy.shutdown()
    assert "MLflow" not in shown
    assert f"Trials: http://127.0.0.1:{proxy.server_port}/#/experiments/1/runs?" in shown
    assert statuses("server.db") == ["FINISHED"] * 4
    assert len(list(Path().glob("mlartifacts/**/model.automl"))) == 1


def test_the_links_open_the_runs_and_one_searchs_trials_and_sigterm_ends_the_server(csv, browser, space):
    import psutil

    assert "no MLflow store" in run("ui", code=2)
    older = run("search", "--task", "regression", "--data", csv, "--trials", 5, "--out", "older")
    hybrids = "portfolio: [{models: [{residual: {nonlinear: &n {network: {epochs: 9}}}}, {cluster: {local: *n}}]}]"
    run(
        "search",
        "--task",
        "regression",
        "--data",
        csv,
        "--trials",
        2,
        "--space",
        space(f"models: [residual, cluster]\n{hybrids}"),
    )
    with closing(sqlite3.connect("mlflow.db")) as database:
        assert (
            len(database.execute("SELECT DISTINCT run_uuid FROM metrics WHERE key = 'validation_loss'").fetchall()) == 2
        )

    port = free_port()
    with subprocess.Popen(command("ui", "--no-browser", "--port", port), stdout=subprocess.PIPE, text=True) as ui:
        try:
            page = browser.new_page()
            page.goto(re.search(r"http\S+", ui.stdout.readline())[0])
            page.get_by_text("flour: protein, moisture").first.click(timeout=60_000)
            page.get_by_text("protein.rmse").first.wait_for()
            page.get_by_role("tab", name="Artifacts").click()
            page.get_by_text("report.html").first.click()
            page.frame_locator("iframe").locator(".chart .main-svg").first.wait_for()

            page = browser.new_page()
            page.goto(re.search(r"Trials.*(http\S+)", older)[1].replace(":5000", f":{port}"))
            names = page.get_by_role("link", name=re.compile(r"^\d+: "))
            names.first.wait_for(timeout=60_000)
            shown = sorted((link.bounding_box()["y"], int(link.inner_text().split(":")[0])) for link in names.all())
            trials = map(json.loads, Path("older/trials.jsonl").read_text().splitlines())
            assert [number for _, number in shown] == [
                own["number"] for own in sorted(trials, key=lambda own: own["loss"])
            ]
            servers = psutil.Process(ui.pid).children(recursive=True)
        finally:
            ui.send_signal(signal.SIGTERM)
    assert servers
    assert all(own.status() == psutil.STATUS_ZOMBIE for own in psutil.wait_procs(servers, 5)[1])
