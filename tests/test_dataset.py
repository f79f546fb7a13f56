import numpy as np
import pandas as pd
import pytest
from conftest import graded, spectra_of
from hypothesis import given
from hypothesis import strategies as st
from simulate_spectra import simulate

from automl import UserError
from automl.api.reading import load_table
from automl.data import replicates
from automl.data.folds import plan_folds, split_groups
from automl.data.prepare import DataOptions, prepare


def dataset(frame, **selection):
    return prepare(load_table(frame), DataOptions(**selection))


def test_ids_dates_flags_and_codes_are_no_targets(flour):
    extra = flour.assign(date="2026-03-01", test=[0, 1] * 50, variety=[3, 7, 9, 3] * 25, site=["a", "b"] * 50)
    extra.loc[50:, "date"] = "2026-03-02"
    data = dataset(extra)
    assert (data.targets, data.id_column, data.x.shape[1]) == (["protein", "moisture"], "sample", 60)
    assert (data.batches.column, data.unused_batches) == ("date", ["site"])
    assert any("'test' looks like a train/test column" in finding for finding in data.findings)
    assert dataset(graded(extra), task="Classification").targets == ["grade"]
    with pytest.raises(UserError, match=r"--target.*grade.*colour"):
        dataset(graded(flour).assign(colour=["red", "blue"] * 50), task="classification")
    with pytest.raises(UserError, match="Did you mean 'protein'"):
        dataset(flour, targets=["protien"])


def test_a_channel_with_a_damaged_heading_is_no_target(flour):
    with pytest.raises(UserError, match="'#REF!' looks like a channel"):
        dataset(flour.rename(columns={"1100": "#REF!"}))


def test_replicates_are_found_by_id_by_lab_value_and_by_closeness(flour):
    rng = np.random.default_rng(0)
    scattered = flour.copy()
    scattered[spectra_of(flour).columns] *= rng.uniform(0.5, 2, (100, 1)) + rng.normal(0, 0.1, (100, 60))
    by_id = scattered.assign(protein=rng.normal(size=100)).sample(frac=1, random_state=0)
    by_closeness = (
        simulate(50, 1, 60).drop(columns="sample").iloc[rng.permutation(100) // 2].assign(protein=rng.normal(size=100))
    )
    by_closeness[spectra_of(flour).columns] += rng.normal(0, 1e-5, (100, 60))
    for frame, truth in (
        (by_id, by_id["sample"]),
        (scattered.drop(columns="sample"), flour["sample"]),
        (by_closeness, by_closeness.index),
    ):
        samples = dataset(frame).samples
        assert len(set(samples)) == len(set(zip(samples, truth, strict=True))) == 50


def test_any_column_that_names_samples_is_used_and_one_that_names_kinds_is_not(flour):
    rng = np.random.default_rng(0)
    noisy = flour.copy()
    noisy[spectra_of(flour).columns] += rng.normal(0, 0.3, (100, 60))
    noisy = noisy.sample(frac=1, random_state=0)
    numbered = noisy.assign(bottle=noisy["sample"].str[1:].astype(int)).drop(columns="sample")
    two_ids = noisy.assign(id=np.arange(100), protein=rng.normal(size=100)).iloc[:, ::-1]
    assert [dataset(frame).samples.max() for frame in (numbered, two_ids)] == [49, 49]
    assert dataset(flour.assign(variety_id=np.arange(100) // 34, name=np.repeat(["a", "b"], 50))).samples.max() == 49


def test_independent_rows_and_design_levels_stay_apart(new_flour):
    frame = new_flour.drop(columns=["sample", "moisture"])
    assert dataset(frame).samples.max() >= 145
    assert dataset(frame.assign(protein=frame.protein.round(1)).sort_values("protein")).samples.max() >= 145
    coarse = frame.assign(protein=frame.protein.round(1))
    assert dataset(pd.concat([coarse[:120].sort_values("protein"), coarse[120:]])).samples.max() >= 145
    assert dataset(frame.assign(protein=np.repeat([0.5, 1.5, 2.5], 50))).samples.max() >= 145


def test_close_spectra_are_found_among_many_rows():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(2000, 50)), 2, axis=0) + rng.normal(0, 1e-3, (4000, 50))
    samples = replicates.connect(4000, replicates.close_spectra(x, rng.normal(size=(4000, 1)), False))
    np.testing.assert_array_equal(samples, np.arange(4000) // 2)


@given(
    st.lists(st.integers(0, 25), min_size=6, max_size=80).filter(lambda g: len(set(g)) > 1),
    st.integers(2, 10),
    st.booleans(),
)
def test_folds_cover_all_rows_and_never_part_a_group(groups, count, stratified):
    groups = np.array(groups)
    splits = split_groups(groups, count, 0, groups % 3 if stratified else None)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(groups)))
    assert all(len(test) and not set(groups[train]) & set(groups[test]) for train, test in splits)


