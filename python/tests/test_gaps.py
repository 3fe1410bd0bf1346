"""Every way to write a missing value is a gap among features, and is refused elsewhere."""

import numpy as np
import pandas as pd
import pytest

import stave
from stave import Dataset, StaveClassifier, StaveRanker, StaveRegressor

EXACT = {"rounds": 1, "learning_rate": 1, "l2": 0}
MASK = [False, False, True] * 20
Y = [1, 5, 9] * 20
GAPS = [None, float("nan"), pd.NA, pd.NaT, np.datetime64("NaT")]


def masked(values, dtype=None):
    return np.ma.masked_array(np.array(values * 20, dtype), MASK)


FEATURES = {
    **{f"masked_{t}": masked([0, 1, 0], t)[:, None] for t in ["f4", "f8", "i8", "u1", "?", "O"]},
    "masked_rows": list(masked([0, 1, 0])[:, None]),
    **{f"list_{i}": [[0], [1], [gap]] * 20 for i, gap in enumerate(GAPS)},
    **{f"array_{i}": np.array([[0], [1], [gap]] * 20, object) for i, gap in enumerate(GAPS)},
    **{f"frame_{i}": pd.DataFrame([0, 1, gap] * 20, dtype=object) for i, gap in enumerate(GAPS)},
    "nullable": pd.DataFrame([False, True, None] * 20, dtype="boolean"),
}


@pytest.mark.parametrize("form", FEATURES)
def test_a_gap_among_numbers_is_missing(form):
    x = FEATURES[form]
    model = stave.train(EXACT, Dataset(np.array([[0], [1], [np.nan]] * 20), Y))
    assert stave.train(EXACT, Dataset(x, Y)).to_bytes() == model.to_bytes()
    assert model.predict(x) == pytest.approx(Y, abs=1e-4)
    assert StaveRegressor(options=EXACT).fit(x, Y).predict(x) == pytest.approx(Y, abs=1e-4)


@pytest.mark.parametrize("gap", GAPS, ids=repr)
def test_a_gap_among_words_is_no_category(gap):
    x = pd.DataFrame({"c": ["a", "b", gap] * 20}, dtype=object)
    expected = stave.train(EXACT, Dataset(pd.DataFrame({"c": ["a", "b", ""] * 20}), Y))
    assert stave.train(EXACT, Dataset(x, Y)).to_bytes() == expected.to_bytes()


@pytest.mark.parametrize(
    "labels",
    [
        *([first, second, gap] * 20 for gap in GAPS for first, second in [("a", "b"), (0, 1)]),
        [["a"], ["b"], [np.nan]] * 20,
        masked([0, 1, 0]),
        masked(["a", "b", "a"]),
        list(masked([0, 1, 0])),
        pd.Series([0, 1, None] * 20, dtype="Int64"),
        pd.Series(["a", "b", None] * 20, dtype="category"),
        np.array([0, 1, "NaT"] * 20, "m8[s]"),
    ],
)
def test_a_missing_label_is_refused(labels):
    x = np.arange(60.0)[:, None]
    with pytest.raises(stave.InputError, match=r"row 2: the label is.*missing"):
        stave.train({"objective": "multiclass"}, Dataset(x, labels))
    with pytest.raises(ValueError, match=r"row 2: the label is.*missing|y contains NaN"):
        StaveClassifier().fit(x, labels)


@pytest.mark.parametrize("values", [masked([1, 1, 1]), [1, 1, pd.NA] * 20, [1, 1, None] * 20])
def test_a_missing_weight_margin_or_query_is_refused(values):
    x = np.arange(60.0)[:, None]
    for field in "weight", "margin":
        with pytest.raises(stave.InputError, match=f"row 2: the {field} is missing"):
            stave.train(EXACT, Dataset(x, Y, **{field: values}))
    with pytest.raises(stave.InputError, match="query 2 has nan rows"):
        StaveRanker().fit(x, Y, group=values)
    with pytest.raises(stave.InputError, match=r"row 2: the query is.*missing"):
        StaveRanker().fit(x, Y, qid=values)


def test_a_mask_that_hides_nothing_changes_nothing():
    x, ones = np.arange(60.0)[:, None], np.ma.ones(60)
    model = stave.train(EXACT, Dataset(np.ma.array(x), np.ma.array(Y, mask=False), weight=ones))
    assert model.to_bytes() == stave.train(EXACT, Dataset(x, Y, weight=ones.data)).to_bytes()
