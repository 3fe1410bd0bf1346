"""The estimators, called as XGBoost's and LightGBM's are."""

import copy

import joblib
import numpy as np
import pytest
import skops.io
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

import stave

RANDOM = np.random.default_rng(6)
X = RANDOM.random((300, 4))
Y = (X[:, 0] + RANDOM.random(300) > 1.2) * 1


def classifier(**keywords):
    return stave.StaveClassifier(**{"n_estimators": 3, "n_jobs": 1} | keywords)


@pytest.mark.parametrize(
    ("keyword", "option"),
    [
        ({"gamma": 2}, {"min_gain": 2}),
        ({"num_leaves": 3}, {"max_leaves": 3, "grow": "leaf"}),
        ({"min_child_samples": 40}, {"min_leaf_rows": 40}),
        ({"scale_pos_weight": 3}, {"positive_weight": 3}),
        ({"class_weight": {1: 3}}, {"class_weights": "1:3"}),
        ({"colsample_bynode": 0.3, "tree_method": "hist"}, {"colsample_bynode": 0.3}),
    ],
)
def test_a_peers_keyword_survives_clone_and_sets_its_option(keyword, option):
    cloned = clone(classifier(verbosity=0, **keyword))
    assert keyword.items() <= cloned.get_params().items()
    model = cloned.fit(X, Y).model_.to_bytes()
    assert model == classifier(options=option).fit(X, Y).model_.to_bytes()
    assert model != classifier().fit(X, Y).model_.to_bytes()


def test_a_grid_search_sets_keywords_that_the_estimator_was_not_given():
    search = GridSearchCV(classifier(), {"gamma": [1e9, 0]}, scoring="roc_auc", cv=2).fit(X, Y)
    assert search.best_estimator_.gamma == 0
    assert search.cv_results_["mean_test_score"][0] == 0.5


@pytest.mark.parametrize(
    "keyword",
    [{"linear_tree": True}, {"tree_method": "exact"}, {"gama": 1}, {"max_cat_threshold": 8}],
)
def test_a_keyword_that_cannot_be_honoured_is_refused_by_name(keyword):
    with pytest.raises(ValueError, match=next(iter(keyword))):
        classifier(**keyword).fit(X, Y)


def test_the_results_of_early_stopping_have_both_spellings(capsys):
    fitted = classifier(n_estimators=50, learning_rate=0.5, early_stopping_rounds=2)
    fitted.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])], verbose=True)
    losses = fitted.evals_result()["validation_0"]["logloss"]
    assert fitted.evals_result_["valid_0"]["binary_logloss"] == losses
    assert fitted.best_iteration == fitted.best_iteration_ - 1 == np.argmin(losses)
    assert fitted.best_score == fitted.best_score_["valid_0"]["binary_logloss"] == min(losses)
    assert fitted.apply(X).shape == (300, fitted.best_iteration_)
    printed = capsys.readouterr().out.splitlines()
    assert printed == [f"[{k}]\tvalidation_0-logloss:{loss:.5f}" for k, loss in enumerate(losses)]


def test_a_fitted_estimator_can_be_copied_and_stored(frame, tmp_path):
    table, labels = frame
    fitted = classifier(num_leaves=5).fit(table, labels, eval_set=[(table, labels)])
    joblib.dump(fitted, tmp_path / "fitted")
    stored = skops.io.dumps(fitted)  # as MLflow stores it
    trusted = ["stave._estimators.StaveClassifier", "stave._model.Model"]
    copies = [
        copy.deepcopy(fitted),
        joblib.load(tmp_path / "fitted"),
        skops.io.loads(stored, trusted=trusted),
    ]
    assert all(other.evals_result_ == fitted.evals_result_ for other in copies)
    fitted.save_model(tmp_path / "model.json")
    (loaded := stave.StaveClassifier()).load_model(tmp_path / "model.json")
    for other in [*copies, loaded]:
        assert np.array_equal(other.predict_proba(table), fitted.predict_proba(table))
        assert np.array_equal(other.predict(table), fitted.predict(table))


def test_lightgbms_categorical_feature_and_metric_for_any_number_of_classes():
    codes, labels = (X * 6).round(), np.arange(300) % 3
    fitted = classifier(categorical_feature=[2], eval_metric="logloss")
    fitted.fit(codes, labels, eval_set=[(codes, labels)])
    assert fitted.get_booster().feature_types == ["q", "q", "c", "q"]
    assert list(fitted.evals_result_["valid_0"]) == ["mlogloss"]
    fitted = classifier(eval_metric="mlogloss").fit(X, Y, eval_set=[(X, Y)])
    assert list(fitted.evals_result_["valid_0"]) == ["logloss"]


def test_early_stopping_maximises_a_score_of_scikit_learn():
    fitted = classifier(eval_metric=roc_auc_score, early_stopping_rounds=2)
    scores = fitted.fit(X, Y, eval_set=[(X, Y)]).evals_result_["valid_0"]["roc_auc_score"]
    assert fitted.best_score == max(scores) > scores[0]


def test_get_xgb_params_trains_the_estimators_model():
    estimator = classifier(gamma=1)
    model = stave.train(estimator.get_xgb_params(), stave.DMatrix(X, Y), estimator.n_estimators)
    assert np.array_equal(model.predict(X), estimator.fit(X, Y).predict_proba(X)[:, 1])


def test_a_clone_of_a_subclass_keeps_the_keywords_that_it_passes_on():
    class Tagged(stave.StaveRegressor):
        def __init__(self, tag=None, **keywords):
            super().__init__(**keywords)
            self.tag = tag

    cloned = clone(Tagged("a", max_depth=2, gamma=1))
    assert (cloned.tag, cloned.max_depth, cloned.gamma) == ("a", 2, 1)
