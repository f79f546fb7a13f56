"""Every file that is given is read or named, and no file of the user's is replaced."""

import codecs
import errno
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import graded, quick, run, spectra_of

from automl import ResultWarning, UserError
from automl.api.reading import load_table
from automl.data.files import read_table
from automl.plugin import Reader


def write_spectrum(path, row, shift=0.0, heading="nm,Absorbance"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    lines = [f"{float(name) + shift},{value}" for name, value in row.items()]
    Path(path).write_text("\n".join([heading, *lines]))


@pytest.fixture
def scans(new_flour):
    for place in range(4):
        write_spectrum(f"scans/S{place}.csv", spectra_of(new_flour).iloc[place])
    return spectra_of(new_flour)[:4]


def test_every_data_option_counts(model, saved, new_flour):
    new_flour[:70].to_csv("a.csv", index=False)
    new_flour[70:].rename(columns={"sample": "ID"}).to_csv("b.csv", index=False, sep=";", decimal=",")
    for data in (["--data", "a.csv", "--data", "b.csv"], ["--data", "a.csv", "b.csv"]):
        run("predict", saved, *data, "--out", "out.csv")
        found = pd.read_csv("out.csv")
        np.testing.assert_allclose(found.protein, model.predict(new_flour)[:, 0])
        assert found["sample"].tolist() == new_flour["sample"].tolist()
        assert found.file.tolist() == ["a.csv"] * 70 + ["b.csv"] * 80
        assert json.loads(run("evaluate", saved, *data, "--json"))["rows"] == 150
    assert quick(["a.csv", "b.csv"]).summary["rows"] == 150
    assert "given twice" in run("inspect", "--data", "a.csv", "--reference", "a.csv", "--reference=b.csv", code=2)


def test_a_single_files_id_is_its_name(saved, scans):
    run("predict", saved, "--data", "scans/S2.csv", "--out", "out.csv")
    assert pd.read_csv("out.csv").id.tolist() == ["S2"]


def test_one_bad_file_costs_one_row_and_the_rest_are_named(model, saved, scans):
    Path("scans/S4.spc").write_bytes(b"\0" * 9)
    write_spectrum("scans/S5.csv", scans.iloc[0, :30])
    write_spectrum("scans/day2/S6.csv", scans.iloc[0])
    Path("scans/photo.jpg").write_bytes(b"x")
    predict = ["predict", saved, "--data", "scans", "--out", "scans/out.csv"]
    assert "S4.spc" in run(*predict, code=2)
    for _ in range(2):
        shown = run(*predict, "--keep-going")
        assert "photo.jpg" in shown and "day2/S6.csv" in shown
        found = pd.read_csv("scans/out.csv")
        assert found.id.tolist() == [f"S{place}" for place in range(6)]
    np.testing.assert_allclose(found.protein[:4], model.predict(scans)[:, 0])
    assert found.protein[4:].isna().all() and "S4.spc" in found.reason[4] and "axis differs" in found.reason[5]
    with pytest.warns(ResultWarning) as caught:
        assert len(model.predict_frame("scans", keep_going=True)) == 6
    assert "photo.jpg" in str(caught[0].message)


def test_a_folder_comes_to_one_axis_and_one_kind(scans):
    write_spectrum("scans/S0.csv", scans.iloc[0], shift=2)
    write_spectrum("scans/S1.csv", 100 * 10 ** -scans.iloc[1], heading="nm,%T")
    table = load_table("scans")
    np.testing.assert_allclose(table.spectra[1:], scans[1:])
    np.testing.assert_allclose(table.spectra[0], scans.iloc[0], atol=0.02)
    notes = " ".join(table.notes)
    assert "at most 2 nm: S0.csv" in notes and "S1.csv: Converted transmittance (%) to absorbance" in notes
    write_spectrum("scans/S1.csv", scans.iloc[1], heading="nm,Counts")
    with pytest.raises(UserError, match=r"S1.csv .*counts"):
        load_table("scans")


def test_subfolders_alone_are_read_with_their_names(scans):
    for place, kind in enumerate(["oats", "oats", "rye", "rye"]):
        write_spectrum(f"grain/{kind}/{place}.csv", scans.iloc[place])
    assert load_table("grain").columns["folder"] == ["oats", "oats", "rye", "rye"]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "not enough memory"),
        (PermissionError(errno.EACCES, "Permission denied"), "Permission denied"),
        (ImportError("no h5py"), "library"),
    ],
)
def test_a_refusal_names_its_true_cause(csv, error, cause):
    def fail(path, options):
        raise error

    with pytest.raises(UserError, match=cause) as caught:
        read_table(csv, [Reader("mine", "", suffixes=["csv"], read=fail)])
    assert "damaged" not in str(caught.value)


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_predictions_replace_only_untouched_predictions(saved, csv, flour, out):
    quick(graded(flour), task="classification").save("classes.automl")
    for words in ([saved, "--explain", "--average"], ["classes.automl", "--explain"], [saved], [saved]):
        run("predict", *words, "--data", csv, "--out", out)
    load, store = (pd.read_csv, "to_csv") if out == "out.csv" else (pd.read_excel, "to_excel")
    annotated = load(out)
    annotated.insert(1, "lab", 1.5)
    for theirs in (annotated, load(out).assign(remark="x"), flour):
        getattr(theirs, store)(out, index=False)
        before = Path(out).read_bytes()
        assert "is not replaced" in run("predict", saved, "--data", csv, "--out", out, code=2)
        assert Path(out).read_bytes() == before


