"""Fixtures for the tests of the installed package.

STAVE_BIN   the program, which models are compared with (default build/stave)
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stave

PROGRAM = Path(os.environ.get("STAVE_BIN", Path(__file__).parents[2] / "build/stave")).resolve()
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np"]

# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and os.environ.get("STAVE_REQUIRE_GPU") != "1":
        try:
            stave.train({"device": "cuda", "rounds": 0}, stave.Dataset([[0.0], [1.0]], [0, 1]))
        except stave.StaveError as error:
            pytest.skip(str(error))
        pytest.importorskip("cupy")
        pytest.importorskip("torch")


@pytest.fixture
def numbers():
    """Whole numbers that every type holds, half of them zero, and a label."""
    random = np.random.default_rng(1)
    x = random.integers(0, 100, (600, 6)) * (random.random((600, 6)) < 0.5)
    return x.astype(np.float64), x[:, 0] - 2.0 * x[:, 4] + random.normal(size=600)


@pytest.fixture
def frame():
    """Every kind of column, with gaps. The categories are out of order, and one is unused."""
    random, rows = np.random.default_rng(2), 500
    towns = ["Zürich", "Oslo", "unused", "Bern", "aachen", "Lyon", "Graz"]
    table = pd.DataFrame(
        {
            "price": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "town": pd.Categorical.from_codes(random.choice([-1, 0, 1, 3, 4, 5, 6], rows), towns),
            "count": pd.array(random.choice([1, 2, 3, None], rows), "Int64"),
            "colour": random.choice(["red", "green", "a rather long shade of blue", None], rows),
            "zone": pd.Categorical(random.choice([30, 10, 20], rows)),
            "new": random.random(rows) < 0.5,
        }
    )
    score = table.price.fillna(1) + table.town.isin(["Oslo", "Lyon"]) - (table.zone == 20)
    score += (table.colour == "red") + table.new + table["count"].fillna(0).astype(float) / 3
    return table, np.select([score > 2, score > 1], ["high", "Middle"], "low")


@pytest.fixture
def run(tmp_path):
    """Runs a command in the test's folder, and returns its output."""

    def succeed(*words, ranks=None):
        line = [*([*MPIRUN, ranks] if ranks else []), *words]
        quick = {"OMPI_MCA_pml": "ob1"}
        done = subprocess.run(
            map(str, line),
            cwd=tmp_path,
            env=quick | os.environ,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return succeed


@pytest.fixture
def program(run):
    return lambda *words: run(PROGRAM, *words)


@pytest.fixture
def script(run, tmp_path):
    def succeed(source, *words, ranks=None):
        (tmp_path / "script.py").write_text(source)
        return run(sys.executable, "script.py", *words, ranks=ranks)

    return succeed
