"""Which columns are the spectrum, in which units, and on which axis."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import quick, rmse, spectra_of
from hypothesis import given
from hypothesis import strategies as st

import automl
from automl import ResultWarning, UserError
from automl.api.reading import load_table
from automl.data.axes import match_axis
from automl.data.inputs import Inputs
from automl.data.prepare import DataOptions, prepare
from automl.plugin import SpectrumUnits

RNG = np.random.default_rng(0)


def curves(axis, rows=30):
    place = (np.asarray(axis) - min(axis)) / np.ptp(axis)
    levels = np.random.default_rng(1).uniform(0.1, 0.3, (rows, 3))
    return 0.3 + levels @ np.exp(-0.5 * ((place - np.array([[0.2], [0.5], [0.8]])) / 0.15) ** 2)


def wide(axis, heading="{:g}"):
    return pd.DataFrame(curves(axis), columns=[heading.format(value) for value in axis])


def others(*names, level=7):
    return pd.DataFrame(RNG.normal(level, level / 7, (30, len(names))).round(3), columns=names)


def saved(*frames):
    pd.concat(frames, axis=1).to_csv("data.csv", index=False)
    return load_table("data.csv")


@pytest.mark.parametrize("axis", [np.arange(1100, 2500, 20), np.arange(850, 1050, 2), np.arange(4000, 399, -8)])
@pytest.mark.parametrize("years", [["2023"], ["2020"], ["2021", "2022", "2023"]])
@pytest.mark.parametrize("level", [7, 0.5])
@pytest.mark.parametrize("first", [True, False])
def test_a_year_is_no_wavelength(axis, years, level, first):
    parts = [others("fat", *years, level=level), wide(axis)] if first else [wide(axis), others(*years, level=level)]
    for table in (saved(*parts), load_table(pd.concat(parts, axis=1))):
        np.testing.assert_array_equal(table.axis, np.sort(axis))
        assert set(years) <= set(table.columns)


@given(st.lists(st.integers(0, 399), min_size=12, max_size=80, unique=True), st.booleans())
def test_any_choice_of_channels_stays_whole(chosen, in_order):
    frame = wide(np.arange(1700, 2500, 2)).iloc[:, sorted(chosen) if in_order else chosen]
    assert len(load_table(frame).axis) == len(chosen)
    # One row cannot show that a lone channel is no year. A model that needs it still finds it.
    one = load_table(frame[:1])
    assert all(1900 <= float(name) <= 2100 for name in one.columns)
    assert len(one.with_channels(np.array(list(one.columns), dtype=float)).axis) == len(chosen)


def test_fatty_acids_and_repeats_are_no_spectrum():
    acids = others(*(f"C{atoms}" for atoms in range(8, 24, 2)))
    assert saved(acids, wide([1200, 1440, 1680, 1920])).axis.tolist() == [1200, 1440, 1680, 1920]
    for plain in (acids, others("pH1", "pH2", "brix", "acidity"), others("2021", "2022", "2023")):
        assert not len(saved(plain).axis)
    assert len(saved(others("x1", "x2", "fat")).axis) == 2
    assert len(saved(others("fat", *(f"F{place}" for place in range(1, 9)))).axis) == 8
    with pd.ExcelWriter("book.xlsx") as book:
        wide(np.arange(1100, 1300, 2)).to_excel(book, sheet_name="X", index=False)
        others("Day1", "Day2", "Day3", "Day4").to_excel(book, sheet_name="Y", index=False)
    assert list(load_table("book.xlsx").columns) == ["Day1", "Day2", "Day3", "Day4"]


def test_two_detectors_are_one_spectrum_and_raw_signals_are_not():
    visible, infrared = np.arange(400, 1000, 10), np.arange(900, 1700, 10)
    table = saved(others("fat"), wide(visible, "VIS_{:g}"), wide(infrared, "NIR_{:g}"))
    assert (table.axis.tolist(), list(table.columns)) == (list(range(400, 1700, 10)), ["fat"])
    numbered = saved(wide(np.arange(1, 21), "vis{:g}"), wide(np.arange(1, 41), "nir{:g}"), others("y1", "y2", "y3"))
    assert (len(numbered.axis), list(numbered.columns)) == (60, ["y1", "y2", "y3"])
    table = saved(wide(visible, "raw_{:g}") * 9000, wide(visible, "abs_{:g}"), wide(visible, "dark_{:g}") * 90)
    np.testing.assert_allclose(table.spectra, curves(visible))
    assert (table.columns, table.units.kind) == ({}, "absorbance")
    assert "raw_400 to raw_990 are not used" in " ".join(table.notes)


def test_the_user_can_name_a_channel_as_target_and_a_model_finds_its_channels_among_columns():
    frame = wide(np.arange(1100, 1200, 2))
    assert prepare(load_table(frame), DataOptions(targets=["1150"])).x.shape == (30, 49)
    # Release 0.1.0 took such columns for channels, and its models still need them.
    with_year = pd.concat([others("2023"), frame], axis=1)
    x = Inputs(np.append(np.arange(1100, 1200, 2), 2023)).matrix(load_table(with_year))
    np.testing.assert_array_equal(x, with_year[[*frame.columns, "2023"]])
    plain = others("pH1", "pH2", "brix")
    np.testing.assert_array_equal(Inputs(np.array([1, 2])).matrix(load_table(plain)), plain[["pH1", "pH2"]])


@pytest.mark.parametrize(
    ("axis", "signal", "expected"),
    [
        ("Wavelength (nm)", "Abs", ("nm", "absorbance")),
        ("1/CM", "%T", ("cm⁻¹", "transmittance (%)")),
        ("MICROMETERS", "Reflectance [%]", ("µm", "reflectance (%)")),
        ("Raman shift", "Intensity (counts)", ("cm⁻¹", "counts")),
        ("column", "log(1/R)", ("", "absorbance")),
        ("number", "value", ("", "")),
    ],
)
def test_units_from_a_files_words(axis, signal, expected):
    units = SpectrumUnits.from_words(axis, signal)
    assert (units.axis, units.signal) == expected


def test_units_are_stored_and_other_ones_converted_or_refused(flour, new_flour):
    def headed(frame, heading, scale=1):
        return frame.rename(columns={name: heading.format(float(name) * scale) for name in spectra_of(frame)})

    quick(headed(flour, "abs_{:g} nm"), out="run")
    model = automl.load("run")
    assert model.inputs.units == SpectrumUnits(axis="nm", kind="absorbance")
    assert "wavelength (nm)" in Path("run/report.html").read_text(encoding="utf-8")
    expected, percent = model.predict(new_flour), 100 * 10 ** -spectra_of(new_flour)
    with pytest.warns(ResultWarning) as caught:
        np.testing.assert_allclose(model.predict(headed(percent, "transmittance_{:g} um", 1e-3)), expected)
    assert [str(warning.message) for warning in caught] == [
        "Converted the axis from µm to nm.",
        "Converted transmittance (%) to absorbance.",
    ]
    with pytest.raises(UserError, match="counts cannot be converted to absorbance"):
        model.predict(headed(percent, "counts_{:g}"))
    percent.iloc[1, 0] = 0
    with pytest.raises(UserError, match=r"row 2, .*transmittance of 0 or less"):
        model.predict(headed(percent, "transmittance_{:g}"))


@given(st.floats(-0.9, 0.9), st.floats(0.5, 8), st.booleans())
def test_an_axis_a_fraction_of_a_step_away_is_interpolated(fraction, step, gap):
    wanted = 1000 + step * np.delete(np.arange(120), range(40, 70) if gap else [])
    given_axis = wanted + fraction * step
    match = match_axis(given_axis, wanted)
    assert match.exact or match.shift <= abs(fraction * step) + 1e-9
    errors = np.abs(match.apply(np.sin(given_axis / step / 8)[None]) - np.sin(wanted / step / 8))[0]
    assert errors.max() < 0.015
    assert match.exact or np.median(errors) < 1e-5
    assert match_axis(wanted + 1.5 * step, wanted).shift is None


def test_predict_announces_a_shifted_axis(model, new_flour):
    from scipy.interpolate import CubicSpline

    x = spectra_of(new_flour)
    axis = x.columns.astype(float).to_numpy()
    shifted = pd.DataFrame(CubicSpline(axis, x, axis=1)(axis + 3), columns=axis + 3)
    with pytest.warns(ResultWarning, match="differs by at most 3"):
        assert rmse(model.predict(shifted), model.predict(x)) < 0.1


def test_an_array_is_read_in_the_order_of_the_training_file(flour, new_flour):
    descending = [*flour.columns[:3], *flour.columns[:2:-1]]
    flour[descending].to_csv("data.csv", index=False)
    quick("data.csv").save("model.automl")
    model, array = automl.load("model.automl"), new_flour[descending[3:]].to_numpy()
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(model.predict(array), model.predict(new_flour))
    with pytest.raises(UserError, match=r"backwards.*from 2492 to 1100"):
        model.predict(array[:, ::-1])
    # A model of release 0.1.0 does not know its file's order.
    model.recipe = replace(model.recipe, array_axis=None)
    with pytest.raises(UserError, match="backwards"):
        model.predict(array)
    ranged = quick("data.csv", range="1100-2000")
    np.testing.assert_allclose(ranged.predict(array[:, -len(ranged.inputs.axis) :]), ranged.predict(array))


def test_transmittance_is_also_searched_as_absorbance():
    amounts = np.random.default_rng(0).uniform(0, 1, (40, 3))
    bands = np.exp(-0.5 * ((np.arange(50) - np.array([[15], [25], [35]])) / 8) ** 2)
    frame = pd.DataFrame(100 * 10 ** -(amounts @ bands), columns=[f"T{value}" for value in range(1100, 1200, 2)])
    assert quick(frame, amounts[:, 0], trials=12).estimate["y"]["rmse"] < 1e-6
