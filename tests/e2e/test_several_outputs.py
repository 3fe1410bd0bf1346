"""Several targets or quantiles give one model, whose outputs each grow as if they were alone."""

import json

import numpy as np
import pytest

from helpers import error_of, peer, run
from parties import Parties, cut, read_rows, write_parties, write_rows
from tables import BINARY, cell, random_table

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
FEATURES = ["x0", "x1", "x2", "x3", "x4", "kind"]
QUANTILES = {"objective": "quantile", "quantile": "0.45,0.5,0.55"}
# Each of these is converted to the units of a target's own integer sums, or draws random numbers.
LIMITS = {"l1": 0.1, "min_gain": 1e-4, "max_leaf_step": 5, "subsample": 0.8, "colsample": 0.7}


def labelled(rows, gaps=0.0, seed=1):
    """Features, and three targets: a small one, a huge one, and one with a few huge labels."""
    table = random_table(seed, rows, 5)
    random = np.random.RandomState(seed)
    kind = random.randint(9, size=rows)
    y = np.column_stack(
        [table.y + kind % 3, 1e9 * table.x[:, 1] + 1e8 * kind, np.sin(table.x[:, 3])]
    )
    y[:, 2] += random.standard_normal(rows) + 1e7 * (np.arange(rows) % 500 == 0)
    y[random.random_sample(y.shape) < gaps] = np.nan
    return np.column_stack([table.x, kind]), y.astype(np.float32).astype(float)


def write(stave, x, y, name="t.csv", **more):
    header = ["id", *"abc"[: y.shape[1]], *more, *FEATURES]
    cells = np.column_stack([y, *more.values(), x])
    rows = [[f"r{i}", *map(cell, row)] for i, row in enumerate(cells)]
    return write_rows(stave.folder / name, [header, *rows])


def train(stave, data, label="a,b,c", ranks=None, **options):
    others = {"id", "a", "b", "c", "w", "has"} & set(read_rows(data)[0])
    others -= {*label.split(","), options.get("weight")}
    usual = {"ignore": ",".join(others), "categorical": "kind", "rounds": 3, "max_depth": 4}
    return stave.train(data, ranks, label=label, **{**usual, **options})


def assert_output_is(together, output, alone):
    outputs = len(together["base_margin"])
    assert together["base_margin"][output] == alone["base_margin"][0]
    assert together["trees"][output::outputs] == alone["trees"]


def last_values(report):
    return [float(np.ravel(values)[-1]) for values in report["metrics"].values()]


def evaluate(stave, data, model, **options):
    result = stave.attempt("eval", data=data, model=model.path, report="eval.json", **options)
    assert result.returncode == 0, result.stderr
    report = json.loads((stave.folder / "eval.json").read_text())
    return last_values(report)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "options",
    [LIMITS, {"objective": "mape", "num_leaves": 9, "monotone": "x1:1"}, {"sampling": "goss"}],
    ids=["limits", "renewed-leaves", "goss"],
)
def test_a_target_has_the_trees_of_a_fit_of_it_alone(stave, device, options):
    data = write(stave, *labelled(4200))  # enough rows for 16-bit gradients
    together = train(stave, data, device=device, **options).model
    assert together["targets"] == ["a", "b", "c"]
    for output, name in enumerate("abc"):
        assert_output_is(together, output, train(stave, data, name, **options).model)


@pytest.mark.parametrize("device", DEVICES)
def test_a_missing_label_is_a_weight_of_zero_for_that_target(stave, device):
    x, y = labelled(600, gaps=0.3)
    y[:, 0] = labelled(600)[1][:, 0]
    y = np.where(np.isnan(y), np.nan, y > np.nanmedian(y, axis=0))
    x = np.floor(x.clip(-3, 8))  # so that rows of weight zero change no cut
    options = {"objective": BINARY, "class_weights": "balanced", "min_leaf_rows": 5}
    together = train(stave, write(stave, x, y), device=device, **options)
    alone = write(stave, x, np.nan_to_num(y), "alone.csv", has=~np.isnan(y[:, 1]))
    assert_output_is(together.model, 1, train(stave, alone, "b", weight="has", **options).model)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("options", [{}, {"label": "a", **QUANTILES}], ids=["targets", "quantiles"])
