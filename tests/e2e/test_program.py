"""What the program prints and writes, and what it leaves after a failure."""

import os
import pty
import re
import resource
import subprocess

import pytest

from helpers import command_line, error_of, run
from tables import BINARY, random_table, write_parts, write_text

TRAIN = ["train", "--data", "t.csv", "--label", "y", "--model", "m.json", "--device", "cpu"]


@pytest.fixture
def data(stave):
    return write_text(stave.folder / "t.csv", random_table(1, 300, 5, BINARY))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_log_has_each_rank_the_transport_and_throttled_progress(stave, data):
    log = stave.train(data, 2, label="y", objective=BINARY, rounds=200, max_depth=1).stderr
    assert log.count("2 ranks, transport mpi") == 1
    assert re.findall(r"^rank (\d) on .+: CPU, \d+ thread", log, re.MULTILINE) == ["0", "1"]
    rounds = [line for line in log.splitlines() if line.startswith("round ")]
    assert re.fullmatch(r"round 1/200: logloss 0\.6\d+, .+ left", rounds[0])
    assert rounds[-1].startswith("round 200/200: logloss ") and len(rounds) < 30
    assert "\x1b" not in log


def test_a_terminal_has_one_progress_line_that_is_redrawn(stave, data):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    line = command_line([*TRAIN, "--rounds", 3])
    subprocess.run(line, cwd=stave.folder, stderr=theirs, env=environment, check=True)
    shown = b""
    while b"wrote" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"round 1/3[^\n]*left\r\x1b\[K[^\n]*round 3/3[^\n]*\n", shown)


def test_quiet_prints_nothing(stave, data):
    result = run(*TRAIN, "--quiet", "--rounds", 2, cwd=stave.folder)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_reports_have_times_traffic_memory_and_metrics(stave, data):
    trained = stave.train(data, 2, label="y", rounds=7)
    report = trained.report
    assert (report["rows"], report["columns"], report["trees"], report["ranks"]) == (300, 5, 7, 2)
    assert min(report["load_s"], report["prepare_s"], report["boost_s"]) > 0 == report["predict_s"]
    used = {name for name, kind in report["exchanged"].items() if kind["calls"] and kind["bytes"]}
    assert used == {"setup", "splits", "bits"}
    assert set(report["exchanged"]) == used | {"gradients"}
    assert [rank["peak_host_bytes"] > 1e6 for rank in report["devices"]] == [True, True]
    errors = report["metrics"]["rmse"]
    assert len(errors) == 7 and errors == sorted(errors, reverse=True)

    predicted = stave.predict(data, trained).report
    assert predicted.keys() == report.keys() and predicted["command"] == "predict"
    assert predicted["predict_s"] > 0 == predicted["boost_s"]


def test_predictions_have_ids_and_classes_and_find_columns_by_name(stave):
    rows = [f"{colour},{size},0" for size, colour in enumerate(["red", "blue", "green"])] * 9
    (stave.folder / "t.csv").write_text("\n".join(["colour,size,flat", *rows]) + "\n")
    (stave.folder / "new.csv").write_text("note,size,key\nhello,2,007\nthere,0,a b\n")
    trained = stave.train("t.csv", label="colour", objective="softmax")
    header, *lines = stave.predict("new.csv", trained, id="key").path.read_text().splitlines()
    assert header == "key,blue,green,red"
    cells = [line.split(",") for line in lines]
    assert [row[0] for row in cells] == ["007", "a b"]
    assert float(cells[0][2]) > 0.8 and float(cells[1][3]) > 0.8


def test_predictions_can_go_to_stdout(stave, data):
    trained = stave.train(data, label="y", rounds=2)
    result = stave.attempt("predict", data=data, model=trained.path, out="/dev/stdout")
    assert result.stdout.encode() == stave.predict(data, trained).bytes


