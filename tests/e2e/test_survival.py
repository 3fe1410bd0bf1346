"""Survival models: the ways to give their labels, and comparisons with XGBoost and lifelines."""

import importlib
import importlib.util
import json
import sys

import numpy as np
import pytest

import joint_training
from helpers import Output, peer, run
from parties import write_rows
from peer_models import assert_agrees, xgboost_results

ROWS = 240
DRAW = np.random.default_rng(0)
X = DRAW.integers(0, 8, (ROWS, 3)).astype(float)
TIME = np.ceil(DRAW.exponential(size=ROWS) * np.exp(3 - X[:, 0] / 3 + (X[:, 1] > 4)))  # many tie
DIED = DRAW.random(ROWS) < 0.7
WEIGHT = DRAW.integers(1, 4, ROWS)
# Rows are exact, right-censored, left-censored and interval-censored in turn.
KIND = np.arange(ROWS) % 4
LOWER = np.where(KIND == 2, 0, TIME)
UPPER = np.choose(KIND, [TIME, np.inf, TIME, 2 * TIME])
COLUMNS = {
    **dict(zip("abc", X.T, strict=True)),
    "id": [f"p{row}" for row in range(ROWS)],
    "time": TIME,
    "died": DIED.astype(int),
    "signed": np.where(DIED, TIME, -TIME),
    "end": np.where(DIED, TIME, np.inf),
    "lower": LOWER,
    "upper": UPPER,
    "w": WEIGHT,
}
EVENTS = {"label": "time", "event": "died"}
BOUNDS = {"label_lower_bound": "lower", "label_upper_bound": "upper"}
COX = {"objective": "survival:cox", "rounds": 4, "max_depth": 3}
AFT = {**COX, "objective": "survival:aft"}
WEIBULL = {**AFT, "aft_distribution": "extreme", "aft_scale": 1.5}
JOBS = {"cox": ("time died", {**COX, **EVENTS}), "aft": ("lower upper", {**WEIBULL, **BOUNDS})}
each_job = pytest.mark.parametrize(("labels", "options"), JOBS.values(), ids=JOBS)


def save(stave, names, name="train.csv", rows=range(ROWS), **changed):
    columns = [(COLUMNS | changed)[column] for column in names.split()]
    lines = [[column[row] for column in columns] for row in rows]
    return write_rows(stave.folder / name, [names.split(), *lines])


def margins(stave, data, model):
    return stave.predict(data, model, output="margin").numbers[:, 0]


def measure(stave, data, model, **options):
    result = stave.attempt("eval", data=data, model=model.path, **options)
    assert result.returncode == 0, result.stderr
    return float(result.stdout.split()[-1])


@pytest.mark.parametrize("options", [COX, AFT], ids=["cox", "aft"])
def test_every_way_to_give_the_times_gives_the_same_trees(stave, options):
    def trees(data, **labels):
        return stave.train(data, **options, **labels).model["trees"]

    wanted = trees(save(stave, "a b c time died"), **EVENTS)
    assert trees(save(stave, "a b c signed"), label="signed") == wanted
    assert trees(save(stave, "end a b c time"), label_lower_bound=4, label_upper_bound=0) == wanted
    spelt = {"Time": TIME, "DIED": np.where(DIED, "TRUE", "False")}
    assert trees(save(stave, "DIED a b Time c", **spelt), **EVENTS) == wanted
    gaps = {"lower": TIME, "upper": np.where(DIED, TIME, "")}
    table = save(stave, "id upper died time lower", "labels.csv", range(ROWS)[::-1], **gaps)
    for labels in (EVENTS, BOUNDS):
        joined = {"label_file": table, "id": "id", "valid": "train.csv", **labels}
        assert trees(save(stave, "id a b c"), **joined) == wanted


def test_a_row_that_lacks_its_time_or_its_event_is_left_out(stave):
    gaps = {"time": ["NA", *TIME[1:]], "died": [1, "", *COLUMNS["died"][2:]]}
    trained = stave.train(save(stave, "a b c time died", **gaps), **COX, **EVENTS)
    assert "left out 2 of 240 rows" in trained.stderr
    without = save(stave, "a b c time died", rows=range(2, ROWS))
    assert trained.bytes == stave.train(without, **COX, **EVENTS).bytes


@each_job
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_ranks_with_their_own_files_give_the_same_bytes(stave, labels, options, device):
    options = {**options, "weight": "w", "id": "id", "subsample": 0.8}
    wanted = stave.train(save(stave, f"id a b c {labels} w"), **options)
    save(stave, "id a b", "part-0.csv", range(ROWS)[::-1])
    save(stave, f"id c {labels} w", "part-1.csv")
    split = stave.train("part-{rank}.csv", 2, device=device, **options)
    assert split.model["trees"] == wanted.model["trees"]
    if device == "cuda":
        assert stave.train("train.csv", device=device, **options).bytes == wanted.bytes


