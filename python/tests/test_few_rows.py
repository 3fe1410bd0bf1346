"""A model is prepared once, and a few rows get the results that they get in a large batch."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stave
from stave import Dataset


@pytest.mark.parametrize("classes", [1, 3])
def test_few_rows_get_the_results_of_a_large_batch(numbers, classes):
    x, y = numbers
    x[x > 90] = np.nan
    options = {"rounds": 7, "objective": "multi:softprob" if classes > 1 else "regression"}
    labels = y.astype(int) % classes if classes > 1 else y
    model = stave.train(options, Dataset(x, labels, categorical=[0] if classes > 1 else []))
    forms = x, x.astype(np.float32), np.asfortranarray(x), x.repeat(2, 1)[:, ::2], x.astype(">f8")
    for output in ("value", "margin", "leaf", "contrib"):
        expected = model.predict(x, output)
        for rows in forms:
            for part in (slice(5, 6), slice(9, 6, -1), slice(64), slice(0)):
                found = model.predict(rows[part], output)
                assert found.dtype == expected.dtype and np.array_equal(found, expected[part])
    with pytest.raises(stave.InputError, match="has 5 columns"):
        model.predict(x[:1, :5])


def test_threads_follow_a_model_that_is_replaced(numbers):
    x, y = numbers
    models = [stave.train({"rounds": 3}, Dataset(x, labels)) for labels in (y, -y)]
    contents, row = [model.to_bytes() for model in models], x[:1]
    answers = [model.predict(row)[0] for model in models]
    model = models.pop()
    del models
    gc.collect()
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(lambda: {model.predict(row)[0] for _ in range(300)}) for _ in "123"]
        for turn in range(10):
            model.load_model(contents[turn % 2])
            assert model.predict(row)[0] == model.predict(row)[0] == answers[turn % 2]
    assert all(call.result() <= set(answers) for call in calls)


def test_single_rows_of_a_frame_reuse_the_models_categories(frame):
    table, y = frame
    model = stave.train({"rounds": 5}, Dataset(table, y == "low"))
    expected, reversed_columns = model.predict(table), table.iloc[:, ::-1]
    for row in range(12):
        rows = (reversed_columns if row % 2 else table)[row : row + 1]
        assert np.array_equal(model.predict(rows), expected[row : row + 1])
