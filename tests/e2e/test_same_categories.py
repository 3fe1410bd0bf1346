"""A category is the same category in every file format: words, large integers, dates and times."""

import datetime

import numpy as np
import pytest
from test_parquet import needs_parquet as needs_parquet
from test_parquet import write_parquet

# One round that fits each category's mean, so that predictions can be compared with labels.
EXACT = {"rounds": 1, "learning_rate": 1, "l2": 0, "cat_one_hot": 16}
FORMATS = ("csv", "parquet", "npy", "svm")
COPIES = 20


class Files:
    """Writes tables of one categorical column, which comes first, and a label."""

    def __init__(self, stave):
        self.stave = stave
        self.count = 0

    def write(self, kind, cells, labels=None, dtype="int64"):
        self.count += 1
        path = self.stave.folder / f"t{self.count}.{kind}"
        rows = list(zip(cells, labels or [0] * len(cells), strict=True)) * COPIES
        if kind == "csv":
            path.write_text("c,y\n" + "".join(f"{c},{y}\n" for c, y in rows))
        elif kind == "svm":
            path.write_text("".join(f"{y} 0:{c}\n" if c else f"{y}\n" for c, y in rows))
        elif kind == "npy":
            np.save(path, np.array(rows, dtype))
        else:
            import pyarrow

            cells, labels = zip(*rows, strict=True)
            write_parquet(path, {"c": pyarrow.array(cells, dtype), "y": labels})
        return path

    def train(self, path, ranks=None, **options):
        label = None if path.suffix == ".svm" else 1
        return self.stave.train(path, ranks, categorical=0, label=label, **EXACT | options)

    def predict(self, path, model, ranks=None):
        """The predictions for one copy of the rows, and the warnings."""
        result = self.stave.predict(path, model, ranks, ignore=1 if path.suffix == ".npy" else None)
        values = result.numbers[:, 0]
        return pytest.approx(list(values[: len(values) // COPIES]), abs=1e-4), warnings(result)


def warnings(result):
    return [line for line in result.stderr.splitlines() if "warning:" in line]


@pytest.fixture
def files(stave):
    return Files(stave)


INTEGERS = {
    "float64": [0, -3, 900_000_001, 900_000_002],
    "int64": [0, -(2**63), 2**60, 2**60 + 1],
    "uint64": [0, 1, 2**64 - 2, 2**64 - 1],
}
LABELS = [1, 5, 9, 20]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_large_integers_give_one_model_and_one_prediction_in_every_format(files, dtype):
    paths = [files.write(kind, INTEGERS[dtype], LABELS, dtype) for kind in FORMATS]
    models = [files.train(path) for path in paths]
    assert models[0].bytes == models[1].bytes
    words = sorted(map(str, INTEGERS[dtype]))
    for path, model in zip(paths, models, strict=True):
        assert model.model["categories"] == [{"column": 0, "words": words}]
        assert model.model["trees"] == models[0].model["trees"]
        assert not warnings(model)
        assert files.predict(path, models[0]) == (LABELS, [])


@pytest.mark.parametrize("kind", FORMATS)
def test_ranks_agree_on_large_integers(files, kind):
    path = files.write(kind, INTEGERS["int64"], LABELS)
    model = files.train(path, 2, valid=path)
    assert model.bytes == files.train(path).bytes
    assert files.predict(path, model, 2) == (LABELS, [])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_new_integer_does_not_round_to_a_known_category(files, kind):
    model = files.train(files.write("csv", [5, 2**24, ""], [1, 5, 9]))
    assert model.model["categories"] == [{"column": 0, "numbers": [5, 2**24]}]
    assert files.predict(files.write(kind, [5, 2**24, 2**24 + 1]), model) == ([1, 5, 9], [])


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("first", [[2, 10], [2, 900_000_003]], ids=["numbers", "words"])
def test_continued_training_learns_new_integers_without_a_warning(files, kind, first):
    start = files.train(files.write(kind, first, [1, 5]))
    path = files.write(kind, [*first, 900_000_001, 900_000_002], LABELS)
    model = files.train(path, init_model=start.path, valid=path)
    assert not warnings(model)
    assert files.predict(path, model) == (LABELS, [])


def test_continued_training_learns_new_words_and_knows_old_ones_by_another_spelling(files):
    start = files.train(files.write("csv", ["1", "2024-05-01", "a"], [1, 5, 9]))
    path = files.write("csv", ["1.0", "2024-05-01T00:00:00", "a", "b"], LABELS)
    model = files.train(path, init_model=start.path, valid=path)
    assert model.model["categories"][0]["words"] == ["1", "2024-05-01", "a", "b"]
    assert not warnings(model)
    assert files.predict(path, model) == (LABELS, [])


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_stored_numbers_find_the_words_that_spell_them(files, dtype):
    model = files.train(files.write("csv", ["1", "02", "x", ""], LABELS))
    assert files.predict(files.write("parquet", [1, 2], dtype=dtype), model) == ([1, 5], [])
    values, said = files.predict(files.write("csv", ["1.0", "01", "2"]), model)
    assert values == [1, 20, 20] and "not among its categories" in said[0]


def at(*fields, **zone):
    return datetime.datetime(2024, *fields, **zone)


# Arrow's type, the values, and the text that pandas writes for them.
MOMENTS = {
    "date": ("date32", [at(2, 29).date(), at(3, 1).date()], ["2024-02-29", "2024-03-01"]),
    "midnight": ("timestamp[ns]", [at(5, 1), at(5, 2)], ["2024-05-01", "2024-05-02"]),
    "seconds": (
        "timestamp[s]",
        [at(5, 1), at(5, 1, 8, 30)],
        ["2024-05-01 00:00:00", "2024-05-01 08:30:00"],
    ),
    "fraction": (
        "timestamp[us]",
        [at(5, 1), at(5, 1, 0, 0, 0, 500_000)],
        ["2024-05-01 00:00:00.000", "2024-05-01 00:00:00.500"],
    ),
    "zone": (
        None,
        [at(5, 1, tzinfo=datetime.timezone.utc), at(5, 1, 20, tzinfo=datetime.timezone.utc)],
        ["2024-05-01 00:00:00+00:00", "2024-05-01 20:00:00+00:00"],
    ),
    "time": (
        "time64[us]",
        [datetime.time(8, 30), datetime.time(8, 30, 0, 250_000)],
        ["08:30:00", "08:30:00.250000"],
    ),
}


@pytest.mark.parametrize("kind", MOMENTS)
def test_dates_and_times_give_the_model_of_the_csv_file_in_any_local_zone(files, kind, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    dtype, values, texts = MOMENTS[kind]
    parquet = files.write("parquet", values, [1, 5], dtype)
    model = files.train(files.write("csv", texts, [1, 5]))
    assert files.train(parquet).bytes == model.bytes
    assert files.predict(parquet, model) == ([1, 5], [])


def test_a_model_that_has_times_in_another_zone_knows_the_same_instants(files):
    model = files.train(
        files.write("csv", ["2024-05-01 09:00:00+09", "2024-05-01T14:30:00-05:30"], [1, 5])
    )
    _, values, texts = MOMENTS["zone"]
    for path in files.write("parquet", values, dtype=None), files.write("csv", texts):
        assert files.predict(path, model) == ([1, 5], [])
