"""A table whose columns are in several files gives what the one joined table gives."""

import csv
import json

import numpy as np
import pytest
from test_parquet import needs_parquet, write_parquet  # noqa: F401

from genotypes import random_cohort
from helpers import error_of, run

ROWS = 60
FILES = ["--data", "part*.csv", "--data", "extra.csv"]


def write(path, columns, names, rows=range(ROWS)):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([names, *([columns[n][r] for n in names] for r in rows)])
    return path


@pytest.fixture
def columns(stave):
    """Writes the files, and whole.csv. Every feature bears on the label."""
    random = np.random.default_rng(5)
    k = random.integers(0, 4, size=(5, ROWS))
    table = {
        "id": [f"r{row}" for row in range(ROWS)],
        "a": (k[0] + random.random(ROWS)).tolist(),
        "b": [value or "" for value in k[1].tolist()],
        "colour": [["red", "green", "blue", "pink"][i] for i in k[2]],
        "code": (k[3] + 2**40).tolist(),
        "town": [f"t{i}" for i in k[4]],
        "y": np.sin(2 * k).sum(axis=0).tolist(),
        "w": random.integers(0, 3, size=ROWS).tolist(),
    }
    write(stave.folder / "whole.csv", table, list(table))
    write(stave.folder / "part2.csv", table, ["id", "a", "b"])
    write(stave.folder / "part10.csv", table, ["colour", "id"], random.permutation(ROWS))
    write(stave.folder / "extra.csv", table, ["code", "town", "y", "w", "id"], range(ROWS)[::-1])
    return table


def attempt(stave, command, *words, ranks=None):
    device = [] if command == "plan" else ["--device", "cpu"]
    return run(command, *words, *device, ranks=ranks, cwd=stave.folder)


def output(stave, command, *words, ranks=None):
    """The model or the predictions, and the messages."""
    option = "--model" if command == "train" else "--out"
    result = attempt(stave, command, *words, option, "result", ranks=ranks)
    assert result.returncode == 0, result.stderr
    return (stave.folder / "result").read_bytes(), result.stderr


OPTIONS = ["--id=id", "--label=y", "--weight=w", "--categorical=code"]
OPTIONS += ["--rounds=6", "--subsample=0.8", "--min-child-weight=1"]


def train(stave, *words, ranks=None):
    return output(stave, "train", *words, *OPTIONS, ranks=ranks)


def refusal(stave, *words, status=1, ranks=None):
    return error_of(attempt(stave, "train", *words, "--model", "m", ranks=ranks), status)


def test_the_model_and_scores_are_those_of_the_joined_table_on_any_ranks(stave, columns):
    order = np.random.default_rng(1).permutation(ROWS)
    names = ["code", "town", "y", "w", "id"]
    write_parquet(stave.folder / "extra", {n: [columns[n][r] for r in order] for n in names})
    model, _ = train(stave, "--data", "whole.csv")
    assert len(json.loads(model)["categories"]) == 3
    (stave.folder / "m.json").write_bytes(model)
    scoring = ["--model", "m.json", "--id", "id"]
    scores, _ = output(stave, "predict", "--data", "whole.csv", *scoring)
    assert train(stave, *FILES)[0] == model
    assert output(stave, "predict", *FILES, *scoring)[0] == scores
    mixed = [*FILES[:3], "extra"]
    assert train(stave, *mixed, ranks=2)[0] == model
    assert output(stave, "predict", *mixed, *scoring, ranks=2)[0] == scores


def test_each_rank_may_have_several_files_of_its_own(stave, columns):
    write(stave.folder / "0-a.csv", columns, ["id", "a", "y"])
    write(stave.folder / "0-b.csv", columns, ["id", "b", "colour", "y"], range(ROWS)[::-1])
    (stave.folder / "extra.csv").rename(stave.folder / "1-a.csv")
    expected, _ = train(stave, "--data", "whole.csv")
    assert train(stave, "--data", "{rank}-*.csv", ranks=2)[0] == expected


