"""Lab values reach the spectra that they belong to."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from automl import UserError
from automl.api.reading import load_table

ROWS = 24
FAT = np.arange(ROWS) * 0.37 + 5.01
SPECTRA = pd.DataFrame(np.random.default_rng(0).random((ROWS, 3)), columns=["1100", "1102", "1104"])
NAMES = np.array([f"S{row:03}" for row in range(ROWS)])
PLOTS, COUNTER = np.arange(ROWS) * 3 + 101, np.arange(1, ROWS + 1)
ORDER = np.random.default_rng(1).permutation(ROWS)


def joined(ours, theirs, order=ORDER, counter=None, **options):
    lab = pd.DataFrame(theirs | {"fat": FAT}).iloc[list(order)]
    return load_table(SPECTRA.assign(**ours), lab.assign(**{counter: COUNTER}) if counter else lab, **options)


@given(
    order=st.permutations(range(ROWS)),
    key=st.sampled_from([("plot", "plot", PLOTS), ("bag", "Bag", NAMES), ("bag", "sack", NAMES), ("a", "b", PLOTS)]),
    counter=st.sampled_from([None, "No", "id", "index", "Sample"]),
)
def test_the_key_that_agrees_goes_before_counters_and_row_order(order, key, counter):
    ours, theirs, cells = key
    table = joined(({counter: COUNTER} if counter else {}) | {ours: cells}, {theirs: cells}, order, counter)
    np.testing.assert_array_equal(table.numbers("fat"), FAT)
    assert table.key == (ours,)


def test_numbered_samples_join_by_number_in_any_order():
    for heading in ("id", "No", "plot"):
        np.testing.assert_array_equal(joined({heading: COUNTER}, {heading: COUNTER}).numbers("fat"), FAT)
    partial = joined({"id": COUNTER}, {"id": COUNTER}, range(4, ROWS))
    np.testing.assert_array_equal(partial.numbers("fat")[4:], FAT[4:])


def test_two_columns_together_are_a_key():
    key = {"plot": np.repeat(PLOTS[:8], 3), "date": ["2026-05-01", "2026-06-01", "2026-07-01"] * 8}
    np.testing.assert_array_equal(joined(key, key).numbers("fat"), FAT)


def test_ids_match_despite_case_and_file_endings():
    table = joined({"id": NAMES}, {"file": [f"{name.lower()}.SPA" for name in NAMES]})
    np.testing.assert_array_equal(table.numbers("fat"), FAT)
    assert "'S000' as 's000.SPA'" in " ".join(table.notes)


def test_ids_that_disagree_are_not_replaced_by_a_counter():
    other_names = np.char.replace(NAMES, "S", "lab-")
    for counter in (None, "No"):
        with pytest.raises(UserError, match="No id in 'bag'"):
            joined({"No": COUNTER, "bag": NAMES}, {"bag": other_names}, counter=counter)


def test_two_keys_that_disagree_need_the_users_word():
    ours, theirs = {"bag": NAMES, "vial": PLOTS[ORDER]}, {"bag": NAMES, "vial": PLOTS}
    with pytest.raises(UserError, match=r"different results.*--id"):
        joined(ours, theirs)
    np.testing.assert_array_equal(joined(ours, theirs, id="bag").numbers("fat"), FAT)


def test_a_total_row_does_not_shift_a_join_by_order():
    lab = pd.DataFrame({"remark": [""] * ROWS + ["Total"], "fat": [*FAT, FAT.sum()]})
    np.testing.assert_array_equal(load_table(SPECTRA, lab).numbers("fat"), FAT)
