"""A folder of Parquet files is the table of their rows, one file after another."""

import numpy as np
from test_parquet import needs_parquet, write_parquet  # noqa: F401

ROWS = 24000  # enough for a query on each of several threads


def columns(rows=ROWS):
    random = np.random.default_rng(2)
    table = {f"x{c}": random.integers(0, 9, size=rows) for c in range(12)}
    table["colour"] = np.array(["red", "green", "blue"])[random.integers(0, 3, size=rows)]
    table["y"] = sum(table[f"x{c}"] for c in range(12)) + 9.0 * (table["colour"] == "red")
    table["key"] = np.arange(rows)
    return table


def write_folder(folder, pieces):
    folder.mkdir()
    for name, piece in pieces.items():
        write_parquet(folder / name, piece)
    return folder


def test_a_folder_gives_the_model_and_scores_of_one_file_on_any_threads_and_ranks(stave):
    table = columns()
    whole = write_parquet(stave.folder / "t.parquet", table)
    ends = {"part-0": (0, 0), "part-2": (0, 7), "part-10": (7, 15000), "part-11": (15000, ROWS)}
    pieces = {name: {k: v[a:b] for k, v in table.items()} for name, (a, b) in ends.items()}
    pieces["part-0"] = {name: [] for name in table}  # which has no types
    pieces["part-10"]["x0"] = pieces["part-10"]["x0"].astype(float)
    folder = write_folder(stave.folder / "t[1]", pieces)
    (folder / "_SUCCESS").touch()
    (folder / ".part-2.crc").write_text("crc")
    options = {"label": "y", "id": "key", "rounds": 2, "subsample": 0.5}
    expected = stave.train(whole, threads=1, **options)
    assert stave.train(folder, threads=3, **options).bytes == expected.bytes
    assert stave.train(folder, 2, **options).bytes == expected.bytes
    scores = stave.predict(whole, expected, id="key", threads=1)
    assert stave.predict(folder, expected, id="key", threads=3).bytes == scores.bytes


def test_files_that_are_not_pieces_of_one_table_are_refused(stave):
    good = {"x": [1, 2], "y": [1, 2]}
    others = {
        'column 0 is "y" in 0/b, but "x" in 0/a': {"y": [1], "x": [1]},
        'column 2 is "z" in 1/b, but absent in 1/a': {**good, "z": [1, 2]},
        'column "x" has strings in 2/b, but numbers in 2/a': {"x": ["p"], "y": [1]},
        '3/b row 1, column 1 "y"': {"x": [1, 2], "y": [1, float("inf")]},
    }
    for number, (message, other) in enumerate(others.items()):
        write_folder(stave.folder / str(number), {"a": good, "b": other})
        assert message in stave.refuse_training(number, label="y")


def test_a_folder_that_holds_anything_else_is_refused(stave):
    folder = write_folder(stave.folder / "t", {"a": {"x": [1, 2], "y": [1, 2]}})
    (folder / "year=2024").mkdir()
    assert "has Hive partitions, such as t/year=2024" in stave.refuse_training("t", label="y")
    assert "holds no Parquet files" in stave.refuse_training("t/year=2024", label="y")
    (folder / "b.csv").write_text("x,y\n1,2\n")
    assert "t/b.csv is not Parquet" in stave.refuse_training("t", label="y")
    (folder / "_delta_log").mkdir()
    assert "Delta Lake" in stave.refuse_training("t", label="y")
