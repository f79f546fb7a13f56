"""Each maker's text export, written here as its software writes it."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_text_exports import AXIS, X, assert_spectra, lines, read_lines, said

from automl import UserError
from automl.api.reading import load_table

DARK, WHITE, SAMPLE, RESULT = X[1], X[2] + 9, X[3] + 4, X[0]


def tabbed(*columns):
    return lines(AXIS, *columns, separator="\t")


def sed(headings, *columns):
    return [
        "Comment: ",
        "Measurement: REFLECTANCE",
        "Averages: 10,10",
        "Channels: 24",
        "Data:",
        headings,
        *tabbed(*columns),
    ]


def sig(axis):
    settings = ["/*** Spectra Vista SIG Data ***/", "integration= 330.0, 30.0, 10.0", "units= Radiance, Radiance"]
    return [*settings, "data= ", *lines(axis, WHITE, SAMPLE, RESULT, separator="  ")]


def perkin_elmer(axis_unit, signal_unit):
    start = ["PE IR       SPECTRUM    ASCII       PEDS        1.60", "   -1", "a.sp", "", *["0"] * 30, "#HDR", "-1"]
    return [*start, "#GR", axis_unit, signal_unit, "1.0", "0.0", "900.0", "2.5", "24", "8", "#DATA", *tabbed(RESULT)]


def ocean(*rows):
    settings = ["SpectraSuite Data File", "+" * 36, "Date: Mon Jan 04 10:00:00 CET 2021", "Spectra Averaged: 5 (USB1)"]
    count = "Number of Pixels in Processed Spectrum: 24"
    return [*settings, count, ">>>>>Begin Processed Spectral Data<<<<<", *rows, ">>>>>End Processed Spectral Data<<<<<"]


def scio(heading):
    headings = [heading.format(signal, at, 900 + 2.5 * at) for signal in ("spectrum", "wr_raw") for at in range(24)]
    settings = ["name,trial", "num_wavelengths,24", "wavelengths_start,900", "wavelengths_resolution,2.5"]
    row = ",".join(map(str, ["1", 12.5, *RESULT, *WHITE]))
    return [*settings, ",".join(["id", "fat", *headings]), "int" + ",float" * 49, row]


AVANTES = ["1305084U1-", "Integration time: 150.00 ms", "Average: 10 scans"]
EXPORTS = {
    "leaf.sed": (sed("Wvl\tRad. (Ref.)\tRad. (Target)\tReflect. %", WHITE, SAMPLE, RESULT), "nm", "reflectance (%)"),
    "ratio.sed": (sed("Wvl\tReflect. [1.0]", RESULT), "nm", "reflectance"),
    "counts.sed": (sed("Wvl\tNorm. DN (Ref.)\tNorm. DN (Target)", WHITE, RESULT), "nm", "counts"),
    "numbered.sed": (
        [
            "Data:",
            "Chan.#\tWvl\tIrrad. (Ref.)\tIrrad. (Target)",
            *lines(range(24), AXIS, WHITE, RESULT, separator="\t"),
        ],
        "nm",
        "irradiance",
    ),
    "leaf.sig": (sig(AXIS), "nm", "reflectance (%)"),
    "film.asc": (perkin_elmer("CM-1", "%T"), "cm⁻¹", "transmittance (%)"),
    "glow.sp": (perkin_elmer("NM", ""), "nm", ""),
    "old.tat": ([*AVANTES, *lines(AXIS, RESULT, separator=";")], "nm", "absorbance"),
    "scope.trt": (
        [
            *AVANTES,
            "Wave   ;Dark     ;Ref      ;Sample",
            "[nm]   ;[counts] ;[counts] ;[counts]",
            *lines(AXIS, DARK, WHITE, RESULT, separator=";"),
        ],
        "nm",
        "counts",
    ),
    "suite.txt": (ocean(*(row.replace(".", ",") for row in tabbed(RESULT))), "nm", ""),
    "a.Master.Transmission": (ocean(*tabbed(RESULT)), "nm", "transmittance"),
    "a.jaz": (ocean("W\tD\tR\tS\tP", *tabbed(DARK, WHITE, SAMPLE, RESULT)), "nm", ""),
    "a.JazIrrad": (ocean("W\tD\tS\tP", *tabbed(DARK, SAMPLE, RESULT)), "nm", "irradiance"),
    "view.txt": (["XAxis mode: Raman Shifts", ">>>>>Begin Spectral Data<<<<<", *tabbed(RESULT)], "cm⁻¹", ""),
    "labspec.txt": (["#Acq. time (s)=\t1", "#AxisUnit[0]=Cnt", "#AxisUnit[1]=1/cm", *tabbed(RESULT)], "cm⁻¹", "counts"),
    "wire.txt": (["#Wave\t\t#Intensity", *tabbed(RESULT)], "", "counts"),
    "cary.csv": (["S1,,", "Wavelength (nm),%R,", *lines(AXIS, RESULT, [""] * 24), "", "S1,"], "nm", "reflectance (%)"),
    "nirscan.csv": (
        [
            "Method:,Column 1,,,,,",
            "Shift Vector Coefficients:,-0.5,0.1,0.3,,,",
            "Section 1,Column,900,1700,7.03,228,6",
            "Wavelength (nm),Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless),,,",
            *lines(AXIS, RESULT, WHITE, SAMPLE),
        ],
        "nm",
        "absorbance",
    ),
    "scio.csv": (scio("{0}_{2}"), "nm", ""),
    "scio_counted.csv": (scio("{0}_{1}"), "nm", ""),
    "scio_added.csv": (scio("{0}_{1} + 900"), "nm", ""),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_result_is_read_with_its_units(name):
    rows, axis_unit, signal = EXPORTS[name]
    table = read_lines(rows, name)
    assert_spectra(table, RESULT)
    assert (table.units.axis, table.units.signal) == (axis_unit, signal)


def test_overlapping_detectors_are_merged():
    axis = np.concatenate([AXIS[:16], [AXIS[14] - 1, AXIS[15]], AXIS[16:22]])
    table = read_lines(sig(axis), "leaf.sig")
    np.testing.assert_array_equal(table.axis, np.unique(axis))
    values = dict(zip(table.axis, table.spectra[0], strict=True))
    assert values[AXIS[14] - 1] == RESULT[16]
    assert values[AXIS[15]] == pytest.approx((RESULT[15] + RESULT[17]) / 2)
    assert "overlap" in said(table)
    assert "Averaged" in said(table)


def test_signals_of_unknown_names_in_a_sed_file_are_not_taken_for_scans():
    with pytest.raises(UserError, match="which column"):
        read_lines(sed("Wvl\tfirst\tsecond", WHITE, SAMPLE), "leaf.sed")


def test_a_labspec_series_has_a_spectrum_in_each_row():
    drifting = np.sin(AXIS) + np.arange(12)[:, None] / 1000
    rows = ["\t" + "\t".join(map(str, AXIS)), *lines(np.arange(12) * 2.5, *drifting.T, separator="\t")]
    assert_spectra(read_lines(["#Acq. time (s)=\t1", *rows], "series.txt"), drifting)


@pytest.mark.parametrize(
    ("name", "kept"), [("leaf.sed", -2), ("leaf.sed", 4), ("film.asc", -2), ("film.asc", 9), ("leaf.sig", 4)]
)
def test_a_file_that_lost_its_end_is_refused(name, kept):
    with pytest.raises(UserError, match="cut short"):
        read_lines(EXPORTS[name][0][:kept], name)


@settings(derandomize=True)
@given(name=st.sampled_from(list(EXPORTS)), place=st.floats(0, 1), byte=st.none() | st.binary(min_size=1, max_size=1))
def test_a_cut_or_a_changed_byte_gives_a_table_or_a_true_cause(name, place, byte):
    content = "\n".join(EXPORTS[name][0]).encode()
    at = int(place * len(content))
    Path(name).write_bytes(content[:at] + (byte + content[at + 1 :] if byte else b""))
    try:
        table = load_table(name)
    except UserError as error:
        assert "cannot be read as" not in str(error)
    else:
        assert all(len(cells) == len(table) for cells in table.columns.values())
