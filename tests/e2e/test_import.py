"""Models that XGBoost and LightGBM trained give those libraries' predictions and contributions."""

import json

import numpy as np
import pytest

from helpers import Output, error_of, peer, run
from peer_models import (
    DEVICES,
    TASKS,
    assert_agrees,
    convert,
    lightgbm_results,
    probes,
    saved,
    table_for,
    train_lightgbm,
    train_xgboost,
    xgboost_results,
)
from tables import write_libsvm


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("task", TASKS)
def test_an_xgboost_model_predicts_as_xgboost_does(stave, task, device):
    table, path = table_for(task), stave.folder / "x.json"
    model = train_xgboost(table, task)
    model.save_model(path)
    trees = json.loads(path.read_text())["learner"]["gradient_booster"]["model"]["trees"]
    assert any(any(tree["split_type"]) for tree in trees)
    splits = [zip(tree["split_indices"], tree["split_conditions"], strict=True) for tree in trees]
    x = probes(table, [split for tree in splits for split in tree], np.float32)
    job = {"ranks": 2, "split": "columns"} if task == "multiclass" else {}
    assert_agrees(stave, path, x, xgboost_results(model, x), device=device, **job)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("task", TASKS)
def test_a_lightgbm_model_predicts_as_lightgbm_does(stave, task, device):
    table, path = table_for(task), stave.folder / "l.txt"
    model = train_lightgbm(table, task, zero_as_missing=task == "binary")
    model.save_model(path)
    lines = [line.partition("=") for line in path.read_text().splitlines()]
    columns, thresholds = (
        [float(word) for name, _, text in lines if name == key for word in text.split()]
        for key in ("split_feature", "threshold")
    )
    x = probes(table, zip(map(int, columns), thresholds, strict=True), np.float64)
    job = {"ranks": 2, "split": "columns"} if task == "ranking" else {}
    wanted = lightgbm_results(model, x)
    assert_agrees(stave, path, x, wanted, device=device, **job)
    np.save(stave.folder / "x.npy", x)
    run("convert", "--model", path, "--to=stave", "--out=own.json", cwd=stave.folder)
    own = Output(stave.folder / "own.json", {}, "")
    leaves = stave.predict("x.npy", own, output="leaf", device=device)
    np.testing.assert_array_equal(leaves.numbers, wanted["leaf"])


def test_an_absent_entry_is_missing_to_xgboost_and_zero_to_lightgbm(stave):
    table = table_for("regression")
    data = write_libsvm(stave.folder / "t.svm", table)
    train_xgboost(table, "regression").save_model(stave.folder / "x.json")
    booster = peer("xgboost").Booster(model_file=stave.folder / "x.json")
    wanted = xgboost_results(booster, np.where(table.x == 0, np.nan, table.x))["leaf"]
    got = stave.predict(data, Output(stave.folder / "x.json", {}, ""), 2, output="leaf")
    np.testing.assert_array_equal(got.numbers, wanted)
    model = train_lightgbm(table, "regression")
    model.save_model(stave.folder / "l.txt")
    got = stave.predict(data, Output(stave.folder / "l.txt", {}, ""), output="leaf")
    np.testing.assert_array_equal(got.numbers, model.predict(table.x, pred_leaf=True))


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "count:poisson", "booster": "dart", "rate_drop": 0.5},
        {"objective": "binary:logitraw", "num_parallel_tree": 2},
        {"objective": "reg:tweedie", "gamma": 2, "grow_policy": "lossguide", "max_depth": 0},
    ],
)
def test_xgboosts_other_boosters_and_links_are_followed(stave, options):
    table = table_for("binary")
    model = train_xgboost(table, "binary", **options)
    model.save_model(stave.folder / "x.json")
    assert_agrees(stave, stave.folder / "x.json", table.x, xgboost_results(model, table.x))


