"""A job that is broken off and resumed, on any ranks, ends with the bytes of an unbroken one.

STAVE_KILLS   how many jobs to kill at random moments (default 5)
"""

import collections
import contextlib
import json
import os
import random
import re
import shutil
import signal
import time
from dataclasses import replace

import pytest

from helpers import ROOT, command_line, error_of, flags
from processes import LAUNCHER_SECONDS, started
from tables import BINARY, SOFTMAX, random_table, write_parts, write_text

FIXTURE = ROOT / "tests/fixtures/checkpoint-1"
KILLS = int(os.environ.get("STAVE_KILLS", "5"))
TABLE = random_table(1, 600, 8, weights=True)
SAMPLED = {"subsample": 0.7, "subsample_every": 3, "colsample": 0.8, "colsample_node": 0.8}
RESUME = {"checkpoint": "c.saved", "resume": True}


@pytest.fixture
def data(tmp_path):
    write_text(tmp_path / "v.csv", TABLE.rows(slice(400, None)))
    return write_text(tmp_path / "t.csv", TABLE.rows(slice(400)))


@pytest.fixture
def checkpoint(stave, data):
    stave.train(data, label="y", rounds=4, checkpoint="c.saved")
    return stave.folder / "c.saved"


def first_round(output):
    return int(re.search(r"round (\d+)/", output.stderr)[1])


def rounds_in(path):
    """A checkpoint starts with a model, which a NUL ends."""
    return len(json.loads(path.read_bytes().split(b"\0")[0])["trees"])


def training(ranks, **options):
    return command_line(["train", *flags(model="m.json", device="cpu", **options)], ranks)


def refusal(stave, data, ranks=None, **options):
    """The message of a resumption that must fail and leave the checkpoint as it was."""
    before = (stave.folder / "c.saved").read_bytes()
    result = stave.attempt("train", ranks, data=data, model="m.json", **RESUME, **options)
    assert (stave.folder / "c.saved").read_bytes() == before
    assert result.returncode in (1, 2) and not (stave.folder / "m.json").exists(), result.stderr
    return error_of(result, result.returncode)


def test_an_option_for_reading_may_change_if_the_rows_stay_the_same(stave, data, checkpoint):
    resumed = stave.train(data, label="y", rounds=6, missing_labels="drop", **RESUME)
    assert first_round(resumed) == 5


@pytest.mark.parametrize(
    "options",
    [
        SAMPLED | {"weight": "w"},
        {"sampling": "goss", "grow": "leaf", "objective": BINARY, "categorical": "x5"},
        {"objective": SOFTMAX, "subsample": 0.5},
        {"objective": "reg:absoluteerror", "margin": "w"},
    ],
    ids=["sampled", "goss", "softmax", "margins"],
)
def test_a_job_resumes_on_other_ranks_to_the_same_bytes(stave, options):
    table = random_table(2, 500, 8, options.get("objective"), weights=True)
    table.x[:, 5] = abs(table.x[:, 5])
    data, options = write_text(stave.folder / "t.csv", table), {"label": "y", **options}
    assert first_round(stave.train(data, 2, **options, **RESUME, rounds=4)) == 1
    assert first_round(stave.train(data, None, **options, **RESUME, rounds=8)) == 5
    resumed = stave.train(data, 3, **options, **RESUME, rounds=13)
    assert first_round(resumed) == 9
    assert resumed.bytes == stave.train(data, **options, rounds=13).bytes


def test_a_job_resumes_with_its_columns_in_other_files(stave):
    options = {**TABLE.fields, **SAMPLED}
    stave.train(write_parts(stave.folder, TABLE, 2), 2, **options, **RESUME, rounds=4)
    resumed = stave.train(write_parts(stave.folder, TABLE, 3), 3, **options, **RESUME, rounds=9)
    whole = write_text(stave.folder / "t.csv", TABLE)
    assert first_round(resumed) == 5
    assert resumed.bytes == stave.train(whole, **options, rounds=9).bytes


@pytest.mark.gpu
def test_a_job_moves_between_gpu_and_cpu(stave, data):
    options = {"label": "y", "valid": "v.csv", **SAMPLED}
    stave.train(data, **options, **RESUME, rounds=4, device="cuda")
    stave.train(data, **options, **RESUME, rounds=8)
    resumed = stave.train(data, 2, **options, **RESUME, rounds=13, device="cuda")
    assert first_round(resumed) == 9
    assert resumed.bytes == stave.train(data, **options, rounds=13).bytes


