"""Calls that are written as for XGBoost's and LightGBM's `train`, Booster and datasets."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import stave

RANDOM = np.random.default_rng(5)
X = RANDOM.random((300, 4))
Y = (X[:, 0] + RANDOM.random(300) > 1) * 1
TRAIN, TEST = stave.Dataset(X[:200], label=Y[:200]), stave.Dataset(X[200:], label=Y[200:])
BINARY = {"objective": "binary:logistic", "eta": 0.5, "nthread": 1}


def test_a_lightgbm_callback_may_stop_training_with_its_exception():
    class EarlyStopException(Exception):  # noqa: N818
        def __init__(self, best_iteration, best_score):
            self.best_iteration, self.best_score = best_iteration, best_score

    seen = []

    def stop(env):
        seen.append(env.evaluation_result_list)
        if env.iteration == 4:
            raise EarlyStopException(2, seen[2])

    model = stave.train(BINARY, TRAIN, 50, valid_sets=[TEST], callbacks=[stop])
    assert (model.rounds, model.best_iteration, len(seen)) == (3, 3, 5)
    (best,) = seen[2]
    assert model.best_score[best.dataset_name][best.metric_name] == best.metric_value


def test_each_spelling_of_early_stopping_keeps_the_same_rounds():
    own = stave.train(BINARY | {"rounds": 50, "early_stopping": 3}, TRAIN, valid=[TEST])
    losses, results, recorded = own.history["valid_1"]["logloss"], {}, {}
    as_xgboost = stave.train(
        BINARY, TRAIN, 50, [(TEST, "test")], early_stopping_rounds=3, evals_result=results
    )
    callbacks = [stave.early_stopping(3), stave.record_evaluation(recorded)]
    as_lightgbm = stave.train(BINARY, TRAIN, 50, valid_sets=[TRAIN, TEST], callbacks=callbacks)
    assert own.rounds == np.argmin(losses) + 1 == len(losses) - 3
    assert own.to_bytes() == as_xgboost.to_bytes() == as_lightgbm.to_bytes()
    assert (as_xgboost.best_iteration, as_lightgbm.best_iteration) == (own.rounds - 1, own.rounds)
    assert as_xgboost.best_score == as_lightgbm.best_score["valid_1"]["binary_logloss"]
    assert as_xgboost.best_score == min(losses)
    assert results == {"test": {"logloss": losses}}
    assert list(recorded) == ["training", "valid_1"]


def test_predicting_up_to_best_iteration_uses_every_round():
    model = stave.train(BINARY, TRAIN, num_boost_round=7)
    best, whole = model.best_iteration, model.predict(X)
    assert np.array_equal(model.predict(X, num_iteration=best), whole)
    assert np.array_equal(model.predict(X, iteration_range=(0, best + 1)), whole)
    assert np.array_equal(model.predict(X, num_iteration=6), model[:6].predict(X))


@pytest.mark.parametrize(("rises", "kept"), [(True, 3), (False, 1)])
def test_an_own_metric_is_in_the_history_and_stops_training(rises, kept):
    values = iter([1, 2, 5, 4, 3, 9])
    model = stave.train(
        BINARY,
        TRAIN,
        valid=[TEST],
        metric=lambda labels, predictions: ("mine", next(values), rises),
        early_stopping_rounds=2,
    )
    assert model.history["valid_1"]["mine"] == [1, 2, 5, 4, 3][: kept + 2]
    assert model.rounds == kept


def test_an_own_metric_gets_the_predictions_in_each_librarys_order():
    def brier(labels, predictions):
        return "brier", np.mean((labels - predictions) ** 2), False

    def swapped(predictions, rows):
        return brier(rows.get_label(), predictions)

    for given in ({"metric": brier}, {"feval": swapped}, {"custom_metric": swapped}):
        model = stave.train(BINARY, TRAIN, 3, [(TEST, "test")], **given)
        wanted = brier(TEST.label, model.predict(TEST))[1]
        assert model.history["test"]["brier"][-1] == pytest.approx(wanted)


def test_a_peers_objective_applies_the_weights_itself():
    def squared(margins, rows):
        return (margins - rows.get_label()) * rows.get_weight(), rows.get_weight()

    rows = stave.Dataset(X.round(1), Y, weight=1 + X[:, 1])
    wanted = stave.train({"base_score": 0}, rows, 3).predict(rows)
    assert np.allclose(stave.train({}, rows, 3, obj=squared).predict(rows), wanted, atol=1e-3)


def test_the_learning_rate_follows_a_schedule():
    rates, wanted = [0.5, 0.2, 0.05], None
    for rate in rates:
        wanted = stave.train({"eta": rate}, TRAIN, 1, init_model=wanted)
    models = [
        stave.train({"learning_rate": rates}, TRAIN, 3),
        stave.train({"eta": rates.__getitem__}, TRAIN, 3),
        stave.train({}, TRAIN, 3, callbacks=[stave.callback.LearningRateScheduler(rates)]),
        stave.train({}, TRAIN, 3, callbacks=[stave.reset_parameter(learning_rate=rates)]),
    ]
    for model in models:
        assert np.allclose(model.predict(X), wanted.predict(X), atol=1e-5)


def test_softmax_predicts_the_class_only_if_a_dmatrix_trained_it(tmp_path):
    options, labels = {"objective": "multi:softmax", "num_class": 3}, (X[:, 0] * 3).astype(int)
    shares = stave.train(options, stave.Dataset(X, labels), 3).predict(X)
    model = pickle.loads(pickle.dumps(stave.train(options, stave.DMatrix(X, labels), 3)))
    assert shares.shape == (300, 3)
    for _ in range(2):  # a repeated call takes a shorter way
        assert np.array_equal(model.predict(X[:5]), shares[:5].argmax(1))
    assert model.predict(X, iteration_range=(0, 2)).shape == (300,)
    assert model.predict(X, output_margin=True).shape == (300, 3)
    with pytest.warns(stave.StaveWarning, match="argmax"):
        model.save_model(tmp_path / "model.json")


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix, pd.DataFrame])
def test_a_saved_dmatrix_trains_the_same_model(form, tmp_path):
    fields = {"weight": 1 + Y, "feature_names": list("abcd"), "feature_types": list("qqqc")}
    rows = stave.DMatrix(form((X * 5).round()), pd.Series(["no", "yes"])[Y].to_numpy(), **fields)
    rows.save_binary(tmp_path / "rows")
    loaded = stave.DMatrix(tmp_path / "rows")
    assert stave.train(BINARY, loaded, 2).to_bytes() == stave.train(BINARY, rows, 2).to_bytes()


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix, pd.DataFrame])
def test_a_subset_has_the_chosen_rows_of_every_field(form):
    part = stave.Dataset(form(X), pd.Series(Y, index=range(300, 0, -1)), weight=list(X[:, 1]))
    wanted = stave.Dataset(X[::2], Y[::2], weight=X[::2, 1])
    models = [stave.train({}, rows, 2) for rows in (part.subset(range(0, 300, 2)), wanted)]
    assert models[0].to_bytes() == models[1].to_bytes()


def test_trees_are_dumped_with_a_feature_maps_names(tmp_path):
    model = stave.train({"max_depth": 1}, TRAIN, 1)
    (names := tmp_path / "map.txt").write_text("0\tsize in cm\tq\r\n\r\n1\tage\tint\r\n")
    (tree,) = model.get_dump(names, with_stats=False)
    assert tree.startswith("0: size in cm <= ")
    assert "gain" not in tree
    assert "cover" not in tree
    assert stave.Booster(model_str=model.model_to_string()).to_bytes() == model.to_bytes()
    assert "rankdir=LR" in stave.to_graphviz(model, tree_idx=0, rankdir="LR").source


def test_num_target_is_accepted_if_the_labels_have_that_many_columns():
    rows = stave.DMatrix(X, X[:, :2] ** 2)

    def squared_error(margins, data):
        return margins - data.get_label(), np.ones_like(margins)

    plain = stave.train({}, rows, 2, obj=squared_error).to_bytes()
    assert stave.train({"num_target": 2}, rows, 2, obj=squared_error).to_bytes() == plain
    assert stave.cv({"num_target": 2}, rows, 2).predictions.shape == (300, 2)
    assert stave.train({"num_target": 1}, stave.Dataset(X, Y).bin(), 1).outputs == 1
    fitted = stave.XGBRegressor(n_estimators=1, num_target=2).fit(X, rows.label)
    assert fitted.predict(X).shape == (300, 2)


def test_a_custom_softmax_needs_the_same_start_and_hessian_to_match_the_built_in_one():
    labels = np.digitize(X[:, 0] + X[:, 1], [0.5, 0.9, 1.5])
    shares = np.tile(np.log(np.bincount(labels) / 300), (300, 1))
    built_in = stave.train({"objective": "multi:softmax"}, stave.DMatrix(X, labels), 5)

    def matches(start, factor):
        def softmax(margins, _):
            p = np.exp(margins) / np.exp(margins).sum(1, keepdims=True)
            return p - np.eye(4)[labels], factor * p * (1 - p)

        rows = stave.DMatrix(X, labels, base_margin=start)
        own = stave.train({"num_class": 4}, rows, 5, obj=softmax)
        return np.allclose(own.predict(rows, "margin"), built_in.predict(X, "margin"))

    assert matches(shares, 4 / 3)
    assert not matches(shares, 2)
    assert not matches(None, 4 / 3)


def test_explain_gives_shap_values_that_add_up_to_the_margins(frame):
    import shap

    table, labels = frame
    model = stave.train({"objective": "multiclass"}, stave.Dataset(table, labels), 3)
    found = model.explain(table[table.columns[::-1]])
    assert isinstance(found, shap.Explanation)
    assert found.feature_names == list(table.columns)
    assert list(found.data[:, 5]) == list(table.new)
    margins = model.predict(table, "margin")
    assert np.allclose(found.values.sum(1) + found.base_values, margins, atol=1e-5)
    assert shap.plots.waterfall(found[0, :, 1], show=False) is not None


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: stave.train({"booster": "dart"}, TRAIN), "booster"),
        (lambda: stave.train({"num_target": 2}, TRAIN), "num_target is 2"),
        (lambda: stave.train({"num_target": 2}, "rows.csv"), "num_target needs labels"),
        (lambda: stave.train({}, TRAIN, rounds_to_boost=3), "rounds_to_boost"),
        (lambda: stave.train({"n_estimators": 2}, TRAIN, num_boost_round=3), "rounds"),
        (lambda: stave.train({"eta": [0.1, 0.2]}, TRAIN, 3), "schedule of learning_rate"),
        (lambda: stave.train({}, TRAIN, metric=lambda labels, values: "good"), "must return"),
        (lambda: stave.train({}, TRAIN, 1).predict(X, pred_interactions=True), "pred_interactions"),
        (lambda: stave.train({}, stave.Dataset(X, Y).bin(), feature_name="abcd"), "feature_name"),
        (lambda: stave.Dataset(X, Y).bin().subset([0]), "view"),
        (lambda: stave.DMatrix(X, feature_weights=[1, 2, 3, 4]), "feature_weights"),
        (lambda: stave.Dataset(X, params={"max_bin": 7}), "params"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(call, name):
    with pytest.raises(stave.InputError, match=name):
        call()


def test_the_example_of_switching_prints_what_the_manual_says(capsys):
    page = (Path(__file__).parents[2] / "docs/switching.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", example)
