"""Options, validation, callbacks, a caller's objective and Ctrl-C."""

import numpy as np
import pytest

import stave
from stave import Dataset


def test_options_take_pythons_values_and_are_checked_by_the_library(numbers):
    data = Dataset(*numbers, names=list("abcdef"))
    spelt = {"rounds": "3", "monotone": "a:1,e:-1", "interactions": "[a,b],[e]", "eta": "0.5"}
    native = {
        "n_estimators": 3,
        "monotone": {"a": 1, "e": -1},
        "eta": np.float32(0.5),
        "seed": None,
    }
    native["interactions"] = [["a", "b"], ["e"]]
    assert stave.train(native, data).to_bytes() == stave.train(spelt, data).to_bytes()
    assert stave.train({"rounds": 0}, data).rounds == 0
    with pytest.raises(ValueError, match="max_dept"):
        stave.train({"max_dept": 3}, data)
    with pytest.raises(ValueError, match="categorical is for files"):
        stave.train({"categorical": [0]}, data)
    with pytest.raises(ValueError, match="max-depth is not one of predict's"):
        stave.train({"rounds": 1}, data).predict(data, options={"max_depth": 2})
    with pytest.raises(ValueError, match="both 1 and 2"):
        stave.train({"rounds": 1, "n_estimators": 2}, data)


def test_early_stopping_keeps_the_round_that_the_history_shows_to_be_best(numbers):
    x, y = numbers
    noisy = y + np.random.default_rng(0).normal(0, 60, len(y))
    options = {"early_stopping": 3, "metric": ["mae", "rmse"]}
    model = stave.train(options, Dataset(x[:400], noisy[:400]), valid=[Dataset(x[400:], y[400:])])
    curve = model.history["valid_1"]["rmse"]
    assert model.rounds == np.argmin(curve) + 1 == len(curve) - 3
    assert min(curve) == pytest.approx(np.sqrt(np.mean((model.predict(x[400:]) - y[400:]) ** 2)))


def test_a_callback_sees_each_round_and_may_stop_or_raise(numbers):
    seen = []
    model = stave.train({}, Dataset(*numbers), callbacks=[lambda at: at.round == 4, seen.append])
    assert [(at.round, at.rounds) for at in seen] == [(n, 100) for n in (1, 2, 3, 4)]
    assert model.rounds == 4
    assert [at.metrics["train"]["rmse"] for at in seen] == model.history["train"]["rmse"]
    with pytest.raises(ZeroDivisionError):
        stave.train({}, Dataset(*numbers), callbacks=[lambda at: 1 / 0])


def test_a_callers_squared_error_predicts_as_the_built_in_one_does(numbers):
    x, y = numbers
    own = stave.train({"rounds": 8}, Dataset(x, y), objective=lambda y, m: (m - y, np.ones_like(m)))
    built_in = stave.train({"rounds": 8, "base_score": 0}, Dataset(x, y))
    np.testing.assert_allclose(own.predict(x), built_in.predict(x), atol=0.05)
    with pytest.raises(ValueError, match="shapes"):
        stave.train({}, Dataset(x, y), objective=lambda y, m: (m[1:], m[1:]))


def test_a_callers_objective_may_have_several_outputs(numbers):
    x, _ = numbers
    options = {"num_class": 2, "eta": 0.5, "rounds": 20}
    model = stave.train(options, Dataset(x), objective=lambda _, m: (m - x[:, :2], m * 0 + 1))
    np.testing.assert_allclose(model.predict(x), x[:, :2], atol=2)


def test_starting_margins_add_to_predictions(numbers):
    x, y = numbers
    model = stave.train({"rounds": 5}, Dataset(x, y, margin=y))
    np.testing.assert_allclose(model.predict(Dataset(x, margin=y)), y, atol=1e-3)


INTERRUPTED = """
import os, signal, threading
import numpy as np, stave
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).random((2000, 5))
data = stave.Dataset(x, x[:, 0])
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    stave.train({"rounds": 10**9}, data)
except KeyboardInterrupt:
    print("interrupted, and then", stave.train({"rounds": 2}, data).rounds)

model = stave.train({"rounds": 300, "device": "cpu"}, data)
many = stave.Dataset(np.broadcast_to(x[0], (10**8, 5)), names=list("abcde"))
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    model.predict(many, options={"device": "cpu"})
except KeyboardInterrupt:
    print("interrupted, and then", len(model.predict(x, options={"device": "cpu"})))
"""


def test_ctrl_c_ends_training_or_a_tables_prediction_and_leaves_the_package_usable(script):
    assert script(INTERRUPTED) == "interrupted, and then 2\ninterrupted, and then 2000\n"