def test_chromosomes_and_covariates_are_joined_by_sample(stave):
    cohort, rows = random_cohort(1), np.random.default_rng(2).permutation(203)
    cohort.write(stave.folder, "whole")
    for name, first in [("chr1", 0), ("chr2", 8), ("chr10", 16)]:
        cohort.take(range(first, first + 8)).write(stave.folder, name)
    table = {"FID": cohort.ids, "IID": cohort.ids, "age": cohort.y.round(), "y": cohort.y}
    write(stave.folder / "age.csv", table, ["FID", "IID", "age"], rows)
    write(stave.folder / "y.csv", table, ["IID", "y"], rows[9:])
    options = ["--data=age.csv", "--id=IID", "--label-file=y.csv", "--label=y", "--rounds=5"]
    model, _ = output(stave, "train", "--data=whole.bed", *options)
    assert json.loads(model)["names"][-2:] == ["rs23", "age"]
    assert output(stave, "train", "--data=chr*.bed", *options, ranks=2)[0] == model
    (stave.folder / "m.json").write_bytes(model)
    scoring = ["--data=age.csv", "--id=IID", "--model=m.json"]
    scores, _ = output(stave, "predict", "--data=whole.bed", *scoring)
    cohort.take(range(8, 16)).swap([0, 3]).write(stave.folder, "chr2")
    assert output(stave, "predict", "--data=chr*.bed", *scoring)[0] == scores
    result = attempt(stave, "predict", "--data=chr*.bed", *scoring, "--out=chr2.fam")
    assert "--out and --data are the same file" in error_of(result, 2)


def test_rows_that_a_file_lacks_are_left_out_or_kept_or_refused(stave, columns):
    columns["colour"][0] = "seen only here"
    write(stave.folder / "part10.csv", columns, ["colour", "id"])
    write(stave.folder / "part2.csv", columns, ["id", "a", "b"], range(1, ROWS))
    write(stave.folder / "part3.csv", columns, ["id"], range(ROWS - 2))
    write(stave.folder / "whole.csv", columns, list(columns), range(1, ROWS - 2))
    model, messages = train(stave, *FILES)
    assert model == train(stave, "--data", "whole.csv")[0]
    assert 'part3.csv lacks 2 of the 59 IDs, the first being "r58" at part2.csv line 59' in messages
    assert "part10.csv has 1 ID(s) that the first file, part2.csv, lacks" in messages
    (stave.folder / "m.json").write_bytes(model)
    scoring = ["--model", "m.json", "--id", "id"]
    assert "--unmatched" in error_of(attempt(stave, "predict", *FILES, *scoring, "--out", "p"))
    write(stave.folder / "part10.csv", columns, ["colour", "id"], range(9, ROWS))
    columns["colour"][:9] = [""] * 9
    write(stave.folder / "whole.csv", columns, list(columns), range(1, ROWS))
    scores, _ = output(stave, "predict", *FILES, *scoring, "--unmatched", "missing")
    assert scores == output(stave, "predict", "--data", "whole.csv", *scoring)[0]


def test_validation_plans_and_config_files_take_several_files(stave, columns):
    def metrics(*words):
        train(stave, *words, "--report", "report.json")
        return json.loads((stave.folder / "report.json").read_text())["metrics"]

    expected = metrics("--data", "whole.csv", "--valid", "whole.csv")
    assert metrics(*FILES, "--valid", "part*.csv", "--valid", "extra.csv") == expected
    (stave.folder / "a.conf").write_text("data = part*.csv\ndata = extra.csv\nvalid = whole.csv")
    assert metrics("--config", "a.conf") == expected
    paths = ["part*.csv", "extra.csv"]
    (stave.folder / "b.conf").write_text(json.dumps({"data": paths, "valid": paths}))
    assert metrics("--config", "b.conf") == expected
    assert "give --valid 2 times" in refusal(stave, *FILES, *["--valid", "x"] * 3, status=2)
    whole = attempt(stave, "plan", "--data", "whole.csv", *OPTIONS, "--format", "json")
    several = attempt(stave, "plan", *FILES, *OPTIONS, "--format", "json")
    assert json.loads(several.stdout) == json.loads(whole.stdout)


