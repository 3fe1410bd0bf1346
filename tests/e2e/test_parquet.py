"""Parquet files, written by PyArrow, against the CSV files of the same tables."""

import csv
import datetime
import decimal
import gzip
import os
import sys

import numpy as np
import pytest

from helpers import ROOT, error_of, run

sys.path.append(str(ROOT / "build-peers/arrow"))
ABSENT = "scripts/parquet.sh --tests fetches what the Parquet tests need"
ROWS = 5000  # more than two of DuckDB's chunks


@pytest.fixture(autouse=True)
def needs_parquet(stave):
    """Skips a test unless the build reads Parquet, or STAVE_REQUIRE_PARQUET says that it must."""
    if os.environ.get("STAVE_REQUIRE_PARQUET") == "1":
        return
    (stave.folder / "probe").write_bytes(b"PAR1\x15")
    message = stave.refuse_training("probe", label=0)
    if "no Parquet reader" in message or "needs DuckDB's library" in message:
        pytest.skip(f"this build cannot read Parquet; {ABSENT}")
    pytest.importorskip("pyarrow", reason=ABSENT)


def write_parquet(path, columns, **keywords):
    import pyarrow
    import pyarrow.parquet

    with open(path, "wb") as file:
        pyarrow.parquet.write_table(pyarrow.table(columns), file, row_group_size=1500, **keywords)
    return path


def write_both(folder, columns, name="t"):
    with open(folder / f"{name}.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return write_parquet(folder / f"{name}.parquet", columns), folder / f"{name}.csv"


def mixed_table():
    """Every column bears on the label, so that a misread one changes the model."""
    random = np.random.default_rng(1)
    x = random.normal(size=ROWS)
    k = random.integers(0, 6, size=(7, ROWS))
    y = x + np.sin(2 * k).sum(axis=0)
    colours = ["red", " grün ", "a name longer than twelve bytes", "NA", None, 'say "hi", twice']
    return {
        "x": [None if row % 11 == 0 else value for row, value in enumerate(x.tolist())],
        "y": y.tolist(),
        "X": k[0].tolist(),
        "colour": [colours[i] for i in k[1]],
        "flag": (k[2] > 2).tolist(),
        "day": [datetime.date(2024, 5, 1 + i) for i in k[3]],
        'price"; --': [decimal.Decimal(int(i)) / 4 for i in k[4]],
        "code": (k[5] * 10).tolist(),
        "account": (k[6] + 2**40).tolist(),
        "w": random.integers(0, 3, size=ROWS).tolist(),
        "key": [2**60 + row for row in range(ROWS)],
        "query": [f"q{row // 20}" for row in range(ROWS)],
        "grade": np.digitize(y, [-1, 0, 1]).tolist(),
        "kind": ["high" if value > 0 else "low" for value in y],
        "start": (x / 8).tolist(),
    }


COMMON = {"id": "key", "categorical": "code,account", "rounds": 4}
TASKS = {
    "weights": {"label": "y", "weight": "w", "margin": "start", "ignore": "query,grade,kind"},
    "classes": {"label": "kind", "objective": "binary", "ignore": "y,query,grade"},
    "ranking": {"label": "grade", "objective": "lambdarank", "group": "query", "ignore": "y,kind"},
    "missing": {"label": "y", "missing": "red,3", "ignore": "query,grade,kind"},
}


@pytest.mark.parametrize("task", TASKS)
def test_the_model_is_that_of_the_csv_file_on_one_and_three_ranks(stave, task):
    parquet, text = write_both(stave.folder, mixed_table())
    expected = stave.train(text, **COMMON, **TASKS[task])
    assert len(expected.model["categories"]) == 4
    for ranks in (None, 3):
        assert stave.train(parquet, ranks, **COMMON, **TASKS[task]).bytes == expected.bytes


def test_predictions_and_ids_are_those_of_the_csv_file(stave):
    columns = mixed_table()
    _, text = write_both(stave.folder, columns)
    model = stave.train(text, **COMMON, **TASKS["classes"])
    columns["colour"][7] = "unheard of"
    parquet, text = write_both(stave.folder, dict(reversed(columns.items())))
    expected = stave.predict(text, model, id="key")
    assert str(2**60 + 1) in expected.path.read_text()
    for ranks, split in ((None, None), (3, "rows"), (3, "columns")):
        found = stave.predict(parquet, model, ranks, id="key", split=split)
        assert found.bytes == expected.bytes
        assert '"colour"' in found.stderr and "not among its categories" in found.stderr


def test_files_of_one_rank_each_are_joined_on_their_ids(stave):
    table = mixed_table()
    _, whole = write_both(stave.folder, {n: table[n] for n in ("key", "y", "x", "colour", "X")})
    write_parquet(stave.folder / "p0", {name: table[name] for name in ("key", "y", "x")})
    write_parquet(stave.folder / "p1", {n: table[n][::-1] for n in ("key", "colour", "X")})
    options = {"label": "y", "id": "key", "rounds": 3}
    expected = stave.train(whole, **options).model["trees"]
    assert stave.train("p{rank}", 2, **options).model["trees"] == expected


SMALL = {"a": [1.0, 2.0, 3.0, 4.0] * 10, "y": [0.0, 0.0, 1.0, 5.0] * 10}


@pytest.mark.parametrize("name", ["t*", "t[0]", "t?", "it's'); --", "y=3/t", "~/t", "t.gz"])
def test_a_path_means_that_file_alone(stave, name):
    _, text = write_both(stave.folder, SMALL, "plain")
    write_parquet(stave.folder / "t0", {"a": [9.0], "y": [9.0]})
    (stave.folder / name).parent.mkdir(exist_ok=True)
    write_parquet(stave.folder / name, SMALL)
    assert stave.train(name, label="y").bytes == stave.train(text, label="y").bytes


@pytest.mark.parametrize("compression", ["none", "gzip", "zstd"])
def test_compression_and_a_pandas_index_change_nothing(stave, compression):
    _, text = write_both(stave.folder, SMALL)
    columns = {**SMALL, "__index_level_0__": list(range(40))}
    parquet = write_parquet(stave.folder / "indexed", columns, compression=compression)
    assert stave.train(parquet, label="y").bytes == stave.train(text, label="y").bytes


def test_strings_of_digits_are_words_unless_declared_numeric(stave):
    _, text = write_both(stave.folder, SMALL)
    parquet = write_parquet(stave.folder / "s", {**SMALL, "a": ["1", "02", "3", "4"] * 10})
    assert stave.train(parquet, label="y").model["categories"][0]["words"] == ["02", "1", "3", "4"]
    assert stave.train(parquet, label="y", numeric="a").bytes == stave.train(text, label="y").bytes


def test_a_column_that_is_left_out_is_not_read(stave):
    import pyarrow.parquet

    columns = {"list": [[1, 2]] * 40, "broken": [0.5] * 40, **SMALL}
    path = write_parquet(stave.folder / "t", columns)
    chunk = pyarrow.parquet.read_metadata(path).row_group(0).column(1)
    with open(path, "r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)
    assert stave.train(path, label="y", ignore="list,broken").model["names"] == ["a"]
    assert "as Parquet" in stave.refuse_training(path, label="y", ignore="list")
    assert '"list" holds lists' in stave.refuse_training(path, label="y", ignore="broken")


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ([1, -2], {"label": "y", "weight": "c"}, "-2 cannot be the weight, as it is negative"),
        (["1", "x"], {"label": "y", "numeric": "c"}, '"x" is not a number'),
        (["a", "b\0"], {"label": "y"}, "has a zero byte"),
        (["a", None], {"label": "y", "group": "c", "objective": "lambdarank"}, "be the query"),
    ],
)
def test_a_bad_cell_is_refused_with_its_place(stave, column, options, message):
    write_parquet(stave.folder / "t", {"a": [1, 2], "y": [0, 1], "c": column})
    found = stave.refuse_training("t", **options)
    assert 't row 1, column 2 "c": ' in found and message in found


