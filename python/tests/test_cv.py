"""Datasets that are binned once, and stave.cv."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, ShuffleSplit

import stave
from stave import Dataset, InputError

QUICK = {"rounds": 4, "max_depth": 3}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def trained(data, **options):
    return stave.train(QUICK | options, data).to_bytes()


@pytest.mark.parametrize("device", DEVICES)
def test_a_binned_dataset_is_not_read_again_and_takes_other_labels(frame, numbers, device):
    table, words = frame
    assert trained(Dataset(table, words).bin(device=device), objective="multiclass") == trained(
        Dataset(table, words), objective="multiclass"
    )
    x, y = numbers
    weights = 1 + np.arange(len(y)) % 3
    expected = [trained(Dataset(x, y, weight=weights)), trained(Dataset(x, -y, margin=y))]
    data = Dataset(x, weight=weights).bin(device=device)
    x[:] = 0
    data.label = y
    assert [trained(data), trained(data.view(label=-y, weight=None, margin=y))] == expected


def test_a_dataset_that_is_not_binned_is_read_each_time(numbers):
    data = Dataset(*numbers)
    before = trained(data)
    stave.cv(QUICK, data)
    data.data[:] = 0
    assert trained(data, max_bins=4) != before


def test_views_of_rows_train_and_validate_as_tables_of_those_rows(numbers):
    x, y = numbers[0] // 20, numbers[1]  # so few values that the subset has the same cuts
    data, chosen = Dataset(x, y).bin(), np.arange(len(y)) % 3 > 0

    def fit(rows, held_out):
        worst = lambda labels, values: ("worst", abs(labels - values).max(), False)  # noqa: E731
        return stave.train(QUICK, rows, valid=[held_out], metric=worst)

    model = fit(data.view(rows=chosen), data.view(rows=np.flatnonzero(~chosen)))
    expected = fit(Dataset(x[chosen], y[chosen]), Dataset(x[~chosen], y[~chosen]))
    assert np.allclose(model.predict(x), expected.predict(x))
    for name in ("rmse", "worst"):
        assert np.allclose(model.history["valid_1"][name], expected.history["valid_1"][name])


def test_a_binned_dataset_refuses_what_it_cannot_do_and_stays_usable(numbers):
    data = Dataset(*numbers).bin({"max_bins": 16})
    model = stave.train(QUICK, data)
    for attempt, message in [
        (lambda: trained(data, max_bin=32), "--max-bins is 32, but the table was binned with 16"),
        (lambda: trained(data.view(label=[1, 2])), "2 labels for 600 rows"),
        (lambda: trained(data.view(rows=[0, 600])), "lists row 600"),
        (lambda: trained(data.view(rows=[1, 1])), "twice"),
        (lambda: data.view(rows=[]), "no rows"),
        (lambda: data.view(rows=[1]).view(rows=[2]), "this view leaves out"),
        (lambda: model.predict(data.view(rows=[1])), "a view of some rows"),
        (lambda: stave.train(QUICK, data, init_model=model), "init_model"),
        (lambda: Dataset(*numbers).view(label=None), "call bin"),
        (lambda: trained(data.view().set_info(categorical=[0])), "categorical has been replaced"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    with pytest.raises(TypeError, match="save_shard"):
        pickle.dumps(data)
    with pytest.raises(ZeroDivisionError):
        stave.cv(QUICK, data, callbacks=[lambda trial: 1 / 0])
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(trained, [data] * 6)) == {model.to_bytes()}


def test_rows_outside_a_view_may_lack_their_labels(numbers):
    x, y = numbers
    data, known = Dataset(x, y).bin(), y > 0
    gaps = pd.Series(y).where(known)
    assert trained(data.view(label=gaps, rows=known)) == trained(data.view(rows=known))
    with pytest.raises(InputError, match="the label is missing"):
        trained(data.view(label=gaps, rows=slice(300)))


@pytest.mark.filterwarnings("ignore:left out")
def test_a_datasets_weights_do_not_bring_back_rows_that_a_label_file_lacks(tmp_path):
    table = pd.DataFrame({"id": range(20), "x": range(20)})
    table.to_csv(tmp_path / "x.csv", index=False)
    table[:10].assign(y=7).to_csv(tmp_path / "y.csv", index=False)
    data = Dataset(tmp_path / "x.csv", weight=np.arange(20.0)).bin(id="id")
    labels = {"label_file": tmp_path / "y.csv", "label": "y", "id": "id"}
    assert (stave.train(QUICK | labels, data).predict(table[["x"]]) == 7).all()
    labels["label"] = "x"
    assert stave.train(labels, data.view(weight=None), 0).predict(table[["x"]])[0] == 4.5
    with pytest.raises(InputError, match="the options name one in a file too"):
        trained(data.view(label=np.ones(20)), **labels)


def test_python_and_the_program_share_shards_and_results(frame, program, tmp_path):
    table, words = frame
    table.assign(y=words).to_csv(tmp_path / "t.csv", index=False)
    options = {"objective": "multiclass", "rounds": 4, "max_depth": [2, 3], "seed": 3}
    data = Dataset(tmp_path / "t.csv").bin(label="y")
    data.save_shard(tmp_path / "s.bin")
    (tmp_path / "t.csv").unlink()
    result = stave.cv(options, data, refit=True)
    words = "--objective multiclass --rounds 4 --max-depth 2,3 --seed 3 --out p.csv --model m.json"
    program("cv", "--load-shard", "s.bin", *words.split())
    expected = pd.read_csv(tmp_path / "p.csv", float_precision="round_trip")
    assert list(expected.columns) == result.classes
    assert (expected.to_numpy() == result.predictions).all()
    again = stave.train(result.best_options, Dataset.load_shard(tmp_path / "s.bin"))
    assert result.model.to_bytes() == again.to_bytes() == (tmp_path / "m.json").read_bytes()
    with pytest.raises(InputError, match="already binned"):
        trained(data, label="price")


@pytest.mark.parametrize("shuffle", [True, False])
def test_folds_are_stratified_and_keep_queries_whole(frame, shuffle):
    table, words = frame
    options = {"rounds": 1, "objective": "multiclass"}
    folds = stave.cv(options, Dataset(table, words), nfold=7, shuffle=shuffle).folds
    counts = pd.crosstab(folds, words)
    assert (counts.max() - counts.min()).max() == np.ptp(counts.sum(axis=1)) == 1
    assert (np.diff(folds[words == "low"]) >= 0).all() != shuffle
    ranked = Dataset(table, words == "low", group=[5] * 100)
    folds = stave.cv({"rounds": 1, "objective": "rank:ndcg"}, ranked, shuffle=shuffle).folds
    assert (folds.reshape(100, 5) == folds[::5, None]).all()
    assert list(np.bincount(folds)) == [100] * 5


def test_the_keywords_and_results_of_xgboost_and_lightgbm(numbers):
    data, options = Dataset(*numbers), {"eta": 1, "seed": 1}
    keywords = {"num_boost_round": 50, "nfold": 3, "stratified": False, "seed": 2}
    result = stave.cv(options, dtrain=data, metrics="mae", early_stopping_rounds=3, **keywords)
    curve = result.history["test-mae-mean"]
    assert len(result) == result.shape[0] == np.argmin(curve) + 1 == len(curve) - 3
    assert result["test-mae-mean"].min() == result.score == np.mean(result.by_fold["mae"])
    assert list(result.columns) == [
        f"{a}-mae-{b}" for a in ("train", "test") for b in ("mean", "std")
    ]
    stopping = [stave.early_stopping(3)]
    same = stave.cv(params=options, train_set=data, metrics=["l1"], callbacks=stopping, **keywords)
    assert same["valid l1-mean"] == curve[:-3]
    assert (stave.cv(options, data, 1, 3).folds != result.folds).any()
    with pytest.raises(InputError, match="fpreproc"):
        stave.cv(options, data, fpreproc=len)


def test_folds_of_your_own(numbers):
    data, blocks = Dataset(*numbers).bin(), np.arange(600) // 200
    for folds in (KFold(3), KFold(3).split(blocks), blocks, [f"site {k}" for k in blocks]):
        assert (stave.cv(QUICK, data, folds=folds).folds == blocks).all()
    for folds, message in [(ShuffleSplit(3), "exactly once"), (blocks[1:], "folds for 599 rows")]:
        with pytest.raises(InputError, match=message):
            stave.cv(QUICK, data, folds=folds)


def test_a_callback_ends_one_trial_of_a_search(numbers):
    search = {"monotone": [[1, 0, 0, 0, -1, 0], [-1, 0, 0, 0, 1, 0]]}
    ends = [lambda trial: trial.number == 1 and trial.round == 2]
    trials = stave.cv(QUICK, Dataset(*numbers), search=search, callbacks=ends).trials
    assert [(t.options["monotone"], t.round) for t in trials] == list(
        zip(search["monotone"], [4, 2], strict=True)
    )


@pytest.mark.parametrize("device", DEVICES)
def test_two_ranks_with_their_own_columns_agree_with_one(script, device):
    source = """
