"""A number that stands for a missing value gives what NaN would, and costs no copy."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import stave
from stave import Dataset

OPTIONS = {"rounds": 4, "device": "cpu"}
FORMS = {
    "int8": lambda x: x.astype(np.int8),
    "int8 by column": lambda x: np.asfortranarray(x, np.int8),
    "float32": lambda x: x.astype(np.float32),
    "int64": lambda x: x.astype(np.int64),
    "sparse": sparse.csr_matrix,
    "frame": pd.DataFrame,
}


@pytest.fixture
def gaps(numbers):
    """The features with NaN, the same with -127, and the label."""
    x, y = numbers
    return np.where(x > 70, np.nan, x), np.where(x > 70, -127, x), y


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_array_takes_a_missing_number(gaps, form):
    with_nan, coded, y = gaps
    clean = stave.train(OPTIONS, Dataset(with_nan, y, categorical=[4]))
    data = Dataset(FORMS[form](coded), y, categorical=[4], missing=-127)
    assert stave.train(OPTIONS, data).to_bytes() == clean.to_bytes()
    expected = clean.predict(with_nan).tolist()
    assert clean.predict(data).tolist() == expected != clean.predict(data.data).tolist()
    assert clean.predict(data.data, missing=-127).tolist() == expected


def test_the_option_serves_arrow_estimators_and_repeated_calls(gaps):
    with_nan, coded, y = gaps
    fitted = stave.StaveRegressor(n_estimators=4, missing=-127).fit(coded, y)
    model = stave.StaveRegressor(n_estimators=4).fit(with_nan, y).model_
    expected, options = model.predict(with_nan[:9]).tolist(), {"missing": -127}
    assert fitted.predict(coded[:9]).tolist() == expected
    arrow = pa.table({str(c): coded[:9, c].astype(np.int8) for c in range(6)})
    for rows in (arrow, coded[:9], coded[:9]):
        assert model.predict(rows, options=options).tolist() == expected


def test_a_column_of_strings_keeps_the_category_whose_code_is_the_missing_number(frame):
    table, y = frame
    table = table[["town", "count"]]
    clean = stave.train(OPTIONS, Dataset(table.replace({"count": {1: None}}), y == "low"))
    coded = stave.train(OPTIONS, Dataset(table, y == "low", missing=1))
    assert coded.to_bytes() == clean.to_bytes()


def test_genotypes_are_not_copied():
    x = np.random.default_rng(0).choice(np.int8([0, 1, 2, -127]), (1000, 2000))
    data = Dataset(x, x[:, 0] == -127, missing=-127)
    tracemalloc.start()
    stave.train({**OPTIONS, "rounds": 1}, data).predict(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


@pytest.mark.parametrize(
    ("data", "missing", "message"),
    [
        (sparse.eye(2).tocsr(), 0, "cannot be 0"),
        (np.eye(2), "NA", "must be a number"),
        ("train.csv", -127, "use the option missing"),
    ],
)
def test_a_missing_number_that_cannot_apply_is_refused(data, missing, message):
    with pytest.raises(stave.InputError, match=message):
        stave.train(OPTIONS, Dataset(data, [0, 1], missing=missing))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
def test_an_array_on_the_gpu_takes_a_missing_number(gaps, dtype):
    import cupy

    with_nan, coded, y = gaps
    clean = stave.train(OPTIONS, Dataset(with_nan, y))
    data = Dataset(cupy.asarray(coded, dtype), y, missing=-127)
    assert stave.train({**OPTIONS, "device": "cuda"}, data).to_bytes() == clean.to_bytes()
    assert clean.predict(data).tolist() == clean.predict(with_nan).tolist()
