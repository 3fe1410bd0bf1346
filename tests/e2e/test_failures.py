"""Jobs that lose a rank, a disk, a card's memory or NCCL. Each must end soon and do no harm."""

import os
import signal

import numpy as np
import pytest

from helpers import command_line, error_of, flags
from hosts import Host
from processes import LAUNCHER_SECONDS, started
from tables import SOFTMAX, random_table, write_text

BACK_ENDS = [
    pytest.param("cpu", "mpi", 3, id="cpu"),
    pytest.param("cuda", "nccl", 8, id="nccl", marks=pytest.mark.gpu),
]
TRAIN = {"data": "t.csv", "label": "y", "model": "m.json", "report": "r.json", "device": "cpu"}
ENDLESS = 1000000


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def work(tmp_path):
    """A folder with a table and the outputs of an earlier job, which the test must not change."""
    write_text(tmp_path / "t.csv", random_table(1, 2000, 6))
    for name in ("m.json", "r.json"):
        (tmp_path / name).write_text("earlier")
    before = contents(tmp_path)
    yield tmp_path
    assert contents(tmp_path) == before


@pytest.fixture
def small_disk(tmp_path_factory):
    """An empty file system of 64 KiB."""
    folder = tmp_path_factory.mktemp("disk")
    with Host("disk") as host:
        host.run("mount", "-t", "tmpfs", "-o", "size=64k", "disk", folder)
        yield host.path(folder)


def run_to_the_end(work, line):
    with started(line, work) as job:
        return job.finish()


def training(ranks=2, **options):
    return command_line(["train", *flags(**TRAIN | options)], ranks)


def interrupt_training(work, how, device, comm, timeout):
    """Signals rank 1 of 3 in the middle of training."""
    with started(
        training(3, rounds=ENDLESS, device=device, comm=comm, timeout=timeout), work
    ) as job:
        job.wait_until(lambda: job.log.count("round ") >= 2)
        job.signal(1, how)
        return job.finish(timeout + LAUNCHER_SECONDS)


@pytest.mark.parametrize(("device", "comm", "timeout"), BACK_ENDS)
def test_a_killed_rank_ends_the_job_and_is_named(work, device, comm, timeout):
    result = interrupt_training(work, signal.SIGKILL, device, comm, timeout)
    assert result.returncode != 0
    assert "rank 1 with PID" in result.stderr and "signal 9" in result.stderr


@pytest.mark.parametrize(("device", "comm", "timeout"), BACK_ENDS)
def test_a_stopped_rank_ends_the_job_within_the_timeout(work, device, comm, timeout):
    message = error_of(interrupt_training(work, signal.SIGSTOP, device, comm, timeout))
    assert message.startswith("rank 1 on ") and "stopped answering" in message


def test_a_rank_that_is_late_to_start_draws_a_warning_and_is_waited_for(stave):
    data = write_text(stave.folder / "t.csv", random_table(1, 200, 6))
    line = training([[], []], rounds=3, timeout=3)
    second = line.index(":") + 3
    line[second:second] = ["sh", "-c", 'until [ -e go ]; do sleep 0.05; done; exec "$@"', "sh"]
    with started(line, stave.folder) as job:
        job.wait_until(lambda: "warning: the job has not started after 3 s" in job.log)
        (stave.folder / "go").touch()
        assert job.finish().returncode == 0, job.log
    prompt = stave.train(data, 2, label="y", rounds=3)
    assert (stave.folder / "m.json").read_bytes() == prompt.bytes
    assert "not started" not in prompt.stderr


def test_a_model_that_does_not_fit_the_disk_leaves_the_earlier_one(work, small_disk):
    model = small_disk / "m.json"
    model.write_text("earlier")
    message = error_of(run_to_the_end(work, training(model=model)))
    assert f"cannot write {model}: No space left on device" in message
    assert contents(small_disk) == {"m.json": b"earlier"}