import sys, numpy as np, stave
from mpi4py import MPI
comm = MPI.COMM_WORLD
sys.excepthook = lambda *raised: (sys.__excepthook__(*raised), comm.Abort(1))
x = np.random.default_rng(0).random((200, 6))
y, options = x[:, 0] + x[:, 5], {"rounds": 3, "max_depth": [2, 3], "device": sys.argv[1]}
alone = stave.cv(options, stave.Dataset(x, y), refit=True)
own = stave.Dataset(x[:, 3 * comm.rank : 3 * comm.rank + 3], y if comm.rank else None)
for _ in range(2):
    result = stave.cv(options, own, refit=True, comm=comm)
    assert (result.predictions == alone.predictions).all()
    assert result.model.to_bytes() == alone.model.to_bytes()
    own.bin(device=sys.argv[1], comm=comm)
print("same")
MPI.Finalize()
"""
    assert script(source, device, ranks=2).count("same") == 2


def test_ranks_that_are_threads_keep_their_bins_after_a_failure(numbers):
    options, seen = QUICK | {"l2": [1, 9]}, []
    expected = stave.cv(options, Dataset(*numbers), refit=True)
    data = Dataset(*numbers).bin(ranks=2)
    with pytest.raises(InputError, match="max-bins"):
        trained(data, max_bins=9)
    with pytest.raises(ZeroDivisionError):
        stave.cv(options, data, callbacks=[lambda trial: 1 / 0])
    for rows, ranks in [(data, None), (Dataset(*numbers), 3)]:
        result = stave.cv(options, rows, refit=True, ranks=ranks, callbacks=[seen.append])
        assert (result.predictions == expected.predictions).all()
        assert result.model.to_bytes() == expected.model.to_bytes()
    assert len(seen) == 2 * 2 * QUICK["rounds"]


def test_the_manuals_python_runs():
    page = (Path(__file__).parents[2] / "docs/tuning.md").read_text()
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert len(names["study"].trials) == 8
    assert names["model"].rounds == names["study"].best_trial.user_attrs["rounds"]
