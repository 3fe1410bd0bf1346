"""What a trained model can do."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import stave
from stave import Dataset


@pytest.fixture
def model(numbers):
    data = Dataset(*numbers, names=list("abcdef"))
    return stave.train({"rounds": 10}, data, valid=[data])


def test_a_pickle_keeps_the_bytes_and_the_history(model, numbers):
    before = model.predict(numbers[0])
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.to_bytes(), copy.history) == (model.to_bytes(), model.history)
    np.testing.assert_array_equal(copy.predict(numbers[0]), before)


@pytest.mark.parametrize("format", ["stave", "xgboost", "lightgbm"])
def test_a_model_is_read_back_from_each_format(model, numbers, tmp_path, format):
    model.save(tmp_path / "model", format)
    loaded = stave.Model.load(tmp_path / "model")
    assert loaded.names == list("abcdef")
    np.testing.assert_allclose(loaded.predict(numbers[0]), model.predict(numbers[0]), atol=1e-3)
    with pytest.raises(OSError, match="absent"):
        stave.Model.load(tmp_path / "absent")


def test_contributions_add_up_to_the_margins_of_each_class(numbers):
    x, y = numbers
    model = stave.train(
        {"rounds": 4, "objective": "multiclass"}, Dataset(x, np.digitize(y, [-50, 20]))
    )
    parts = model.predict(x, "contrib")
    assert parts.shape == (600, 3, 7) and model.predict(x, "leaf").shape == (600, 12)
    np.testing.assert_allclose(parts.sum(2), model.predict(x, "margin"), atol=1e-5)
    assert model.predict(x[:0]).shape == (0, 3)


def test_threads_share_a_model(model, numbers):
    x, _ = numbers
    expected, fresh = model.predict(x), model.slice()
    pieces = [Dataset(x[i:], names=model.names if i % 2 else None) for i in range(200)]
    with ThreadPoolExecutor(8) as pool:
        for i, result in enumerate(pool.map(fresh.predict, pieces)):
            np.testing.assert_array_equal(result, expected[i:])


def test_a_model_trained_with_margins_warns_where_they_are_absent(numbers, tmp_path):
    x, y = numbers
    rows = Dataset(x, y, margin=np.ones(len(x)))
    model = pickle.loads(pickle.dumps(stave.train({"rounds": 2}, rows)))
    with pytest.warns(stave.StaveWarning, match="starting margin"):
        without = model.predict(x)
    np.testing.assert_allclose(model.predict(rows), without + 1)
    with pytest.warns(stave.StaveWarning, match="base_margin"):
        model.save(tmp_path / "m.json", "xgboost")


def test_plots_show_the_history_and_the_columns_that_matter(model):
    curves = stave.plot_learning_curve(model, ax=Figure().subplots())
    assert {line.get_label(): list(line.get_ydata()) for line in curves.lines} == {
        rows: metrics["rmse"] for rows, metrics in model.history.items()
    }
    bars = stave.plot_importances(model, top=2, ax=Figure().subplots())
    assert [label.get_text() for label in bars.get_yticklabels()] == ["a", "e"]
    assert [bar.get_width() for bar in bars.patches] == list(model.importances()[[0, 4]])


def test_the_readmes_example_trains_an_accurate_classifier(capsys):
    page = (Path(__file__).parents[2] / "README.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example, {})
    assert float(capsys.readouterr().out) > 0.9


def test_the_examples_in_the_manual_run(script):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    alone, together = [], []
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        (together if "mpi4py" in example else alone).append(example)
    printed = script("".join(alone)) + script("".join(together), ranks=2)
    assert printed.splitlines() == re.findall(r"print\(.*  # (.*)", "".join(alone + together))
