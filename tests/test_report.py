import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import HOSTILE, graded, open_report, quick, rmse, run

import automl

SPACE = """
transforms: []
models: [pls, residual, cluster]
portfolio:
  - models:
      - residual: {linear: {pls: {components: 4}}, nonlinear: kernel}
      - cluster: {clusters: 2}
      - pls
"""
RESIDUAL = "transforms: []\nmodels: {residual: {linear: {pls: {components: 4}}, nonlinear: kernel}}"


def table_of(page, caption):
    rows = page.locator("table", has=page.locator("caption", has_text=caption)).first.locator("tbody tr")
    return [row.split("\t") for row in rows.all_inner_texts()]


def with_known_bands(rows=120, seed=0):
    """`fat` is in a band at 1400 nm alone, and `oil` in one at 2000 nm. A third band varies more than both."""
    rng, axis = np.random.default_rng(seed), np.arange(1100, 2300, 10)
    amounts = rng.uniform(1, 2, (rows, 3)) * [1, 1, 3]
    x = amounts @ np.exp(-(((axis - np.array([[1400], [2000], [1700]])) / 30) ** 2)) + rng.normal(0, 0.003, (rows, 120))
    frame = pd.DataFrame(x + rng.normal(0, 0.2, (rows, 1)), columns=[f"{value} nm" for value in axis])
    return frame.assign(fat=amounts[:, 0], oil=amounts[:, 1] ** 2, sample=[f"S{row}" for row in range(rows)])


def test_the_regression_report(browser, flour, space):
    frame = flour.assign(
        batch=np.where(flour.index < 50, HOSTILE, np.where(flour.index < 76, "b", "c")), date="2026-01-02"
    )
    frame.loc[50:, "date"] = "2026-01-03"
    frame.loc[10:11, "protein"] += 6
    frame = frame.rename(columns={"protein": HOSTILE})
    model = quick(frame, target=HOSTILE, group="batch", space=space(SPACE), trials=3, out="run")
    page = open_report(browser)
    verdict = page.locator("#verdict").inner_text()
    for part in (
        HOSTILE,
        f"RMSE {model.estimate[HOSTILE]['rmse']:.4g}",
        "Plain PLS",
        "over 3 batches",
        "did not hold out by date",
        "S006",
    ):
        assert part in verdict
    assert "by the batch left out" in page.locator("body").inner_text()
    assert table_of(page, "The worst first")[0][:3] == ["S006", HOSTILE, f"{frame[HOSTILE][10]:.4g}"]
    assert "S006" in page.locator("figure", has_text="suspects' spectra").locator(".legendtext").all_text_contents()


@pytest.mark.parametrize("shape", [None, "6x10"])
def test_the_classification_report(browser, flour, space, shape):
    frame = graded(flour, ("low", HOSTILE, "high"))
    quick(frame, task="classification", shape=shape, space=space(RESIDUAL), trials=1, out="run")
    page = open_report(browser)
    assert HOSTILE in page.locator(".legendtext").all_text_contents()
    assert {"Linear part alone", "With the non-linear part"} <= set(page.locator("caption").all_inner_texts())
    assert all(f"For {name}, the model relies most on" in page.inner_text("body") for name in set(frame.grade))
    assert bool(page.locator(".heatmaplayer image").count()) == bool(shape)


@pytest.mark.parametrize("seed", range(3))
def test_each_targets_own_band_is_named_first(seed):
    important = quick(with_known_bands(seed=seed), trials=14).summary["important"]
    for name, centre in (("fat", 1400), ("oil", 2000)):
        first = important[name][0]
        assert centre - 60 <= first["low"] <= centre <= first["high"] <= centre + 60
        assert re.fullmatch(r"\d{4}–\d{4} nm", first["where"])


def test_a_linear_member_is_shown_for_each_target_with_its_range_on_the_axis(browser, space):
    cut = "transforms: [{cut: {start: 0.25, share: 0.8}}]\nmodels: [pls]"
    model = quick(with_known_bands(), space=space(cut), out="run")
    text = open_report(browser).inner_text("body")
    assert {"fat: a linear member", "oil: a linear member", "VIP"} <= set(text.splitlines())
    assert model.summary["blend"]["fat"][0]["name"].startswith("cut(range=1160–2110 nm)")
    assert "share=" not in text


def test_a_hybrid_is_shown_with_and_without_its_non_linear_part(browser, space):
    model = quick(frame := with_known_bands(), target="oil", space=space(RESIDUAL), trials=2, blend=False, out="run")
    text = open_report(browser).inner_text("body")
    alone, whole = map(float, re.search(r"RMSE is (\S+) for that part alone, and (\S+) with", text).groups())
    parts = model.predict_frame(frame, explain=True)
    assert alone == pytest.approx(rmse(parts.oil_linear, frame.oil), rel=0.15)
    assert whole == pytest.approx(model.estimate["oil"]["rmse"], rel=0.3)
    low, high = map(int, re.search(r"non-linear part relies most on (\d+)–(\d+) nm", text).groups())
    assert low <= 2000 <= high


