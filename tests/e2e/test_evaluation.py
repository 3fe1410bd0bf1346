"""Validation sets, early stopping, eval, --init-model and refit, as the program offers them."""

import json

import numpy as np
import pytest

from helpers import error_of, peer, real_data
from tables import BINARY, REGRESSION, SOFTMAX, random_table, write_parts, write_text


def evaluate(stave, data, model, ranks=None, **options):
    result = stave.attempt("eval", ranks, data=data, model=model.path, **options)
    assert result.returncode == 0, result.stderr
    return {name: float(value) for name, value in map(str.split, result.stdout.splitlines())}


def halves(stave, objective, weights=True):
    table = random_table(3, 800, 5, objective, weights=weights)
    parts = table.rows(slice(500)), table.rows(slice(500, None))
    return *(write_text(stave.folder / f"{i}.csv", part) for i, part in enumerate(parts)), parts[1]


def by_scikit_learn(objective, y, p, w):
    scores = peer("sklearn.metrics")
    if objective == REGRESSION:
        return {
            "mse": scores.mean_squared_error(y, p, sample_weight=w),
            "mae": scores.mean_absolute_error(y, p, sample_weight=w),
            "quantile@0.8": scores.mean_pinball_loss(y, p, sample_weight=w, alpha=0.8),
        }
    many = objective == SOFTMAX
    sides, called = (np.eye(3)[y.astype(int)], p.argmax(1)) if many else (y, p > 0.5)
    by_class = {"sample_weight": w, "average": "weighted"}
    return {
        "mlogloss" if many else "logloss": scores.log_loss(y, p, sample_weight=w),
        "error": 1 - scores.accuracy_score(y, called, sample_weight=w),
        "auc": scores.roc_auc_score(sides, p, **by_class),
        "average-precision": scores.average_precision_score(sides, p, **by_class),
    }


@pytest.mark.parametrize("objective", [REGRESSION, BINARY, SOFTMAX])
def test_eval_and_validation_agree_with_scikit_learn(stave, objective):
    train, test, rows = halves(stave, objective)
    options = {"objective": objective, "rounds": 3, "max_depth": 2, **rows.fields}  # many ties
    predicted = stave.predict(test, stave.train(train, **options)).numbers.squeeze()
    wanted = by_scikit_learn(objective, rows.y, predicted, rows.w)
    trained = stave.train(train, valid=test, metric=",".join(wanted), **options)
    got = evaluate(stave, test, trained, metric=",".join(wanted), **rows.fields)
    assert got == pytest.approx(wanted, rel=1e-9)
    assert got == {name: v[-1] for name, v in trained.report["validation"][0]["metrics"].items()}


def test_ranking_metrics_agree_with_lightgbms(stave):
    lightgbm = peer("lightgbm")
    train, test = real_data("rank/train.svm"), real_data("rank/test.svm")
    trained = stave.train(train, objective="lambdarank", rounds=2)
    labels = [float(line.split()[0]) for line in test.read_text().splitlines()]
    # LightGBM leaves tied rows in the table's order, so these margins break the ties.
    np.savetxt(stave.folder / "margins", np.random.default_rng(0).random(len(labels)) / 100)
    got = evaluate(stave, test, trained, metric="ndcg,map", eval_at="3,10", margin_file="margins")
    scored = lightgbm.Dataset(
        np.arange(len(labels))[:, None],
        labels,
        group=np.loadtxt(f"{test}.query"),
        init_score=stave.predict(test, trained, margin_file="margins").numbers[:, 0],
    )
    settings = {"metric": "ndcg,map", "eval_at": [3, 10], "verbosity": -1, "num_threads": 1}
    theirs = lightgbm.Booster({**settings, "is_training_metric": True}, scored).eval_train()
    assert got == pytest.approx({name: value for _, name, value, _ in theirs}, rel=1e-6)


def test_early_stopping_is_one_decision_with_one_file_a_rank(stave):
    train, test, rows = halves(stave, BINARY)
    options = {"objective": BINARY, "eta": 0.8, **rows.fields}
    stopping = {"metric": "auc", "early_stopping": 3, **options}
    alone = stave.train(train, valid=test, **stopping)
    curve = alone.report["validation"][0]["metrics"]["auc"]
    best = int(np.argmax(curve)) + 1
    assert (alone.report["rounds"], len(curve)) == (best, best + 3)
    assert f"keeping round {best}, which has the best valid auc: {max(curve):.6g}\n" in alone.stderr
    assert alone.bytes == stave.train(train, rounds=best, **options).bytes

    (stave.folder / "valid").mkdir()
    valid = write_parts(stave.folder / "valid", rows, 3, label_rank=2)
    parts = write_parts(
        stave.folder, random_table(3, 800, 5, BINARY, weights=True).rows(slice(500)), 3
    )
    for data, sets in ((parts, valid), (train, test)):
        shared = stave.train(data, 3, valid=sets, **stopping)
        assert shared.model["trees"] == alone.model["trees"]
        assert shared.report["validation"][0]["metrics"]["auc"] == curve


