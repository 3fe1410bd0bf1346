"""Columns are found by their names, whatever type those have, and an index is not one of them."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import stave
from stave import Dataset, StaveRegressor, StaveWarning

pytestmark = pytest.mark.filterwarnings("error::stave.StaveWarning")
FEW = {"rounds": 5}
LABELS = {
    "mixed": ["a", "b", 7],
    "integers": [2, 0, 1],
    "from_one": [1, 2, 3],
    "default": [0, 1, 2],
    "floats": [0.5, 1.5, 2.5],
    "tuples": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    "dates": pd.date_range("2024-05-01", periods=3),
}


def labelled(columns):
    values = np.random.default_rng(0).random((200, 3))
    return pd.DataFrame(values, columns=columns), values @ [9, 3, 1]


@pytest.mark.parametrize("kind", LABELS)
def test_columns_in_another_order_are_found_by_their_labels(kind):
    x, y = labelled(LABELS[kind])
    model = stave.train(FEW, Dataset(x, y), valid=[Dataset(x, y), Dataset(x.iloc[:, ::-1], y)])
    assert model.history["valid_1"] == model.history["valid_2"]
    fitted = StaveRegressor(n_estimators=5).fit(x, y)
    assert fitted.n_features_in_ == 3
    for scorer in model, model.slice(), pickle.loads(pickle.dumps(model)), fitted:
        for order in [2, 1, 0], [1, 2, 0]:
            np.testing.assert_array_equal(scorer.predict(x.iloc[:, order]), model.predict(x.values))


def test_a_frame_that_lost_some_default_labels_trains_the_model_of_its_array():
    x, y = labelled([1, 2, 4])
    model = stave.train(FEW, Dataset(x, y))
    assert model.to_bytes() == stave.train(FEW, Dataset(x.values, y)).to_bytes()
    wider = pd.DataFrame(np.c_[y, x[1], x[2], y, x[4]])
    for table in wider, x.set_axis(list("abc"), axis=1), pd.DataFrame(x.values):
        np.testing.assert_array_equal(model.predict(table), model.predict(x))
    by_label = stave.train(FEW | {"monotone": {4: -1}}, Dataset(x[[4, 1, 2]], y), init_model=model)
    by_place = stave.train(FEW | {"monotone": [0, 0, -1]}, Dataset(x.values, y), init_model=model)
    assert by_label.to_bytes() == by_place.to_bytes()


def test_labels_have_the_names_that_arrow_gives_them():
    x, y = labelled(LABELS["tuples"])
    assert stave.train(FEW, Dataset(x, y)).names == pa.Table.from_pandas(x).column_names


def test_a_model_without_names_warns_of_labels_in_another_order():
    x, y = labelled(None)
    model = stave.train(FEW, Dataset(x.values, y))
    expected = model.predict(x)
    np.testing.assert_array_equal(model.predict(x.set_axis([1, 2, 3], axis=1)), expected)
    for labels in [2, 1, 0], ["a", "b", 7]:
        with pytest.warns(StaveWarning, match="by position, because the model has no names"):
            np.testing.assert_array_equal(model.predict(x.set_axis(labels, axis=1)), expected)


def test_labels_that_the_model_lacks_go_by_position_unless_others_have_moved():
    x, y = labelled(["a", "b", 7])
    model = stave.train(FEW, Dataset(x, y))
    expected = model.predict(x)
    np.testing.assert_array_equal(model.predict(pd.DataFrame(x.values)), expected)
    with pytest.warns(StaveWarning, match="by position"):
        np.testing.assert_array_equal(model.predict(x.set_axis([1, 2, 3], axis=1)), expected)
    with pytest.raises(stave.InputError, match='no feature column "7"'):
        model.predict(x.set_axis(["b", "a", 8], axis=1))


def test_repeated_labels_must_keep_their_order():
    x, y = labelled([0, 1, 0])
    fitted = StaveRegressor(n_estimators=5).fit(x, y)
    with pytest.warns(StaveWarning, match="more than one column"):
        np.testing.assert_array_equal(fitted.predict(x), fitted.model_.predict(x.values))
    with pytest.raises(stave.InputError, match="same order"):
        fitted.predict(x.iloc[:, [1, 0, 2]])


@pytest.mark.parametrize(
    ("labels", "categorical"),
    [
        (["size", "b, c", "d"], "b, c"),
        (["size", "b, c", "d"], {"b, c"}),
        (["size", "b, c", "d"], np.array(["b, c"])),
        (["size", "b, c", "d"], np.array([False, True, False])),
        (["size", "b, c", "d"], {"size": False, "b, c": True}),
        (["size", "1", "0"], [1]),
        (["size", "0", "1"], ["0"]),
        ([10, 20, 30], [20]),
        ([10, 20, 30], 1),
        (LABELS["tuples"], [("a", 2)]),
    ],
)
def test_categorical_takes_names_positions_and_booleans(labels, categorical):
    x, y = labelled(labels)
    x = (x * 5).round()
    names = None if labels[0] == 10 else x.columns  # ascending integers are not kept as names
    expected = stave.train(FEW, Dataset(x.values, y, names=names, categorical=[1]))
    model = stave.train(FEW, Dataset(x, y, categorical=categorical))
    assert model.to_bytes() == expected.to_bytes() != stave.train(FEW, Dataset(x, y)).to_bytes()


def test_iterators_of_columns_serve_every_use_of_a_dataset():
    x, y = labelled(None)
    rows = Dataset((x.values * 5).round(), y, names=iter("abc"), categorical=iter("b"))
    listed = Dataset(rows.data, y, names=list("abc"), categorical=["b"])
    for _ in range(2):
        assert stave.train(FEW, rows).to_bytes() == stave.train(FEW, listed).to_bytes()


def test_an_integer_that_is_one_columns_label_and_anothers_position_is_warned_of():
    x, y = labelled([1, 2, 3])

    def trained(options=None, **fields):
        return stave.train(FEW | (options or {}), Dataset(x, y, **fields)).to_bytes()

    with pytest.warns(StaveWarning, match="taken as a position"):
        assert trained(categorical=[1]) == trained(categorical=["2"])
    with pytest.warns(StaveWarning, match="taken as a position"):
        assert trained({"interactions": [[1, 2]]}) == trained({"interactions": [["2", "3"]]})
    with pytest.warns(StaveWarning, match="taken as a column's name"):
        assert trained({"monotone": {1: -1}}) == trained({"monotone": [-1, 0, 0]})
    assert trained({"monotone": {0: 1, 1: -1}}) == trained({"monotone": [1, -1, 0]})
    assert trained({"monotone": {2: -1, 3: 1}}) == trained({"monotone": [0, -1, 1]})


INDEXES = {
    "unnamed": pd.Index(np.arange(200)[::-1] ** 2),
    "named": pd.Index(np.arange(200) ** 2, name="row"),
    "range": pd.RangeIndex(200, name="a"),
    "levels": pd.MultiIndex.from_product([list("pq"), range(100)], names=["side", None]),
}


@pytest.mark.parametrize("form", [lambda t: t, pa.Table.to_reader, lambda t: t.to_batches()[0]])
@pytest.mark.parametrize("index", INDEXES)
def test_a_pandas_index_in_an_arrow_table_is_no_feature(index, form):
    x, y = labelled(list("abc"))
    table = pa.Table.from_pandas(x.set_axis(INDEXES[index]))
    model = stave.train(FEW, Dataset(form(table), y))
    assert model.to_bytes() == stave.train(FEW, Dataset(x, y)).to_bytes()
    np.testing.assert_array_equal(model.predict(form(table)), model.predict(x))


def test_an_index_is_read_for_a_model_that_has_it_as_a_column():
    x, y = labelled(list("abc"))
    model = stave.train(FEW, Dataset(x, y))
    table = pa.Table.from_pandas(x.set_index("a"))
    np.testing.assert_array_equal(model.predict(table), model.predict(x))


def test_a_named_index_in_a_parquet_file_is_warned_of_until_it_has_a_role(tmp_path):
    x, y = labelled(list("abc"))
    x.assign(y=y).set_axis(INDEXES["named"]).to_parquet(path := tmp_path / "t.parquet")
    with pytest.warns(StaveWarning, match='"row" was the row index'):
        model = stave.train(FEW | {"label": "y"}, path)
    assert model.names == ["a", "b", "c", "row"] and len(model.predict(path)) == 200
    assert stave.train(FEW | {"label": "y", "id": "row"}, path).names == ["a", "b", "c"]


def test_a_series_with_the_frames_index_in_another_order_is_warned_of():
    x, y = labelled(list("abc"))
    y = pd.Series(y)
    for field in "label", "weight", "margin":
        with pytest.warns(StaveWarning, match=f"{field} has the frame's index in another order"):
            stave.train(FEW, Dataset(x, **{"label": y, field: y[::-1]}))
    with pytest.warns(StaveWarning, match="y has the frame's index in another order"):
        StaveRegressor(n_estimators=1).fit(x, y[::-1])
    with pytest.warns(StaveWarning, match="y has the frame's index in another order"):
        StaveRegressor(n_estimators=1).fit(x, y, eval_set=[(x, y[::-1])])
    unrelated = stave.train(FEW, Dataset(x, y.set_axis(y.index + 1)))
    assert unrelated.to_bytes() == stave.train(FEW, Dataset(x, y)).to_bytes()
