"""A command's outputs appear together on all ranks, and replace nothing that they should not."""

import json
import os
import shutil
import signal

import pytest

from helpers import command_line, error_of, flags
from processes import started
from tables import random_table, write_parts, write_text

TABLE = random_table(1, 300, 4)


@pytest.fixture
def folder(tmp_path):
    """The table, whole and in two parts, and a folder for each rank."""
    write_text(tmp_path / "t.csv", TABLE)
    write_parts(tmp_path, TABLE, 2)
    for rank in "01":
        (tmp_path / rank).mkdir()
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def training(ranks, **options):
    usual = {"data": "t.csv", "label": "y", "rounds": 2, "device": "cpu"}
    return command_line(["train", *flags(**usual | options)], ranks)


def run_with_a_mishap(folder, ranks, mishap, **options):
    """Rank 0 writes its report to a pipe, and so waits there after all models are written."""
    pipe = folder / "0/report"
    os.mkfifo(pipe)
    with started(training(ranks, **options), folder) as job:
        job.wait_until(lambda: any(path.stat().st_size for path in temporaries(folder / "1", job)))
        mishap()
        pipe.read_bytes()
        return job.finish()


def temporaries(folder, job):
    """Those of the outputs, and not those with which the paths are tried at the start."""
    return list(folder.glob(".stave-*")) if "round 1/" in job.log else []


@pytest.mark.parametrize("earlier", [True, False])
def test_a_part_that_cannot_be_renamed_undoes_the_other_partys(folder, earlier):
    if earlier:
        (folder / "0/m.json").write_text("earlier")
    before = contents(folder)
    options = {"data": "of2-{rank}.csv", "model": "{rank}/m.json", "report": "{rank}/report"}
    result = run_with_a_mishap(folder, 2, (folder / "1/m.json").mkdir, federated=True, **options)
    assert result.returncode == 1 and "cannot write 1/m.json: Is a directory" in result.stderr
    assert "wrote" not in result.stderr and contents(folder) == before


def test_a_model_that_is_lost_takes_the_shards_with_it(folder):
    (folder / "bins-0").write_text("earlier")
    before = contents(folder)
    options = {"model": "1/m.json", "report": "0/report", "save_shard": "bins-{rank}"}
    result = run_with_a_mishap(folder, 2, lambda: shutil.rmtree(folder / "1"), **options)
    assert "cannot write 1/m.json" in error_of(result)
    assert contents(folder) == before


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_report_that_cannot_be_written_leaves_the_earlier_results(stave, folder, ranks):
    model = stave.train("t.csv", label="y", rounds=2).path
    (folder / "out").write_text("earlier")
    before = contents(folder)
    for command, options in {
        "train": {"label": "y", "model": "out", "rounds": 2, "save_shard": "bins-{rank}"},
        "predict": {"model": model, "out": "out"},
        "refit": {"label": "y", "model": model, "out": "out"},
    }.items():
        result = stave.attempt(command, ranks, data="t.csv", report="/dev/full", **options)
        assert "No space left" in error_of(result) and "wrote" not in result.stderr
        assert contents(folder) == before


def test_a_signal_that_ends_training_leaves_no_shard(folder):
    before = contents(folder)
    with started(training(None, model="m", save_shard="bins", rounds=1000000), folder) as job:
        job.wait_until(lambda: "round 1/" in job.log)
        job.signal(0, signal.SIGTERM)
        assert job.finish().returncode == -signal.SIGTERM
    assert contents(folder) == before


def test_a_job_with_checkpoints_keeps_its_shard_for_resuming(folder):
    line = training(None, model="m", save_shard="bins", checkpoint="c", rounds=1000000)
    with started(line, folder) as job:
        job.wait_until(lambda: "round 1/" in job.log)
        job.signal(0, signal.SIGTERM)
        assert "stopped by a signal" in error_of(job.finish())
    assert (folder / "bins").exists() and (folder / "c").exists()


def test_outputs_that_meet_through_a_link_to_a_new_file_are_refused(stave, folder):
    (folder / "link").symlink_to("new")
    result = stave.attempt("train", data="t.csv", label="y", model="link", report="new")
    assert "--report and --model are the same file" in error_of(result, 2)


def test_an_output_that_only_another_rank_reads_or_writes_is_refused(stave, folder):
    shutil.copy(folder / "t.csv", folder / "copy.csv")
    before = contents(folder)
    own = [["--data", "t.csv"], ["--data", "copy.csv"]]
    own = [[*words, "--model", name] for words, name in zip(own, ["copy.csv", "m"], strict=True)]
    message = error_of(stave.attempt("train", own, label="y"), 2)
    assert message.startswith("rank 1: another rank would write over --data copy.csv")

    (folder / "1").rmdir()
    (folder / "1").symlink_to("0")
    result = stave.attempt("train", 2, data="t.csv", label="y", save_shard="{rank}/bins")
    assert "another rank would write over --save-shard" in error_of(result, 2)
    result = stave.attempt("train", 2, data="t.csv", label="y", save_shard="bins")
    assert "the path needs {rank}" in error_of(result, 2)
    assert contents(folder) == before


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_job_without_resume_keeps_each_earlier_checkpoint(stave, folder, ranks):
    options, saved = {"label": "y", "checkpoint": "c", "checkpoint_every": 1}, []
    for rounds in (4, 3, 2):
        log = stave.train("t.csv", ranks, **options, rounds=rounds).stderr
        assert log.count("warning: the checkpoint c exists") == bool(saved)
        assert not saved or f"c.old-{len(saved)}" in log
        saved.append((folder / "c").read_bytes())
    assert [path.read_bytes() for path in sorted(folder.glob("c.*"))] == saved[:2]
    assert "warning" not in stave.train("t.csv", ranks, **options, rounds=3, resume=True).stderr


def test_a_job_that_fails_before_it_saves_leaves_the_checkpoint_where_it_was(stave, folder):
    stave.train("t.csv", label="y", rounds=2, checkpoint="c")
    assert "absent" in stave.refuse_training("t.csv", label="absent", checkpoint="c", status=2)


def test_messages_name_the_ranks_files(stave, folder):
    (folder / "of2-1.csv.weight").write_text("1\n")
    parts = "of2-{rank}.csv"
    log = stave.train(parts, 2, label="y", valid=parts, rounds=1, save_shard="bins-{rank}").stderr
    assert "\nof2-0.csv to of2-1.csv: 300 rows, " in log and "wrote bins-0 to bins-1\n" in log
    assert "of2-1.csv.weight is not read" in log and "{rank}" not in log
    message = stave.refuse_training(parts, 2, 2, label="absent")
    assert "the table in of2-0.csv to of2-1.csv has no column" in message
    message = stave.refuse_training(None, 2, load_shard="bins-{rank}", objective="binary")
    assert "of2-0.csv to of2-1.csv" in message


def test_reports_name_the_ranks_validation_files(stave, folder):
    def validation_file(report):
        return json.loads((folder / report).read_text())["validation"][0]["data"]

    options = {"data": "of2-{rank}.csv", "valid": "of2-{rank}.csv", "label": "y", "rounds": 1}
    assert stave.attempt("train", 2, **options, model="m", report="r").returncode == 0
    assert validation_file("r") == "of2-0.csv to of2-1.csv"
    own = {"federated": True, "model": "m{rank}", "report": "r{rank}"}
    assert stave.attempt("train", 2, **options, **own).returncode == 0
    assert [validation_file(f"r{rank}") for rank in "01"] == ["of2-0.csv", "of2-1.csv"]
