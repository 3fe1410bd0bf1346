"""A category is the same category in a DataFrame, an Arrow table and the CSV file of the frame."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import stave
from stave import Dataset

pytestmark = pytest.mark.filterwarnings("error::stave.StaveWarning")

# One round that fits each category's mean, so that predictions can be compared with labels.
EXACT = {"rounds": 1, "learning_rate": 1, "l2": 0, "cat_one_hot": 8}
LABELS = [1, 5, 9]
TIMES = pd.DatetimeIndex(["1969-12-31", "2024-05-01 08:30", "2024-05-01 08:30:00.25"])
COLUMNS = {
    "int64": np.array([-(2**63) + 1, 2**60, 2**60 + 1]),
    "uint64": np.array([1, 2**64 - 2, 2**64 - 1], np.uint64),
    "dates": [datetime.date(2024, 5, day) for day in (1, 2, 3)],
    "midnights": pd.date_range("2024-05-01", periods=3).as_unit("s"),
    "milliseconds": TIMES.as_unit("ms"),
    "nanoseconds": TIMES.as_unit("ns") + pd.Timedelta(1),
    "zoned": TIMES.ceil("s").tz_localize("UTC"),
    "times": TIMES.time,
}


def fit(table, **keywords):
    return stave.train(EXACT, Dataset(table, LABELS * 20), **keywords)


def scores(model, table):
    return pytest.approx(list(model.predict(table)[:3]), abs=1e-4)


@pytest.mark.parametrize("kind", COLUMNS)
def test_arrow_gives_the_model_and_the_predictions_of_the_csv_file(tmp_path, kind):
    frame = pd.concat([pd.DataFrame({"c": COLUMNS[kind], "town": "York"})] * 20)
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    model = stave.train(EXACT | {"categorical": "c"}, Dataset(path, LABELS * 20))
    plain = pa.Table.from_pandas(frame, preserve_index=False)
    encoded = plain.set_column(0, "c", plain["c"].dictionary_encode())
    assert fit(encoded).to_bytes() == model.to_bytes()
    for table in plain, encoded, plain.select(["c"]):
        assert scores(model, table) == LABELS


def test_a_zone_does_not_change_an_instant():
    times = pa.array(list(TIMES) * 20)
    model = fit(pa.table({"c": times.cast(pa.timestamp("ms", "UTC"))}))
    assert scores(model, pa.table({"c": times.cast(pa.timestamp("ns", "Asia/Tokyo"))})) == LABELS


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table])
def test_numbers_and_the_strings_that_spell_them_are_one_category(table):
    model = fit(table({"c": ["1", "2", "x"] * 20}))
    assert scores(model, table({"c": [2, 1, 2]})) == [5, 1, 5]
    model = fit(pd.DataFrame({"c": pd.Categorical([-1, 10, 20] * 20)}))
    assert scores(model, table({"c": ["-1", "10", "20"]})) == LABELS


def test_numbers_that_can_only_be_codes_are_warned_of():
    model = fit(pd.DataFrame({"c": ["a", "b", "c"] * 20}))
    with pytest.warns(stave.StaveWarning, match='"c" holds numbers.*read as codes'):
        assert scores(model, pd.DataFrame({"c": [0, 1, 2]})) == LABELS


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table])
def test_numbers_that_are_neither_words_nor_codes_are_warned_of(table):
    model = fit(pd.DataFrame({"c": ["a", "b", "c"] * 20}))
    with pytest.warns(stave.StaveWarning, match='"c" holds numbers'):
        model.predict(table({"c": [648, 649, 650]}))


def test_a_frames_words_with_spaces_round_them_are_those_of_its_files(tmp_path):
    (path := tmp_path / "t.csv").write_text("n,c\n" + "0, Private\n0, ?\n0, State\n" * 20)
    frame = pd.read_csv(path)
    frame.to_parquet(tmp_path / "t.parquet")
    model = fit(frame)
    for table in path, tmp_path / "t.parquet", frame.assign(c=frame["c"].str.strip()):
        assert scores(model, table) == LABELS


@pytest.mark.parametrize("order", [1, -1])
def test_continued_training_knows_a_word_with_or_without_its_spaces(order):
    bare = pd.DataFrame({"c": ["a", "b", "c"] * 20})
    first, second = [bare, " " + bare][::order]
    model = fit(first)
    assert fit(second, init_model=model).to_bytes() == fit(first, init_model=model).to_bytes()


def test_an_array_of_large_integers_is_scored_as_it_was_learnt():
    x = np.array([[1.0], [2], [900_000_001]] * 20)
    model = stave.train(EXACT, Dataset(x, LABELS * 20, categorical=[0]))
    assert scores(model, x) == LABELS
    with pytest.warns(stave.StaveWarning, match="read as codes"):
        assert scores(model, np.array([[0.0], [1], [2]])) == LABELS
