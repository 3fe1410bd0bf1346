"""Options take Python's collections, names with any characters, and the peers' settings."""

import json

import numpy as np
import pandas as pd
import pytest

import stave
from stave import Dataset, StaveClassifier, StaveRegressor

FEW = {"rounds": 3}
NAMES = ["size, cm", "a:1", "x[0]", "(a]", 'say "hi"', '"q"', "'q'", "it's", " pad ", "2", "a:1,b"]
X = np.random.default_rng(0).random((200, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 1]


@pytest.mark.parametrize("name", [*NAMES, 7, ("a", 1)], ids=str)
def test_constraints_take_any_name(name):
    data = Dataset(pd.DataFrame(X, columns=[name, "b", "c"]), Y)

    def predictions(options, rows=data):
        return stave.train(FEW | options, rows).predict(X).tolist()

    falling = predictions({"monotone": "-1,0,1"}, Dataset(X, Y))
    signs = {name: -1, "b": None, "c": 1.0}
    for form in signs, list(signs.items()), {(name, -1), ("c", 1)}, pd.Series({name: -1, "c": 1}):
        assert predictions({"monotone": form}) == falling != predictions({})
    for form in (-1, None, 1), np.array([-1.0, 0, 1]):
        assert predictions({"monotone": form}) == falling
    apart = predictions({"interactions": "[0,1],[2]"}, Dataset(X, Y))
    for form in [[name, "b"], ["c"]], ({name, "b"},), {(name, "b"), ("c",)}:
        assert predictions({"interactions": form}) == apart != predictions({})


@pytest.mark.parametrize("form", [list, tuple, set, np.array, pd.Index, dict.fromkeys, iter])
def test_a_files_columns_may_have_any_names(form, tmp_path):
    table = pd.DataFrame(np.tile(X[:, :1].round(1), len(NAMES)), columns=NAMES)
    table.assign(kept=X[:, 1], y=Y).to_csv(path := tmp_path / "t.csv", index=False)
    names = [name for name in NAMES if name != "2"]

    def trained(**options):
        return stave.train(FEW | {"label": "y"} | options, path)

    assert trained(ignore=form(names)).names == ["2", "kept"]
    assert len(trained(ignore=form(names[:1])).names) == len(NAMES)
    expected = stave.train(
        FEW, Dataset(table.rename(columns=str.strip).assign(kept=X[:, 1]), Y, categorical=range(11))
    )
    assert trained(categorical=form(NAMES)).to_bytes() == expected.to_bytes()


def test_the_command_line_and_its_json_file_take_the_same_names(program, tmp_path):
    x, y = pd.DataFrame(X, columns=['a "b", c', "d]", "e"]), np.where(Y > 0.5, "a:1,b", 'no"')
    x.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    typed = '--monotone="a ""b"", c":-1', '--interactions=["d]",e]', '--class-weights="a:1,b":3'
    program("train", "--data=t.csv", "--label=y", "--objective=binary", "--model=m.json", *typed)
    options = {
        "objective": "binary",
        "monotone": {'a "b", c': -1},
        "interactions": [["d]", "e"]],
        "class_weights": {"a:1,b": 3},
    }
    assert stave.train(options, Dataset(x, y)).to_bytes() == (tmp_path / "m.json").read_bytes()
    x.assign(y=y, **{"f, g": 1, "h": 2}).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "c.json").write_text(json.dumps(options | {"ignore": ["f, g", "h"]}))
    program("train", "--data=t.csv", "--label=y", "--config=c.json", "--model=n.json")
    assert (tmp_path / "n.json").read_bytes() == (tmp_path / "m.json").read_bytes()


@pytest.mark.parametrize(
    ("labels", "key"),
    [
        ([False, True], True),
        ([False, True], np.True_),
        ([False, True], 1),
        ([0, 1], True),
        ([0, 1], 1.0),
        ([0.0, 1.0], np.int8(1)),
        (np.float32([0, 2**31]), np.float32(2**31)),
        (["False", "True"], True),
        *((["\t", name], name) for name in NAMES),
    ],
    ids=str,
)
def test_class_weights_may_be_keyed_by_any_label(labels, key):
    x, y = np.zeros((40, 1)), np.tile(labels, 20)
    for weights in {key: 3}, pd.Series({key: 3.0}), [(key, np.int64(3))]:
        fitted = StaveClassifier(n_estimators=1, options={"class_weight": weights}).fit(x, y)
        assert fitted.predict_proba(x)[0] == pytest.approx([0.25, 0.75], abs=1e-4)


def test_the_peers_settings_mean_what_they_do_on_the_command_line():
    def trained(**options):
        return stave.train(FEW | options, Dataset(X, Y))

    settings = {
        "tree_method": "hist",
        "booster": "gbtree",
        "boosting_type": "gbdt",
        "task": "train",
    }
    settings |= {"verbosity": 0, "enable_categorical": True, "n_jobs": -1, "missing": np.nan}
    model = trained()
    assert trained(**settings).to_bytes() == model.to_bytes()
    assert trained(boosting="goss").to_bytes() == trained(sampling="goss").to_bytes()
    fitted = StaveRegressor(n_estimators=3, options=settings).fit(X, Y)
    np.testing.assert_array_equal(fitted.predict(X), model.predict(X, options={"verbose": -1}))
    with pytest.raises(stave.InputError, match="no DART"):
        trained(booster="dart")
    with pytest.raises(stave.InputError, match="did you mean --tree-method"):
        trained(tree_metod="hist")


def test_none_and_empty_lists_leave_the_defaults(tmp_path):
    model = stave.train(FEW, Dataset(X, Y))
    empty = {"monotone": {}, "interactions": [], "class_weights": {}, "ignore": (), "booster": None}
    data = Dataset(X, Y, weight=None, names=None, categorical=None, whole=None)
    same = stave.train(FEW | empty, data, valid=None, callbacks=None)
    same.slice(None, None).save(tmp_path / "m.json", None)
    assert (tmp_path / "m.json").read_bytes() == model.to_bytes()
    np.testing.assert_array_equal(same.importances(None), model.importances())
    fitted = StaveRegressor(n_estimators=3).fit(X, Y, None, eval_set=None, callbacks=None)
    np.testing.assert_array_equal(fitted.predict(X), model.predict(X, None))
