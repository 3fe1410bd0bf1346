"""A job ends soon, with the cause, when one of its ranks never comes to join it."""

import pytest

from helpers import MPIRUN, PROGRAM, error_of, execute, run
from tables import random_table, write_text

TRAIN = "train --data t.csv --label y --rounds 1 --model new.json --device cpu"


@pytest.fixture
def folder(stave):
    data = write_text(stave.folder / "t.csv", random_table(1, 50, 2))
    stave.train(data, label="y", rounds=1).path.rename(stave.folder / "m.json")
    (stave.folder / "bad.conf").write_text("max_depth = deep\n")
    return stave.folder


def run_each(folder, *lines):
    return run(ranks=[line.split() for line in lines], cwd=folder)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--help", "was given --help"),
        ("--version", "was given --version"),
        ("inspect --model m.json", "was given inspect"),
        ("convert --model m.json --to lightgbm --out m.txt", "was given convert"),
        ("plan --data t.csv --label y", "was given plan"),
        ("inspect", "needs --model"),
        (f"{TRAIN} --config bad.conf", "bad.conf"),
    ],
)
def test_a_rank_that_runs_no_job_ends_the_others_with_the_cause(folder, line, cause):
    message = error_of(run_each(folder, TRAIN, line), 2)
    assert message.startswith("rank 1: ") and cause in message
    assert not (folder / "new.json").exists()


@pytest.mark.parametrize("other", [TRAIN, f"{TRAIN} --federated"])
def test_rank_0_may_be_the_one_that_runs_no_job(folder, other):
    result = run_each(folder, "--version", other)
    assert result.returncode == 2 and "was given --version" in result.stderr


def test_a_party_that_cannot_read_its_options_says_so(folder):
    result = run_each(folder, f"{TRAIN} --federated", f"{TRAIN} --config absent.conf")
    assert result.returncode == 2 and "absent.conf" in result.stderr


def test_ranks_that_all_run_no_job_succeed(folder):
    for result in (
        run("--version", ranks=2),
        run_each(folder, "--version", "--version", "inspect --model m.json"),
    ):
        assert (result.returncode, result.stderr) == (0, "")
        assert result.stdout.count(run("--version").stdout) == 2


def test_a_ranks_script_may_run_other_commands_around_its_job(folder):
    rank = ["-np", "1", "sh", "-c", f'"$0" --version && "$0" {TRAIN} && exec "$0" --help', PROGRAM]
    result = execute([*MPIRUN, *rank, ":", *rank], folder)
    assert result.returncode == 0 and (folder / "new.json").exists(), result.stderr


def test_the_timeout_ends_the_wait_for_a_rank_that_is_another_program(folder):
    # mpirun itself would notice an exit that came after the other rank had started MPI.
    line = [*MPIRUN, "-np", "1", PROGRAM, *TRAIN.split(), "--timeout", "1"]
    result = execute([*line, ":", "-np", "1", "sleep", "1000"], folder)
    assert "a rank has not joined the job after 11 s" in error_of(result)
