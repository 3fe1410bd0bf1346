"""Test loss on real data, and beside XGBoost's on hard seeded tables."""

import gzip

import numpy as np
import pytest

from helpers import real_data
from tables import BINARY, REGRESSION, SOFTMAX, random_table

# Each limit is about 1% above the worse of XGBoost's and LightGBM's log loss at Stave's defaults.
REAL_SETS = {
    "higgs": ("higgs/{}.tsv", 0, BINARY, 0.520),
    "agaricus": ("agaricus/{}.svm", None, BINARY, 0.0012),
    "isolet": ("isolet/{}.csv.gz", "label", SOFTMAX, 0.305),
    "arcene": ("arcene/{}.csv", "label", BINARY, 0.62),
    "basehock": ("basehock/{}.csv.gz", "label", BINARY, 0.132),
}


def read_labels(path, label):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        rows = [line.replace(",", " ").split() for line in file]
    column = rows.pop(0).index(label) if isinstance(label, str) else 0
    return np.array([float(row[column]) for row in rows])


def loss(predictions, labels, objective):
    if objective == REGRESSION:
        return np.mean((predictions[:, 0] - labels) ** 2) ** 0.5
    if objective == BINARY:
        predictions = np.hstack([1 - predictions, predictions])
    classes, indices = np.unique(labels, return_inverse=True)
    assert predictions.shape == (len(labels), len(classes))
    return -np.log(predictions[np.arange(len(labels)), indices]).mean()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", REAL_SETS)
def test_real_sets_meet_their_limits(stave, name, device):
    pattern, label, objective, limit = REAL_SETS[name]
    train, test = real_data(pattern.format("train")), real_data(pattern.format("test"))
    trained = stave.train(train, label=label, objective=objective, device=device)
    assert trained.devices == [device]
    assert loss(stave.predict(test, trained).numbers, read_labels(test, label), objective) <= limit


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


# XGBoost 3.2.0 on the CPU. To remake them, pip install xgboost-cpu pytest and run this file.
XGBOOST_LOSS = {one_huge_label: 3690.381, rare_positives: 0.00444816}


@pytest.mark.parametrize("make", XGBOOST_LOSS)
def test_loss_on_lopsided_labels_is_within_one_percent_of_xgboosts(stave, make):
    table, objective = make()
    train, test = halves(table)
    for name, array in {"x": train.x, "y": train.y, "test": test.x}.items():
        np.save(stave.folder / name, array)
    trained = stave.train("x.npy", label_file="y.npy", objective=objective)
    predictions = stave.predict("test.npy", trained).numbers
    assert loss(predictions, test.y, objective) <= 1.01 * XGBOOST_LOSS[make]


def print_xgboost_losses():
    import xgboost

    for make in XGBOOST_LOSS:
        table, objective = make()
        train, test = halves(table)
        options = {"objective": objective, "eta": 0.1, "max_depth": 6, "tree_method": "hist"}
        booster = xgboost.train(options, xgboost.DMatrix(train.x, train.y), 100)
        predictions = booster.predict(xgboost.DMatrix(test.x)).astype(float)[:, None]
        print(xgboost.__version__, make.__name__, loss(predictions, test.y, objective))


if __name__ == "__main__":
    print_xgboost_losses()
