"""Test loss on real data, and beside XGBoost's on hard seeded tables."""

import importlib.util

import numpy as np
import pytest

from helpers import peer, real_data
from real_sets import (
    MEASURES,
    REAL_SETS,
    SURVIVAL_SETS,
    concordance,
    loss,
    ndcg,
    score,
    write_survival_set,
)
from tables import BINARY, REGRESSION, random_table


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("data", REAL_SETS, ids=lambda data: data.name)
def test_real_sets_meet_their_limits(stave, data, device):
    train, test = real_data(data.file("train")), real_data(data.file("test"))
    trained = stave.train(train, device=device, **data.options)
    assert trained.devices == [device]
    found = score(data, test, stave.predict(test, trained, device=device).numbers)
    assert data.meets_limit(found), found


@pytest.mark.parametrize("data", SURVIVAL_SETS, ids=lambda data: data.objective)
def test_the_survival_set_meets_its_limits(stave, data):
    if not importlib.util.find_spec("lifelines"):
        pytest.skip("lifelines is absent; scripts/test.sh installs it")
    write_survival_set(stave.folder)
    test = stave.folder / data.file("test")
    trained = stave.train(data.file("train"), **data.options)
    found = score(data, test, stave.predict(test, trained).numbers)
    assert data.meets_limit(found), found


def test_the_measures_give_worked_values():
    half_and_two, labels = np.array([[0.5], [2.0]]), np.array([0.0, 1.0])
    assert loss("RMSE", half_and_two, labels) == pytest.approx(0.625**0.5)
    assert loss("Poisson deviance", half_and_two, labels) == pytest.approx(1.5 - np.log(2))
    assert loss("log loss", half_and_two / 4, labels) == pytest.approx(-np.log(0.875 * 0.5) / 2)
    second = 1 / np.log2(3)
    found = ndcg(np.array([2.0, 1.0]), np.array([1.0, 2.0]))
    assert found == pytest.approx((1 + 3 * second) / (3 + second))
    assert concordance(np.array([2.0, 2.0, 1.0]), np.array([1.0, -1.0, 3.0])) == 0.75


def one_huge_label():
    table = random_table(31, 30_000, 8, levels=200)
    table.y[1234] = 1e6
    return table, REGRESSION


def rare_positives():
    table = random_table(32, 200_000, 6, levels=200)
    table.y = (table.y > np.quantile(table.y, 0.999)).astype(float)
    return table, BINARY


def halves(table):
    middle = len(table.y) // 2
    return table.rows(slice(middle)), table.rows(slice(middle, None))


@pytest.mark.parametrize("make", [one_huge_label, rare_positives])
def test_loss_on_lopsided_labels_is_within_one_percent_of_xgboosts(stave, make):
    xgboost = peer("xgboost")
    table, objective = make()
    train, test = halves(table)
    for name, array in {"x": train.x, "y": train.y, "test": test.x}.items():
        np.save(stave.folder / name, array)
    trained = stave.train("x.npy", label_file="y.npy", objective=objective)
    ours = stave.predict("test.npy", trained).numbers
    options = {"objective": objective, "eta": 0.1, "tree_method": "hist", "nthread": 1}
    booster = xgboost.train(options, xgboost.DMatrix(train.x, train.y), 100)
    theirs = booster.predict(xgboost.DMatrix(test.x)).astype(float)[:, None]
    measure = MEASURES[objective]
    assert loss(measure, ours, test.y) <= 1.01 * loss(measure, theirs, test.y)
