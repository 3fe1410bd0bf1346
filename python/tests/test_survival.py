"""The ways to give a survival model's labels in Python."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import stave

DRAW = np.random.default_rng(0)
X = DRAW.normal(size=(150, 3))
TIME = np.ceil(10 * DRAW.exponential(size=150) * np.exp(-X[:, 0]))
DIED = DRAW.random(150) < 0.7
SIGNED, END = np.where(DIED, TIME, -TIME), np.where(DIED, TIME, np.inf)
STRUCTURED = np.rec.fromarrays([DIED, TIME], names="died,time")


@pytest.mark.parametrize("objective", ["survival:cox", "survival:aft"])
def test_every_form_of_the_labels_gives_the_same_model(objective):
    as_in_xgboost = stave.Dataset(X)
    as_in_xgboost.set_float_info("label_lower_bound", TIME)
    as_in_xgboost.set_info(label_upper_bound=END)
    assert np.array_equal(as_in_xgboost.get_float_info("label_upper_bound"), END)
    forms = [
        stave.Dataset(X, TIME, event=DIED),
        stave.Dataset(X, pd.Series(TIME), event=pd.Series(DIED, dtype="boolean")),
        stave.Dataset(X, SIGNED),
        stave.Dataset(X, STRUCTURED),
        stave.Dataset(X, label_lower_bound=TIME, label_upper_bound=END),
        as_in_xgboost,
    ]
    options = {"objective": objective, "rounds": 3}
    models = {stave.train(options, data).to_bytes() for data in forms}
    for y in (SIGNED, STRUCTURED):
        regressor = stave.StaveRegressor(objective=objective, n_estimators=3)
        models.add(regressor.fit(X, y, eval_set=[(X, y)]).model_.to_bytes())
    assert len(models) == 1


def test_a_survival_regressors_score_is_the_concordance():
    regressor = stave.StaveRegressor(objective="survival:cox", n_estimators=3, max_depth=2)
    risks = regressor.fit(X, STRUCTURED).predict(X)
    pairs = DIED[:, None] & ((TIME[:, None] < TIME) | (TIME[:, None] == -SIGNED))
    wanted = (np.sign(risks[:, None] - risks)[pairs].mean() + 1) / 2
    assert regressor.score(X, STRUCTURED) == regressor.score(X, SIGNED) == pytest.approx(wanted)
    assert cross_val_score(regressor, X, STRUCTURED, cv=2).min() > 0.6


def test_a_label_beside_bounds_gets_a_warning():
    data = stave.Dataset(X, TIME, label_lower_bound=TIME, label_upper_bound=END)
    with pytest.warns(UserWarning, match="label is not used"):
        stave.train({"objective": "survival:aft", "rounds": 1}, data)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"event": DIED}, "event needs a label"),
        ({"label": TIME, "event": DIED[1:]}, "have 150 and 149 rows"),
        ({"label": TIME, "event": np.where(DIED, "dead", "alive")}, "event must be numbers"),
        ({"label": SIGNED, "event": DIED}, "the time is negative"),
        ({"label": np.r_[np.nan, TIME[1:]], "event": DIED}, "the time is missing"),
        ({"label": np.rec.fromarrays([TIME, DIED])}, "a Boolean for the event, and then the time"),
        ({"label_lower_bound": TIME}, "give both"),
    ],
)
def test_bad_labels_are_refused(fields, message):
    with pytest.raises(stave.InputError, match=message):
        stave.train({"objective": "survival:cox"}, stave.Dataset(X, **fields))
