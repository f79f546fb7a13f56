"""`automl ui`."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from typing import Annotated
from urllib.parse import urlencode

from typer import Option

from automl.errors import UserError
from automl.tracking.links import UI_PORT, runs_address, server_address
from automl.tracking.store import QUIET_MLFLOW, experiment_name, sqlite_file, tracking_uri

_HOST = "127.0.0.1"
_POLL_SECONDS, _ANSWER_SECONDS = 0.2, 60
# MLflow's own, which every store has.
_DEFAULT_EXPERIMENT = "0"


def ui(
    port: Annotated[int, Option(help=f"On {_HOST}.")] = UI_PORT,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
) -> None:
    """Open the MLflow UI on the store that searches in this folder use."""
    import webbrowser

    from automl.processes import kill_descendants

    store = tracking_uri()
    if server_address():
        print(f"Searches are tracked on a server, which has its own UI: {server_address()}")
        return
    if (file := sqlite_file(store)) and not file.exists():
        raise UserError(f"There is no MLflow store at {file}. Run this in the folder where you ran the search.")
    if _is_listening(port):
        raise UserError(f"Port {port} is in use. Give another --port.")
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        # Each system has two of these. By default they would end us at once, and leave the server.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: sys.exit(0))
    options = {
        "backend-store-uri": store,
        "host": _HOST,
        "port": port,
        "workers": 1,
        "uvicorn-opts": "--log-level error",
    }
    quiet = QUIET_MLFLOW | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_LOGGING_LEVEL": "ERROR"}
    command = [sys.executable, "-m", "mlflow", "server", *(f"--{name}={value}" for name, value in options.items())]
    server = subprocess.Popen(command, env=os.environ | quiet, stdout=sys.stderr)
    try:
        while server.poll() is None and not _is_listening(port):
            time.sleep(_POLL_SECONDS)
        if server.poll() is not None:
            raise UserError("The MLflow server did not start.")
        address = runs_address(f"http://{_HOST}:{port}", _experiment_id(port))
        print(f"MLflow is at {address} (Ctrl-C stops it).", flush=True)
        if browser:
            webbrowser.open(address)
        # On Windows, a plain wait would not notice Ctrl-C.
        while server.poll() is None:
            time.sleep(_POLL_SECONDS)
    finally:
        kill_descendants(server.pid, including=True)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _experiment_id(port: int) -> str:
    from http.client import HTTPConnection

    connection = HTTPConnection(_HOST, port, timeout=_ANSWER_SECONDS)
    connection.request(
        "GET", f"/api/2.0/mlflow/experiments/get-by-name?{urlencode({'experiment_name': experiment_name()})}"
    )
    with connection.getresponse() as answer:
        return json.load(answer)["experiment"]["experiment_id"] if answer.status == 200 else _DEFAULT_EXPERIMENT
