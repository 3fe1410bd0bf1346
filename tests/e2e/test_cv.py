"""stave cv, its search, and fits of one saved shard with other labels, weights and rows."""

import csv
import json

import numpy as np
import pytest

from helpers import error_of
from parties import write_rows
from tables import BINARY, REGRESSION, SOFTMAX, cell, random_table

ROWS = 120
FOLDS = np.arange(ROWS) // 4 % 3  # which keeps the queries whole
QUICK = {"rounds": 3, "max_depth": 3}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def write(stave, name, features=True, rows=slice(None), **columns):
    if features:
        x = random_table(1, ROWS, 5, levels=12).x
        columns |= {f"x{c}": x[:, c] for c in range(5)}
    cells = [[v if isinstance(v, str) else cell(v) for v in each] for each in columns.values()]
    write_rows(stave.folder / name, [list(columns), *list(zip(*cells, strict=True))[rows]])
    return name


def labels(objective=REGRESSION):
    return random_table(1, ROWS, 5, objective, levels=12).y


class CV:
    """A successful stave cv: its table, its report's trials, and the file of predictions."""

    def __init__(self, stave, ranks=None, **options):
        done = stave.attempt("cv", ranks, **{**QUICK, **options}, out="cv.csv", report="cv.json")
        assert done.returncode == 0, done.stderr
        self.stdout, self.stderr = done.stdout, done.stderr
        heading, *lines = (line.split() for line in done.stdout.splitlines())
        self.table = [dict(zip(heading, line, strict=True)) for line in lines]
        self.trials = json.loads((stave.folder / "cv.json").read_text())["trials"]
        self.text = (stave.folder / "cv.csv").read_text()
        self.lines = list(csv.reader(self.text.splitlines()))

    @property
    def numbers(self):
        return np.array(self.lines[1:], float)


