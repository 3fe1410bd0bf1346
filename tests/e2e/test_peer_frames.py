"""Models pass between the libraries with pandas' categories, and load in Treelite and SHAP."""

import numpy as np
import pytest

from helpers import Output, error_of, peer, run
from peer_models import convert, in_peer, saved
from tables import BINARY, random_table, write_text

EXACT = {"label": "y", "rounds": 1, "learning_rate": 1, "l2": 0}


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


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_an_empty_string_is_the_category_that_the_library_learnt(tmp_path, library):
    pandas, arrow = peer("pandas"), peer("pyarrow")
    frame = pandas.DataFrame({"c": pandas.Categorical(["a", "", "b", None] * 200)})
    if library == "xgboost":
        theirs = peer(library).XGBRegressor(n_estimators=5, enable_categorical=True)
    else:
        theirs = peer(library).LGBMRegressor(n_estimators=5, verbose=-1)
    theirs.fit(frame, [1, 5, 9, 20] * 200)
    getattr(theirs, "booster_", theirs).save_model(tmp_path / "m.json")
    model = peer("stave").Model.load(tmp_path / "m.json")
    for table in frame, arrow.Table.from_pandas(frame):
        np.testing.assert_allclose(model.predict(table), theirs.predict(frame), rtol=1e-5)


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


@pytest.mark.parametrize(
    "kinds",
    [
        ["c", "a", "b"],
        [30, 10, 20],
        [70_000, 0, 5],
        [2**40, 2**40 + 1, -5],
        [" c", " ?", " b"],
        ["c", "?", 'a "b"'],
    ],
    ids=str,
)
def test_an_export_scores_the_frame_of_its_training_file_alike(stave, kinds):
    pandas = peer("pandas")
    frame = pandas.DataFrame({"x": 0.0, "kind": pandas.Categorical(kinds * 20, categories=kinds)})
    frame.assign(y=[1, 5, 9] * 20).to_csv(stave.folder / "t.csv", index=False)
    model = stave.train("t.csv", categorical="kind", **EXACT)
    wanted = pytest.approx([1, 5, 9] * 20, abs=1e-5)
    assert in_peer(model, "xgboost").inplace_predict(frame) == wanted
    assert in_peer(model, "lightgbm").predict(frame) == wanted
    for library in ("xgboost", "lightgbm") if 2**40 not in kinds else ():  # an import merges those
        assert stave.predict("t.csv", convert(model, library)).numbers.ravel() == wanted


@pytest.mark.parametrize("kinds", [[10, 20, 30], ["c", "a", "b"]], ids=str)
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_an_array_holds_the_codes_of_the_frame_that_trained_a_model(stave, library, kinds):
    pandas, module, y = peer("pandas"), peer(library), [1, 5, 9] * 100
    frame = pandas.DataFrame({"kind": pandas.Categorical(kinds * 100, categories=kinds)})
    if library == "xgboost":
        booster = module.train({"nthread": 1}, module.DMatrix(frame, y, enable_categorical=True))
        predict = booster.inplace_predict
    else:
        booster = module.train({"num_threads": 1, "verbose": -1}, module.Dataset(frame, y), 10)
        predict = booster.predict
    array = np.array([[0], [1], [2], [1.5], [10], [20], [30], [-1], [np.nan]])
    np.save(stave.folder / "x.npy", array)
    frame.to_csv(stave.folder / "t.csv", index=False)
    model = saved(booster, stave.folder / "m.json")
    for form, ranks in (model, None), (convert(model, "stave"), 2):
        for name, rows in ("x.npy", array), ("t.csv", frame):
            got = stave.predict(name, form, ranks).numbers.ravel()
            np.testing.assert_allclose(got, predict(rows), rtol=1e-5)