def test_ranks_batches_and_checkpoints_change_no_byte(stave, device, options):
    data = write(stave, *labelled(300, gaps=0 if options else 0.02))
    options = {**options, **LIMITS}
    expected = train(stave, data, **options)
    options["device"] = device
    assert train(stave, data, ranks=3, **options).bytes == expected.bytes
    assert train(stave, data, histogram_memory=0.2, **options).bytes == expected.bytes
    train(stave, data, rounds=1, checkpoint="saved", **options)
    assert train(stave, data, checkpoint="saved", resume=True, **options).bytes == expected.bytes
    first = train(stave, data, rounds=1, **options)
    options.pop("quantile", None)
    assert train(stave, data, rounds=2, init_model=first.path, **options).bytes == expected.bytes


@pytest.mark.parametrize("device", DEVICES)
def test_metrics_leave_out_missing_labels_and_find_targets_by_name(stave, device):
    x, y = labelled(300, gaps=0.02)
    y /= np.nanstd(y, axis=0)
    y[::3, 1] = np.nan
    data = write(stave, x, y)
    model = train(stave, data, valid=data, metric="rmse,r2", device=device)
    predictions = stave.predict(data, model)
    assert predictions.bytes.startswith(b"a,b,c\n")
    squares = (predictions.numbers - y) ** 2
    r2 = 1 - np.nanmean(squares, axis=0) / np.nanvar(y, axis=0)
    expected = [np.sqrt(np.nanmean(squares)), r2.mean()]
    reported = last_values(model.report) + last_values(model.report["validation"][0])
    assert reported == pytest.approx([expected[0], *expected], rel=1e-6)
    assert evaluate(stave, data, model, label="c,a,b", metric="rmse,r2") == reported[1:]


@pytest.mark.parametrize("device", DEVICES)
def test_quantiles_grow_as_if_alone_and_never_cross(stave, device):
    x, y = labelled(300)
    data = write(stave, x, y)
    model = train(stave, data, "a", learning_rate=1, device=device, **QUANTILES)
    alone = train(stave, data, "a", learning_rate=1, objective="quantile", quantile=0.55)
    assert_output_is(model.model, 2, alone.model)
    margins = stave.predict(data, model, output="margin").numbers
    assert (np.diff(margins) < 0).any()
    values = stave.predict(data, model, device=device)
    assert values.bytes.startswith(b"quantile_0.45,quantile_0.5,quantile_0.55\n")
    assert (values.numbers == np.sort(margins)).all()
    assert stave.predict(data, model, 2, split="columns", device=device).bytes == values.bytes
    errors, levels = y[:, :1] - values.numbers, np.array([0.45, 0.5, 0.55])
    loss = np.maximum(levels * errors, (levels - 1) * errors).mean()
    assert last_values(model.report) == pytest.approx([loss])
    assert evaluate(stave, data, model, label="a", device=device) == pytest.approx([loss])


def test_held_out_quantiles_never_cross(stave):
    data = write(stave, *labelled(300))
    options = {"label": "a", "ignore": "id,b,c", "rounds": 3, "learning_rate": 1, **QUANTILES}
    result = stave.attempt("cv", data=data, folds=2, out="held.csv", **options)
    assert result.returncode == 0, result.stderr
    held = np.loadtxt(stave.folder / "held.csv", delimiter=",", skiprows=1)
    assert held.shape == (300, 3) and (np.diff(held) >= 0).all()


def test_labels_may_come_from_another_file_and_a_name_with_a_comma_wins(stave):
    x, y = labelled(100, gaps=0.01)
    labels, features = cut(read_rows(write(stave, x, y)), "abc", FEATURES)
    write_rows(stave.folder / "labels.csv", [labels[0], *labels[:0:-1]])
    write_rows(stave.folder / "features.csv", features)
    options = {"id": "id", "label": "a,b,c", "rounds": 2}
    joined = stave.train("features.csv", label_file="labels.csv", **options)
    assert joined.model["trees"] == stave.train("t.csv", **options).model["trees"]
    np.save(stave.folder / "y.npy", y)
    unnamed = stave.train("features.csv", id="id", label_file="y.npy", rounds=2).model
    assert (unnamed["trees"], unnamed["targets"][2]) == (joined.model["trees"], "output_2")
    write_rows(stave.folder / "comma.csv", [["a", "b", "a,b"], [1, 2, 3], [4, 5, 7]])
    assert stave.train("comma.csv", label="a,b", rounds=1).model["base_margin"] == [5]


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:absoluteerror"])
def test_refit_treats_each_target_as_if_alone(stave, objective):
    old, new = (write(stave, *labelled(200, seed=seed), f"{seed}.csv") for seed in (1, 2))

    def refitted(label):
        model = train(stave, old, label, objective=objective)
        result = stave.attempt("refit", data=new, label=label, model=model.path, out="r")
        assert result.returncode == 0, result.stderr
        return json.loads((stave.folder / "r").read_text())

    assert_output_is(refitted("a,b,c"), 1, refitted("b"))