@pytest.mark.parametrize(
    ("train", "name", "options", "message"),
    [
        (train_xgboost, "m.ubj", {"objective": "binary:hinge"}, 'objective "binary:hinge"'),
        (train_lightgbm, "m.txt", {"linear_tree": True}, "linear trees"),
        (train_lightgbm, "m.txt", {"sigmoid": 2}, "binary sigmoid:2"),
        (train_lightgbm, "m.txt", {"objective": "regression", "reg_sqrt": True}, "regression sqrt"),
        (train_lightgbm, "m.txt", {"boosting": "rf", "feature_fraction": 0.5}, "random forests"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(stave, train, name, options, message):
    train(table_for("binary"), "binary", **options).save_model(stave.folder / name)
    assert message in error_of(run("inspect", "--model", name, cwd=stave.folder))


def noisy_rows(folder):
    """Also saves the features as x.npy."""
    random = np.random.default_rng(0)
    x = random.random((300, 2))
    np.save(folder / "x.npy", x)
    return x, x[:, 0] + random.normal(size=300)


@pytest.mark.parametrize(
    ("objective", "label"),
    [("binary:logistic", 0), ("binary:logistic", 1), ("reg:logistic", 1e-8), ("count:poisson", 0)],
)
def test_labels_that_are_all_alike_give_xgboosts_base_score(stave, objective, label):
    xgboost, (x, _) = peer("xgboost"), noisy_rows(stave.folder)
    model = xgboost.train(
        {"objective": objective, "nthread": 1}, xgboost.DMatrix(x, [label] * 300), 1
    )
    got = stave.predict("x.npy", saved(model, stave.folder / "x.json")).numbers.ravel()
    np.testing.assert_allclose(got, model.inplace_predict(x), rtol=1e-5, atol=1e-30)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("version", "sorts"), [([3, 3, 0], False), ([3, 4, 0], True), ([4, 0, 0], True)]
)
def test_quantiles_are_sorted_if_xgboost_3_4_or_later_wrote_them(stave, version, sorts, device):
    xgboost, (x, y) = peer("xgboost"), noisy_rows(stave.folder)
    options = {"objective": "reg:quantileerror", "quantile_alpha": [0.45, 0.5, 0.55], "nthread": 1}
    booster = xgboost.train(options, xgboost.DMatrix(x, y), 5)
    margins = booster.inplace_predict(x, predict_type="margin")
    assert (np.diff(margins) < -0.01).any()
    model = saved(booster, stave.folder / "x.json")
    model.path.write_text(json.dumps(model.model | {"version": version}))
    for form in model, convert(model, "stave"):
        for output, wanted in (
            ("value", np.sort(margins) if sorts else margins),
            ("margin", margins),
        ):
            got = stave.predict("x.npy", form, output=output, device=device).numbers
            np.testing.assert_allclose(got, wanted, atol=1e-5)


@pytest.mark.parametrize("parallel", [1, 2])
def test_a_best_iteration_is_warned_of_until_rounds_are_chosen(stave, parallel):
    xgboost, (x, y) = peer("xgboost"), noisy_rows(stave.folder)
    booster = xgboost.train(
        {"nthread": 1, "num_parallel_tree": parallel},
        xgboost.DMatrix(x[:150], y[:150]),
        50,
        evals=[(xgboost.DMatrix(x[150:], y[150:]), "valid")],
        early_stopping_rounds=3,
        verbose_eval=False,
    )
    model, best = saved(booster, stave.folder / "x.ubj"), booster.best_iteration + 1
    whole = stave.predict("x.npy", model)
    np.testing.assert_allclose(whole.numbers.ravel(), booster.inplace_predict(x), atol=1e-5)
    for said in whole.stderr, convert(model, "stave").stderr:
        assert said.count("model's best_iteration") == 1 and f"--rounds {best * parallel}," in said
    part = stave.predict("x.npy", model, rounds=best * parallel)
    wanted = booster.inplace_predict(x, iteration_range=(0, best))
    np.testing.assert_allclose(part.numbers.ravel(), wanted, atol=1e-5)
    assert "warning" not in part.stderr