@each_job
def test_checkpoints_saved_shards_and_continued_models_keep_the_labels_and_loss(
    stave, labels, options
):
    data = save(stave, f"a b c {labels}")
    whole = stave.train(data, save_shard="shard", **options)
    training = {name: value for name, value in options.items() if name not in EVENTS | BOUNDS}
    assert stave.train(None, load_shard="shard", **training).bytes == whole.bytes
    half = stave.train(data, checkpoint="saved", checkpoint_every=2, **options | {"rounds": 2})
    assert stave.train(data, checkpoint="saved", resume=True, **options).bytes == whole.bytes
    reading = {name: value for name, value in options.items() if name not in training}
    more = stave.train(data, init_model=half.path, rounds=2, max_depth=3, **reading)
    assert more.bytes == whole.bytes
    refit = stave.attempt("refit", data=data, model=whole.path, out="refit.json", **reading)
    assert refit.returncode == 0, refit.stderr
    refitted = Output(stave.folder / "refit.json", {}, "")
    np.testing.assert_allclose(margins(stave, data, refitted), margins(stave, data, whole), 1e-5)
    assert options["objective"] in run("inspect", "--model", whole.path).stdout
    assert stave.attempt("plan", data=data, **options).returncode == 0


def test_cross_validation_can_choose_the_scale(stave):
    data = save(stave, "a b c time died")
    search = {"folds": 2, "aft_scale": "0.1,1.25,30", "model": "best.json"}
    result = stave.attempt("cv", data=data, **search, **AFT, **EVENTS)
    assert result.returncode == 0, result.stderr
    assert json.loads((stave.folder / "best.json").read_text())["parameters"]["aft-scale"] == 1.25


def test_organisations_train_the_model_of_the_joined_table(stave, organisations):
    labels, options = JOBS["aft"]
    options = {**options, "rounds": 1, "max_depth": 2}
    save(stave, f"id c {labels}", "train-clinic.csv", range(40))
    save(stave, "id a b", "train-lab.csv", range(40))
    joint_training.finish(joint_training.start(organisations, ["clinic", "lab"], options))
    joined = stave.train(save(stave, f"id c {labels} a b", rows=range(40)), id="id", **options)
    assert joint_training.merge(stave.folder, ["clinic", "lab"]).bytes == joined.bytes


def train_xgboost(options, rounds, weights=None, times=TIME):
    xgboost = peer("xgboost")
    rows = xgboost.DMatrix(X, np.where(DIED, times, -times), weight=weights)
    rows.set_info(label_lower_bound=LOWER, label_upper_bound=UPPER)
    history = {}
    watch = {"evals": [(rows, "own")], "evals_result": history, "verbose_eval": False}
    # Unless the metric is named, XGBoost computes it with the default distribution and scale.
    metric = options["objective"].removeprefix("survival:") + "-nloglik"
    model = xgboost.train({**options, "eval_metric": metric, "nthread": 1}, rows, rounds, **watch)
    return model, *history["own"].values()


# Cox has no weights or ties here, because XGBoost's gradients for those are not Breslow's.
@pytest.mark.parametrize("distribution", [None, "normal", "logistic", "extreme"])
def test_gradients_are_xgboosts_so_the_same_trees_grow(stave, distribution):
    options = {"objective": "survival:cox", "eta": 0.5, "max_depth": 2, "base_score": 8}
    data, labels, weights = "a b c time died", EVENTS, None
    if distribution:
        options |= {"objective": "survival:aft", "aft_loss_distribution": distribution}
        options |= {"aft_loss_distribution_scale": 1.5}
        data, labels, weights = "a b c lower upper w", {**BOUNDS, "weight": "w"}, WEIGHT
    untied = TIME + np.arange(ROWS) / 256
    theirs, losses = train_xgboost(options, 5, weights, untied)
    ours = stave.train(save(stave, data, time=untied), rounds=5, **options, **labels)
    wanted = theirs.inplace_predict(X, predict_type="margin")
    np.testing.assert_allclose(margins(stave, "train.csv", ours), wanted, atol=1e-5)
    assert measure(stave, "train.csv", ours, **labels) == pytest.approx(losses[-1], 1e-5)


