"""Prediction on tables whose IDs and results outgrow the buffers that hold them."""

import numpy as np
import pytest

from helpers import run

ROWS = 150_000  # of IDs of 128 bytes: two spills, and a rest


def id_of(row):
    return f"{row:09}" + "x" * 118


def write_long(path, rows):
    with open(path, "w") as file:
        file.write("key,a\n")
        file.writelines(f"{id_of(row)},{row % 3}\n" for row in range(rows))
    return path


def columns_of(result):
    lines = result.path.read_text().splitlines()[1:]
    return list(zip(*(line.split(",") for line in lines), strict=True))


@pytest.fixture
def model(stave):
    """It gives 0, 1 and 2 for those values."""
    np.save(stave.folder / "small.npy", np.tile([[0.0, 0], [1, 1], [2, 2]], (4, 1)))
    return stave.train("small.npy", label=0, rounds=1, learning_rate=1, l2=0)


@pytest.mark.parametrize(
    ("device", "ranks", "split"),
    [
        ("cpu", None, "rows"),
        ("cpu", 2, "columns"),
        pytest.param("cuda", 2, "rows", marks=pytest.mark.gpu),
    ],
)
def test_each_result_keeps_its_id_in_a_long_file(stave, model, device, ranks, split):
    data = write_long(stave.folder / "long.csv", ROWS)
    job = {"id": "key", "device": device, "split": split}
    ids, values = columns_of(stave.predict(data, model, ranks, **job))
    assert ids == tuple(map(id_of, range(ROWS)))
    np.testing.assert_allclose(np.array(values, float), np.arange(ROWS) % 3, atol=1e-6)
    ids, _ = columns_of(stave.predict(data, model, ranks, where="prediction>1.5", **job))
    assert ids == tuple(map(id_of, range(2, ROWS, 3)))


def test_the_ids_of_a_long_array_are_kept(stave, model):
    keys = 10**15 + np.arange(600_000)
    np.save(stave.folder / "long.npy", np.column_stack([keys, keys % 3]))
    ids, values = columns_of(stave.predict("long.npy", model, 2, id=0))
    assert ids == tuple(map(str, keys))
    np.testing.assert_allclose(np.array(values, float), keys % 3, atol=1e-6)


def test_the_reported_peak_leaves_out_the_memory_of_the_process_that_started_stave(stave, model):
    ballast = np.ones(400_000_000, np.uint8)
    report = stave.predict(write_long(stave.folder / "short.csv", 3), model, id="key").report
    assert 1_000_000 < report["devices"][0]["peak_host_bytes"] < ballast.size / 2


def test_memory_does_not_follow_the_ids(stave, model, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")  # it would keep what is freed
    peaks = []
    for rows in (ROWS, 4 * ROWS):
        data = write_long(stave.folder / "long.csv", rows)
        report = stave.predict(data, model, id="key", threads=1).report
        peaks.append(report["devices"][0]["peak_host_bytes"])
    assert peaks[1] - peaks[0] < 3 * ROWS * 128 / 4


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        (["env", "TMPDIR=absent"], "No such file"),
        (["prlimit", "--fsize=12000000"], "File too large"),
    ],
)
def test_ids_that_the_temporary_folder_cannot_take_stay_in_memory(stave, model, wrapper, cause):
    data = write_long(stave.folder / "long.csv", ROWS)
    words = ["--data", data, "--model", model.path, "--id=key", "--threads=1", "--out=/dev/stdout"]
    result = run("predict", *words, wrapper=wrapper, cwd=stave.folder)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count(f"cannot take them: {cause}") == 1
    ids = [line.split(",")[0] for line in result.stdout.splitlines()[1:]]
    assert ids == list(map(id_of, range(ROWS)))