@pytest.mark.parametrize("past_best", [-1, 0, 3, 6])
def test_early_stopping_keeps_the_same_round_wherever_the_break_is(stave, data, past_best):
    options = {"label": "y", "valid": "v.csv", "early_stopping": 6, "learning_rate": 0.4, **SAMPLED}
    unbroken = stave.train(data, **options, rounds=500)
    best = unbroken.report["rounds"]
    assert 1 < best < 100
    stave.train(data, **options, **RESUME, rounds=best + past_best)
    resumed = stave.train(data, 2, **options, **RESUME, rounds=500)
    assert resumed.bytes == unbroken.bytes
    assert rounds_in(stave.folder / "c.saved") == best + 6


def test_a_job_that_adds_to_a_model_resumes(stave, data):
    options = {"label": "y", "init_model": stave.train(data, label="y", rounds=3).path, **SAMPLED}
    stave.train(data, **options, **RESUME, rounds=4)
    resumed = stave.train(data, 2, **options, **RESUME, rounds=9)
    assert resumed.bytes == stave.train(data, **options, rounds=9).bytes


def test_a_finished_job_resumes_to_its_model_which_the_checkpoint_predicts_as(
    stave, data, checkpoint
):
    model = stave.train(data, label="y", rounds=4)
    assert stave.train(data, label="y", rounds=4, **RESUME).bytes == model.bytes
    saved = replace(model, path=checkpoint)
    assert stave.predict(data, saved).bytes == stave.predict(data, model).bytes


def test_without_resume_a_job_starts_again(stave, data, checkpoint):
    assert first_round(stave.train(data, label="y", rounds=2, checkpoint=checkpoint)) == 1
    assert rounds_in(checkpoint) == 2


def test_options_that_do_not_shape_the_model_may_change(stave, data, checkpoint):
    free = {"threads": 2, "timeout": 99, "histogram_memory": 1, "checkpoint_every": 2}
    resumed = stave.train(
        data.rename(stave.folder / "u.csv"), label="y", rounds=7, **RESUME, **free
    )
    assert first_round(resumed) == 5
    assert resumed.bytes == stave.train("u.csv", label="y", rounds=7).bytes


@pytest.mark.parametrize(
    ("name", "value"),
    [("learning_rate", 0.2), ("seed", 1), ("max_bins", 16), ("subsample", 0.5), ("rounds", 3)],
)
def test_another_option_is_refused_by_name(stave, data, checkpoint, name, value):
    assert name.replace("_", "-") in refusal(stave, data, label="y", **{name: value})


@pytest.mark.parametrize("change", ["label", "cell", "order", "rows", "columns", "weights"])
def test_other_data_is_refused(stave, checkpoint, change):
    table = TABLE.rows(list(range(400)))
    if change == "label":
        table.y[7] += 1
    elif change == "cell":
        table.x[[7, 8], -1] = table.x[[8, 7], -1]  # the cuts stay the same
    elif change == "order":
        table = table.rows(slice(None, None, -1))
    elif change == "rows":
        table = table.rows(slice(399))
    elif change == "columns":
        table.x = table.x[:, :-1]
    other = write_text(stave.folder / "t.csv", table)
    weight = "w" if change == "weights" else None
    assert "c.saved" in refusal(stave, other, 2, label="y", weight=weight)


def test_other_validation_data_is_refused_under_early_stopping(stave, data):
    options = {"label": "y", "valid": "v.csv", "early_stopping": 5}
    stave.train(data, **options, **RESUME, rounds=3)
    write_text(stave.folder / "v.csv", TABLE.rows(slice(300, 500)))
    assert "c.saved" in refusal(stave, data, **options)


@pytest.mark.parametrize("damage", ["empty", "cut", "digit", "margin", "plain model"])
def test_a_damaged_checkpoint_is_refused_and_kept(stave, data, checkpoint, damage):
    whole = checkpoint.read_bytes()
    model = whole.split(b"\0")[0]
    digit = list(re.finditer(rb"0\.0\d{4}", model))[-1].end() - 1

    def flipped(at):
        return whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]

    damaged = {"empty": b"", "cut": whole[:-100], "plain model": model}
    damaged |= {"digit": flipped(digit), "margin": flipped(len(whole) - 100)}
    checkpoint.write_bytes(damaged[damage])
    assert "c.saved" in refusal(stave, data, 2, label="y")


def test_a_checkpoint_of_format_1_resumes(stave):
    """The fixture is never made again: users have such files."""
    shutil.copy(FIXTURE / "checkpoint", stave.folder / "c.saved")
    options = {"config": FIXTURE / "options.conf", "valid": FIXTURE / "valid.csv", "rounds": 50}
    resumed = stave.train(FIXTURE / "train.csv", 2, **options, **RESUME)
    assert first_round(resumed) == rounds_in(FIXTURE / "checkpoint") + 1
    assert resumed.bytes == stave.train(FIXTURE / "train.csv", **options).bytes