def test_npy_validation_sets_take_their_labels_from_files(stave):
    table = random_table(1, 200, 3)
    for name, part in (("a", table), ("b", table.rows(slice(50)))):
        np.save(stave.folder / f"{name}.npy", part.x)
        np.save(stave.folder / f"{name}-y.npy", part.y)
    words = ["--valid", "b.npy", "--valid-label-file", "b-y.npy"]
    words += ["--valid", "a.npy", "--valid-label-file", "a-y.npy"]
    trained = stave.train("a.npy", [words], label_file="a-y.npy", rounds=2)
    first, second = trained.report["validation"]
    assert (first["rows"], second["metrics"]) == (50, trained.report["metrics"])
    assert ", valid1 rmse " in trained.stderr and ", valid2 rmse " in trained.stderr


def test_adults_test_file_is_refused_with_its_unseen_label(stave):
    train, test = real_data("adult/train.csv"), real_data("adult/test.csv")
    message = stave.refuse_training(train, label=14, objective=BINARY, valid=test)
    assert '"<=50K."' in message and "test.csv" in message


def write_words(path, seed, colours):
    random = np.random.RandomState(seed)
    rows = zip(random.choice(colours, 400), random.standard_normal((400, 2)), strict=True)
    lines = [f"{len(word) + x + noise:.3f},{word},{x:.3f}" for word, (x, noise) in rows]
    path.write_text("\n".join(["y,colour,x", *lines]) + "\n")
    return path


def test_five_rounds_and_five_more_on_other_ranks_equal_ten(stave):
    data = write_words(stave.folder / "t.csv", 1, ["red", "blue", "green", "yellow", "magenta"])
    options = {"label": "y", "subsample": 0.7, "subsample_every": 2, "colsample_node": 0.9}
    loss = {"objective": "quantile", "quantile": 0.8}
    five = stave.train(data, rounds=5, **options, **loss)
    ten = stave.train(data, 2, rounds=5, init_model=five.path, **options)
    assert ten.bytes == stave.train(data, rounds=10, **options, **loss).bytes
    assert "round 6/10" in ten.stderr
    message = stave.refuse_training(data, status=2, label="y", init_model=five.path, objective="l2")
    assert "the model's is reg:quantileerror" in message


def test_training_goes_on_with_new_categories_and_refuses_other_columns(stave):
    before = write_words(stave.folder / "a.csv", 1, ["red", "blue", "yellow"])
    after = write_words(stave.folder / "b.csv", 2, ["aquamarine", "red", "tan"])
    first = stave.train(before, label="y", rounds=10, eta=0.3)
    same = stave.train(after, label="y", rounds=0, init_model=first.path)
    assert stave.predict(before, same).bytes == stave.predict(before, first).bytes
    more = stave.train(after, label="y", rounds=10, eta=0.3, init_model=first.path, valid=before)
    assert (
        evaluate(stave, after, more, label="y")["rmse"] == more.report["metrics"]["rmse"][-1] < 1.2
    )
    watched = more.report["validation"][0]["metrics"]["rmse"][-1]
    assert evaluate(stave, before, more, label="y")["rmse"] == watched
    after.write_text("y,x,colour\n1,2,red\n2,3,tan\n")
    assert "in another place" in stave.refuse_training(after, label="y", init_model=first.path)


@pytest.mark.parametrize("objective", [SOFTMAX, "quantile"])
def test_refit_lowers_the_new_rows_loss_alike_on_any_ranks(stave, objective):
    train, test, rows = halves(stave, SOFTMAX)
    trained = stave.train(train, objective=objective, rounds=5, eta=0.3, **rows.fields)
    loss = evaluate(stave, test, trained, **rows.fields)
    files = []
    for ranks, data in ((None, test), (2, write_parts(stave.folder, rows, 2, label_rank=1))):
        options = {"data": data, "model": trained.path, "refit_decay": 0.5, **rows.fields}
        assert stave.attempt("refit", ranks, out="new.json", **options).returncode == 0
        files.append((stave.folder / "new.json").read_bytes())
    assert files[0] == files[1] and len(json.loads(files[0])["trees"]) == trained.report["trees"]
    trained.path.write_bytes(files[0])
    assert max(evaluate(stave, test, trained, **rows.fields).values()) < max(loss.values())
    assert "--label" in error_of(stave.attempt("eval", data=test, model=trained.path), 2)
