"""Several targets and several quantiles, through train and the estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_pinball_score, roc_auc_score
from sklearn.model_selection import cross_val_score

import stave
from stave import StaveClassifier, StaveRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((200, 4))
Y = X[:, :3] * [1, 1e6, 1e-3] + 0.1 * X[:, 3:] * [1, 1e6, 1e-3]
GAPPED = np.where(RANDOM.random(Y.shape) < 0.2, np.nan, Y)


def test_a_frames_targets_keep_their_names_and_equal_fits_alone():
    fitted = StaveRegressor(n_estimators=5).fit(X, pd.DataFrame(Y, columns=list("abc")))
    assert pickle.loads(pickle.dumps(fitted)).model_.output_names == ["a", "b", "c"]
    alone = [StaveRegressor(n_estimators=5).fit(X, y).predict(X) for y in Y.T]
    np.testing.assert_array_equal(fitted.predict(X), np.transpose(alone))
    assert StaveRegressor().fit(X, GAPPED).score(X, GAPPED) > 0.9


def test_a_callers_objective_gets_every_target_and_skips_missing_labels():
    def squared_error(labels, margins):
        return margins - labels.astype(np.float32), np.ones_like(margins)

    own = stave.train({"rounds": 3}, stave.Dataset(X, GAPPED), objective=squared_error)
    usual = stave.train({"rounds": 3, "base_score": 0}, stave.Dataset(X, GAPPED))
    np.testing.assert_array_equal(own.predict(X), usual.predict(X))


def test_a_classifier_predicts_each_label_and_stops_early():
    labels = (Y > 0).astype(int)
    noise = RANDOM.integers(2, size=labels.shape)
    fitted = StaveClassifier(eval_metric="auc", early_stopping_rounds=2)
    fitted.fit(X, np.where(np.isnan(GAPPED), np.nan, labels), eval_set=[(X, noise)])
    assert fitted.model_.rounds < 50 and (fitted.predict(X) == labels).mean() > 0.75
    best = max(fitted.evals_result()["validation_0"]["auc"])
    assert best == pytest.approx(roc_auc_score(noise, fitted.predict_proba(X)))
    scores = cross_val_score(StaveClassifier(n_estimators=5), X, labels, cv=2, scoring="roc_auc")
    assert scores.min() > 0.9


def test_a_loaded_classifier_is_still_multi_label(tmp_path):
    fitted = StaveClassifier(n_estimators=5).fit(X, (Y > 0).astype(int))
    for form in ("stave", "xgboost"):
        fitted.model_.save(tmp_path / "model.json", form)
        (loaded := StaveClassifier()).load_model(tmp_path / "model.json")
        np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X))


def test_the_score_of_several_quantiles_is_the_mean_share_of_pinball_loss_explained():
    fitted = StaveRegressor(objective="quantile", quantile_alpha=[0.1, 0.8], n_estimators=9)
    y = Y[:, 0]
    low, high = fitted.fit(X, y).predict(X).T
    shares = d2_pinball_score(y, low, alpha=0.1), d2_pinball_score(y, high, alpha=0.8)
    assert 0 < fitted.score(X, y) == np.mean(shares)


def test_quantiles_never_cross_in_one_row_or_many():
    levels = np.array([0.49, 0.5, 0.51])
    fitted = StaveRegressor(objective="reg:quantileerror", quantile_alpha=levels, n_estimators=9)
    model = fitted.fit(X, Y[:, 0]).model_
    assert model.output_names == ["quantile_0.49", "quantile_0.5", "quantile_0.51"]
    assert (np.diff(margins := model.predict(X, "margin")) < 0).any()
    np.testing.assert_array_equal(fitted.predict(X), np.sort(margins))
    np.testing.assert_array_equal([model.predict(row[None])[0] for row in X], np.sort(margins))
    with pytest.raises(stave.InputError, match="list of quantiles cannot be changed"):
        stave.train({"quantile": [0.1, 0.5, 0.9]}, stave.Dataset(X, Y[:, 0]), init_model=model)
