import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import run
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from automl import UserError
from automl.api.reading import load_table
from automl.data import table as limits

AXIS = 1100.5 + 2 * np.arange(12)
X = (np.arange(1, 10)[:, None] % 4 + 1) * np.sin(AXIS / 40).round(4) + np.arange(9)[:, None] % 2
IDS = ["007", "é1", *"cdefghi"]
FAT = np.arange(9) * 1.25 + 0.5


def text(separator=",", decimal=".", heading="{}", order=slice(None), end="\n", trailing=False):
    def cell(value):
        return repr(float(value)).replace(".", decimal)

    rows = [["id", "fat", *(heading.format(cell(value)) for value in AXIS[order])]]
    rows += [[name, cell(fat), *map(cell, row[order])] for name, fat, row in zip(IDS, FAT, X, strict=True)]
    return "".join(separator.join(row) + separator * trailing + end for row in rows)


def frame():
    return pd.DataFrame({"id": IDS, "fat": FAT}).join(pd.DataFrame(X, columns=AXIS.astype(str)))


def assert_clean(table, ids=True):
    np.testing.assert_allclose(table.spectra, X, atol=1e-12)
    np.testing.assert_array_equal(table.axis, AXIS)
    np.testing.assert_array_equal(table.numbers("fat"), FAT)
    assert not ids or table.columns["id"] == IDS


