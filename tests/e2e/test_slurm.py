"""The scripts of jobs/, submitted to a real Slurm."""

import json
import re
import shlex
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from genotypes import random_cohort
from helpers import PROGRAM, ROOT, execute, flags, run
from hosts import skip_under_sanitizers
from processes import wait_until
from slurm import running_slurm
from tables import random_table, write_parts, write_text

ODD_NAME = "a $(table); 'of' *.csv"
OPTIONS = {"data": ODD_NAME, "label": "y", "device": "cpu", "rounds": 5}
LAUNCHERS = ["srun", "mpirun"]
SLOW_EXIT = "#include <unistd.h>\n__attribute__((destructor)) void linger(void) { sleep(2); }\n"


@pytest.fixture(scope="module")
def cluster():
    skip_under_sanitizers()
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, running_slurm(Path(folder)) as slurm:
        yield slurm


@pytest.fixture
def slurm(cluster, tmp_path):
    write_text(tmp_path / ODD_NAME, random_table(1, 500, 8))
    yield cluster
    cluster.run("scancel", "--partition=all")


def wrapped(folder, script):
    """A program that runs this shell script on each rank, and then Stave."""
    path = folder / "wrapper"
    path.write_text(f'#!/bin/sh\n{script}\nexec {shlex.quote(str(PROGRAM))} "$@"\n')
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_two_nodes_train_and_predict_as_one_rank_does(slurm, stave, launcher):
    folder = stave.folder
    record = 'echo "$SLURMD_NODENAME $CUDA_VISIBLE_DEVICES" >>seen'
    env = {"STAVE_LAUNCHER": launcher, "STAVE_BIN": wrapped(folder, record)}
    words = flags(**OPTIONS, model="m.json", report="r.json")
    slurm.submit(folder, "train.sbatch", ["--ntasks=4"], words, **env).finish()
    alone = stave.train(**OPTIONS)
    assert (folder / "m.json").read_bytes() == alone.bytes
    assert json.loads((folder / "r.json").read_text())["ranks"] == 4
    # There is a card for each task, and a node's tasks see each other's.
    assert sorted((folder / "seen").read_text().splitlines()) == ["n1 0,1"] * 2 + ["n2 0,1"] * 2

    words = flags(data=ODD_NAME, model="m.json", out="p.csv", device="cpu")
    slurm.submit(folder, "predict.sbatch", ["--ntasks=2"], words, **env).finish()
    assert (folder / "p.csv").read_bytes() == stave.predict(ODD_NAME, alone).bytes


def test_one_job_goes_from_genotypes_to_scores_and_variants(slurm, stave):
    folder = stave.folder
    bed, cohort = random_cohort(1).write(folder, "a"), random_cohort(2).swap([0]).write(folder, "b")
    training = {"data": bed, "label": "PHENO1", "device": "cpu", "rounds": 5}
    words = ["my results", *flags(**training), "--", *flags(data=cohort, device="cpu")]
    slurm.submit(folder, "genotypes.sbatch", ["--ntasks=2"], words).finish()
    alone = stave.train(**training, id="IID")
    assert {path.name: path.read_bytes() for path in (folder / "my results").iterdir()} == {
        "model.json": alone.bytes,
        "variants.txt": run("inspect", "--model", alone.path).stdout.encode(),
        "scores.csv": stave.predict(cohort, alone, id="IID").bytes,
    }


@pytest.mark.parametrize("script", ["train.sbatch", "predict.sbatch", "scaling.sbatch"])
def test_a_job_has_the_tasks_that_were_asked_for_in_any_way(slurm, tmp_path, script):
    requests = {"": 1, "--ntasks=3": 3, "--nodes=2": 2, "--nodes=2 --ntasks-per-node=2": 4}
    for request, tasks in requests.items():
        job = slurm.submit(tmp_path, script, ["--hold", *request.split()], [])
        assert job["NumTasks"] == str(tasks), request


def test_the_manuals_srun_line_shows_each_rank_all_cards_of_its_node(slurm):
    line = re.search(r"^srun (.*) stave train", (ROOT / "docs/ranks.md").read_text(), re.MULTILINE)
    words = line[1].replace("node=4", "node=2").split()  # these nodes have two cards
    assert slurm.run("srun", *words, "printenv", "CUDA_VISIBLE_DEVICES").split() == ["0,1"] * 4


def test_help_works_in_an_allocation_and_on_all_of_a_steps_tasks(slurm):
    for launcher in (["salloc"], ["srun", "--mpi=none"], ["srun", "--mpi=pmix"]):
        shown = slurm.run(*launcher, "--ntasks=2", PROGRAM, "--help")
        assert shown.count(run("--help").stdout) == (1 if launcher == ["salloc"] else 2)


