"""Several ranks within one process: train(..., ranks=N)."""

import concurrent.futures.thread
import multiprocessing
import signal
import threading
import time

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse

import stave

OPTIONS = {"device": "cpu", "rounds": 4}


def saved(model, folder):
    model.save(folder / "m.json")
    return (folder / "m.json").read_bytes()


def rank_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("stave-rank")]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("ranks", [1, 2, 4, 7])
def test_ranks_give_the_same_bytes(frame, tmp_path, ranks, device):
    data, options = stave.Dataset(*frame), OPTIONS | {"objective": "multi:softprob"}
    alone = stave.train(options, data, valid=[data])
    together = stave.train(options | {"device": device}, data, valid=[data], ranks=ranks)
    assert saved(together, tmp_path) == saved(alone, tmp_path)
    assert together.history == alone.history
    assert not rank_threads()


@pytest.mark.parametrize("kind", ["array", "sparse", "list", "arrow", "file"])
def test_ranks_read_every_kind_of_table(numbers, tmp_path, kind):
    x, y = numbers
    options, label = OPTIONS | {"subsample": 0.7}, y
    if kind == "file":
        np.savetxt(
            tmp_path / "t.csv", np.c_[x, y], delimiter=",", header="a,b,c,d,e,f,y", comments=""
        )
        options, label = options | {"label": "y"}, None
    table = {
        "array": x,
        "sparse": scipy.sparse.csr_array(x),
        "list": x.tolist(),
        "arrow": pa.table({str(c): x[:, c] for c in range(6)}),
        "file": tmp_path / "t.csv",
    }[kind]
    first = stave.train(options, stave.Dataset(table, label))
    models = [
        stave.train(options, stave.Dataset(table, label), init_model=start, ranks=ranks)
        for start in (None, first)
        for ranks in (None, 3)
    ]
    assert saved(models[1], tmp_path) == saved(models[0], tmp_path)
    assert saved(models[3], tmp_path) == saved(models[2], tmp_path)


def test_the_callers_functions_run_once_on_its_own_thread(numbers, tmp_path):
    data, calls = stave.Dataset(*numbers), []

    def note(name):
        calls.append((name, threading.current_thread()))

    def objective(labels, margins):
        note("objective")
        return margins - labels, np.ones_like(margins)

    def metric(labels, predictions):
        note("metric")
        return "gap", np.abs(labels - predictions).mean(), False

    def progress(report):
        note("progress")
        return report.round == 3

    options = OPTIONS | {"learning_rate": [0.5, 0.3, 0.2, 0.1]}
    given = {"valid": [data], "objective": objective, "metric": metric, "callbacks": [progress]}
    alone, expected = stave.train(options, data, **given), calls.copy()
    calls.clear()
    assert saved(stave.train(options, data, ranks=3, **given), tmp_path) == saved(alone, tmp_path)
    assert calls == expected
    assert len(calls) == 9


def test_an_estimator_takes_ranks(numbers):
    alone = stave.StaveRegressor(n_estimators=3, device="cpu")
    together = stave.StaveRegressor(n_estimators=3, device="cpu", ranks=2)
    x, y = numbers
    assert np.array_equal(together.fit(x, y).predict(x), alone.fit(x, y).predict(x))


def test_ranks_share_one_copy_of_a_frame(frame, monkeypatch):
    convert, conversions = stave._dataset.frame_cells, []
    monkeypatch.setattr(
        stave._dataset, "frame_cells", lambda *given: conversions.append(1) or convert(*given)
    )
    stave.train(OPTIONS | {"objective": "multi:softprob"}, stave.Dataset(*frame), ranks=4)
    assert conversions == [1]


def test_one_ranks_error_reaches_the_caller(tmp_path):
    rows = "".join(f"{i},{i % 3},{i % 7}\n" for i in range(50))
    (tmp_path / "t.csv").write_text(f"y,a,b\n{rows}1,2,oops\n")
    with pytest.raises(stave.InputError, match=r"line 52.*oops"):
        stave.train(OPTIONS | {"label": "y", "numeric": "b"}, tmp_path / "t.csv", ranks=2)
    assert not rank_threads()


def test_an_exception_in_python_keeps_its_type(numbers, monkeypatch):
    def fail(*_):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        stave.train(OPTIONS, stave.Dataset(*numbers), callbacks=[fail], ranks=3)
    monkeypatch.setattr(stave._dataset, "cells_of", fail)  # which only one rank calls
    with pytest.raises(KeyError, match="mine"):
        stave.train(OPTIONS, stave.Dataset(*numbers), ranks=3)
    assert not rank_threads()


def test_ctrl_c_ends_all_ranks(numbers):
    def interrupt():
        time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def start(report):
        if report.round == 1:
            threading.Thread(target=interrupt).start()

    with pytest.raises(KeyboardInterrupt):
        stave.train(
            OPTIONS | {"rounds": 10**6}, stave.Dataset(*numbers), callbacks=[start], ranks=3
        )
    assert not rank_threads()
    assert stave.train(OPTIONS, stave.Dataset(*numbers), ranks=3).rounds == 4


@pytest.mark.parametrize(
    ("options", "ranks", "message"),
    [
        ({}, 0, "a whole number of 1 or more, not 0"),
        ({}, 2.5, "a whole number of 1 or more, not 2.5"),
        ({}, 1000, "from 1 to 256 ranks, not 1000"),
        ({"federated": True}, 2, "cannot be used with the option federated"),
    ],
)
def test_bad_ranks_are_refused(numbers, options, ranks, message):
    with pytest.raises(stave.InputError, match=message):
        stave.train(OPTIONS | options, stave.Dataset(*numbers), ranks=ranks)


def test_a_stream_that_can_be_read_once_is_refused(numbers):
    stream = pa.table({"a": numbers[0][:, 0]}).to_reader()
    with pytest.raises(stave.InputError, match="can be read only once"):
        stave.train(OPTIONS, stave.Dataset(stream, numbers[1]), ranks=2)


def test_ranks_bin_the_listed_rows_of_a_file(tmp_path):
    (tmp_path / "t.csv").write_text("id,y,a\n" + "".join(f"r{i},{i},{i % 7}\n" for i in range(50)))
    (tmp_path / "rows.txt").write_text("".join(f"r{i}\n" for i in range(20)))
    options, models = OPTIONS | {"label": "y", "id": "id"}, set()
    for ranks in (None, 3, 4):
        data = stave.Dataset(tmp_path / "t.csv", only_rows=tmp_path / "rows.txt")
        models.add(saved(stave.train(options, data.bin(options, ranks=ranks)), tmp_path))
    assert len(models) == 1


def test_bins_can_be_freed_while_a_thread_pool_takes_work(numbers):
    data = stave.Dataset(*numbers).bin(OPTIONS, ranks=2)
    threads = rank_threads()
    with concurrent.futures.thread._global_shutdown_lock:  # as when submit() collects garbage
        del data
    for thread in threads:
        thread.join(10)
    assert threads
    assert not rank_threads()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused_its_parents_ranks(numbers):
    data = stave.Dataset(*numbers).bin(OPTIONS, ranks=2)

    def child():
        with pytest.raises(stave.InputError, match="forked after the Dataset was binned"):
            stave.train(OPTIONS, data)
        assert stave.train(OPTIONS, data.bin(OPTIONS, ranks=2)).rounds == 4

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(30)
    assert process.exitcode == 0
