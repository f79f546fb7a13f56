"""Wrong lab values and bad scans are found, told apart, listed and given no weight."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import quick, rmse, run
from hypothesis import given
from hypothesis import strategies as st
from simulate_spectra import simulate

from automl import UserError, refit
from automl.api.reading import load_table
from automl.data.prepare import DataOptions, prepare
from automl.selection import leave_one_out, screening


def screened(frame, **options):
    return screening.screen(prepare(load_table(frame), DataOptions(**options))).data


def with_slips(frame):
    """One value has lost its decimal mark, and the highest and the lowest have changed places."""
    rows, frame = [5, frame.protein.idxmin(), frame.protein.idxmax()], frame.copy()
    frame.loc[rows, "protein"] = frame.protein[[rows[0], rows[2], rows[1]]].to_numpy() * [10, 1, 1]
    return frame, rows


@given(st.integers(0, 50), st.integers(0, 4))
def test_closed_form_residuals_are_those_of_refitting(seed, left_out):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(23, 6)), rng.normal(size=23)
    y[7] = np.nan
    path = leave_one_out.RidgePath(leave_one_out.kernels(x[:20], lambda rows: rows)[0], y[:20])
    further = path.further_residuals(12, np.arange(left_out), path.kernel.extend(x[20:]), y[20:])
    found = np.append(path.residuals(12, np.arange(left_out)).plain, further.plain)
    penalty = leave_one_out._PENALTIES[12] * ((x[:20] - x[:20].mean(axis=0)) ** 2).sum() / 20
    for row in (0, 10, 21):
        used = np.setdiff1d(np.arange(20), [*range(left_out), 7, row])
        centred, level = x[used] - x[used].mean(axis=0), y[used].mean()
        slopes = np.linalg.solve(centred.T @ centred + penalty * np.eye(6), centred.T @ (y[used] - level))
        assert found[row] == pytest.approx(y[row] - level - (x[row] - x[used].mean(axis=0)) @ slopes, abs=1e-7)


def test_three_per_cent_of_wrong_values_cost_under_ten_per_cent():
    ratios = {True: [], False: []}
    for seed in range(6):
        frame = simulate(samples=400, scans=1, channels=60, seed=seed).drop(columns="moisture")
        (wrong, rows), new = with_slips(frame[:100]), frame[100:]
        clean = rmse(quick(frame[:100]).predict(new), new.protein)
        for robust, own in ratios.items():
            model = quick(wrong, robust=robust)
            own.append(rmse(model.predict(new), new.protein) / clean)
            listed = {value["id"] for value in model.summary.get("set_aside", ())}
            assert listed == (set(frame["sample"][rows]) if robust else set())
    assert np.mean(ratios[True]) < 1.1
    assert np.mean(ratios[False]) > 2


@pytest.mark.parametrize("samples", [25, 100])
def test_clean_data_and_noise_are_left_alone(samples):
    alarms = 0
    for seed in range(40):
        frame = simulate(samples=samples, scans=1, channels=60, seed=seed)
        data = screened(frame.assign(moisture=np.random.default_rng(seed).normal(12, 2, samples)))
        alarms += bool(data.set_aside) + any("Bad scans" in finding for finding in data.findings)
    assert alarms <= 6


def test_samples_beyond_those_that_are_fitted_are_judged_too(monkeypatch):
    monkeypatch.setattr(screening, "_FITTED_SAMPLES", 100)
    monkeypatch.setattr(screening, "_JUDGED_SAMPLES", 80)
    wrong, rows = with_slips(simulate(samples=300, scans=1, channels=60, seed=0))
    assert [value.row for value in screened(wrong).set_aside] == sorted(rows)


def test_nothing_is_hidden(new_flour):
    wrong, rows = with_slips(new_flour)
    wrong.to_csv("data.csv", index=False)
    search = [
        "search",
        "--task",
        "regression",
        "--data",
        "data.csv",
        "--trials",
        4,
        "--executor",
        "local",
        "--no-track",
    ]
    shown = run(*search, "--out", "run")
    summary, report = json.loads(Path("run/summary.json").read_text()), Path("run/report.html").read_text("utf-8")
    assert [(own["id"], own["target"], own["cause"]) for own in summary["set_aside"]] == [
        (name, "protein", "lab value") for name in wrong["sample"][sorted(rows)]
    ]
    assert all(name in shown and name in report for name in wrong["sample"][rows])
    assert summary["estimate"]["protein"]["rmse"] < 1 < 5 < summary["estimate_with_set_aside"]["protein"]["rmse"]
    assert "with the values that were given no weight: RMSE" in shown
    assert "used all the same" in run(*search, "--no-robust")


def test_inspect_tells_a_bad_scan_from_a_bad_lab_value(flour):
    frame = flour.copy()
    frame.iloc[5, 33] += 0.2
    frame.iloc[20, 3:] += np.random.default_rng(0).normal(0, 0.02, 60)
    frame.loc[frame["sample"] == "S030", "protein"] *= 10
    frame.to_csv("data.csv", index=False)
    lines = run("inspect", "--data", "data.csv").splitlines()
    scans, values = (next(line for line in lines if words in line) for words in ("Bad scans", "lab values of"))
    assert "S003#2 (spike), S011#1 (noise)." in scans
    assert "S030" in values and "S003" not in values and "S011" not in values


def test_a_resumed_search_keeps_its_trials_only_with_the_same_values(new_flour):
    wrong, _ = with_slips(new_flour)
    first = quick(wrong, out="run")
    assert quick(wrong, out="run", resume=True).name == first.name
    assert quick(wrong, out="run", resume=True, robust=False).estimate["protein"]["rmse"] > 5


def excluded(frame, *words):
    data = prepare(load_table(frame), DataOptions(exclude=words))
    return sorted(set(range(len(frame))) - set(frame.index[frame.iloc[:, -1].isin(data.x[:, -1])])), data


def test_exclude_names_scans_targets_and_reasons(flour):
    rows, data = excluded(flour, "S001, S002#2=cracked cup, twice", "S003:Moisture", "S004#1:protein")
    assert rows == [0, 1, 3]
    assert np.argwhere(np.isnan(data.y)).tolist() == [[1, 1], [2, 1], [3, 0]]
    assert "S002#2 (cracked cup, twice)" in " ".join(data.notes)
    for word, message in (("S001#3", "has 2 scans"), ("S001:fat", "Unknown target"), ("S999", "Unknown id")):
        with pytest.raises(UserError, match=message):
            excluded(flour, word)


@pytest.mark.parametrize("name", ["a,b", "12:30", "x=1", "lot#2"])
def test_an_id_with_a_separator_is_taken_whole(flour, name):
    frame = flour.replace({"S002": name})
    assert excluded(frame, name)[0] == [2, 3]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content", ["S001\r\n\r\nS002#2=fêlé\r\n", "ID;Scan;Target;Reason\nS001;;;\nS002;2;;fêlé\n;;;\n"]
)
def test_exclude_takes_a_file(flour, content, encoding):
    Path("out.txt").write_bytes(content.encode(encoding))
    rows, data = excluded(flour, "out.txt")
    assert (rows, data.exclusions[-1].reason) == ([0, 1, 3], "fêlé")


def test_exclusions_outlast_a_refit_and_cover_unreadable_values(flour):
    frame = flour.assign(moisture=flour.moisture.mask(flour["sample"] == "S003", 50.5))
    assert len(excluded(frame.astype({"moisture": object}).replace({50.5: "n.d."}), "S003:moisture")[1].x) == 100
    model = quick(frame, exclude=["S002#2=cracked cup", "S003:moisture=lab error"], trials=2)
    renewed = refit(refit(model, [load_table(frame)]), [load_table(frame), load_table(frame)])
    assert (renewed.summary["rows"], renewed.summary["excluded"]) == (99, model.summary["excluded"])
    assert [own["reason"] for own in renewed.summary["excluded"]] == ["cracked cup", "lab error"]
    assert "moisture is missing in 2 rows" in " ".join(renewed.summary["findings"])
    corrected = refit(model, [load_table(frame), load_table(flour)])
    assert "missing" not in " ".join(corrected.summary["findings"])