def test_predictions_that_do_not_fit_the_disk_leave_the_earlier_ones(stave, small_disk):
    data, out = write_text(stave.folder / "t.csv", random_table(1, 10000, 2)), small_disk / "p.csv"
    model = stave.train(data, label="y", rounds=3).path
    out.write_text("earlier")
    line = command_line(["predict", *flags(data=data, model=model, out=out, device="cpu")], 2)
    assert "No space left on device" in error_of(run_to_the_end(stave.folder, line))
    assert contents(small_disk) == {"p.csv": b"earlier"}


def test_a_disk_that_fills_ends_training_and_leaves_the_last_checkpoint(stave, small_disk):
    data, checkpoint = write_text(stave.folder / "t.csv", random_table(1, 200, 6)), small_disk / "c"
    options = {"label": "y", "max_depth": 4}
    line = training(**options, rounds=ENDLESS, checkpoint=checkpoint, checkpoint_every=1)
    message = error_of(run_to_the_end(stave.folder, line))
    assert f"cannot write {checkpoint}: No space left on device" in message
    assert os.listdir(small_disk) == ["c"] and os.listdir(stave.folder) == ["t.csv"]

    (stave.folder / "moved").write_bytes(checkpoint.read_bytes())
    resumed = stave.train(data, **options, checkpoint="moved", resume=True)
    assert "round 1/" not in resumed.stderr
    assert resumed.bytes == stave.train(data, **options).bytes


def test_a_shard_that_does_not_fit_one_ranks_disk_ends_the_job(work, small_disk, tmp_path_factory):
    (small_disk / "filler").write_bytes(bytes(60 * 1024))
    roomy = tmp_path_factory.mktemp("roomy")
    (roomy / "0").mkdir()
    (roomy / "1").symlink_to(small_disk)
    message = error_of(run_to_the_end(work, training(save_shard=roomy / "{rank}/bins")))
    assert message.startswith("rank 1: ") and "No space left on device" in message
    assert os.listdir(small_disk) == ["filler"]


@pytest.mark.parametrize(
    ("option", "path", "complaint"),
    [
        ("model", "0", "cannot write 0: Is a directory"),
        ("checkpoint", "absent/c", "cannot write absent/c: No such file"),
        ("save_shard", "{rank}/bins", "rank 1: cannot write 1/bins: No such file"),
    ],
)
def test_an_unwritable_output_is_found_before_the_table_is_read(work, option, path, complaint):
    (work / "0").mkdir()
    result = run_to_the_end(work, training(data="absent.csv", **{option: path}))
    assert complaint in error_of(result)
    assert not os.listdir(work / "0")


@pytest.mark.gpu
def test_an_nccl_error_on_one_rank_ends_the_job_and_is_named(work):
    line = training([[], []], device="cuda", comm="nccl", timeout=8)
    second = line.index(":") + 1
    line[second:second] = ["-x", "NCCL_NET=absent"]
    with started(line, work) as job:
        assert "NCCL failed: " in error_of(job.finish(25 + LAUNCHER_SECONDS))


@pytest.mark.gpu
@pytest.mark.fills_gpu
@pytest.mark.skipif(
    os.environ.get("STAVE_FILL_GPU") != "1",
    reason="it fills the card, so run it alone, with STAVE_FILL_GPU=1",
)
def test_a_card_without_the_memory_ends_the_job_with_the_bytes_wanted(work, tmp_path_factory):
    cuda = pytest.importorskip("cupy", reason="CuPy is absent").cuda.runtime
    rows, classes, spare_bytes = 1000000, 1000, 3 << 30  # the margins alone take more than that
    tables = tmp_path_factory.mktemp("tables")
    np.save(tables / "x.npy", np.random.RandomState(1).random_sample((rows, 2)).astype(np.float32))
    np.save(tables / "y.npy", (np.arange(rows) % classes).astype(np.float32))
    options = {"data": tables / "x.npy", "label": None, "label_file": tables / "y.npy"}
    filler = cuda.malloc(cuda.memGetInfo()[0] - spare_bytes)
    try:
        line = training(**options, objective=SOFTMAX, rounds=1, device="cuda", comm="mpi")
        message = error_of(run_to_the_end(work, line))
    finally:
        cuda.free(filler)
    assert "GPU memory" in message and "bytes" in message