def test_a_weight_in_cox_counts_as_that_many_rows_in_the_loss(stave):
    model = stave.train(save(stave, "a b c time died w"), weight="w", **COX, **EVENTS)
    repeated = save(stave, "a b c time died", "repeated.csv", np.repeat(range(ROWS), WEIGHT))
    for metric in ("cox-nloglik", "concordance"):
        weighted = measure(stave, "train.csv", model, weight="w", metric=metric, **EVENTS)
        assert weighted == pytest.approx(measure(stave, repeated, model, metric=metric, **EVENTS))


@each_job
def test_models_go_to_and_come_from_xgboost(stave, labels, options):
    xgboost = peer("xgboost")
    loss = {"aft_loss_distribution": "extreme", "aft_loss_distribution_scale": 1.5}
    loss = loss if "aft_scale" in options else {}
    theirs, losses = train_xgboost({"objective": options["objective"], **loss}, 3)
    path = stave.folder / "theirs.ubj"
    theirs.save_model(path)
    assert_agrees(stave, path, X, xgboost_results(theirs, X))
    data, reading = save(stave, f"a b c {labels}"), BOUNDS if loss else EVENTS
    assert measure(stave, data, Output(path, {}, ""), **reading) == pytest.approx(losses[-1], 1e-5)

    ours = stave.train(data, **options)
    exported = stave.folder / "ours.json"
    assert not run("convert", "--model", ours.path, "--to", "xgboost", "--out", exported).returncode
    loaded = xgboost.Booster(model_file=exported)
    wanted = stave.predict(data, ours).numbers[:, 0]
    np.testing.assert_allclose(loaded.inplace_predict(X), wanted, rtol=1e-5)
    objective = json.loads(loaded.save_config())["learner"]["objective"]
    assert objective["name"] == options["objective"]
    assert objective.get("aft_loss_param", {}) == {name: str(value) for name, value in loss.items()}
    assert not run(
        "convert", "--model", ours.path, "--to", "lightgbm", "--out", exported
    ).returncode
    loaded = peer("lightgbm").Booster(model_file=exported)
    np.testing.assert_allclose(loaded.predict(X), wanted, rtol=1e-5)


@pytest.mark.parametrize(("options", "sign"), [(COX, -1), (AFT, 1)], ids=["cox", "aft"])
def test_concordance_is_that_of_lifelines(stave, monkeypatch, options, sign):
    if not importlib.util.find_spec("lifelines"):
        pytest.skip("lifelines is absent; scripts/test.sh installs it")
    # The packages' own __init__.py files are not run, because they need pandas and more.
    for name in ("lifelines", "lifelines.utils"):
        package = importlib.util.module_from_spec(importlib.util.find_spec(name))
        monkeypatch.setitem(sys.modules, name, package)
    index = importlib.import_module("lifelines.utils.concordance").concordance_index
    data = save(stave, "a b c time died")
    model = stave.train(data, **options, **EVENTS)
    wanted = index(TIME, sign * margins(stave, data, model), DIED)
    assert measure(stave, data, model, metric="c-index", **EVENTS) == pytest.approx(wanted, 1e-5)


@pytest.mark.parametrize(
    ("options", "changed", "status", "message"),
    [
        (COX | EVENTS, {"died": 0 * TIME}, 1, "has no events"),
        (AFT | EVENTS, {"died": 0 * TIME}, 1, "has no events"),
        (COX | EVENTS, {"time": [3, -5, *TIME]}, 1, "row 2, with the time -5 and the event"),
        (COX | EVENTS, {"died": DIED + 1}, 1, "subtract 1"),
        (AFT | EVENTS, {"time": TIME - 1}, 1, "an event has the time 0"),
        (AFT | BOUNDS, {"lower": TIME + 1}, 1, "the lower bound is above the upper bound"),
        (COX | BOUNDS, {}, 1, "survival:cox needs times that are exact or right-censored"),
        (AFT | BOUNDS | {"metric": "concordance"}, {}, 1, "the metric concordance needs times"),
        (COX | EVENTS | {"event": "dead"}, {}, 2, '--event: train.csv has no column "dead"'),
        (COX | EVENTS | {"metric": "rmse"}, {}, 2, "use cox-nloglik or concordance"),
        (COX | EVENTS | {"aft_scale": 2}, {}, 2, "--aft-scale has no effect"),
        (COX | {"event": "died", "label_file": "train.csv"}, {}, 2, "--event needs --label"),
        (AFT | {"label_lower_bound": "lower"}, {}, 2, "give both"),
        (AFT | BOUNDS | {"label": "time"}, {}, 2, "--label cannot be used with"),
        (EVENTS, {}, 2, "need the objective survival:cox or survival:aft"),
    ],
)
def test_bad_input_is_refused(stave, options, changed, status, message):
    save(stave, "a time died lower upper", **changed)
    assert message in stave.refuse_training("train.csv", status=status, **options)
