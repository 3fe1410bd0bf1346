"""Stave's models give the same predictions and contributions in XGBoost and LightGBM."""

import json

import numpy as np
import pytest

from helpers import peer, run
from peer_models import (
    CODES,
    ROWS,
    TASKS,
    assert_agrees,
    convert,
    in_peer,
    lightgbm_results,
    probes,
    table_for,
    xgboost_results,
)
from tables import write_text

LARGEST = np.finfo(np.float32).max


def swapped_children(tree):
    """The left child of each split whose children change places in XGBoost."""
    keys = "column", "left", "threshold", "missing_left"
    for column, left, threshold, missing_left in zip(*(tree[key] for key in keys), strict=True):
        if (column == CODES and not missing_left) or np.float32(threshold) == LARGEST:
            yield left


@pytest.mark.parametrize("task", TASKS)
def test_an_exported_model_predicts_the_same_in_each_library(stave, task):
    table, folder = table_for(task), stave.folder
    (folder / "t.query").write_text("20\n" * (ROWS // 20))
    options = {"group_file": "t.query"} if task == "ranking" else {}
    options |= {"objective": TASKS[task][1], "categorical": f"x{CODES}", "rounds": 6}
    model = stave.train(write_text(folder / "t.csv", table), label="y", **options)
    trees = model.model["trees"]
    splits = [s for t in trees for s in zip(t["column"], t["threshold"], strict=True) if s[0] >= 0]
    x = probes(table, [split for split in splits if split[0] != CODES], np.float64)
    x = x[np.isnan(x[:, CODES]) | (x[:, CODES] % 1 == 0)]  # the peers drop a code's fraction
    for name in ("xgboost", "lightgbm"):
        run("convert", "--model", model.path, "--to", name, "--out", f"{name}.json", cwd=folder)
    booster = peer("xgboost").Booster(model_file=folder / "xgboost.json")
    wanted = xgboost_results(booster, x)
    for tree, leaves in zip(trees, wanted["leaf"].T, strict=True):
        for left in swapped_children(tree):
            swapped = (leaves == left) | (leaves == left + 1)
            leaves[swapped] = 2 * left + 1 - leaves[swapped]
    assert_agrees(stave, model.path, x, wanted)
    wanted = lightgbm_results(peer("lightgbm").Booster(model_file=folder / "lightgbm.json"), x)
    leaves = [np.flatnonzero(np.array(tree["column"]) < 0) for tree in trees]
    wanted["leaf"] = np.column_stack([own[wanted["leaf"][:, t]] for t, own in enumerate(leaves)])
    assert_agrees(stave, model.path, x, wanted)


def test_names_pass_between_the_libraries_where_they_can(stave):
    lines = ["Column_0x,a<b,y", *(f"{i % 5},{i % 7},{i % 5 + i % 7}" for i in range(99))]
    (stave.folder / "t.csv").write_text("\n".join(lines))
    model = stave.train("t.csv", label="y", rounds=2)
    for name in ("xgboost", "lightgbm"):
        run(
            "convert",
            "--model",
            model.path,
            "--to",
            name,
            "--out",
            f"{name}.json",
            cwd=stave.folder,
        )
    booster = peer("xgboost").Booster(model_file=stave.folder / "xgboost.json")
    got = booster.predict(peer("xgboost").DMatrix(np.array([[1, 1]])))
    assert got == pytest.approx(stave.predict("t.csv", model).numbers[1])
    run("convert", "--model=lightgbm.json", "--to=stave", "--out=back.json", cwd=stave.folder)
    assert json.loads((stave.folder / "back.json").read_text())["names"] == ["Column_0x", "a<b"]


def test_the_largest_values_and_infinities_are_not_taken_for_missing_ones(stave):
    (stave.folder / "t.csv").write_text("x,y\n" + "0,1\n1,1\nNA,9\n" * 20)
    model = stave.train("t.csv", label="y", rounds=1, learning_rate=1, l2=0)
    x = np.array([[-np.inf], [-LARGEST], [0], [LARGEST], [np.inf], [np.nan]])
    np.save(stave.folder / "x.npy", x)
    wanted = pytest.approx([1, 1, 1, 1, 1, 9], abs=1e-5)
    assert in_peer(model, "xgboost").inplace_predict(x) == wanted
    assert in_peer(model, "lightgbm").predict(x) == wanted
    for form in model, convert(model, "xgboost"), convert(model, "lightgbm"):
        assert stave.predict("x.npy", form).numbers.ravel() == wanted


def train_with(stave, name, word):
    rows = f"0,{word},1\n1,other,5\n" * 20
    (stave.folder / "t.csv").write_text(f"{name},kind,y\n{rows}", encoding="utf-8")
    return stave.train("t.csv", label="y", rounds=1, learning_rate=1, l2=0)


def test_a_quote_or_a_backslash_in_a_name_does_not_spoil_lightgbms_dump(stave):
    exported = convert(train_with(stave, '"a""b\\c"', "word"), "lightgbm")
    assert "an underscore for each" in exported.stderr
    booster = peer("lightgbm").Booster(model_file=exported.path)
    assert booster.dump_model()["feature_names"] == ["a_b_c", "kind"]
    assert booster.predict([[0, 1], [1, 0]]) == pytest.approx([1, 5])


@pytest.mark.parametrize(
    ("name", "word", "warning"),
    [
        ("size", "word", None),
        ("size[cm]", "word", 'refuses the column name "size[cm]"'),
        ("a\bb", "word", "refuses the column name"),
        ("size", "zo\u00eb", "use XGBoost 3.4"),
        ("size", "2024-05-01", "dates and times only as text"),
    ],
)
def test_an_export_warns_of_what_xgboost_cannot_keep(stave, name, word, warning):
    exported = convert(train_with(stave, name, word), "xgboost")
    assert warning in exported.stderr if warning else not exported.stderr
    assert peer("xgboost").Booster(model_file=exported.path).num_features() == 2