def test_contributions_inspect_and_plan_know_the_targets(stave):
    data = write(stave, *labelled(100))
    model = train(stave, data)
    contributions = stave.predict(data, model, output="contrib")
    assert contributions.bytes.startswith(b"a:x0,")
    totals = contributions.numbers.reshape(100, 3, -1).sum(axis=2)
    np.testing.assert_allclose(totals[:, 0], stave.predict(data, model).numbers[:, 0], atol=1e-5)
    summary = json.loads(run("inspect", "--model", model.path, "--format", "json").stdout)
    assert (summary["targets"], summary["rounds"]) == (["a", "b", "c"], 3)
    assert "30 trees" in stave.attempt("plan", data=data, label="a,b,c", rounds=10).stdout
    for outputs in (QUANTILES, {"label": "a,b,c"}):
        assert "30 trees" in stave.attempt("plan", shape="9x9", rounds=10, **outputs).stdout


@pytest.mark.parametrize("objective", [BINARY, "count:poisson", "quantile"])
def test_xgboost_predicts_the_same_and_its_file_loads_again(stave, objective):
    xgboost = peer("xgboost")
    x, y = labelled(200)
    data = write(stave, x, y if objective == "quantile" else y > np.median(y, axis=0))
    options = {"label": "a", **QUANTILES} if objective == "quantile" else {"objective": objective}
    model = train(stave, data, categorical=None, **options)
    expected = stave.predict(data, model).numbers
    words = ("convert", "--model", model.path, "--out", "x.json", "--to")
    assert "LightGBM's format cannot hold" in error_of(run(*words, "lightgbm", cwd=stave.folder))
    assert run(*words, "xgboost", cwd=stave.folder).returncode == 0
    model.path = stave.folder / "x.json"
    theirs = xgboost.Booster(model_file=model.path).inplace_predict(x)
    theirs = np.sort(theirs) if objective == "quantile" else theirs  # as XGBoost 3.4 does itself
    np.testing.assert_allclose(theirs, expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(stave.predict(data, model).numbers, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"label": "a", **QUANTILES}], ids=["targets", "quantiles"])
def test_parties_get_the_predictions_of_the_joined_table(stave, options):
    options = {"label": "a,b,c", "rounds": 3, "colsample": 0.7, **options}
    rows = read_rows(write(stave, *labelled(200), "all.csv"))
    tables = cut(rows, FEATURES[:3], [*options["label"].split(","), *FEATURES[3:]])
    data, joined = write_parties(stave.folder, "t", tables, 1)
    parties = Parties(stave.folder, 2)
    parties.train(data, **options)
    whole = stave.train(joined, id="id", **options)
    assert parties.predict(data).bytes == stave.predict(joined, whole, id="id").bytes


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ({"label": "a,c"}, 1, 'target "c" of t.csv has no labels'),
        ({"objective": BINARY}, 1, 'every label in target "b" of t.csv is "2"'),
        ({"objective": "reg:logistic"}, 1, 'target "b" of t.csv, row 1: the label is "2"'),
        ({"objective": "multi:softprob"}, 2, "2 label columns, but multi:softprob takes one"),
        ({"metric": "ndcg"}, 2, "ndcg does not apply to several targets"),
        (QUANTILES, 2, "several targets or several quantiles, but not both"),
        ({**QUANTILES, "quantile": "0.9,0.1"}, 2, "ascending order"),
        ({**QUANTILES, "quantile": "0.5,1"}, 2, 'below 1, not "1"'),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(stave, options, status, message):
    (stave.folder / "t.csv").write_text("a,b,c,x\n0,2,,1\n1,2,NA,2\n0,,,3\n")
    assert message in stave.refuse_training("t.csv", status=status, **{"label": "a,b", **options})
