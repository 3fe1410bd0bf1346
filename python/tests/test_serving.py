"""stave.serve, and scoring against it with a Connection or with Model.predict."""

import json
import logging
import re
import runpy
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import stave

PARTS = Path(__file__).parents[2] / "tests/e2e/model_parts.py"
BANK, SHOP = ["age"], ["spend", "aisle"]


@pytest.fixture
def scene(tmp_path, caplog):
    """The shop serves a DataFrame in a thread, and lacks the first row."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((60, 2)), columns=["age", "spend"])
    frame["aisle"] = pd.Categorical(random.choice(["bread", "milk", "tea"], 60))
    labels = frame.age + frame.spend + (frame.aisle == "milk")
    frame.loc[::7, "spend"] = np.nan
    whole = stave.train({"device": "cpu", "rounds": 5}, stave.Dataset(frame, labels))
    paths = [tmp_path / "bank.json", tmp_path / "shop.json"]
    runpy.run_path(PARTS)["write_parts"](json.loads(whole.to_bytes()), [1, 2], paths)
    bank, shop = map(stave.Model.load, paths)
    trust = {name: stave.create_identity(tmp_path / name) for name in ("bank", "shop")}
    served = stave.Dataset(frame[SHOP][1:], id=frame.index[1:])
    options = {"listen": "127.0.0.1:0", "identity": tmp_path / "shop", "trust": trust["bank"]}
    stop = threading.Event()
    with caplog.at_level(logging.INFO, "stave"), ThreadPoolExecutor() as pool:
        server = pool.submit(stave.serve, shop, served, options, stop=stop)
        try:
            while not (found := re.search(r"listening on (\S+)", caplog.text)):
                assert not server.done(), server.result()
                time.sleep(0.01)
            link = {"connect": found[1], "identity": tmp_path / "bank", "trust": trust["shop"]}
            yield SimpleNamespace(
                frame=frame, whole=whole, bank=bank, shop=shop, link=link, stop=stop, server=server
            )
        finally:
            stop.set()
        assert server.result() is None


def rows_of(frame):
    return stave.Dataset(frame[BANK], id=frame.index)


def test_one_connection_scores_many_tables_and_outlives_a_refusal(scene, caplog):
    frame, whole = scene.frame, scene.whole
    gaps = frame.copy()
    gaps.loc[0, SHOP] = np.nan
    with stave.Connection(scene.bank, scene.link) as connection:
        with pytest.raises(stave.InputError, match="1 of 60 IDs are absent"):
            connection.predict(rows_of(frame))
        with pytest.raises(stave.InputError, match="has no IDs"):
            connection.predict(np.zeros((1, 1)))
        with pytest.raises(stave.InputError, match="is a duplicate"):
            connection.predict(rows_of(frame.iloc[[3, 3]]))
        with pytest.raises(stave.InputError, match="--output contrib"):
            connection.predict(rows_of(frame[1:]), "contrib")
        with pytest.raises(stave.InputError, match="when the connection is opened"):
            connection.predict(rows_of(frame[1:]), options={"threads": 1})
        for some, output in (frame[5:6], "value"), (frame[:0:-1], "leaf"), (frame[:0], "value"):
            got = connection.predict(rows_of(some), output)
            np.testing.assert_array_equal(got, whole.predict(some, output))
        for rule, joined in ("drop", frame[1:]), ("missing", gaps):
            got = connection.predict(rows_of(frame), options={"unmatched": rule})
            np.testing.assert_array_equal(got, whole.predict(joined))
    assert "asked about 1 row\n" in caplog.text
    assert caplog.text.count("is connected") == 1
    with pytest.raises(stave.InputError, match="closed"):
        connection.predict(rows_of(frame[1:]))


def test_several_holders_are_answered_at_once(scene, tmp_path):
    frame = scene.frame[1:]
    frame[BANK].to_csv(tmp_path / "new.csv", index_label="id")

    def score(data, options):
        return scene.bank.predict(data, options=scene.link | options)

    with stave.Connection(scene.bank, scene.link) as idle, ThreadPoolExecutor() as pool:
        results = pool.map(
            score, [rows_of(frame), tmp_path / "new.csv"] * 2, [{}, {"id": "id"}] * 2
        )
        for got in [*results, idle.predict(rows_of(frame))]:
            np.testing.assert_array_equal(got, scene.whole.predict(frame))


def test_a_server_stops_while_a_holder_is_connected(scene):
    with stave.Connection(scene.bank, scene.link) as connection:
        connection.predict(rows_of(scene.frame[1:2]))
        scene.stop.set()
        scene.server.result()
        for _ in range(2):
            with pytest.raises(stave.StaveError, match="closed the"):
                connection.predict(rows_of(scene.frame[1:2]))


def test_parts_merge_in_any_order_and_do_not_predict_alone(scene):
    assert stave.Model.merge([scene.shop, scene.bank]).to_bytes() == scene.whole.to_bytes()
    assert (scene.bank.names, scene.shop.names, scene.shop.rounds) == (BANK, SHOP, 5)
    with pytest.raises(stave.InputError, match="trained between organisations"):
        scene.bank.predict(scene.frame)
    with pytest.raises(stave.InputError, match="id is only for training or scoring between"):
        scene.whole.predict(stave.Dataset(scene.frame, id=scene.frame.index))
