import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import graded, quick, rmse, run, spectra_of

import automl
from automl import UserError, refit, transfer
from automl.api.reading import load_table
from automl.processes import kill_descendants


def on_second_instrument(frame):
    x = spectra_of(frame)
    shifted = 0.8 * x.to_numpy() + 0.2 * np.column_stack([x.iloc[:, 1:], x.iloc[:, -1]])
    return frame.assign(**dict(zip(x.columns, (1.05 * shifted + 0.02 * np.sin(np.arange(60) / 6)).T, strict=True)))


def test_transfer_with_paired_samples(model, saved, new_flour):
    second = on_second_instrument(new_flour)
    new_flour[:20].to_csv("old.csv", index=False)
    second[:20][::-1].drop(columns=["protein", "moisture"]).to_csv("new.csv", index=False)
    assert "paired by 'sample'" in run(
        "transfer", saved, "--data", "new.csv", "--paired", "old.csv", "--out", "second.automl"
    )
    moved, rest = automl.load("second.automl"), second[20:]
    before, after = model.predict_frame(rest), moved.predict_frame(rest)
    assert (
        rmse(after.protein, rest.protein)
        < 1.5 * rmse(model.predict(new_flour)[:, 0], new_flour.protein)
        < rmse(before.protein, rest.protein)
    )
    assert before.in_domain.mean() < 0.2 < 0.9 < after.in_domain.mean()
    assert moved.estimate["protein"]["rmse"] > model.estimate["protein"]["rmse"]
    assert rest.protein.between(after.protein_low, after.protein_high).mean() > 0.8
    assert not moved.predict_frame(np.linspace(0, 1, 60)).in_domain[0]
    unnamed = transfer(model, load_table(spectra_of(second[:20])), load_table(spectra_of(new_flour[:20])))
    assert "row order" in unnamed.summary["transfer"]["notes"][0]


def test_transfer_by_slope_and_bias(model, new_flour):
    other_lab = new_flour.assign(protein=1.2 * new_flour.protein + 1)
    moved = transfer(model, load_table(other_lab[:15]))
    assert "slope and bias" in moved.summary["transfer"]["method"]
    assert rmse(moved.predict(other_lab)[:, 0], other_lab.protein) < 0.2
    with pytest.raises(UserError, match="--paired"):
        transfer(model, load_table(spectra_of(new_flour)))


def test_refit_keeps_the_recipe_and_learns_the_new_samples(model, saved, csv, new_flour):
    second = on_second_instrument(new_flour).assign(sample=[f"N{i}" for i in range(150)])
    second[:50].to_csv("new.csv", index=False, sep=";", decimal=",")
    shown = run("refit", saved, "--data", csv, "new.csv", "--out", "renewed.automl")
    assert "150 rows, 100 of them old" in shown
    assert f"RMSEP {rmse(model.predict(second[:50])[:, 0], second.protein[:50]):.4g}" in shown
    renewed = automl.load("renewed.automl")
    assert [m["name"] for m in renewed.summary["blend"]["protein"]] == [
        m["name"] for m in model.summary["blend"]["protein"]
    ]
    found = renewed.predict_frame(second[50:])
    assert rmse(found.protein, second.protein[50:]) < 0.5 * rmse(model.predict(second[50:])[:, 0], second.protein[50:])
    assert found.in_domain.mean() > 0.85
    assert "exists already" in run("refit", saved, "--data", csv, "--out", saved, code=2)


def test_refit_keeps_excluded_samples_out(flour):
    summary = refit(quick(flour, exclude="S001"), [load_table(flour)]).summary
    assert (summary["rows"], summary["refit"]["before"]) == (98, None)


def test_refit_takes_a_new_class(flour, new_flour):
    model = quick(graded(flour, ("low", "high", "high")), task="classification")
    renewed = refit(model, [load_table(graded(new_flour))])
    assert renewed.classes == ["high", "low", "mid"]
    assert (renewed.predict(flour) == graded(flour).grade).mean() > 0.8


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(words, port, ready):
    server = subprocess.Popen([sys.executable, "-m", *words, "--port", str(port)])
    try:
        for _ in range(300):
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}{ready}", timeout=5).close()
                break
            except OSError:
                time.sleep(0.3)
        yield f"http://127.0.0.1:{port}"
    finally:
        kill_descendants(server.pid, including=True)
        server.wait()


def test_mlflow_serves_the_same_numbers(model, saved, new_flour, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    run("export", saved, "--format", "mlflow", "--out", "served")
    assert "signature" in Path("served/MLmodel").read_text()
    assert not list(Path("served").rglob("*.pkl"))
    with serving(
        ["mlflow", "models", "serve", "-m", "served", "--env-manager", "local"], free_port(), "/ping"
    ) as address:
        body = json.dumps(
            {
                "dataframe_split": new_flour[:5]
                .rename(columns=lambda name: f"{name} nm" if name[0].isdigit() else name)
                .iloc[:, ::-1]
                .to_dict("split")
            }
        ).encode()
        request = urllib.request.Request(f"{address}/invocations", body, {"Content-Type": "application/json"})
        answer = pd.DataFrame(json.load(urllib.request.urlopen(request))["predictions"])
    np.testing.assert_allclose(answer[["protein", "moisture"]], model.predict(new_flour[:5]), rtol=1e-9)
    assert answer["sample"].tolist() == new_flour["sample"][:5].tolist()