def test_coefficients_replace_only_coefficients(csv):
    quick(csv, space="coefficients").save("linear.automl")
    export = ["export", "linear.automl", "--format", "coefficients", "--out"]
    for out in ("b.csv", "b.csv", "b.xlsx", "b.xlsx"):
        run(*export, out)
    np.testing.assert_allclose(pd.read_excel("b.xlsx").protein, pd.read_csv("b.csv").protein)
    before = csv.read_bytes()
    assert "is not replaced" in run(*export, csv, code=2)
    assert csv.read_bytes() == before


def test_outputs_open_rightly_in_a_spreadsheet(saved, new_flour):
    ids = ["007", "=1+1", "Größe"]
    new_flour[:3].drop(columns="sample").assign(ID=ids).to_csv("new.csv", index=False)
    for out in ("out.xlsx", "out.csv"):
        run("predict", saved, "--data", "new.csv", "--out", out)
    rows = list(openpyxl.load_workbook("out.xlsx").active.iter_rows(min_row=2))
    assert [(row[0].value, row[0].data_type, row[1].data_type) for row in rows] == [(name, "s", "n") for name in ids]
    assert Path("out.csv").read_bytes().startswith(codecs.BOM_UTF8 + b'"ID"')
    assert ".xlsx" in run("predict", saved, "--data", "new.csv", "--out", "out.xls", code=2)


def test_a_target_named_like_a_limit_keeps_its_column(flour):
    frame = flour.rename(columns={"protein": "visc_low", "moisture": "visc"})
    model = quick(frame)
    found = model.predict_frame(frame)
    np.testing.assert_array_equal(found[["visc_low", "visc"]], model.predict(frame))
    assert (found.visc_low_ < found.visc).all() and (found.visc_low_low < found.visc_low).all()


@pytest.mark.parametrize("out", ["table.csv", "table.xlsx"])
def test_inspect_writes_the_table_as_it_was_read(scans, out):
    Path("lab.csv").write_text("id;fat\nS1;1,305\nS0;0,850\nS2;2\nS3;\n")
    for _ in range(2):
        run("inspect", "--data", "scans", "--reference", "lab.csv", "--out", out)
    table = load_table(out)
    np.testing.assert_allclose(table.spectra, scans)
    np.testing.assert_array_equal(table.numbers("fat"), [0.85, 1.305, 2, np.nan])
    assert "is not replaced" in run("inspect", "--data", "scans", "--out", out, code=2)
