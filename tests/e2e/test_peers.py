"""Models pass between Stave, XGBoost and LightGBM with the same predictions and contributions."""

import json

import numpy as np
import pytest

from helpers import Output, error_of, peer, run
from tables import BINARY, REGRESSION, SOFTMAX, Table, random_table, write_libsvm, write_text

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
        nodes = zip(tree["column"], tree["left"], tree["missing_left"], strict=True)
        for left in (left for column, left, missing in nodes if column == CODES and not missing):
            swapped = (leaves == left) | (leaves == left + 1)
            leaves[swapped] = 2 * left + 1 - leaves[swapped]
    assert_agrees(stave, model.path, x, wanted)
    wanted = lightgbm_results(peer("lightgbm").Booster(model_file=folder / "lightgbm.json"), x)
    leaves = [np.flatnonzero(np.array(tree["column"]) < 0) for tree in trees]
    wanted["leaf"] = np.column_stack([own[wanted["leaf"][:, t]] for t, own in enumerate(leaves)])
    assert_agrees(stave, model.path, x, wanted)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_treelite_and_shap_load_an_exported_model(stave, library):
    treelite, shap = peer("treelite"), peer("shap")
    table, path = random_table(1, 500, 5, BINARY), stave.folder / "exported.json"
    data = write_text(stave.folder / "t.csv", table)
    model = stave.train(data, label="y", objective=BINARY, rounds=5)
    run("convert", "--model", model.path, "--to", library, "--out", path)
    loaded = getattr(treelite.frontend, f"load_{library}_model")(path)
    got = treelite.gtil.predict(loaded, table.x.astype(np.float32)).ravel()
    np.testing.assert_allclose(got, stave.predict(data, model).numbers.ravel(), rtol=1e-5)
    explainer = shap.TreeExplainer(peer(library).Booster(model_file=path))
    wanted = stave.predict(data, model, output="contrib").numbers[:, :-1]
    np.testing.assert_allclose(explainer.shap_values(table.x), wanted, atol=1e-4)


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


def test_a_frames_categories_are_found_by_their_words(stave):
    pandas, random = peer("pandas"), np.random.default_rng(0)
    kinds = [" z", "a", "?"]
    words = pandas.Categorical(random.choice(kinds, 400), categories=kinds)
    sizes = pandas.Categorical(random.choice([30, 10, 20], 400))
    frame = pandas.DataFrame({"a b": random.normal(size=400), "word": words, "size": sizes})
    y = frame["a b"] + 2 * (words == " z") - (words == "?") + 3 * (sizes == 20)
    frame.to_csv(stave.folder / "t.csv", index=False)
    for name, model in (
        ("x.json", peer("xgboost").XGBRegressor(n_estimators=5, enable_categorical=True)),
        ("l.txt", peer("lightgbm").LGBMRegressor(n_estimators=5, verbose=-1)),
    ):
        getattr(model.fit(frame, y), "booster_", model).save_model(stave.folder / name)
        got = stave.predict("t.csv", Output(stave.folder / name, {}, "")).numbers.ravel()
        np.testing.assert_allclose(got, model.predict(frame), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("first", "chosen", "message"),
    [
        (["a", " a", "b"], "auto", "differ only in the spaces"),
        ([2**24, 2**24 + 1, 5], "auto", "one number in float32"),
        (list("abcdef"), ["second", "third"], "other than a frame's"),
        (list("ab"), ["second", "third"], "other than a frame's"),
    ],
)
def test_a_frames_categories_that_could_be_mistaken_are_refused(stave, first, chosen, message):
    pandas, random = peer("pandas"), np.random.default_rng(0)
    columns = {"first": first, "second": list("xyz"), "third": [0, 1, 2]}
    frame = pandas.DataFrame({name: random.choice(of, 600) for name, of in columns.items()})
    y = sum(frame[name] == of[0] for name, of in columns.items())
    frame = frame.astype({"first": "category", "second": "category"})
    model = peer("lightgbm").LGBMRegressor(n_estimators=5, verbose=-1)
    model.fit(frame, y, categorical_feature=chosen).booster_.save_model(stave.folder / "l.txt")
    assert message in error_of(run("inspect", "--model=l.txt", cwd=stave.folder))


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
        (train_xgboost, "m.ubj", {}, "UBJSON"),
        (train_xgboost, "m.json", {"objective": "binary:hinge"}, 'objective "binary:hinge"'),
        (train_lightgbm, "m.txt", {"linear_tree": True}, "linear trees"),
        (train_lightgbm, "m.txt", {"sigmoid": 2}, "binary sigmoid:2"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(stave, train, name, options, message):
    train(table_for("binary"), "binary", **options).save_model(stave.folder / name)
    assert message in error_of(run("inspect", "--model", name, cwd=stave.folder))
