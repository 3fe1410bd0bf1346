"""Trains models with XGBoost and LightGBM, and compares their results with Stave's."""

import numpy as np
import pytest

from helpers import Output, peer, run
from tables import BINARY, REGRESSION, SOFTMAX, Table, random_table, write_text

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
ROWS, COLUMNS, CODES = 1200, 6, 1  # the last is the column of categories
TASKS = {
    "regression": (REGRESSION, "reg:squarederror", "regression"),
    "binary": (BINARY, "binary:logistic", "binary"),
    "multiclass": (SOFTMAX, "multi:softprob", "multiclass"),
    "ranking": (SOFTMAX, "rank:ndcg", "lambdarank"),
}
TYPES = ["c" if column == CODES else "float" for column in range(COLUMNS)]


def table_for(task):
    table = random_table(4, ROWS, COLUMNS, TASKS[task][0])
    table.x[:, CODES] = (np.floor(table.y * 2) + np.arange(ROWS) % 5) % 11 * 4
    table.x[::13, CODES] = np.nan
    return table


def probes(table, thresholds, kind):
    """Rows with each threshold and its neighbours, and with odd categories, gaps and zeros."""
    cells = [(CODES, value) for value in (-1, -0.5, 4.5, 5, 1e3, 3e9)]
    cells += [(column, value) for column in range(COLUMNS) for value in (0, 1e-40, np.nan)]
    for column, value in sorted(set(thresholds)):
        for number in {np.float32, kind} if abs(value) < 1e38 else ():
            cells += [
                (column, np.nextafter(number(value), number(to))) for to in (-1e38, value, 1e38)
            ]
    rows = table.x[np.arange(len(cells) * 3) % ROWS]
    for row, (column, value) in zip(rows, cells * 3, strict=True):
        row[column] = value
    return rows


def xgboost_results(model, x):
    rows = peer("xgboost").DMatrix(
        x,
        feature_types=model.feature_types,
        feature_names=model.feature_names,
        enable_categorical=True,
    )
    asked = {"value": {}, "leaf": {"pred_leaf": True}, "contrib": {"pred_contribs": True}}
    return {name: model.predict(rows, **how).reshape(len(x), -1) for name, how in asked.items()}


def lightgbm_results(model, x):
    asked = {"value": {}, "leaf": {"pred_leaf": True}, "contrib": {"pred_contrib": True}}
    return {name: model.predict(x, **how).reshape(len(x), -1) for name, how in asked.items()}


def assert_agrees(stave, path, x, wanted, **job):
    data = write_text(stave.folder / "probes.csv", Table(x, None))
    for output, tolerance in (("value", 1e-5), ("leaf", 0), ("contrib", 1e-4)):
        got = stave.predict(data, Output(path, {}, ""), output=output, **job).numbers
        # XGBoost adds in float32, so a sum near zero is right only to its terms' precision.
        least = {"value": 1e-6, "leaf": 0, "contrib": 1e-5}[output]
        np.testing.assert_allclose(got, wanted[output], rtol=tolerance, atol=least, err_msg=output)


def train_xgboost(table, task, **options):
    xgboost = peer("xgboost")
    rows = xgboost.DMatrix(table.x, table.y, feature_types=TYPES, enable_categorical=True)
    if task == "ranking":
        rows.set_group([20] * (ROWS // 20))
    classes = {"num_class": 3} if task == "multiclass" else {}
    return xgboost.train({"objective": TASKS[task][1], "nthread": 1, **classes, **options}, rows, 6)


def train_lightgbm(table, task, **options):
    lightgbm = peer("lightgbm")
    groups = [20] * (ROWS // 20) if task == "ranking" else None
    rows = lightgbm.Dataset(table.x, table.y, group=groups, categorical_feature=[CODES])
    options = {
        "objective": TASKS[task][2],
        "num_class": 3 if task == "multiclass" else 1,
        **options,
    }
    return lightgbm.train(
        {"verbose": -1, "num_threads": 1, "min_data_per_group": 5, **options}, rows, 6
    )


def saved(model, path):
    """Saves another library's model, for Stave to predict with."""
    model.save_model(path)
    return Output(path, {}, "")


def convert(model, to):
    """Returns the converted model, with the command's warnings as its stderr."""
    path = model.path.with_name(f"{model.path.name}-{to}.json")
    result = run("convert", "--model", model.path, "--to", to, "--out", path, "--quiet")
    assert result.returncode == 0, result.stderr
    return Output(path, {}, result.stderr)


def in_peer(model, library):
    """A model of Stave's as that library loads it."""
    return peer(library).Booster(model_file=convert(model, library).path)
