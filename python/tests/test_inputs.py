"""Every form of the same table gives the command line's model and predictions."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import stave
from stave import Dataset

FEW = {"rounds": 5}


def doubled(x):
    """COO with every entry in two halves."""
    half = sparse.coo_array(x / 2)
    return sparse.coo_array((np.tile(half.data, 2), np.tile(half.coords, 2)), x.shape)


FORMS = {
    **{name: lambda x, name=name: x.astype(name) for name in ["f4", "f2", "u1", "i1", "i8", ">f8"]},
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "backwards": lambda x: x[::-1].copy()[::-1],
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "csr": sparse.csr_matrix,
    "csc": lambda x: sparse.csc_array(x.astype("u1")),
    "coo": doubled,
}


@pytest.mark.parametrize("form", FORMS)
def test_an_array_in_any_form_gives_the_same_model_and_predictions(numbers, form):
    x, y = numbers
    model = stave.train(FEW, Dataset(x, y))
    assert stave.train(FEW, Dataset(FORMS[form](x), y)).to_bytes() == model.to_bytes()
    np.testing.assert_array_equal(model.predict(FORMS[form](x)), model.predict(x))


def test_an_array_with_names_and_weights_gives_the_command_lines_bytes(numbers, program, tmp_path):
    x, y = numbers
    weights, names = np.arange(len(y)) % 3, list("abcdef")
    pd.DataFrame(x, columns=names).assign(y=y, w=weights).to_csv(tmp_path / "t.csv", index=False)
    program("train", "--data=t.csv", "--label=y", "--weight=w", "--categorical=b", "--model=m.json")
    model = stave.train({}, Dataset(x, y, weight=weights, names=names, categorical=["b"]))
    assert model.to_bytes() == (tmp_path / "m.json").read_bytes()
    from_file = stave.train({"label": "y", "weight": "w", "categorical": "b"}, tmp_path / "t.csv")
    assert from_file.to_bytes() == model.to_bytes()
    np.testing.assert_array_equal(model.predict(tmp_path / "t.csv"), model.predict(x))


def test_a_list_of_files_or_a_pattern_is_one_table(frame, tmp_path):
    table = frame[0].assign(y=1 * (frame[1] == "high"), id=range(len(frame[1])))
    table.to_csv(whole := tmp_path / "whole.csv", index=False)
    table[["id", "price", "town"]].to_csv(tmp_path / "part2.csv", index=False)
    table.drop(columns=["price", "town"])[::-1].to_csv(tmp_path / "part10.csv", index=False)
    files, options = [tmp_path / "part2.csv", f"{tmp_path}/part10.csv"], {"label": "y", "id": "id"}
    expected = stave.train(options | FEW, whole, valid=[whole])
    model = stave.train(options | FEW, tmp_path / "part*.csv", valid=[files])
    assert (model.to_bytes(), model.history) == (expected.to_bytes(), expected.history)
    np.testing.assert_array_equal(model.predict(files, options={"id": "id"}), model.predict(whole))


def arrow(table, text=None):
    """In record batches with offsets, and with dictionaries of their own."""
    parts = []
    for first, end in [(0, 7), (7, 7), (7, 300), (300, len(table))]:
        part = pa.Table.from_pandas(table, preserve_index=False)[first:end]
        columns = dict(zip(part.column_names, part.columns, strict=True))
        columns["town"] = columns["town"].cast(pa.string()).dictionary_encode()
        columns["colour"] = columns["colour"].cast(text or pa.string())
        parts.append(pa.table(columns))
    return pa.concat_tables(parts)


@pytest.mark.parametrize(
    "form",
    [
        lambda t: t,
        arrow,
        lambda t: arrow(t, pa.large_string()).to_reader(),
        lambda t: arrow(t, pa.string_view()),
    ],
    ids=["pandas", "arrow", "stream", "views"],
)
def test_words_give_the_command_lines_model_and_predictions(frame, form, program, tmp_path):
    table, labels = frame
    table.assign(y=labels).to_csv(tmp_path / "t.csv", index=False)
    files = "--data=t.csv", "--model=m.json"
    program(
        "train", *files, "--label=y", "--objective=multiclass", "--categorical=zone", "--rounds=5"
    )
    program("predict", *files, "--out=p.csv")
    model = stave.train({"objective": "multiclass", **FEW}, Dataset(form(table), labels))
    assert model.to_bytes() == (tmp_path / "m.json").read_bytes()
    assert model.classes == ["Middle", "high", "low"] and model.importances().all()
    expected = np.loadtxt(tmp_path / "p.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(model.predict(form(table[table.columns[::-1]])), expected, 1e-6)


def test_an_unseen_word_is_missing_with_a_warning(frame):
    table, labels = frame
    model = stave.train(FEW, Dataset(table, labels == "low"))
    with pytest.warns(stave.StaveWarning, match='"town".*not among its categories'):
        unseen = model.predict(table.assign(town="Paris"))
    np.testing.assert_array_equal(unseen, model.predict(table.assign(town=None)))
    assert (unseen != model.predict(table)).any()


def test_words_in_rows_without_weight_are_not_categories(frame):
    table, labels = frame
    kept, y = (table.town != "Oslo").to_numpy(), labels == "low"
    assert b"Oslo" not in stave.train(FEW, Dataset(table, y, weight=kept)).to_bytes()
    assert b"Oslo" in stave.train(FEW, Dataset(table, y)).to_bytes()


@pytest.mark.filterwarnings("ignore::stave.StaveWarning")  # to the first model, Oslo is missing
def test_a_model_that_goes_on_gains_the_new_rows_words(frame):
    table, labels = frame
    kept, y = (table.town != "Oslo").to_numpy(), labels == "low"
    first = stave.train(FEW, Dataset(table[kept], y[kept]))
    both = stave.train(FEW, Dataset(table, y), init_model=first)
    assert both.rounds == 10 and b"Oslo" in both.to_bytes()
    np.testing.assert_array_equal(both.slice(0, 5).predict(table[kept]), first.predict(table[kept]))


def test_words_are_refused_where_the_model_has_numbers(frame):
    table, labels = frame
    model = stave.train(FEW, Dataset(table, labels == "low"))
    with pytest.raises(stave.InputError, match='"dear", where the model has numbers'):
        model.predict(table.assign(price="dear"))
    np.testing.assert_array_equal(model.predict(table), model.slice().predict(table))


def test_arrow_memory_is_given_back_and_a_streams_failure_is_shown():
    before = pa.total_allocated_bytes()
    stave.train(FEW, Dataset(pa.table({"a": list(range(100))}), np.arange(100)))

    def batches():
        yield pa.record_batch({"a": [1, 2]})
        raise OSError("the disk is gone")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches())
    with pytest.raises(stave.StaveError, match="the disk is gone"):
        stave.train(FEW, Dataset(stream, [0, 1]))
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (Dataset(np.ones(4), np.ones(4)), "two dimensions"),
        (Dataset(np.eye(4), np.ones(3)), "3 labels for 4 rows"),
        (Dataset(np.eye(2), [1, np.nan]), "row 1: the label is missing"),
        (Dataset(np.eye(2), ["a", None]), "row 1: the label is None"),
        (Dataset(np.eye(2), ["a", "b"]), "regression needs numbers as labels"),
        (Dataset(np.eye(2)), "has no labels"),
        (Dataset(np.eye(2) * 1j, [0, 1]), "real numbers"),
        (Dataset(np.eye(2), [0, 1], names=["a"]), "1 names for 2 columns"),
        (Dataset(np.eye(2), [0, 1], categorical=["a"]), "not a column"),
        (Dataset(pd.DataFrame({"day": pd.date_range("2020", periods=2)}), [0, 1]), "'day' holds"),
        (Dataset(pa.table({"list": [[1], [2]]}), [0, 1]), '"list" has the Arrow format'),
        (Dataset(pa.table({"a": ["x\0y", "z"]}), [0, 1]), "NUL"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(rows, message):
    with pytest.raises(ValueError, match=message):
        stave.train(FEW, rows)


def refuse_thread(_):
    raise RuntimeError("can't start new thread")


@pytest.mark.parametrize(("threads", "refused"), [(2, False), (7, False), (7, True)])
def test_frames_and_labels_that_threads_convert_give_the_same_model(threads, refused, monkeypatch):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.random((1001, 3), np.float32)).add_prefix("x")
    x["words"] = pd.Categorical.from_codes(random.integers(-1, 3, len(x)), ["a", "b", "c"])
    x["empty"] = pd.Series(None, x.index, "string")
    label = (x["x0"] * 9).astype(int) + x["words"].cat.codes
    data = Dataset(x, label, weight=random.random(len(x), np.float32))
    options = {"rounds": 3, "threads": threads}
    expected = stave.train(options, data).predict(x)
    monkeypatch.setattr("stave._copying.THREAD_BYTES", 100)
    monkeypatch.setattr("stave._frames.PENDING_CELLS", 3 * len(x))
    if refused:
        monkeypatch.setattr("threading.Thread.start", refuse_thread)
    assert np.array_equal(stave.train(options, data).predict(x), expected)
