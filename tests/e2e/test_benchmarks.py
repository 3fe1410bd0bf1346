"""The benchmark's scripts work. No test here looks at a speed."""

import json
import os
import runpy
import signal
import sys
import time

import pytest

from helpers import PROGRAM, ROOT, execute
from hosts import skip_under_sanitizers

# bench/ stays off the path, since one of its modules has the name of a module here.
ISOLATION = runpy.run_path(ROOT / "bench/isolation.py")
isolated, MeasurementError = ISOLATION["isolated"], ISOLATION["MeasurementError"]


def test_a_measurement_has_the_callers_data_and_leaves_nothing_behind():
    rows = [1, 2]
    assert isolated(lambda: (rows.append(3), rows)[1]) == [1, 2, 3]
    assert rows == [1, 2]


@pytest.mark.parametrize(
    ("measure", "seconds", "message"),
    [
        (lambda: 1 / 0, None, "failed: ZeroDivisionError"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), None, "crashed with exit code -9"),
        (lambda: time.sleep(600), 0.1, "stopped after 0.1 s"),
    ],
    ids=["failure", "crash", "limit"],
)
def test_a_measurement_that_gives_no_result_says_why(measure, seconds, message):
    with pytest.raises(MeasurementError, match=message):
        isolated(measure, seconds)


def test_a_run_writes_its_figures_into_the_page(tmp_path):
    skip_under_sanitizers()
    page, results = tmp_path / "page.md", tmp_path / "results.json"
    page.write_text("Before.\n<!-- cpu -->\nold\n<!-- end -->\nAfter.\n")
    line = [sys.executable, "-B", ROOT / "bench/run.py", "tall", "--trainers", "Stave"]
    line += ["--device=cpu", "--scale=0.0001", f"--build={PROGRAM.parent}"]
    result = execute([*line, f"--page={page}", f"--results={results}"])
    assert result.returncode == 0, result.stderr
    loss = json.loads(results.read_text())["cpu"]["cases"]["tall"]["Stave"]["loss"]
    text = page.read_text()
    assert f"| **Test loss**: Stave | {loss:.4f} |" in text
    assert text.startswith("Before.\n") and text.endswith("After.\n") and "old" not in text