def test_a_file_named_like_a_pattern_wins_and_a_repeated_file_counts_once(stave, columns):
    expected, _ = train(stave, "--data", "whole.csv", "--data", "whole.csv")
    assert train(stave, "--data", "part2.csv", *FILES)[0] == expected
    (stave.folder / "whole.csv").rename(stave.folder / "part*.csv")
    assert train(stave, "--data", "part*.csv")[0] == expected


def test_files_without_ids_are_matched_by_position_with_a_warning(stave, columns):
    x = np.array([columns["a"], columns["w"]]).T
    np.save(stave.folder / "x.npy", x)
    np.save(stave.folder / "all.npy", np.column_stack([x, columns["y"]]))
    write(stave.folder / "y.csv", columns, ["y"])
    model, messages = output(stave, "train", "--data", "x.npy", "--data", "y.csv", "--label", "y")
    assert model == output(stave, "train", "--data", "all.npy", "--label", "2")[0]
    assert "matched by their place" in messages
    write(stave.folder / "y.csv", columns, ["y"], range(9))
    message = refusal(stave, "--data", "x.npy", "--data", "y.csv", "--label", "y")
    assert "x.npy has 60 rows and y.csv has 9" in message


def test_another_librarys_model_reads_numbers_in_double_precision(stave):
    lightgbm = pytest.importorskip("lightgbm")
    x = 1 + 1e-9 * np.random.default_rng(1).integers(0, 9, size=(ROWS, 2))
    settings = {"min_data_in_leaf": 2, "min_data_in_bin": 1, "verbose": -1, "num_threads": 1}
    peer = lightgbm.train(settings, lightgbm.Dataset(x, (x - 1).sum(axis=1) * 1e9), 3)
    peer.save_model(stave.folder / "peer.txt")
    np.save(stave.folder / "x0.npy", x[:, :1])
    np.savetxt(stave.folder / "x1.txt", x[:, 1])
    scores, _ = output(stave, "predict", "--data", "x*", "--model", "peer.txt")
    assert np.ptp(peer.predict(x)) > 1
    assert np.allclose(np.array(scores.split()[1:], float), peer.predict(x))


def test_mistakes_are_named(stave, columns):
    def message(*paths, options=("--id", "id", "--label", "y"), **keywords):
        return refusal(stave, *(f"--data={path}" for path in paths), *options, **keywords)

    assert "no file matches the pattern chr*.csv" in message("chr*.csv", "whole.csv")
    assert "in quotes" in refusal(stave, "--data", "part2.csv", "part10.csv", status=2)
    assert "give it to --id" in message("part2.csv", "extra.csv", options=["--label", "y"])
    write(stave.folder / "top.csv", columns, list(columns), range(30))
    write(stave.folder / "bottom.csv", columns, list(columns), range(30, ROWS))
    assert "different rows of one table" in message("top.csv", "bottom.csv")
    write(stave.folder / "twice.csv", columns, ["id", "a"], [3, 4, 3])
    assert 'twice.csv line 4: the ID "r3" is a duplicate' in message("extra.csv", "twice.csv")
    write(stave.folder / "no-id.csv", columns, ["a"])
    assert 'no-id.csv has no column "id"' in message("extra.csv", "no-id.csv", status=2)
    write(stave.folder / "y.csv", {**columns, "y": [0, *columns["y"][1:]]}, ["id", "y"])
    assert "y.csv line 2: the label differs" in message("extra.csv", "y.csv")
    by_index = ["--id", "id", "--label", "2"]
    assert "another column" in message("extra.csv", "y.csv", options=by_index, status=2)
    assert "also matches" in message("*.csv", options=["--label-file", "y.csv"], status=2)
    (stave.folder / "sparse").write_text("1 1:2 3:4\n")
    assert "sparse is LibSVM" in message("extra.csv", "sparse")
    result = attempt(stave, "train", *FILES, "--model", "part10.csv")
    assert "--model and --data are the same file" in error_of(result, 2)
    write(stave.folder / "bad.csv", {**columns, "a": ["x", *columns["a"][1:]]}, ["id", "a"])
    assert "bad.csv line 2" in message("extra.csv", "bad.csv", ranks=2)
