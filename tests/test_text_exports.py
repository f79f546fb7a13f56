"""The shapes in which text files hold spectra, whichever program wrote them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automl import UserError
from automl.api.reading import load_table
from automl.plugin import ReadOptions, read_grid

AXIS = 900 + 2.5 * np.arange(24)
X = (0.5 + np.sin(AXIS / 9 + np.arange(4)[:, None]) / 4).round(5)
IDS = ["S1", "S2", "S3", "S4"]


def lines(*columns, separator=","):
    return [separator.join(map(str, row)) for row in zip(*columns, strict=True)]


def wide(axis=AXIS):
    rows = [",".join(map(str, [name, 10.5 + at, *X[at]])) for at, name in enumerate(IDS)]
    return [",".join(["id", "fat", *map(str, axis)]), *rows]


def read_lines(rows, name="data.csv", **options):
    Path(name).write_text("\n".join(rows) + "\n", encoding="utf-8")
    return load_table(name, **options)


def plain(rows):
    return read_grid([row.split(",") for row in rows], ReadOptions(spectra_in="plain"))


def assert_spectra(table, spectra=X, axis=AXIS):
    np.testing.assert_allclose(table.spectra, np.atleast_2d(spectra))
    np.testing.assert_allclose(table.axis, axis)


def said(table):
    return " ".join(table.notes)


PREAMBLES = [
    [],
    ["Flour, 2026"],
    [f"Setting {number}: {number}, on; yes" for number in range(300)],
    [f"key{number}|{number}" for number in range(150)],
    ["2048", "1", "0.5", "", "1024|1"],
    ["#Laser=|532", "#Title=|"],
    ["Coefficients: 1.5,2.5,0.5,4.5,0.1,0.2,0.1,7.5,3.5", ">>>>>Begin Spectral Data<<<<<"],
]
TRAILERS = [[], [">>>>>End Spectral Data<<<<<"], ["", "Operator: A, B", "Scans|32", "Instrument  Cary 50"]]
MARKS = st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")])


def spelled(preamble, table, trailer, marks):
    separator, decimal = marks
    table = [row.translate({ord(","): separator, ord("."): decimal}) for row in table]
    return [row.replace("|", separator) for row in [*preamble, *table, *trailer]]


@settings(derandomize=True)
@given(
    preamble=st.sampled_from(PREAMBLES),
    trailer=st.sampled_from(TRAILERS),
    marks=MARKS | st.sampled_from([(" ", "."), ("  ", ",")]),
    header=st.sampled_from(
        [[], ["nm,A"], ["Pixel,Value"], ["Wavelength (nm),Abs"], ["x,y"], ["Wave,Scan", "[nm],[%]"]]
    ),
    order=st.sampled_from([1, -1]),
)
def test_one_spectrum_is_found_between_any_preamble_and_trailer(preamble, trailer, marks, header, order):
    table = read_lines(spelled(preamble, header + lines(AXIS[::order], X[0, ::order]), trailer, marks))
    assert_spectra(table, X[0])
    assert (table.given_axis is None) == (order == 1)
    assert ("above the table" in said(table)) == bool(preamble)
    assert ("below the table" in said(table)) == bool(trailer)


@settings(derandomize=True)
@given(preamble=st.sampled_from(PREAMBLES), trailer=st.sampled_from(TRAILERS), marks=MARKS, turned=st.booleans())
def test_many_spectra_are_found_between_any_preamble_and_trailer(preamble, trailer, marks, turned):
    rows = ["nm," + ",".join(IDS), "fat,10.5,11.5,12.5,13.5", *lines(AXIS, *X)] if turned else wide()
    table = read_lines(spelled(preamble, rows, trailer, marks))
    assert_spectra(table)
    assert table.columns["id"] == IDS
    assert table.numbers("fat").tolist() == [10.5, 11.5, 12.5, 13.5]
    assert ("below the table" in said(table)) == bool(trailer)


@pytest.mark.parametrize(
    "second", [",%" + ",Abs" * 24, "unit,g/100g" + ",absorbance" * 24, "str,float" + ",float" * 24]
)
def test_a_row_of_units_or_types_is_not_a_sample(second):
    header, *rows = wide()
    table = read_lines([header, second, *rows])
    assert_spectra(table)
    assert "Line 2 gives units" in said(table)
    assert table.units.kind == ("" if "float" in second else "absorbance")


def test_numbers_above_the_axis_or_beside_the_spectra_are_not_the_axis():
    assert_spectra(read_lines([",," + ",".join(map(str, range(1, 25))), *wide()]))
    twelve = np.vstack([X] * 3)
    assert_spectra(read_lines([",".join(map(str, ["Wavelength", *AXIS])), *lines(range(1, 13), *twelve.T)]), twelve)


def test_a_blank_row_of_labels_does_not_hide_the_names():
    table = read_lines(["Filename-->,S1,S2,S3,S4", "Comment-->,,,,", "nm" + ",Reflectance" * 4, *lines(AXIS, *X)])
    assert_spectra(table)
    assert table.columns["Filename"] == IDS


def test_a_header_may_be_a_comment():
    assert read_lines(["# wavelength reflectance", *lines(AXIS, X[0], separator=" ")]).units.kind == "reflectance"
    assert_spectra(read_lines([row.replace(",", " ").replace("id", "# id") for row in wide()]))


def test_a_title_above_every_channel_gives_the_signal():
    table = read_lines([",," + ",".join(["Reflectance"] * 24), *wide()])
    assert_spectra(table)
    assert table.units.kind == "reflectance"


@pytest.mark.parametrize(
    ("header", "result", "kind"),
    [
        ("Wavelength (nm),Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)", 0, "absorbance"),
        ("wl,dark,white,%T", 2, "transmittance (%)"),
        ("W,D,S,P", 2, ""),
        ("nm,Dark,Sample,Reference", 1, ""),
        ("nm,Intensity,Temperature,Reflectance", 2, "reflectance"),
        ("Wvl,Tgt./Ref. %,Rad. (Target),Reflect. %", 2, "reflectance (%)"),
    ],
)
def test_the_result_is_taken_from_several_signals(header, result, kind):
    table = read_lines([header, *lines(AXIS, *X[:3])])
    assert_spectra(table, X[result])
    assert table.units.signal == kind
    assert "Not used" in said(table)


def test_the_axis_may_follow_a_pixel_number_and_unmeasured_signals_are_passed_over():
    header = "Pixel,Wavelength,Raman Shift,Dark,Raw data #1,Dark Subtracted #1,Absorbance #1"
    table = read_lines([header, *lines(range(24), AXIS / 2, AXIS, X[1], X[2], X[0], [0] * 24)])
    assert_spectra(table, X[0])
    assert table.units.axis == "cm⁻¹"


@pytest.mark.parametrize(
    "names",
    ["A,B,C,D", "Reference,Sample 1,Sample 2,Sample 3", "white,dark,leaf,stem", "oak Abs,ash Abs,elm Abs,fir Abs"],
)
def test_columns_of_samples_are_not_taken_for_signals(names):
    table = read_lines([f"Wavelength (nm),{names}", *lines(AXIS[::-1], *X[:, ::-1])])
    assert_spectra(table)
    assert table.columns["id"] == names.split(",")
    assert table.units.axis == "nm"
    np.testing.assert_array_equal(table.given_axis, AXIS[::-1])


def test_columns_of_samples_with_units_an_index_and_lab_values_below():
    rows = [",wl," + ",".join(IDS), ",[nm]" + ",%R" * 4, *lines(range(24), AXIS, *X)]
    table = read_lines(rows)
    assert_spectra(table)
    assert (table.columns, table.units.axis, table.units.signal) == ({"id": IDS}, "nm", "reflectance (%)")
    table = read_lines(["nm," + ",".join(IDS), *lines(AXIS, *X), "fat,1,2,3,4"])
    assert table.numbers("fat").tolist() == [1, 2, 3, 4]


def test_columns_of_samples_with_the_axis_last_and_a_column_of_remarks():
    axis = [f"{value + 1000:,}".replace(",", " ") for value in AXIS]
    table = read_lines(["S1,S2,S3,S4,remarks,nm", "-,-,-,-,-,-", *lines(*X, ["checked"] * 24, axis)])
    assert_spectra(table, X, AXIS + 1000)
    assert table.columns == {"id": IDS}
    assert "hold words" in said(table)


def test_pairs_of_columns_are_named_spectra():
    header = ["Baseline 100%T,,S1,,S2,,", "Wavelength (nm),%T," + "Wavelength (nm),Abs," * 2]
    table = read_lines([*header, *lines(AXIS, X[3], AXIS, X[0], AXIS + 0.2, X[1], [""] * 24)])
    assert table.columns["id"] == ["S1", "S2"]
    np.testing.assert_allclose(table.spectra, X[:2], atol=0.01)
    assert table.units.kind == "absorbance"
    assert "Baseline 100%T" in said(table)
    assert "Interpolated" in said(table)
    assert_spectra(read_lines(lines(AXIS, X[0], AXIS, X[1])), X[:2])


def test_pairs_of_unequal_length_are_parts():
    short = [[*column[:12], *[""] * 12] for column in (AXIS, X[0])]
    with pytest.raises(UserError, match="short, long"):
        read_lines(["short,,long,", "nm,A,nm,A", *lines(*short, AXIS, X[1])])
    assert_spectra(load_table("data.csv:short"), X[0, :12], AXIS[:12])
    assert_spectra(load_table("data.csv:long"), X[1])


def points(keys, separator="\t"):
    return [
        separator.join(map(str, [*key, *point]))
        for key, row in zip(keys, X, strict=True)
        for point in zip(AXIS, row, strict=True)
    ]


PLACES = [(0.5, 1.5), (0.5, 2.5), (1.5, 1.5), (1.5, 2.5)]


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize(
    "rows",
    [
        ["#X\t\t#Y\t\t#Wave\t\t#Intensity", *points(PLACES)],
        points(PLACES),
        ["\t\t" + "\t".join(map(str, AXIS)), *lines(*zip(*PLACES, strict=True), *X.T, separator="\t")],
        [" ".join(map(str, AXIS)), *lines(*zip(*PLACES, strict=True), *X.T, separator=" ")],
    ],
)
def test_a_map_has_positions(rows, decimal):
    table = read_lines([row.replace(".", decimal) for row in rows], "map.txt")
    assert_spectra(table)
    assert table.positions == ("x", "y")
    assert (table.columns["x"], table.columns["y"]) == (["0.5", "0.5", "1.5", "1.5"], ["1.5", "2.5"] * 2)


@pytest.mark.parametrize("header", [["#Time\t\t#Wave\t\t#Intensity"], ["#Z\t#Wave\t#Intensity"], []])
def test_a_series_is_named_by_its_time_or_depth(header):
    table = read_lines([*header, *points([[0], [5], [10], [15]])], "series.txt")
    assert_spectra(table)
    assert table.columns == {"id": ["0", "5", "10", "15"]}


def test_a_long_table_in_either_order_keeps_its_lab_values():
    rows = points([("a", 1.5), ("b", 2.5), ("c", 3.5), ("d", 4.5)], ",")
    for ordered in (rows, sorted(rows, key=lambda row: float(row.split(",")[2]))):
        table = read_lines(["sample,fat,wavelength_nm,absorbance", *ordered])
        assert_spectra(table)
        assert table.columns == {"sample": list("abcd"), "fat": ["1.5", "2.5", "3.5", "4.5"]}
        assert (table.units.axis, table.units.kind) == ("nm", "absorbance")
    assert_spectra(read_lines(["id,wavelength,value", *points(["a", "a", "b", "b"], ",")]))
    assert_spectra(
        read_lines(["wavelength,value,plot", *lines(np.tile(AXIS, 4), X.ravel(), np.repeat([1, 2, 3, 4], 24))])
    )


def test_every_block_of_a_file_is_read():
    titled = [row for name, x in zip(IDS, X, strict=True) for row in [f"Sample: {name}", "nm,A", *lines(AXIS, x), ""]]
    table = read_lines(titled)
    assert_spectra(table)
    assert table.columns["id"] == IDS
    assert_spectra(read_lines(lines(np.tile(AXIS, 4), X.ravel())))
    assert_spectra(read_lines([*wide(), "", "Second day", *wide()]), np.vstack([X, X]))
    with pytest.raises(UserError, match="Visible, Infrared"):
        read_lines(["Visible", *wide(), "", "Infrared", *wide(AXIS + 500)])
    assert_spectra(load_table("data.csv:Infrared"), X, AXIS + 500)
    with pytest.raises(UserError, match="block 1, block 2"):
        read_lines([*wide(), *wide(AXIS + 500)])
    assert "block 2" in said(read_grid([row.split(",") for row in [*wide(), *wide(AXIS + 500)]], ReadOptions()))


def test_lab_values_stay_a_plain_table():
    rows = ["id,fat", *lines(range(1, 25), X[0])]
    assert not len(read_lines(rows).axis)
    assert not len(read_lines(["vial,absorbance", *rows[1:]]).axis)
    assert not len(read_lines(["bag,fat", *lines(range(100, 340, 10), np.sin(np.arange(24) * 2))]).axis)
    table = plain(["Laboratory A", "nm,A", "-,%", *lines(AXIS, X[0]), "Signed: B,"])
    assert (len(table), list(table.columns), len(table.axis)) == (24, ["nm", "A"], 0)
    assert "'Signed: B'" in said(table)
    assert plain(["id,fat", "S1,n.d.", "S2,1.5", "S3,"]).columns["id"] == ["S1", "S2", "S3"]
    assert list(plain(["Method,NIR", "id,fat,ash", "S1,1,2", "S2,3,4"]).columns) == ["id", "fat", "ash"]


def test_a_short_summary_row_is_named():
    table = read_lines([*wide(), "Mean,12.0", "SD,1.3"])
    assert_spectra(table)
    assert "line 6, 'Mean'" in said(table)
    assert "line 7, 'SD'" in said(table)


def test_the_spectra_settle_the_decimal_mark():
    header = "id;a;b;c;1100;1102"
    assert read_lines([header, "S1;1,5;2,5;3,5;0.5;1.234", "S2;1,5;2,5;3,5;0.25;1.5"]).spectra[0, 1] == 1.234


def test_lines_may_be_longer_than_the_csv_module_allows():
    axis, values = np.arange(9000), np.random.default_rng(0).random((2, 9000))
    rows = [f'"{name}",' + ",".join(map(str, row)) for name, row in zip(["id", "a", "b"], [axis, *values], strict=True)]
    assert_spectra(read_lines(rows), values, axis)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*wide(), "S5,14.5"], "Line 6 has 2 cells"),
        ([*wide(), "S"], "Line 6 has 1 cells"),
        ([*wide()[:3], "a remark", *wide()[3:]], "Line 4 has 1 cells"),
        ([*wide(), '"S5,14.5'], "never closed"),
        (["nm,A", *lines(AXIS, X[0]), "96"], "Line 26 .* cut short"),
        (["nm,dark,A", *lines(AXIS, X[0], X[1]), "960,0.3"], "Line 26 .* cut short"),
        (["nm,A", *lines([*AXIS[:12], "93o", *AXIS[13:]], X[0])], "Line 14 has '93o'"),
        (["nm,A", *lines([*AXIS[:3], "9o7.5", *AXIS[4:]], X[0])], "Line 5 has '9o7.5'"),
        (["nm,A", *lines(["9_00", "9o2", *AXIS[2:]], X[0]), "96"], "Line 26 .* cut short"),
        (points(PLACES)[:-3], "21 points, but the first has 24"),
        (["Number of Pixels in Spectrum: 30", *lines(AXIS, X[0])], "announces 30 points but holds 24"),
        (["nm,S1,S2", "fat,1,2", "fat,3,4", *lines(AXIS, X[0], X[1])], "both headed 'fat'"),
    ],
)
def test_damage_is_named(rows, message):
    with pytest.raises(UserError, match=message):
        read_lines(rows)