def test_the_clusters_are_those_of_predict(browser, space):
    frame = with_known_bands()
    model = quick(frame, space=space("transforms: []\nmodels: {cluster: {local: pls}}"), trials=3, out="run")
    page, assigned = open_report(browser), model.predict_frame(frame, explain=True).cluster
    for name, rows, _, fat, *_ in table_of(page, "What each cluster holds"):
        own = frame[assigned == int(name.split()[1])]
        assert (int(rows), fat) == (len(own), f"{own.fat.min():.4g}–{own.fat.max():.4g}")
    assert table_of(page, "Members")[0][1].startswith(", ".join(frame["sample"][assigned == 1][:5]))


@pytest.mark.parametrize(
    "explain", ['{"loadings": x.T, "base_errors": 1}', '{"linear": x[:, :1], "cluster": [0]}', "1 / 0"]
)
def test_a_plugins_partial_explanation_costs_no_report(explain, flour, space):
    Path("partial.py").write_text(f"""
from automl.plugin import *
@hookimpl
def automl_strategy():
    return Strategy("partial", "-", parameters={{"inner": Slot("pls")}}, explain=lambda state, x: {explain},
        fit=lambda data, inner: fit_slots(inner, [data])[0], predict=predict_slot)
""")
    quick(flour, space=space("models: {partial: {inner: pls}}"), plugins=["partial.py"], trials=1, out="run")
    assert ("could not be explained" in Path("run/report.html").read_text()) == (explain == "1 / 0")


def test_the_folder_has_every_rows_held_out_prediction_and_the_audit_trail(flour, browser):
    frame = flour.assign(moisture=flour.moisture.mask(flour.index < 2))
    frame.loc[10:11, "protein"] += 6
    frame.to_csv("lab.csv", index=False)
    words = ["search", "--task", "regression", "--data", "lab.csv", "--trials", "12", "--out", "run", "--no-track"]
    shown = run(*words, "--exclude", "S009=mouldy")
    summary, held = json.loads(Path("run/summary.json").read_text()), pd.read_csv("run/held_out.csv")
    assert re.search(r"S006: protein [\d.]+, predicted [\d.]+\. Likely cause: wrong lab value", shown)
    assert held["sample"].tolist() == frame["sample"][frame["sample"] != "S009"].tolist()
    assert held.filter(like="_predicted").notna().all(axis=None)
    assert held.moisture_error.std() == pytest.approx(summary["estimate"]["moisture"]["rmse"], rel=0.15)
    assert summary["best_pls"]["protein"]["estimate"]["rmse"] < summary["baseline"]["protein"]["rmse"]

    audit, digest = summary["audit"], hashlib.sha256(Path("lab.csv").read_bytes()).hexdigest()
    assert audit == automl.load("run").summary["audit"]
    assert audit["files"] == [{"path": "lab.csv", "sha256": digest}]
    assert audit["command"] == " ".join(["automl", *words, "--exclude", "S009=mouldy"])
    assert run("--version").split() == ["automl", audit["version"]]
    text = open_report(browser).inner_text("body")
    assert all(part in text for part in (digest, audit["date"], "mouldy", "best preprocessed PLS"))
    assert not re.search(r"\b1 rows|bias_p|\d\.\d{7}", text)


def test_on_paper_a_long_table_repeats_its_header_and_no_heading_ends_a_page(browser):
    from pypdf import PdfReader

    from automl.report.charts import Grid, Section, chart, line
    from automl.report.page import Page, write_page

    drawn, rows = [chart("Curve", [line([0, 1], [0, 1])], "x", "y")], [[f"cell{row}"] for row in range(400)]
    sections = [Section(f"Heading{n}", "Text.", drawn, [Grid("Rows", ["Header"], rows[: 13 * n])]) for n in range(12)]
    write_page(Path("page.html"), Page(kind="test", title="Title", about="", verdict=[], sections=sections))
    open_report(browser, "page.html").pdf(path="page.pdf", prefer_css_page_size=True)
    pages = [page.extract_text() for page in PdfReader("page.pdf").pages]
    assert len(pages) > 10
    for text in pages:
        assert text.count("Heading") == text.count("Curve")
        assert "cell" not in text or "Header" in text


def test_the_report_draws_the_architectures_and_what_the_agent_learned(browser, flour, space):
    networks = "transforms: []\nmodels: {network: {epochs: 4, seeds: 1, bypass: true}}\nblocks: {each: [mlp, highway]}"
    quick(flour, space=space(networks), driver="qlearning", trials=12, out="run")
    page = open_report(browser)
    assert page.locator(".chain").count() == 3
    names = page.locator(".chain").first.locator("strong").all_inner_texts()
    assert (names[0], names[-1]) == ("spectrum", "output")
    assert set(names[1:-1]) <= {"mlp", "highway"}
    titles = set(page.locator("figcaption, caption").all_inner_texts())
    assert {"Error against size", "Reward by episode", "ε by episode", "What it came to prefer"} <= titles