def test_few_batches_are_left_out_in_turn(flour):
    data = dataset(flour.assign(season=np.arange(100) // 34), group="season")
    splits = plan_folds(data.groups, data.samples, None, 0).splits
    assert sorted(set(data.groups[test].tolist()).pop() for _, test in splits) == [0, 1, 2]
    assert data.samples.max() == 49


def test_samples_that_recur_in_every_batch_are_held_out_too(flour):
    data = dataset(flour.assign(day=["mon", "tue"] * 50), group="day")
    folds = plan_folds(data.groups, data.samples, None, 0)
    assert sorted(folds.rows) == list(range(100))
    for train, test in folds.splits:
        assert len(train)
        assert not set(data.groups[train]) & set(data.groups[test])
        assert not set(data.samples[train]) & set(data.samples[test])


@pytest.mark.parametrize("cell", ["<0.1", "n.d.", "inf"])
@pytest.mark.parametrize("column", ["protein", "1100"])
def test_a_bad_cell_is_named_by_row_and_column(flour, cell, column):
    flour.astype({column: object}).replace({flour[column][4]: cell}).to_csv("bad.csv", index=False)
    with pytest.raises(UserError, match=rf"row 5 \(line 6\), .*{column}.*'{cell}'"):
        dataset("bad.csv")


def test_targets_that_cannot_be_calibrated(flour):
    with pytest.raises(UserError, match=r"1\.5 in every row"):
        dataset(flour.assign(protein=1.5), targets=["protein"])
    with pytest.raises(UserError, match="only 3 samples"):
        dataset(flour[:6])
    with pytest.raises(UserError, match="--task regression"):
        dataset(flour[::2], task="classification", targets=["protein"])


def test_stray_zeros_need_the_users_word(flour):
    frame = flour.assign(protein=flour.protein.mask(flour.index < 2, 0))
    with pytest.raises(UserError, match="--zeros missing"):
        dataset(frame)
    assert np.isnan(dataset(frame, zeros="missing").y[:2, 0]).all()
    assert (dataset(frame, zeros="REAL").y[:2, 0] == 0).all()
    assert dataset(flour.assign(protein=np.arange(100) // 20 * 2.5)).y.min() == 0


def test_zero_padding_is_cut_and_ranges_are_kept(flour):
    padded = flour.copy()
    padded.iloc[::2, 3:7] = padded.iloc[1::2, 3:5] = padded.iloc[::3, -3:] = 0
    data = dataset(padded)
    np.testing.assert_array_equal(data.x, spectra_of(flour).iloc[:, 4:-3])
    assert "padded" in " ".join(data.notes)
    axis = dataset(flour, ranges=["1100-1200", "2400-2300"]).layout.axis
    assert axis.tolist() == [1100, 1123.6, 1147.2, 1170.8, 1194.4, 2303.3, 2326.8, 2350.4, 2374, 2397.6]


def test_order_is_inferred_and_a_plain_table_has_none(flour):
    shuffled = flour.copy()
    shuffled.iloc[:, 3:] = spectra_of(flour).to_numpy()[:, np.random.default_rng(0).permutation(60)]
    assert [dataset(f, ordered=o).layout.ordered for f, o in ((flour, None), (shuffled, None), (shuffled, True))] == [
        True,
        False,
        True,
    ]
    plain = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=["ph", "density", "colour", "y"])
    data = dataset(plain, targets=["y"])
    assert (data.inputs.names, data.layout.ordered) == (["ph", "density", "colour"], False)
    with pytest.raises(UserError, match="--target"):
        dataset(plain)


def test_exclude_takes_ids_and_row_numbers(flour):
    assert len(dataset(flour, exclude=["S001"]).x) == 98
    assert dataset(flour.drop(columns="sample"), exclude=["1"]).ids[0] == "row 2"