def read_text(content, name="data.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_table(name, **options)


@given(
    marks=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")]),
    heading=st.sampled_from(["{}", "X{}", "{} nm", "{}cm-1", " {} ", '"{}"']),
    order=st.sampled_from([slice(None), slice(None, None, -1), np.random.default_rng(0).permutation(12)]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    trailing=st.booleans(),
    title=st.sampled_from(["", "Flour, 2026\n\n", "# instrument: A\n# operator: B\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    packed=st.booleans(),
)
def test_a_file_reads_the_same_however_it_was_saved(marks, heading, order, end, trailing, title, encoding, packed):
    content = (title + text(*marks, heading, order, end, trailing)).encode(encoding)
    assert_clean(read_text(gzip.compress(content), "DATA.CSV.GZ") if packed else read_text(content))


@given(st.binary(max_size=300) | st.text('0123456789,;.\n"x -e', max_size=200).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(content):
    try:
        table = read_text(content)
    except UserError as error:
        assert "data.csv" in str(error)
    else:
        assert all(len(cells) == len(table) for cells in table.columns.values())


def test_a_saved_index_and_spectra_in_columns():
    assert_clean(read_text(frame().to_csv()))
    assert_clean(read_text(frame().set_index("id").T.to_csv(index_label="Wavelength")))
    assert_clean(read_text(frame().set_index("id").T.to_csv()))
    turned = (
        frame()
        .assign(sample=np.arange(9) // 2, cm=list("aabbccdde"))
        .drop(columns="id")
        .iloc[:, [-2, 0, -1, *range(1, 13)]]
    )
    table = read_text(turned.rename(columns={"cm": "Wavenumbers"}).T.to_csv(header=False))
    assert_clean(table, ids=False)
    assert table.columns["label"] == list("aabbccdde")


def test_slowly_changing_spectra_are_not_taken_for_columns():
    drifting = pd.DataFrame(np.sin(AXIS) + np.arange(20)[:, None] / 1000, columns=AXIS)
    assert read_text(drifting.to_csv()).spectra.shape == (20, 12)
    timed = drifting.set_axis(np.arange(20) * 30 + 600).to_csv(index_label="seconds")
    with pytest.raises(UserError, match="--spectra-in"):
        read_text(timed)
    assert read_text(timed, spectra_in="Rows").spectra.shape == (20, 12)


def test_workbook_sheets_join_and_parquet_reads():
    with pd.ExcelWriter("book.xlsx") as book:
        frame().drop(columns="fat").to_excel(book, sheet_name="X", index=False, startrow=2, startcol=1)
        frame()[["id", "fat"]][::-1].to_excel(book, sheet_name="Y", index=False)
        pd.DataFrame().to_excel(book, sheet_name="Empty")
    assert_clean(load_table("book.xlsx"))
    frame().set_index("id").to_parquet("data.parquet")
    assert_clean(load_table("data.parquet"))


def test_matlab_and_numpy_variables():
    np.savez("data.npz", X=X, wavelengths=AXIS, fat=FAT)
    assert_clean(load_table("data.npz"), ids=False)
    savemat(
        "data.mat",
        {"Cal_X": X, "Cal_fat": FAT, "Val_X": X[:5], "Val_fat": FAT[:5], "VarLabels": [f"{v:<9}" for v in AXIS]},
    )
    assert_clean(load_table("data.mat:Cal_X"), ids=False)
    with pytest.raises(UserError, match=r"Cal_X, Val_X.*data.mat:Cal_X"):
        load_table("data.mat")
    np.save("objects.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(UserError, match="pickle"):
        load_table("objects.npy")


def jcamp(row):
    values = "\n".join(f"{x} {round(y * 1e4)}" for x, y in zip(AXIS, row, strict=True))
    head = "##TITLE=t\n##JCAMP-DX=4.24\n##XFACTOR=1\n##YFACTOR=0.0001\n"
    head += f"##FIRSTX={AXIS[0]}\n##LASTX={AXIS[-1]}\n##NPOINTS=12"
    return f"{head}\n##XYDATA=(X++(Y..Y))\n{values}\n##END=\n"


@pytest.mark.parametrize("suffix", ["dx", "csv"])
def test_a_folder_of_spectra_with_its_lab_values(suffix):
    Path("scans").mkdir()
    for name, row in zip(IDS, X, strict=True):
        two_columns = "".join(f"{x},{y}\n" for x, y in zip(AXIS, row, strict=True))
        Path("scans", f"{name}.{suffix}").write_text(jcamp(row) if suffix == "dx" else two_columns)
    frame()[["id", "fat"]].to_csv("scans/lab.csv", index=False)
    table = load_table("scans", "scans/lab.csv")
    assert_clean(table.take(np.array([table.columns["id"].index(name) for name in IDS])))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.mat", "a.npz", "a.dx", "a.spc", "a.0", "a.csv.gz", "a.pdf"])
def test_a_damaged_or_unknown_file_is_named(name):
    with pytest.raises(UserError, match=name):
        read_text(b"not what it says\x00\x01" * 30, name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("id,1,2,3\n", "no rows"),
        (text()[:-40], "Line 10 has .* cut short"),
        ("y,1100,1100,1104\n1,2,3,4\n", "both headed 1100"),
        ("y,y,1,2\n1,2,3,4\n", "both headed 'y'"),
        ('y,1,2\n"1,234",2,3\n"2,345",4,5\n', "--decimal"),
        ("0.5,0.4,0.6,0.3,0.7,0.2\n" * 2 + "0.5,0.41,0.61,0.3,0.7,0.2\n", "header"),
    ],
)
def test_faults_are_named(content, message):
    with pytest.raises(UserError, match=message):
        read_text(content)


def test_a_large_file_is_held_in_single_precision(monkeypatch):
    monkeypatch.setattr(limits, "LARGE", 40)
    monkeypatch.setattr("automl.data.shapes.gather_rows.LARGE", 40)
    np.testing.assert_array_equal(read_text(text()).spectra, X.astype(np.float32), strict=True)


def test_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 50)
    with pytest.raises(UserError, match="limit"):
        read_text(text())


def test_reference_joins_by_id_as_text():
    spectra = frame().drop(columns="fat").iloc[[0, 0, 1, 2]]
    Path("lab.csv").write_text("ID;fat\n7;9,5\n007;1,5\né1;2,5\né1;2,5\n")
    table = load_table(spectra, "lab.csv")
    np.testing.assert_array_equal(table.numbers("fat"), [1.5, 1.5, 2.5, np.nan])
    assert "no lab value: c." in " ".join(table.notes)
    assert "no spectrum: 7." in " ".join(table.notes)
    with pytest.raises(UserError, match="'c' twice"):
        load_table(spectra, pd.DataFrame({"id": ["c", "c"], "fat": [1.5, 2.5]}))
    assert "row order" in load_table(spectra, pd.DataFrame({"fat": FAT[:4]})).notes[-1]
    with pytest.raises(UserError, match="4 spectra and 9 rows"):
        load_table(spectra, pd.DataFrame({"fat": FAT}))


def test_inspect_reports_even_what_a_search_refuses(flour, csv):
    found = json.loads(run("inspect", "--data", csv, "--json"))
    assert {key: found[key] for key in ("rows", "channels", "axis", "targets", "group")} == {
        "rows": 100, "channels": 60, "axis": [1100, 2492], "targets": ["protein", "moisture"], "group": "sample",
    }  # fmt: skip
    broken = flour.assign(set=["train", "test"] * 50)
    broken.iloc[3, 3:-1], broken.iloc[8, 3], broken.iloc[9, 3] = 0.5, np.nan, np.inf
    broken.to_csv(csv, index=False)
    shown = run("inspect", "--data", csv)
    for part in (
        "row 9 (line 10), channel 1100: the value is missing",
        "'inf' is not",
        "Flat spectra: S002",
        "set (split)",
    ):
        assert part in shown
