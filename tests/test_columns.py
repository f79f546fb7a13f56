"""A column has one decimal mark, one unit and one scale, and rows that are no samples are left out."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import graded, quick, run, spectra_of
from hypothesis import given
from hypothesis import strategies as st

from automl import UserError, evaluate, refit
from automl.api.reading import load_table
from automl.data import odd_values
from automl.data.prepare import DataOptions, prepare
from automl.selection.screening import screen


def dataset(data, odd_values=None, **options):
    return prepare(load_table(data, odd_values=odd_values), DataOptions(**options))


def column(cells, spectra_mark=".", **options):
    rows = [f"s{row};{cell};0.25;0.5;0.75".replace(";0.", f";0{spectra_mark}") for row, cell in enumerate(cells)]
    Path("data.csv").write_text("\n".join(["id;fat;1100;1102;1104", *rows]), encoding="utf-8")
    return load_table("data.csv", **options).numbers("fat").tolist()


@given(st.lists(st.integers(1000, 99999), min_size=1, max_size=9), st.sampled_from(".,"), st.sampled_from(".,"))
def test_one_cell_proves_the_mark_of_its_whole_column(thousandths, mark, spectra_mark):
    values = [*(number / 1000 for number in thousandths), 1234.5]
    assert column([*(f"{value:.3f}".replace(".", mark) for value in values)], spectra_mark) == values


@pytest.mark.parametrize(
    ("cells", "spectra_mark", "expected"),
    [
        (["1,305", "0,850"], ".", [1.305, 0.85]),
        (["1,004", "993", "1,250"], ".", [1004, 993, 1250]),
        (["1.004", "993"], ",", [1004, 993]),
        (["1,004", "2", "1,250"], ".", [1.004, 2, 1.25]),
        (["1,004.5", "1,250"], ".", [1004.5, 1250]),
        (["1.004,5", "1.250"], ".", [1004.5, 1250]),
        (["12.5", "12,7"], ".", [12.5, 12.7]),
        (["12.5 g", "13g", "11.5 g"], ".", [12.5, 13, 11.5]),
        (["12,5 %", "13%", "11,5"], ",", [12.5, 13, 11.5]),
    ],
)
def test_a_column_is_read_as_a_whole(cells, spectra_mark, expected):
    assert column(cells, spectra_mark) == expected


@pytest.mark.parametrize(
    ("cells", "spectra_mark", "message"),
    [
        (["993", "1,004"], ",", r"row 2 .*'1,004'.*--decimal"),
        (["1.305", "2.250"], ",", "--decimal"),
        (["1,305", "2.250"], ".", "--decimal"),
        (["12.5%", "0.13", "11.5%"], ".", r"row 2 .*'0.13' is not in %"),
        (["12.5 g", "13 g", "9 mg"], ".", r"row 3 .*'9 mg' is not in g"),
    ],
)
def test_a_column_with_two_readings_stops(cells, spectra_mark, message):
    with pytest.raises(UserError, match=message):
        column(cells, spectra_mark)


def test_the_user_settles_the_mark_and_a_part_is_read_like_the_whole():
    assert column(["993", "1,004"], ",", decimal=".") == [993, 1004]
    column(["1,305", "0,850"])
    assert load_table("data.csv").take(np.array([0])).numbers("fat") == [1.305]


def test_a_lab_sheet_with_no_other_decimals_is_read_by_its_whole_numbers(flour):
    Path("lab.tsv").write_text("sample\tppm\nS001\t1,004\nS002\t993\n")
    data = load_table(flour[:4:2], "lab.tsv")
    assert data.numbers("ppm").tolist() == [1004, 993]
    assert "decimal commas" not in " ".join(data.notes)


def test_workbook_text_and_errors(flour):
    frame = flour[:4].assign(protein=["3,125", "2,87", 4.502, "0,875"], moisture=[1.5, "#DIV/0!", 2.5, 3.5])
    frame.to_excel("book.xlsx", index=False, engine="openpyxl")
    table = load_table("book.xlsx")
    assert table.numbers("protein").tolist() == [3.125, 2.87, 4.502, 0.875]
    np.testing.assert_allclose(table.spectra, spectra_of(frame))
    with pytest.raises(UserError, match=r"row 2.*#DIV/0!"):
        table.numbers("moisture")


@pytest.mark.parametrize("code", [-999, -1, -9, -99.9, 999, 9999, -9999.0, 3.4e38])
def test_a_code_for_a_missing_value_needs_the_users_word(flour, code):
    frame = flour.assign(protein=flour.protein.mask(flour.index.isin([6, 7]), code))
    with pytest.raises(UserError, match=r"'protein' is .* in row 7, .*--odd-values"):
        dataset(frame)
    assert np.flatnonzero(np.isnan(dataset(frame, "missing").y[:, 0])).tolist() == [6, 7]
    assert dataset(frame, "real").y[6, 0] == code


def test_codes_in_spectra_stop_a_search_and_a_prediction(flour, model):
    frame = flour.copy()
    frame.iloc[7, 30:33] = -9999
    for use in (dataset, model.predict):
        with pytest.raises(UserError, match=r"row 8, channel .*-9999 looks like a code"):
            use(frame)
    assert dataset(frame, "missing").left_out == {"with a missing input": ["S004"]}
    assert len(dataset(frame, "real").x) == 100


def test_the_model_remembers_the_users_word(flour, new_flour):
    def coded(frame):
        return frame.assign(protein=frame.protein.mask(frame.index < 2, -999))

    model = quick(coded(flour), odd_values="missing")
    assert evaluate(model, load_table(coded(new_flour)))["targets"]["protein"]["rows"] == 148
    assert refit(model, [load_table(coded(flour)), load_table(coded(new_flour))]).estimate["protein"]["rmse"] < 1


@pytest.mark.parametrize("factor", [0.01, 100, 1000])
def test_a_second_scale_stops(flour, factor):
    with pytest.raises(UserError, match=rf"about {factor:g} times"):
        dataset(flour.assign(protein=flour.protein * np.where(flour.index < 20, factor, 1)))


@pytest.mark.parametrize("factor", [10, 100, 0.1, -10])
def test_a_far_value_is_a_warning(flour, factor):
    frame = flour.assign(protein=flour.protein * np.where(flour.index == 4, factor, 1))
    assert "in S003, far beyond" in screen(dataset(frame), robust=False).data.warnings[0]


def test_ordinary_columns_raise_no_alarm():
    alarms = 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        columns = [
            rng.normal(12, 2, 50).round(1),
            rng.normal(0, 3, 50).round(),
            rng.uniform(80, 100, 50).round(),
            rng.lognormal(0, 1.2, 50).round(3),
            rng.exponential(3, 50) * (rng.random(50) < 0.4),
            rng.choice([-1.0, 0, 1], 50),
            rng.choice([0.01, 0.1, 1, 10, 100], 50),
        ]
        assert not any(len(odd_values.missing_codes(values)) or odd_values.other_scale(values) for values in columns)
        alarms += sum(bool(len(odd_values.far_values(values))) for values in columns)
    assert alarms < 0.02 * 300 * len(columns)


@pytest.mark.parametrize("names", [("Mean", "SD"), ("AVERAGE:", "Std. Dev."), ("Mittelwert", "s"), ("", "")])
def test_summary_rows_are_left_out(new_flour, names):
    numbers = new_flour.drop(columns="sample")
    extra = pd.DataFrame([numbers.mean(), numbers.std()]).assign(sample=names)
    pd.concat([new_flour, extra]).to_csv("data.csv", index=False, float_format="%.6f")
    data = dataset("data.csv")
    assert data.ids == new_flour["sample"].tolist()
    assert "row 152" in data.notes[0]


def test_a_centre_point_is_a_sample(new_flour):
    centre = pd.DataFrame([new_flour.drop(columns="sample").mean()]).assign(sample="S999")
    assert len(dataset(pd.concat([new_flour, centre])).x) == 151


def test_a_dog_called_max_and_a_grade_called_average_are_samples(new_flour):
    named = new_flour.assign(sample=[*new_flour["sample"][:-2], "SD", "Max"])
    assert len(dataset(graded(named, ("poor", "Average", "good")), task="classification").x) == 150


def test_labels_match_across_files(flour, new_flour):
    for trained, other in (
        (("Durum wheat", "Soft wheat", "Épeautre"), ("durum_wheat", "SOFT  WHEAT", "epeautre")),
        ((1, 2, 3), ("1.0", "2.0", "3,0")),
    ):
        model = quick(graded(flour, trained), task="classification")
        same, respelt = (load_table(graded(new_flour, labels)) for labels in (trained, other))
        assert evaluate(model, respelt)["targets"] == evaluate(model, same)["targets"]
        assert f"'{other[0]}' as '{trained[0]}'" in evaluate(model, respelt)["notes"][0]
        assert refit(model, [load_table(graded(flour, trained)), respelt]).classes == model.classes


def test_labels_in_one_file(flour):
    def classes(*labels):
        return dataset(graded(flour).assign(grade=np.resize(labels, 100)), task="classification").classes

    assert classes("Durum", "Durum", "durum", "soy", "soy", "Soy") == ["Durum", "soy"]
    assert classes("AA", "Aa", "aa") == ["AA", "Aa", "aa"]
    assert classes("A+", "A-", "1.1", "1.10", "#N/A") == ["1.1", "1.10", "A+", "A-"]
    with pytest.raises(UserError, match=r"row 3, .*'#REF!'"):
        classes("a", "b", "#REF!")


def test_the_target_is_clear_or_the_search_stops(new_flour):
    rng = np.random.default_rng(0)
    frame = new_flour.drop(columns=["protein", "moisture"]).assign(temp=rng.normal(20, 1, 150).round(1))
    hardness, grams = (new_flour.protein * 6).round().astype(int), new_flour.protein.astype(str) + " g"
    assert dataset(frame.assign(protein=grams)).targets == ["protein"]
    assert dataset(frame.assign(hardness=hardness)).targets == ["hardness"]
    assert dataset(frame.assign(fat=new_flour.protein, plot=rng.permutation(900)[:150])).targets == ["fat"]
    for unclear in (frame, frame.assign(hardness=hardness, weight=new_flour.moisture)):
        with pytest.raises(UserError, match="give --target"):
            dataset(unclear)
    censored = new_flour.protein.astype(str).mask(new_flour.protein < 14, "<14")
    with pytest.raises(UserError, match="'<14' is not a finite number"):
        dataset(frame.assign(toxin=censored, weight=new_flour.moisture))


def test_a_stop_exits_with_2_and_its_option_settles_it(flour):
    flour.assign(protein=flour.protein.mask(flour.index < 2, -999)).to_csv("data.csv", index=False)
    search = [
        "search",
        "--task",
        "regression",
        "--data",
        "data.csv",
        "--trials",
        3,
        "--executor",
        "local",
        "--no-track",
    ]
    assert "--odd-values" in run(*search, code=2)
    assert "Counted as missing in 'protein'" in run(*search, "--odd-values", "missing")
