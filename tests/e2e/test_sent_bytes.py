"""No rank sends a byte that was not written for the message: no unused slot, and no padding.

With MALLOC_PERTURB_, glibc fills fresh host memory with a chosen byte, and Stave does the same to
fresh GPU memory. Valgrind also follows the stack.
"""

import os
import re
import shutil

import numpy as np
import pytest

from helpers import flags, run
from parties import write_rows

GPU = pytest.mark.gpu
BACK_ENDS = [
    {"device": "cpu"},
    pytest.param({"device": "cuda", "comm": "mpi"}, marks=GPU),
    pytest.param({"device": "cuda", "comm": "nccl"}, marks=GPU),
]
# Deep trees on few rows leave most of a level's slots unused.
JOBS = {
    "deep": {"label": "y", "max_depth": 9, "subsample": 0.7, "weight": "w"},
    "classes": {"label": "class", "objective": "multiclass", "max_leaves": 9, "grow": "leaf"},
}
UNDER_ASAN = "-fsanitize" in os.environ.get("STAVE_CC", "")


def write_tables(folder, rows=333):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, rows)).round(3)
    town = random.choice(["Bern", "Graz", "Oslo", ""], rows)
    y = (a + b + (town == "Graz")).round(3)
    holder = {"y": y, "class": np.digitize(y, [0, 1]), "w": random.integers(0, 3, rows), "a": a}
    other = {"b": np.where(a > 1, "", b.astype(str)), "town": town}
    for name, columns in {"t-0": holder, "t-1": other, "whole": holder | other}.items():
        write_rows(folder / f"{name}.csv", [columns, *zip(*columns.values(), strict=True)])
    entries = (f"{y[row]} {row % 97}:1 {100 + row % 7}:{a[row]}\n" for row in range(rows))
    (folder / "whole.svm").write_text("".join(entries))


def federated_commands(job):
    common = {"federated": True, "data": "t-{rank}.csv", "model": "m-{rank}.json"}
    yield "train", {**common, **job, "rounds": 2, "valid": "t-{rank}.csv", "early_stopping": 5}
    yield "predict", {**common, "out": "p.csv"}
    yield "predict", {**common, "out": "p.csv", "output": "contrib", "allow_contrib": True}


def run_tapped(folder, wiretap, command, options, wrapper):
    """Returns the command's standard error, and what each of its two ranks sent."""
    tap = ["env", f"LD_PRELOAD={wiretap}", "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"]
    words = flags(threads=1, **options)
    result = run(command, *words, ranks=2, cwd=folder, wrapper=[*tap, *wrapper])
    assert result.returncode == 0, result.stderr
    records = [folder / f"sent-{rank}.bin" for rank in range(2)]
    sent = [path.read_bytes() for path in records]
    for path in records:
        path.unlink()
    return result.stderr, sent


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("back_end", BACK_ENDS, ids=lambda options: "-".join(options.values()))
def test_what_a_party_sends_does_not_depend_on_fresh_memory(tmp_path, wiretap, back_end, job):
    write_tables(tmp_path)
    for command, options in federated_commands(JOBS[job]):
        sent = []
        for byte in (0x5A, 0xC3):
            fill = ["env", f"MALLOC_PERTURB_={byte ^ 0xFF}", f"ASAN_OPTIONS={asan_fill(byte)}"]
            sent.append(run_tapped(tmp_path, wiretap, command, options | back_end, fill)[1])
        if back_end.get("comm") == "nccl":  # rank 0 sends NCCL's random ID first
            sent = [[without_nccl_id(own[0], sent[0][0], sent[1][0]), own[1]] for own in sent]
        assert sent[0] == sent[1], command


def asan_fill(byte):
    """ASan's allocator has its own switch."""
    fill = f"malloc_fill_byte={byte}:max_malloc_fill_size=100000000"
    return f"verify_asan_link_order=0:detect_leaks=0:{fill}"


def without_nccl_id(sent, first, second):
    """Cuts out the 128 bytes from where two records first differ."""
    start = len(os.path.commonprefix([first, second]))
    return sent[:start] + sent[start + 128 :]


@pytest.mark.skipif(UNDER_ASAN or not shutil.which("valgrind"), reason="Valgrind cannot run here")
@pytest.mark.parametrize("table", ["t-{rank}.csv", "whole.csv", "whole.svm"])
def test_valgrind_sees_no_uninitialised_byte_in_what_is_sent(tmp_path, wiretap, table):
    write_tables(tmp_path)
    train = {"data": table, "model": "m.json", "rounds": 2, "max_depth": 9}
    commands = {
        "t-{rank}.csv": [*federated_commands(JOBS["deep"])][:2],
        "whole.csv": [("train", train | JOBS["classes"])],
        "whole.svm": [("train", train)],
    }
    for command, options in commands[table]:
        valgrind = ["valgrind", "--quiet", "--read-inline-info=no", "--log-file=valgrind-%p.log"]
        run_tapped(tmp_path, wiretap, command, options | {"device": "cpu"}, valgrind)
    logs = [path.read_text() for path in tmp_path.glob("valgrind-*.log")]
    assert len(logs) >= 2
    # Open MPI has findings of its own. Those in the wiretap's write() are Stave's.
    findings = [text for log in logs for text in re.split(r"==\d+== \n", log)]
    assert [text for text in findings if "record_in" in text] == []


def test_federated_training_warns_once_that_gradients_reveal_the_labels(tmp_path, wiretap):
    write_tables(tmp_path)
    for command, options in [*federated_commands(JOBS["deep"])][:2]:
        stderr, _ = run_tapped(tmp_path, wiretap, command, options | {"device": "cpu"}, [])
        assert len(re.findall("warning: .*gradients.*labels", stderr)) == (command == "train")