def test_a_null_label_is_refused_with_its_row(stave):
    write_parquet(stave.folder / "t", {"a": [1, 2], "y": [1.0, None]})
    assert "t row 1: the label is missing" in stave.refuse_training("t", label="y")


def test_files_that_cannot_be_read_are_refused(stave):
    whole = write_parquet(stave.folder / "t", SMALL).read_bytes()
    (stave.folder / "short").write_bytes(whole[:-20])
    assert "cannot read short as Parquet" in stave.refuse_training("short", 2, label="y")
    (stave.folder / "zipped").write_bytes(gzip.compress(whole))
    assert "gunzip" in stave.refuse_training("zipped", label="y")
    write_parquet(stave.folder / "empty", {"a": np.zeros(0), "y": np.zeros(0)})
    assert "has no rows" in stave.refuse_training("empty", label="y")


def test_a_node_without_the_library_says_what_is_missing(stave):
    write_parquet(stave.folder / "t", SMALL)
    words = ["train", "--data", "t", "--label", "y", "--model", "m", "--device", "cpu"]
    result = run(*words, cwd=stave.folder, env={"STAVE_DUCKDB": str(stave.folder / "none.so")})
    assert "needs DuckDB's library" in error_of(result)


def test_text_that_starts_as_parquet_does_is_text(stave):
    (stave.folder / "genes.csv").write_text("PAR1,y\n1,2\n3,4\n")
    assert stave.train("genes.csv", label="y").model["names"] == ["PAR1"]


def test_ids_that_outgrow_memory_stay_with_their_rows(stave):
    ids = [f"{row:09}" * 60 for row in range(20_000)]
    data = write_parquet(stave.folder / "t.parquet", {"key": ids, "a": np.arange(len(ids)) % 2})
    (stave.folder / "t.csv").write_text("y,a\n0,0\n1,1\n")
    model = stave.train("t.csv", label="y", rounds=1)
    kept = stave.predict(data, model, 2, id="key", where="prediction>0.5")
    assert [line.split(",")[0] for line in kept.path.read_text().splitlines()[1:]] == ids[1::2]


def test_timestamps_and_classes_that_merge_draw_their_warnings(stave):
    columns = {"t": 1.7e9 + np.arange(300) / 7, "y": ["007", "7", "9"] * 100}
    data = write_parquet(stave.folder / "t.parquet", columns)
    said = stave.train(data, 2, label="y", objective="binary", rounds=1).stderr
    assert said.count("float32 merges most of them") == said.count('"007" and "7"') == 1
