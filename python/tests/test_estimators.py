"""The estimators, as scikit-learn and its users expect them."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import stave
from stave import StaveClassifier, StaveRanker, StaveRegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [StaveClassifier, StaveRegressor])
def test_scikit_learns_checks_pass(kind):
    reason = "cuts and rounding go by rows, whatever their weights"
    unequal = {
        f"check_sample_weight_equivalence_on_{data}_data": reason for data in ("dense", "sparse")
    }
    results = check_estimator(kind(n_estimators=30), expected_failed_checks=unequal, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 45


def test_a_classifier_has_the_model_that_train_gives(frame):
    table, labels = frame
    fitted = StaveClassifier(n_estimators=20, options={"cat_l2": 1}).fit(table, labels)
    model = stave.train(
        {"objective": "multiclass", "rounds": 20, "cat_l2": 1}, stave.Dataset(table, labels)
    )
    assert fitted.model_.to_bytes() == model.to_bytes()
    assert list(fitted.feature_names_in_) == list(table) and fitted.score(table, labels) > 0.9


@pytest.mark.parametrize("classes", [["10", "9", "08"], [True, False], [-1.0, 7.0], ["b", "a"]])
def test_classes_of_any_type_come_back_as_they_went_in(classes):
    y = np.array(classes * 20)
    x = np.arange(len(y))[:, None] % len(classes)
    np.testing.assert_array_equal(StaveClassifier().fit(x, y).predict(x), y)


def test_a_class_without_weight_has_no_probability():
    y = np.arange(90) % 3
    shares = StaveClassifier().fit(y[:, None], y, y != 1).predict_proba([[0], [2]])
    np.testing.assert_allclose(shares, [[1, 0, 0], [0, 0, 1]], atol=0.05)


def logistic(y, margins):
    p = 1 / (1 + np.exp(-margins))
    return p - y, p * (1 - p)


def softmax(y, margins):
    p = np.exp(margins) / np.exp(margins).sum(1, keepdims=True)
    return p - np.eye(3)[y], p * (1 - p)


@pytest.mark.parametrize(("objective", "classes"), [(logistic, "ba"), (softmax, "bca")])
def test_a_classifier_takes_a_callers_objective(objective, classes):
    y = np.array(list(classes * 40))
    x = np.arange(len(y))[:, None] % len(classes)
    fitted = StaveClassifier(objective=objective).fit(x, y)
    np.testing.assert_allclose(fitted.predict_proba(x), y[:, None] == fitted.classes_, atol=0.05)


def test_a_search_in_other_processes_finds_the_depth_that_an_interaction_needs():
    x = np.random.default_rng(0).random((300, 2))
    search = GridSearchCV(StaveRegressor(n_jobs=1), {"max_depth": [1, 4]}, cv=2, n_jobs=2)
    assert search.fit(x, (x[:, 0] > 0.5) ^ (x[:, 1] > 0.5)).best_params_ == {"max_depth": 4}


def test_a_ranker_orders_queries_given_by_size_or_by_row(numbers):
    x, y = numbers
    relevance, qid = np.digitize(y, [-50, 0, 30]), np.arange(600) // 20
    ranker = StaveRanker(n_estimators=20, eval_metric="ndcg@5")
    ranker.fit(x, relevance, qid=qid, eval_set=[(x, relevance, qid)])
    assert ndcg_score(relevance.reshape(30, 20), ranker.predict(x).reshape(30, 20)) > 0.98
    assert len(ranker.model_.history["valid_1"]["ndcg@5"]) == 20
    by_size = clone(ranker).fit(x, relevance, group=[20] * 30)
    assert by_size.model_.to_bytes() == ranker.model_.to_bytes()
    with pytest.raises(ValueError, match="adjacent"):
        ranker.fit(x, relevance, qid=qid % 2)