Y, IDS = labels(), [f"p{row}" for row in range(ROWS)]
GAPS = np.where(np.arange(ROWS) % 7 == 0, np.nan, -Y)
JOBS = {
    "regression": ({"y": Y, "w": 1 + np.arange(ROWS) % 3}, {"weight": "w", "subsample": 0.8}),
    "classes": ({"y": labels(SOFTMAX)}, {"objective": SOFTMAX, "class_weights": "balanced"}),
    "renewed leaves": ({"y": Y}, {"objective": "reg:absoluteerror", "min_leaf_rows": 9}),
    "ranking": (
        {"y": labels(SOFTMAX), "q": np.arange(ROWS) // 4},
        {"objective": "rank:ndcg", "group": "q", "min_child_weight": 0},
    ),
    "survival": (
        {"y": np.exp(Y), "died": np.arange(ROWS) % 5 > 0},
        {"objective": "survival:cox", "event": "died"},
    ),
    "targets": ({"y": Y, "z": GAPS}, {"label": "y,z"}),
    "quantiles": ({"y": Y}, {"objective": "quantile", "quantile": "0.1,0.5,0.9"}),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("job", JOBS)
def test_a_fold_is_predicted_and_scored_by_a_model_of_the_other_rows(stave, job, device):
    columns, options = JOBS[job]
    options = {"label": "y", **QUICK, **options, "device": device}
    found = CV(stave, data=write(stave, "all.csv", **columns, f=FOLDS), fold="f", **options)
    # The columns have few values, so a table of the other rows has the same cuts.
    weights = columns.get("w", 1) * (FOLDS != 1)
    rest = write(stave, "rest.csv", **{**columns, "w": weights})
    held = write(stave, "held.csv", **{**columns, "w": columns.get("w", 1) * (FOLDS == 1)})
    model = stave.train(rest, valid=held, **{**options, "weight": "w"})
    assert (found.numbers == stave.predict(rest, model).numbers)[FOLDS == 1].all()
    ((name, values),) = model.report["validation"][0]["metrics"].items()
    metric = found.trials[0]["metrics"][name]
    assert metric["folds"][1] == values[-1]
    assert metric["mean"] == pytest.approx(np.mean(metric["folds"]))
    assert metric["std"] == pytest.approx(np.std(metric["folds"]))
    assert float(found.table[0][f"{name}-mean"]) == pytest.approx(metric["mean"], rel=1e-5)


def test_held_out_labels_reach_no_tree_or_base_score(stave):
    runs = [
        CV(stave, data=write(stave, "t.csv", y=y, f=FOLDS), label="y", fold="f").numbers
        for y in (Y, np.where(FOLDS == 2, 1e6 * Y, Y))
    ]
    assert ((runs[0] == runs[1]).ravel() == (FOLDS == 2)).all()


@pytest.mark.parametrize("device", DEVICES)
def test_a_search_is_the_same_on_two_ranks_and_its_best_model_is_that_of_train(stave, device):
    fixed = {"data": write(stave, "t.csv", id=IDS, y=labels(BINARY)), "id": "id", "label": "y"}
    fixed |= {"objective": BINARY, "colsample": 0.8}
    search = {"max_depth": "1,3", "eta": "0.2, 1", "rounds": 40, "early_stopping": 2, "folds": 3}
    alone = CV(stave, **fixed, **search)
    found = CV(stave, 2, **fixed, **search, model="best.json", device=device)
    assert (found.stdout, found.text) == (alone.stdout, alone.text)
    assert [line[0] for line in found.lines] == ["id", *IDS]
    means = [float(line["logloss-mean"]) for line in found.table]
    assert len(means) == 4
    assert means == sorted(means)
    best = {name: found.table[0][name] for name in ("max-depth", "learning-rate")}
    rounds = int(found.table[0]["best-round"])
    assert 1 < rounds < 38
    model = stave.train(**fixed, **best, rounds=rounds)
    assert (stave.folder / "best.json").read_bytes() == model.bytes
    best = {name.replace("-", "_"): value for name, value in best.items()}
    assert CV(stave, **fixed, **best, folds=3, rounds=rounds).text == found.text


def test_a_sample_of_the_grid_follows_the_seed_and_grows_with_trials(stave):
    def tried(**options):
        grid = {"max_depth": "1,2,3,4", "l2": "0,1,2,3,4", "rounds": 1, "folds": 2}
        found = CV(stave, data=write(stave, "t.csv", y=Y), label="y", **grid, **options)
        return {tuple(trial["options"].values()) for trial in found.trials}

    few, more = tried(trials=3), tried(trials=6)
    assert (len(few), len(more)) == (3, 6)
    assert few < more != tried(trials=6, seed=1)


def test_folds_may_be_words_in_a_label_table_or_another_file(stave):
    expected = CV(stave, data=write(stave, "t.csv", y=Y, f=FOLDS), label="y", fold="f").stdout
    sites, back = np.array(["Bern", "Lyon", "Oslo"])[FOLDS], slice(None, None, -1)
    table = write(stave, "labels.csv", False, back, id=IDS, y=Y, site=sites)
    options = {"label": "y", "fold": "site", "id": "id"}
    write(stave, "a.csv", id=IDS)
    assert CV(stave, data="a.csv", label_file=table, **options).stdout == expected
    write(stave, "p0.csv", id=IDS, y=Y)
    write(stave, "p1.csv", False, back, id=IDS, site=sites)
    assert CV(stave, data="p?.csv", **options).stdout == expected
    assert CV(stave, 2, data="p{rank}.csv", **options).stdout == expected


def test_predictions_are_numbered_if_rows_without_labels_were_left_out(stave):
    found = CV(stave, data=write(stave, "t.csv", y=GAPS), label="y", missing_labels="drop")
    assert found.lines[0] == ["row", "prediction"]
    assert (found.numbers[:, 0] == np.flatnonzero(~np.isnan(GAPS))).all()


def test_an_error_counts_the_rows_that_were_left_out(stave):
    table = write(stave, "t.csv", y=["NA", "NA", *[1] * (ROWS - 3), -1])
    options = {"label": "y", "missing_labels": "drop", "objective": "count:poisson"}
    assert f"row {ROWS}: the label" in error_of(stave.attempt("cv", data=table, **options), 1)


def test_a_search_may_turn_off_the_sampling_whose_frequency_is_given(stave):
    options = {"data": write(stave, "t.csv", y=Y), "label": "y", **QUICK}
    found = CV(stave, subsample="0.05,1", subsample_every=2, **options)
    assert found.text == CV(stave, **options).text


ONE_RARE = np.where(np.arange(ROWS) == 5, 2, labels(BINARY))
REFUSED = [
    ({"folds": 121}, 1, "a fold would be empty"),
    ({"fold": "one"}, 1, "is in fold 1, which leaves none to train on"),
    ({"fold": "gaps"}, 1, "t.csv line 2: the fold is missing"),
    ({"fold": "nothing"}, 2, '--fold: t.csv has no column "nothing"'),
    ({"fold": "y"}, 2, "--label and --fold are the same column"),
    ({"fold": "f", "folds": 3}, 2, "--folds has no effect"),
    ({"fold": "f", "group": "one", "objective": "rank:ndcg"}, 1, "put each query in one fold"),
    ({"objective": SOFTMAX}, 1, 'every row of the class "2" is in fold'),
    ({"stratified": "yes"}, 2, "needs an objective that has classes"),
    ({"max_bins": "16,32"}, 2, "--max-bins cannot be searched"),
    ({"max_depth": "2,x"}, 2, "--max-depth"),
    ({"sampling": "goss,uniform", "goss_top": 0.1}, 2, "with --sampling uniform: --goss-top"),
    ({"objective": "regression,huber"}, 2, "the trials could not be ranked"),
    ({"trials": 2}, 2, "--trials has no effect"),
    ({"valid": "t.csv"}, 2, "--valid has no effect on stave cv"),
    ({"out": "t.csv"}, 2, "--out and --data are the same file"),
    ({"model": "t.csv"}, 2, "--model and --data are the same file"),
]


@pytest.mark.parametrize(("options", "status", "message"), REFUSED, ids=lambda each: str(each)[:30])
def test_bad_input_is_refused_by_name(stave, options, status, message):
    write(stave, "t.csv", y=ONE_RARE, f=FOLDS, one=np.ones(ROWS), gaps=GAPS)
    result = stave.attempt("cv", **{"data": "t.csv", "label": "y", "out": "cv.csv", **options})
    assert message in error_of(result, status)
    assert [path.name for path in stave.folder.iterdir()] == ["t.csv"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("ranks", [None, 2])
def test_a_shard_without_labels_takes_each_trait_of_a_label_table(stave, ranks, device):
    shards = {"load_shard": "s{rank}.bin", "device": device}
    saved = stave.attempt(
        "train", ranks, data=write(stave, "x.csv", id=IDS), id="id", save_shard="s{rank}.bin"
    )
    assert saved.returncode == 0, saved.stderr
    weights = 1 + np.arange(ROWS) % 3
    table = write(stave, "l.csv", False, slice(None, 3, -1), id=IDS, y=GAPS, w=weights)
    options = {"label": "y", "weight": "w", "id": "id", **QUICK}
    # A row that has no label, or is not listed, counts as one of weight zero.
    kept = ~np.isnan(GAPS) & (np.arange(ROWS) > 3)
    whole = write(stave, "whole.csv", id=IDS, y=-Y, w=weights * kept)
    model = stave.train(None, ranks, **shards, label_file=table, **options)
    assert model.model["trees"] == stave.train(whole, **options).model["trees"]
    found = CV(stave, ranks, **shards, label_file=table, **options)
    assert found.text == CV(stave, data=whole, **options).text
    listed = write(stave, "kept.txt", False, id=np.array(IDS)[kept])
    table = write(stave, "l.csv", False, id=IDS, y=-Y, w=weights)
    subset = stave.train(None, ranks, **shards, label_file=table, only_rows=listed, **options)
    assert subset.bytes == model.bytes


def test_a_shard_keeps_its_cuts_and_folds_and_takes_files_of_labels_and_weights(stave):
    table = write(stave, "t.csv", y=Y, w=1 + FOLDS, f=FOLDS)
    cuts = {"max_bins": 8, "weighted_cuts": "yes"}
    found = CV(stave, data=table, label="y", weight="w", fold="f", **cuts, save_shard="s.bin")
    assert CV(stave, load_shard="s.bin", **cuts).text == found.text
    other = {"label_file": write(stave, "y.csv", False, y=-Y), **QUICK}
    expected = stave.train(table, ignore="y,f", weight="w", **cuts, **other).model["trees"]
    assert stave.train(None, load_shard="s.bin", **other).model["trees"] == expected
    subset = write(stave, "w.csv", False, w=FOLDS == 0)
    model = stave.train(None, load_shard="s.bin", weight_file=subset, rounds=0).model
    assert model["base_margin"] == pytest.approx([Y[FOLDS == 0].mean()])
    some = write(stave, "some.csv", False, y=[cell(y) if y > 0 else "NA" for y in Y])
    fit = stave.train(None, load_shard="s.bin", label_file=some, missing_labels="drop", rounds=0)
    assert fit.model["base_margin"] == pytest.approx([np.average(Y, weights=(1 + FOLDS) * (Y > 0))])
    for options, status, message in [
        ({"max_bins": 9}, 2, "--max-bins is 9, but s.bin was binned with 8"),
        ({"weighted_cuts": "no"}, 2, "--weighted-cuts is no, but s.bin was binned with yes"),
        ({"label": "y"}, 2, "--label cannot be used with --load-shard"),
        ({"label_file": some, "missing_labels": "drop", "save_shard": "t.bin"}, 2, "cannot save"),
        ({"label_file": table, "label": "y", "id": "f"}, 2, "has no IDs"),
        ({"label_file": write(stave, "few.csv", False, slice(9), y=Y)}, 1, "has 9 labels"),
    ]:
        assert message in stave.refuse_training(None, None, status, load_shard="s.bin", **options)


def test_a_long_shard_refuses_the_other_choice_of_rare_values(stave):
    np.save(stave.folder / "x.npy", np.arange(140_000, dtype=np.float32).reshape(-1, 2) % 5)
    stave.train("x.npy", label=0, rounds=0, rare_values="no", save_shard="s.bin")
    stave.train(None, load_shard="s.bin", rounds=0, rare_values="no")
    message = stave.refuse_training(None, status=2, load_shard="s.bin", rare_values="yes")
    assert "--rare-values is yes, but s.bin was binned with no" in message