@pytest.mark.parametrize(
    ("other", "cause"),
    [(f"{PROGRAM} --version", "was given --version"), ("true", "a rank has not joined the job")],
    ids=["version", "true"],
)
def test_a_task_that_never_joins_ends_the_step(slurm, tmp_path, other, cause):
    train = f"{PROGRAM} train --data t.csv --label y --model m.json --device cpu --timeout 2"
    (tmp_path / "tasks").write_text(f"0 {train}\n1 {other}\n")
    line = "! srun --mpi=pmix --ntasks=2 --multi-prog tasks 2>&1"
    assert cause in slurm.run("sh", "-c", line, cwd=tmp_path)


def test_mpirun_is_refused_where_ranks_would_share_a_card(slurm, tmp_path):
    job = slurm.submit(tmp_path, "predict.sbatch", ["--ntasks=3"], [], STAVE_LAUNCHER="mpirun")
    assert "pass --ntasks-per-node" in job.finish(2)


def test_a_job_may_ask_for_no_gpus(slurm, stave):
    request = ["--ntasks=5", "--gpus-per-task=0", "--cpus-per-task=2"]
    words = flags(**OPTIONS, model="m.json")
    log = slurm.submit(stave.folder, "train.sbatch", request, words, OMP_NUM_THREADS="").finish()
    assert log.count("CPU, 2 threads") == 5
    assert (stave.folder / "m.json").read_bytes() == stave.train(**OPTIONS).bytes


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_warned_job_saves_requeues_itself_and_ends_with_the_same_bytes(slurm, stave, launcher):
    folder = stave.folder
    # The first run could never finish. The second is asked for ten rounds more than were saved.
    (folder / "rounds.conf").write_text("rounds = 1000000\n")
    options = OPTIONS | {"rounds": None, "config": "rounds.conf", "subsample": 0.7}
    own = {"checkpoint": "my checkpoint"} if launcher == "mpirun" else {}
    words = flags(**options, **own, model="m.json", checkpoint_every=1000000)
    job = slurm.submit(folder, "train.sbatch", ["--ntasks=4"], words, STAVE_LAUNCHER=launcher)
    job.wait_until(lambda: "round 1/" in job.log)
    slurm.run("scancel", "--batch", "--signal=USR1", job.number)  # as Slurm does before the limit
    job.wait_until(lambda: "requeueing" in job.log)
    saved = int(job.log.split("stopped by a signal after round ")[1].split(";")[0])
    (folder / "rounds.conf").write_text(f"rounds = {saved + 10}\n")
    assert (folder / own.get("checkpoint", f"stave-{job.number}.checkpoint")).exists()

    log = job.finish()
    assert job["Restarts"] == "1"
    assert log.count("round 1/") == 1 and f"round {saved + 1}/{saved + 10}" in log
    assert (folder / "m.json").read_bytes() == stave.train(**options).bytes


def test_a_job_that_is_warned_before_it_saved_a_round_is_not_requeued(slurm, tmp_path):
    loading = wrapped(tmp_path, "touch loading; exec sleep 600")
    words = flags(**OPTIONS, model="m.json")
    job = slurm.submit(tmp_path, "train.sbatch", [], words, STAVE_BIN=loading)
    job.wait_until((tmp_path / "loading").exists)
    slurm.run("scancel", "--batch", "--signal=USR1", job.number)
    assert "time ran out before a round was saved" in job.finish(1)
    assert job["Restarts"] == "0"


def test_a_short_job_trains_on_through_a_warning_that_comes_at_its_start(slurm, stave):
    folder = stave.folder
    slow = wrapped(folder, "touch loading; until [ -e go ]; do sleep 0.05; done")
    request, words = ["--nodes=2", "--ntasks-per-node=2", "--time=5"], flags(**OPTIONS, model="m")
    job = slurm.submit(folder, "train.sbatch", request, words, STAVE_BIN=slow)
    job.wait_until((folder / "loading").exists)
    slurm.run("scancel", "--batch", "--signal=USR1", job.number)
    (folder / "go").touch()
    assert "4 ranks" in job.finish() and job["Restarts"] == "0"
    assert (folder / "m").read_bytes() == stave.train(**OPTIONS).bytes


def test_a_job_is_requeued_only_so_often(slurm, tmp_path):
    words = flags(**OPTIONS | {"rounds": 1000000}, model="m.json")
    job = slurm.submit(tmp_path, "train.sbatch", [], words, STAVE_MAX_REQUEUES="0")
    job.wait_until(lambda: "round 1/" in job.log)
    slurm.run("scancel", "--batch", "--signal=USR1", job.number)
    assert f"--checkpoint stave-{job.number}.checkpoint" in job.finish(1)
    assert job["Restarts"] == "0"


