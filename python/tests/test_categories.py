"""A frame's categories of any type are those of its CSV file."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest

import stave
from stave import Dataset, StaveRegressor

pytestmark = pytest.mark.filterwarnings("error::stave.StaveWarning")
EXACT = {"rounds": 1, "learning_rate": 1, "l2": 0}
Y = [1, 5, 9] * 20
DAYS = pd.to_datetime(["2024-05-01", "2024-05-02", None])
KINDS = {
    "small": [30, 10, -20],
    "fractions": [0.5, 1.5, None],
    "past_float32": [900_000_001, 900_000_002, 7],
    "past_float64": [2**62 + 1, 2**62 + 2, -(2**40) - 1],
    "unsigned": np.array([2**64 - 1, 2**64 - 2, 2**40 + 1], np.uint64),
    "nullable": pd.array([900_000_001, 900_000_002, None], "Int64"),
    "booleans": [True, False, None],
    "dates": [datetime.date(2024, 5, 1), datetime.date(2024, 5, 2), None],
    "times": [datetime.time(0), datetime.time(8, 30, 0, 250_000), None],
    "midnights": DAYS,
    "seconds": DAYS + pd.to_timedelta([0, 90, 0], "s"),
    "milliseconds": DAYS + pd.to_timedelta([0, 250, 0], "ms"),
    "utc": DAYS.tz_localize("UTC"),
}


def column(values, dtype=None):
    x = pd.DataFrame({"c": values}).iloc[[0, 1, 2] * 20]
    return x.astype(dtype) if dtype else x


@pytest.mark.parametrize("kind", KINDS)
def test_categories_are_those_of_the_csv_file(kind, tmp_path):
    x, plain = column(KINDS[kind], "category"), column(KINDS[kind])
    plain.assign(y=Y).to_csv(path := tmp_path / "t.csv", index=False)
    model = stave.train(EXACT | {"label": "y", "categorical": "c"}, path)
    for rows in Dataset(x, Y), Dataset(plain, Y, categorical=["c"]):
        trained = stave.train(EXACT, rows, valid=[Dataset(plain, Y)])
        assert trained.to_bytes() == model.to_bytes()
        assert trained.history["valid_1"]["rmse"] == pytest.approx([0], abs=1e-4)
    assert StaveRegressor(options=EXACT).fit(x, Y).model_.to_bytes() == model.to_bytes()
    for rows in x, plain:
        assert model.predict(rows) == pytest.approx(Y, abs=1e-4)


def test_a_timestamp_with_a_zone_is_the_same_category_in_any_zone():
    utc = column(DAYS.tz_localize("UTC"), "category")
    tokyo = column(DAYS.tz_localize("UTC").tz_convert("+09:00"), "category")
    model = stave.train(EXACT, Dataset(utc, Y))
    assert stave.train(EXACT, Dataset(tokyo, Y)).to_bytes() == model.to_bytes()


def test_large_integers_stay_numbers_for_a_model_that_has_them_as_numbers():
    x = column([2**30, 2**31, 2**32], "category")
    model = stave.train(EXACT, Dataset(x, Y))
    assert model.predict(x) == pytest.approx(Y, abs=1e-4)
    with pytest.warns(stave.StaveWarning, match="float32"):
        assert model.predict(column([2**30, 2**31, 2**33 + 1], "category"))[0] == pytest.approx(1)


@pytest.mark.parametrize("kind", ["past_float64", "unsigned"])
def test_an_array_of_64_bit_integers_keeps_every_digit(kind):
    x = column(KINDS[kind])
    model = stave.train(EXACT, Dataset(x.to_numpy(), Y, names=["c"], categorical=[0]))
    assert model.to_bytes() == stave.train(EXACT, Dataset(x, Y, categorical=[0])).to_bytes()
    assert model.predict(x.to_numpy()) == pytest.approx(Y, abs=1e-4)


@pytest.mark.parametrize("form", ["consecutive", "scattered", "strings"])
def test_a_long_table_has_the_categories_of_its_weighted_rows_on_any_threads(form):
    random, rows = np.random.default_rng(3), 60_000
    codes = np.minimum(random.zipf(1.3, (rows, 3)) - 1, [3, 200, 3000])
    weights, y = np.arange(rows) % 7 > 0, codes.sum(axis=1) % 2
    codes[random.random(codes.shape) < 0.1] = -1
    listed = np.arange(3001.0) ** 2 / 2 - 8 if form == "scattered" else np.arange(3001.0)
    listed = np.array([f"w{k:04}" for k in range(3001)]) if form == "strings" else listed
    frame = pd.DataFrame(
        {f"c{c}": pd.Categorical.from_codes(codes[:, c], listed) for c in range(3)}
    )
    data = Dataset(frame, y, weight=weights)
    alone, model = (stave.train(EXACT | {"threads": n}, data) for n in (1, 4))
    assert alone.to_bytes() == model.to_bytes()
    for c, found in enumerate(json.loads(model.to_bytes())["categories"]):
        assert (
            found["words" if form == "strings" else "numbers"]
            == listed[np.unique(codes[weights, c])[1:]].tolist()
        )
    kept = Dataset(frame[weights], y[weights])
    history = stave.train(EXACT, data, valid=[kept]).history["valid_1"]["rmse"]
    errors = model.predict(kept.data) - kept.label
    assert history == pytest.approx([np.sqrt(np.mean(errors**2))])
