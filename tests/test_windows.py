"""What differs on Windows, as far as it can be imitated."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import command, graded, run

from automl import processes
from automl.execution.ray_executor import ray_environment
from automl.writing import write_json

WITHOUT_POSIX = """
import os
del os.setsid, os.killpg
def refuse(*_, **__):
    raise OSError(1314, "A required privilege is not held by the client")
os.symlink = refuse
"""


def test_ctrl_c_to_the_whole_console_spares_the_workers(csv, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(WITHOUT_POSIX)
    words = command(
        "search", "--task", "regression", "--data", csv, "--executor", "local", "--space", "linear", "--out", "run"
    )
    env, journal = os.environ | {"PYTHONPATH": str(tmp_path / "site")}, Path("run/trials.jsonl")
    with subprocess.Popen(words, env=env, start_new_session=True, stdout=subprocess.DEVNULL) as search:
        while search.poll() is None and not (journal.exists() and len(journal.read_text().splitlines()) > 40):
            time.sleep(0.1)
        os.killpg(search.pid, signal.SIGINT)
    assert search.returncode == 0
    assert json.loads(Path("run/summary.json").read_text())["warnings"] == [
        "Interrupted: the model is the best of the trials up to then."
    ]


def test_helpers_get_a_process_group_of_their_own(monkeypatch, tmp_path):
    def refuse(*_, creationflags, **__):
        raise OSError(f"flags {creationflags}")

    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(subprocess, "Popen", refuse)
    with pytest.raises(OSError, match="flags 512"):
        processes.Child("automl.tracking.mirror", tmp_path)


def test_a_clusters_token_is_passed_on_without_a_link(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (token := tmp_path / ".ray/auth_token").parent.mkdir()
    token.write_text("secret")
    token.chmod(0o600)
    (private := tmp_path / "private").mkdir()
    ray_environment(private, "127.0.0.1:6379")
    copy = private / ".ray/auth_token"
    assert (copy.read_text(), copy.is_symlink(), copy.stat().st_mode & 0o777) == ("secret", False, 0o600)


def test_a_file_that_is_open_elsewhere_is_named_and_kept(monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Access is denied")

    write_json(Path("out.json"), "old")
    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError, match=r"out\.json cannot be replaced\. Close it"):
        write_json(Path("out.json"), "new")
    assert [path.read_text() for path in Path().iterdir()] == ['"old"\n']


def test_no_command_depends_on_the_local_code_page(flour):
    env = {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": "always::EncodingWarning"}
    graded(flour, ("niedrig", "中", "größer")).to_csv("my data.csv", index=False)
    commands = [
        ["search", "--task", "classification", "--trials", 2, "--executor", "inline", "--no-track", "--out", "run"],
        ["predict", "run", "--out", "out.csv"],
        ["evaluate", "run", "--out", "checked"],
        ["monitor", "run", "--out", "charts.html"],
    ]
    for words in commands:
        done = subprocess.run(command(*words, "--data", "my data.csv"), env=os.environ | env, capture_output=True)
        assert done.returncode == 0, done.stderr
        assert not [
            line for line in done.stderr.splitlines() if b"EncodingWarning" in line and b"site-packages" not in line
        ]
    assert "中" in Path("out.csv").read_text("utf-8")
    assert "Wrote" in run("plugins", "new", "base", "mine", env=env)