def test_a_checkpoint_from_before_weighted_cuts_keeps_its_cuts(stave):
    old = FIXTURE.with_name("checkpoint-1-weighted")
    options = {"data": old / "train.csv", "config": old / "options.conf"}
    expected = (old / "model.json").read_bytes()
    assert stave.train(**options, rounds=6).bytes != expected
    shutil.copy(old / "checkpoint", stave.folder / "c.saved")
    stave.train(**options, **RESUME, rounds=4)
    assert stave.train(**options, **RESUME, rounds=6).bytes == expected

    # A program that has binned the rows with the new cuts still resumes.
    shutil.copy(old / "checkpoint", stave.folder / "c.saved")
    resumed = stave.train(**options, **RESUME, rounds=6, weighted_cuts="yes")
    assert first_round(resumed) == 3
    assert "cannot check that the data is the same" in resumed.stderr


@pytest.mark.parametrize(("ranks", "rank"), [(None, 0), (3, 2)])
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGUSR1], ids=lambda how: how.name)
def test_a_signal_to_one_rank_saves_the_round_in_hand(stave, data, how, ranks, rank):
    options = {"data": data, "label": "y", **SAMPLED}
    line = training(ranks, **options, **RESUME, rounds=1000000, checkpoint_every=1000000)
    with started(line, stave.folder) as job:
        job.wait_until(lambda: "round 1/" in job.log)
        job.signal(rank, how)
        message = error_of(job.finish(30))
    saved = rounds_in(stave.folder / "c.saved")
    assert re.search(rf"stopped by a signal after round {saved}\b", message)
    assert not (stave.folder / "m.json").exists()
    resumed = stave.train(**options, **RESUME, rounds=saved + 5)
    assert first_round(resumed) == saved + 1
    assert resumed.bytes == stave.train(**options, rounds=saved + 5).bytes


def test_a_stopped_rank_leaves_a_checkpoint_of_a_whole_number_of_intervals(stave, data):
    options = {"data": data, "label": "y"}
    line = training(3, **options, **RESUME, rounds=1000000, checkpoint_every=3, timeout=3)
    with started(line, stave.folder) as job:
        job.wait_until((stave.folder / "c.saved").exists)
        job.signal(1, signal.SIGSTOP)
        assert "rank 1 on " in error_of(job.finish(3 + LAUNCHER_SECONDS))
    saved = rounds_in(stave.folder / "c.saved")
    resumed = stave.train(**options, **RESUME, rounds=saved + 5)
    assert saved % 3 == 0 and first_round(resumed) == saved + 1
    assert resumed.bytes == stave.train(**options, rounds=saved + 5).bytes


def test_jobs_that_are_killed_at_random_moments_resume_to_the_same_bytes(stave, data):
    options = {"data": data, "label": "y", "valid": "v.csv", "early_stopping": 15, **SAMPLED}
    options |= {"rounds": 500, "max_depth": 4}
    wanted = stave.train(**options).bytes
    options |= {**RESUME, "checkpoint_every": 1}
    report = stave.train(**options).report
    seconds = report["load_s"] + report["prepare_s"] + report["boost_s"]
    model, checkpoint = stave.folder / "m.json", stave.folder / "c.saved"
    draw, moments = random.Random(1), collections.Counter()

    while moments.total() < KILLS:
        for path in (model, checkpoint, *stave.folder.glob(".stave-*")):
            path.unlink(missing_ok=True)
        ranks = draw.choice([None, 2, 3])
        victim = draw.randrange(ranks or 1)
        with started(training(ranks, **options), stave.folder) as job:
            job.wait_until(lambda job=job: "transport" in job.log)
            time.sleep(draw.uniform(0, seconds))
            with contextlib.suppress(KeyError, ProcessLookupError):  # it may have finished
                job.signal(victim, signal.SIGKILL)
            result = job.finish()
        if result.returncode == 0:
            seconds *= 0.9  # the kill came too late, and does not count
            continue
        assert "stave: error" not in result.stderr
        assert not model.exists() or model.read_bytes() == wanted
        writing = any(stave.folder.glob(".stave-*"))
        moments["writing" if writing else "saved" if checkpoint.exists() else "unsaved"] += 1
        assert stave.train(ranks=draw.choice([None, 2, 3]), **options).bytes == wanted
    print(dict(moments))
