"""A rank that is killed or stopped in the middle of training."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers import SECONDS, command_line, error_of, flags, mpi_environment
from tables import random_table, write_text

RANKS = 3
LAUNCHER_SECONDS = 3  # for mpirun to end the processes
BACK_ENDS = [
    pytest.param("cpu", "mpi", 3, id="cpu"),
    pytest.param("cuda", "nccl", 8, id="nccl", marks=pytest.mark.gpu),
]


def state_and_parent(process):
    try:
        fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    except OSError:
        return None, None
    return fields[0], int(fields[1])


def processes_by_rank(launcher):
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        if state_and_parent(folder.name)[1] == launcher:
            environment = (folder / "environ").read_bytes()
            rank = environment.split(b"OMPI_COMM_WORLD_RANK=")[1].split(b"\0")[0]
            found[int(rank)] = int(folder.name)
    return found


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def latest_round(log):
    return max(map(int, re.findall(r"round (\d+)/", log.read_text())), default=0)


def interrupt_training(folder, how, device, comm, timeout):
    """Signals rank 1 once round 3 is reached, and checks that the job leaves nothing behind."""
    work, log = folder / "work", folder / "log"
    work.mkdir()
    write_text(work / "table.csv", random_table(1, 2000, 6))
    words = flags(data="table.csv", label="y", model="m.json", report="r.json", rounds=1000000)
    words += flags(device=device, comm=comm, timeout=timeout)
    line = command_line(["train", *words], RANKS)
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            line, cwd=work, env=mpi_environment(folder), stdin=subprocess.DEVNULL, stderr=stderr
        ) as launcher,
    ):
        try:
            wait_until(lambda: latest_round(log) >= 3 or launcher.poll() is not None, SECONDS)
            processes = processes_by_rank(launcher.pid)
            assert len(processes) == RANKS, log.read_text()
            os.kill(processes[1], how)
            launcher.wait(timeout + LAUNCHER_SECONDS)
        finally:
            launcher.terminate()
    wait_until(
        lambda: all(state_and_parent(each)[0] in (None, "Z") for each in processes.values()),
        LAUNCHER_SECONDS,
    )
    assert os.listdir(work) == ["table.csv"]
    return subprocess.CompletedProcess(line, launcher.returncode, "", log.read_text())


@pytest.mark.parametrize(("device", "comm", "timeout"), BACK_ENDS)
def test_a_killed_rank_ends_the_job_and_is_named(tmp_path, device, comm, timeout):
    result = interrupt_training(tmp_path, signal.SIGKILL, device, comm, timeout)
    assert result.returncode != 0
    assert "rank 1 with PID" in result.stderr and "signal 9" in result.stderr


@pytest.mark.parametrize(("device", "comm", "timeout"), BACK_ENDS)
def test_a_stopped_rank_ends_the_job_within_the_timeout(tmp_path, device, comm, timeout):
    message = error_of(interrupt_training(tmp_path, signal.SIGSTOP, device, comm, timeout))
    assert message.startswith("rank 1 on ") and "stopped answering" in message
