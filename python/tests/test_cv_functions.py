"""stave.cv with the caller's own objective and metrics."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

import stave
from stave import Dataset, InputError

QUICK = {"rounds": 4, "max_depth": 3}


def squared(labels, margins):
    return margins - labels, np.ones(len(labels))


def own_mae(labels, predictions, weight):
    return "own", np.average(abs(labels - predictions), weights=weight), False


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_your_own_functions_give_what_the_built_in_ones_do(numbers, device):
    data = Dataset(*numbers, weight=np.arange(600) % 3).bin(device=device)
    options = QUICK | {"base_score": 0, "max_depth": [1, 3]}

    def weighted(margins, rows):
        return (margins - rows.get_label()) * rows.get_weight(), rows.get_weight()

    expected = stave.cv(options, data, metric="mae", refit=True)
    for objective in ({"objective": squared}, {"obj": weighted}):
        result = stave.cv(options, data, metric=own_mae, refit=True, **objective)
        assert result.trials[0].options == expected.trials[0].options == {"max_depth": 3}
        assert np.allclose(result.predictions, expected.predictions, atol=1e-4)
        assert np.allclose(result.by_fold["own"], expected.by_fold["mae"])
        assert np.allclose(result["train-own-mean"], expected["train-mae-mean"])
        weighed = data.data[data.weight > 0]
        assert np.allclose(
            result.model.predict(weighed), expected.model.predict(weighed), atol=1e-4
        )


def test_each_function_sees_only_its_own_rows_of_a_view(numbers):
    data, folds = Dataset(numbers[0], np.arange(600.0)).bin(), np.arange(600) % 2
    trained_on, scored = [], []

    def objective(labels, margins):
        trained_on.append(labels.tolist())
        return squared(labels, margins)

    def metric(predictions, rows):
        scored.append(rows.get_label().tolist())
        return "own", 0.0, False

    stave.cv({}, data.view(rows=slice(6)), 1, folds, objective=objective, feval=metric)
    assert (trained_on, scored) == ([[1, 3, 5], [0, 2, 4]], [[0, 2, 4], [1, 3, 5]])


def test_your_own_metric_gets_probabilities_and_stops_early(numbers):
    x, y = numbers
    data = Dataset(x, np.digitize(y, np.quantile(y, [0.3, 0.6])))
    options = {"objective": "multi:softprob", "eta": 1, "rounds": 50, "early_stopping": 2}

    def likelihood(labels, shares):
        return "likelihood", np.log(shares[np.arange(len(labels)), labels]).mean(), True

    result, expected = stave.cv(options, data, metric=likelihood), stave.cv(options, data)
    assert result.best_round == expected.best_round < 50
    assert result.score == pytest.approx(-expected.score)
    assert (result.predictions == expected.predictions).all()
    options |= {"metric": "mlogloss", "first_metric_only": True}
    assert stave.cv(options, data, feval=lambda *_: ("flat", 1, True)).score == expected.score


def test_your_own_metric_replaces_staves_of_the_same_name(numbers):
    result = stave.cv(QUICK, Dataset(*numbers), custom_metric=lambda *_: ("rmse", 7))
    assert list(result["test-rmse-mean"]) == list(result["train-rmse-mean"]) == [7] * 4


@pytest.mark.filterwarnings("ignore:left out")
def test_your_functions_get_the_labels_weights_and_rows_that_files_give(numbers, tmp_path):
    x, y = numbers
    path, labels, listed = (tmp_path / name for name in ("a.csv", "y.csv", "keep.txt"))
    table = pd.DataFrame(x).add_prefix("x").assign(id=range(600), y=y, w=np.arange(600) % 3)
    table.to_csv(path)
    table[200:].assign(y=-table.y)[["id", "y"]].to_csv(labels, index=False)
    table.id[100:].to_csv(listed, index=False, header=False)
    roles = {"label": "y", "weight": "w", "id": "id"}
    binned = Dataset(path).bin(roles)
    binned.save_shard(tmp_path / "shard")
    for options, data in [
        (roles, path),
        ({}, Dataset.load_shard(tmp_path / "shard")),
        ({"only_rows": listed, "id": "id"}, binned),
        ({"label_file": labels, "label": "y", "id": "id"}, binned.view(rows=slice(500))),
    ]:
        options = options | QUICK | {"base_score": 0}
        expected = stave.cv(options, data, metric="mae", refit=True)
        result = stave.cv(options, data, objective=squared, metric=own_mae, refit=True)
        assert result.score == pytest.approx(expected.score)
        assert np.allclose(result.model.predict(x), expected.model.predict(x), atol=1e-4)
        for objective in ({"objective": squared}, {"obj": lambda m, d: squared(d.get_label(), m)}):
            model = stave.train(options, data, metric=["mae", own_mae], **objective)
            assert np.allclose(model.predict(x), expected.model.predict(x), atol=1e-4)
            assert model.history["train"]["own"] == pytest.approx(model.history["train"]["mae"])


def test_a_folds_dataset_has_its_own_queries_and_features(numbers):
    x, seen = numbers[0][:9], []
    data, folds = Dataset(x, np.arange(9) % 2, group=[2, 3, 4]), [0, 0, 1, 1, 1, 0, 0, 0, 0]

    def metric(_, rows):
        seen.append((rows.get_group().tolist(), rows.num_row(), rows.get_data().tolist()))
        return "l1", 5, False

    result = stave.cv({"objective": "rank:ndcg"}, data, 1, folds, feval=metric)
    assert seen == [([2, 4], 6, x[[0, 1, 5, 6, 7, 8]].tolist()), ([3], 3, x[2:5].tolist())]
    assert result["valid l1-mean"] == [5]


def test_a_signal_reaches_your_function_at_once(numbers):
    def metric(*_):
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return "own", 5, False

    assert stave.cv(QUICK, Dataset(*numbers), feval=metric).score == 5


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_faulty_function_is_named_and_the_bins_stay_usable(numbers, ranks):
    data, names = Dataset(*numbers).bin(ranks=ranks), iter("ab")
    for function, error, message in [
        ({"objective": lambda *_: 1 / 0}, ZeroDivisionError, "zero"),
        ({"objective": lambda y, _: (y[1:], y[1:])}, InputError, "shape of the margins"),
        ({"objective": lambda y, _: (y, y * 0 - 1)}, InputError, "hessian"),
        ({"feval": lambda *_: []}, InputError, "no value"),
        ({"feval": lambda *_: (next(names), 1, True)}, InputError, "same names"),
    ]:
        with pytest.raises(error, match=message):
            stave.cv(QUICK | {"metric": "rmse"}, data, **function)
    own = {"objective": squared, "metric": own_mae}
    alone = stave.cv(QUICK, Dataset(*numbers), **own)
    assert stave.cv(QUICK, data, **own).history == alone.history


@pytest.mark.parametrize("ranks", [1, 2])
def test_ctrl_c_stops_it(numbers, ranks):
    signals = [signal.SIGINT]

    def interrupting(*_):
        while signals:
            os.kill(os.getpid(), signals.pop())
        return "own", 0, True

    with pytest.raises(KeyboardInterrupt):
        stave.cv({"max_depth": 1}, Dataset(*numbers), 100_000, feval=interrupting, ranks=ranks)


def test_under_mpi_the_rank_with_the_labels_calls_the_functions(script):
    source = """
import sys, numpy as np, pytest, stave
from mpi4py import MPI
comm = MPI.COMM_WORLD
sys.excepthook = lambda *raised: (sys.__excepthook__(*raised), comm.Abort(1))
x = np.random.default_rng(0).random((200, 6))
y, options = x[:, 0] + x[:, 5], {"rounds": 3, "device": "cpu"}
own = {"objective": lambda y, m: (m - y, y * 0 + 1), "metric": lambda y, p: abs(y - p).max()}
alone = stave.cv(options, stave.Dataset(x, y), **own)
part = stave.Dataset(x[:, 3 * comm.rank : 3 * comm.rank + 3], y if comm.rank else None)
assert stave.cv(options, part, comm=comm, **own).history == alone.history
with pytest.raises(stave.InputError, match="the same objective"):
    stave.cv(options, part, comm=comm, **(own if comm.rank else {}))
print("same")
"""
    assert script(source, ranks=2).count("same") == 2