def test_a_cancelled_job_leaves_no_process_and_is_not_requeued(slurm, tmp_path):
    words = flags(**OPTIONS | {"rounds": 1000000}, model="m.json")
    job = slurm.submit(tmp_path, "train.sbatch", ["--ntasks=3"], words)
    job.wait_until(lambda: "round 1/" in job.log)
    slurm.run("scancel", job.number)
    job.wait_until(lambda: job["JobState"] == "CANCELLED")
    wait_until(lambda: PROGRAM.name not in slurm.host.running())
    assert job["Restarts"] == "0" and not (tmp_path / "m.json").exists()


@pytest.mark.parametrize(
    ("option", "status", "cause"),
    [({"data": "absent.csv"}, 1, "absent.csv"), ({"max_depth": "deep"}, 2, "deep")],
    ids=["failure", "usage"],
)
def test_a_failed_job_has_staves_message_and_status_and_is_not_requeued(
    slurm, tmp_path, option, status, cause
):
    # Rank 1 is still exiting when srun hears of the others' failure, and sends it SIGTERM.
    (tmp_path / "slow.c").write_text(SLOW_EXIT)
    assert execute(["cc", "-shared", "-fPIC", "slow.c", "-o", "slow.so"], tmp_path).returncode == 0
    program = wrapped(tmp_path, '[ "$SLURM_PROCID" != 1 ] || export LD_PRELOAD=./slow.so')
    words = flags(**OPTIONS | option, model="m.json")
    job = slurm.submit(tmp_path, "train.sbatch", ["--ntasks=3"], words, STAVE_BIN=program)
    log = job.finish(status)
    assert log.count("stave: error: ") == 1 and cause in log
    assert job["Restarts"] == "0"


def test_tasks_that_mpi_cannot_join_are_refused(slurm, tmp_path):
    words = flags(**OPTIONS, model="m.json")
    job = slurm.submit(tmp_path, "train.sbatch", ["--ntasks=2"], words, STAVE_MPI="none")
    job.wait_until(lambda: job["JobState"] == "FAILED")
    assert "srun" in job.log and not (tmp_path / "m.json").exists()


def test_parties_on_two_nodes_predict_as_the_pooled_table_does(slurm, stave):
    folder = stave.folder
    write_parts(folder, random_table(1, 500, 8), 2)
    for rank in range(2):
        header, *rows = (folder / f"of2-{rank}.csv").read_text().splitlines()
        lines = [f"id,{header}", *(f"{1000 + at},{row}" for at, row in enumerate(rows))]
        (folder / f"party-{rank}.csv").write_text("\n".join(lines) + "\n")
    shared = flags(data="party-{rank}.csv", id="id", model="m-{rank}.json", device="cpu")
    for words in (["train", "--label", "y", "--rounds", 5], ["predict", "--out", "p.csv"]):
        slurm.submit(folder, "federated.sbatch", ["--nodes=2"], [*words, *shared]).finish()
    assert (folder / "m-0.json").read_bytes() != (folder / "m-1.json").read_bytes()
    pooled = stave.predict(ODD_NAME, stave.train(**OPTIONS)).numbers[:, 0]
    assert np.array_equal(np.loadtxt(folder / "p.csv", delimiter=",", skiprows=1)[:, 1], pooled)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_scaling_study_leaves_a_table_and_a_plot(slurm, tmp_path, launcher):
    words = ["my study", *flags(**OPTIONS)]
    slurm.submit(
        tmp_path, "scaling.sbatch", ["--ntasks=4"], words, STAVE_LAUNCHER=launcher
    ).finish()
    study = tmp_path / "my study"
    rows = [line.split("|") for line in (study / "scaling.md").read_text().splitlines()[4:]]
    assert [int(row[1]) for row in rows] == [1, 2, 4]
    times = [json.loads((study / f"report-{n}.json").read_text())["boost_s"] for n in (1, 4)]
    assert rows[2][6].strip() == f"{times[0] / times[1]:.2f}"
    assert rows[2][7].strip() == f"{times[0] / times[1] / 4:.0%}"
    assert len(ElementTree.parse(study / "scaling.svg").findall("{*}circle")) == 3


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--l2 5", "the model on 2 ranks differs from the one on 1"),
        ("--weight absent", "the run on 2 of 2 tasks failed"),
    ],
)
def test_a_scaling_study_fails_if_a_model_differs_or_a_run_fails(slurm, tmp_path, option, message):
    program = wrapped(tmp_path, f'[ "$SLURM_STEP_NUM_TASKS" = 1 ] || set -- "$@" {option}')
    words = ["study", *flags(**OPTIONS)]
    job = slurm.submit(tmp_path, "scaling.sbatch", ["--ntasks=2"], words, STAVE_BIN=program)
    assert message in job.finish(1)
    assert not list(tmp_path.glob("study/scaling.*"))