def test_only_rank_0_writes(stave, data):
    ranks = [["--model", f"m{rank}.json", "--report", f"r{rank}.json"] for rank in range(2)]
    assert stave.attempt("train", ranks, data=data, label="y", rounds=1).returncode == 0
    assert set(contents(stave.folder)) == {"t.csv", "m0.json", "r0.json"}


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("paths", [("absent/m.json", "r.json"), ("m.json", "absent/r.json")])
def test_an_unwritable_output_is_found_before_the_table_is_opened(stave, paths, ranks):
    result = stave.attempt("train", ranks, data="none.csv", model=paths[0], report=paths[1])
    assert "cannot write absent/" in error_of(result)
    assert not contents(stave.folder)


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("train --data t.csv --label y --model ./t.csv", "--model and --data"),
        ("train --data t.csv --label y --model link.csv", "--model and --data"),
        ("train --data t.csv --label y --model new --report ./new", "--report and --model"),
        ("train --data x.npy --label-file m.json --model m.json", "--model and --label-file"),
        ("train --data x.csv --valid t.csv --label y --model t.csv", "--model and --valid"),
        ("refit --data t.csv --label y --model m.json --out t.csv", "--out and --data"),
        ("predict --data t.csv --model m.json --out t.csv", "--out and --data"),
        ("predict --data t.csv --model m.json --out m.json", "--out and --model"),
        ("predict --data t.csv --model m.json --out p --report m.json", "--report and --model"),
    ],
)
def test_an_output_that_is_another_of_the_calls_files_is_refused(stave, data, line, options):
    (stave.folder / "link.csv").symlink_to("t.csv")
    (stave.folder / "m.json").write_text("a model")
    before = contents(stave.folder)
    assert options in error_of(run(*line.split(), "--device", "cpu", cwd=stave.folder), 2)
    assert contents(stave.folder) == before


def test_an_output_that_is_another_ranks_table_is_refused(stave):
    parts = write_parts(stave.folder, random_table(1, 20, 4), 2)
    result = stave.attempt("train", 2, data=parts, label="y", model="of2-1.csv")
    assert "--model and --data" in error_of(result, 2)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_failed_prediction_leaves_the_earlier_files_intact(stave, data, ranks):
    trained = stave.train(data, label="y", rounds=3)
    header, rows = data.read_text().split("\n", 1)
    data.write_text(header + "\n" + rows * 100 + "1,2,3,4,5,oops\n")
    for name in ("p.csv", "r.json"):
        (stave.folder / name).write_text("earlier")
    before = contents(stave.folder)
    options = {"data": data, "model": trained.path, "out": "p.csv", "report": "r.json"}
    assert "line 30002" in error_of(stave.attempt("predict", ranks, **options))
    assert contents(stave.folder) == before


def test_a_write_that_fails_half_way_leaves_the_earlier_model_intact(stave, data):
    (stave.folder / "m.json").write_text("earlier")
    before = contents(stave.folder)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    result = run(*TRAIN, cwd=stave.folder, preexec_fn=limit_file_size)
    assert "cannot write m.json" in error_of(result)
    assert contents(stave.folder) == before


def test_a_cut_model_is_an_error_on_all_ranks_shown_once(stave, data):
    trained = stave.train(data, label="y", rounds=3)
    trained.path.write_bytes(trained.bytes[:-200])
    result = stave.attempt("predict", 3, data=data, model=trained.path, out="p.csv")
    assert trained.path.name in error_of(result)


def test_cuda_never_falls_back_to_the_cpu(stave, data):
    line = [*TRAIN[:-1], "cuda"]
    message = error_of(run(*line, cwd=stave.folder, env={"CUDA_VISIBLE_DEVICES": ""}))
    assert re.search("GPU|CUDA", message) and not (stave.folder / "m.json").exists()


def test_control_characters_do_not_reach_the_terminal(stave):
    name = "caf\u00e9\x1b[31m\u009b\udcff.csv"
    (stave.folder / name).write_bytes(b"y,a\n1,2\n2,3\n3,\x1b]0;title\x07\xc2\x9b\n")
    result = stave.attempt("train", data=name, label="y", model="m.json")
    assert "caf\u00e9\\x1b[31m\\xc2\\x9b\\xff.csv" in error_of(result)
    assert result.stderr.replace("\n", "").isprintable()
