"""stave.train as the label holder and as a feature party, against the joined table's model."""

import logging
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from conftest import PROGRAM

import stave

BANK, SHOP = ["age"], ["spend", "aisle"]
CPU = {"device": "cpu", "threads": 1}
SMALL = {"rounds": 2, "max_depth": 2, "max_bins": 6, "learning_rate": 0.5}


def people(seed=0, rows=40):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.standard_normal((rows, 2)).round(2), columns=["age", "spend"])
    frame["aisle"] = pd.Categorical(random.choice(["bread", "milk", "tea"], rows))
    frame["y"] = (frame.age + frame.spend + 2 * (frame.aisle == "milk")).round(2)
    frame.loc[::7, "spend"] = np.nan
    return frame


def at_bank(frame):
    return stave.Dataset(frame[BANK], frame.y, id=frame.index)


def at_shop(frame):
    frame = frame.sample(frac=1, random_state=1)
    return stave.Dataset(frame[SHOP], id=frame.index)


def joined(frame):
    return stave.Dataset(frame[BANK + SHOP], frame.y)


class Parties:
    """The shop listens in a thread, and the bank connects to it."""

    def __init__(self, folder, log, pool):
        self.log, self.pool = log, pool
        trust = {name: stave.create_identity(folder / name) for name in ("bank", "shop")}
        self.shop = {"listen": "127.0.0.1:0", "identity": folder / "shop", "trust": trust["bank"]}
        self.bank = {"identity": folder / "bank", "trust": trust["shop"]}

    def listen(self, function, *arguments, **keywords):
        self.log.clear()
        self.listener = self.pool.submit(function, *arguments, **keywords)
        while not (found := re.search(r"listening on (\S+)", self.log.text)):
            assert not self.listener.done(), self.listener.result()
            time.sleep(0.01)
        self.bank["connect"] = found[1]

    def train(self, options, bank, shop, shop_keywords=None, **keywords):
        self.listen(stave.train, CPU | self.shop, shop, **shop_keywords or {})
        return stave.train(CPU | self.bank | options, bank, **keywords), self.listener.result()


@pytest.fixture
def parties(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "stave"), ThreadPoolExecutor() as pool:
        yield Parties(tmp_path, caplog, pool)


def assert_merges_to(parts, whole):
    assert stave.Model.merge(parts).to_bytes() == whole.to_bytes()


def test_frames_are_matched_by_id_and_their_saved_parts_predict(parties, tmp_path):
    frame, new, seen = people(), people(1, 20), []
    keywords = {"valid": [at_shop(new)], "callbacks": [lambda now: seen.append(now.round)]}
    parts = parties.train(
        SMALL, at_bank(frame[:-3]), at_shop(frame[2:]), keywords, valid=[at_bank(new)]
    )
    whole = stave.train(CPU | SMALL, joined(frame[2:-3]), valid=[joined(new)])
    assert_merges_to(parts, whole)
    assert parts[0].history == whole.history and seen == [1, 2]
    for part, name in zip(parts, ("bank.json", "shop.json"), strict=True):
        part.save(tmp_path / name)
    bank, shop = stave.Model.load(tmp_path / "bank.json"), stave.Model.load(tmp_path / "shop.json")
    stop = threading.Event()
    try:
        parties.listen(stave.serve, shop, at_shop(new), parties.shop, stop=stop)
        got = bank.predict(stave.Dataset(new[BANK], id=new.index), options=parties.bank)
    finally:
        stop.set()
    np.testing.assert_array_equal(got, whole.predict(new[BANK + SHOP]))


def test_rows_that_a_party_lacks_may_be_kept_for_ones_own_objective(parties):
    def squared(labels, margins):
        return margins - labels.to_numpy(), np.ones(len(margins))

    frame = people()
    rows = frame[:2:-1]
    shop = stave.Dataset(pa.Table.from_pandas(rows[SHOP], preserve_index=False), id=rows.index)
    with pytest.raises(stave.InputError, match="set the option unmatched"):
        parties.train(SMALL, at_bank(frame), shop, objective=squared)
    assert isinstance(parties.listener.exception(), stave.StaveError)
    options = SMALL | {"unmatched": "missing"}
    parts = parties.train(options, at_bank(frame), shop, objective=squared)
    frame.loc[:2, SHOP] = np.nan
    assert_merges_to(parts, stave.train(CPU | SMALL, joined(frame), objective=squared))


@pytest.mark.parametrize("rounds", [0, 3])
def test_arrays_without_ids_go_by_position_and_the_holder_may_stop_early(parties, rounds):
    frame = people()
    x, options = frame[["age", "spend"]].to_numpy(), SMALL | {"rounds": rounds}
    stop = {"callbacks": [lambda now: now.round == 2]}
    parts = parties.train(options, stave.Dataset(x[:, :1], frame.y), x[:, 1:], **stop)
    assert_merges_to(parts, stave.train(CPU | options, stave.Dataset(x, frame.y), **stop))


@pytest.mark.parametrize("kind", ["dense", "sparse", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_arrays_are_matched_by_id(parties, kind):
    frame = people().fillna({"spend": 0})
    x = frame[["age", "spend"]].to_numpy()
    convert = {"dense": np.array, "sparse": scipy.sparse.csr_matrix}.get(kind)
    shuffled = (convert or pytest.importorskip("cupy").asarray)(x[:0:-1, 1:].copy())
    device = {"device": "cuda"} if kind == "gpu" else CPU
    parties.listen(stave.train, device | parties.shop, stave.Dataset(shuffled, id=range(39, 0, -1)))
    bank = stave.train(CPU | SMALL | parties.bank, stave.Dataset(x[:, :1], frame.y, id=range(40)))
    whole = stave.train(CPU | SMALL, stave.Dataset(x[1:], frame.y[1:]))
    assert_merges_to([bank, parties.listener.result()], whole)


def test_a_feature_party_in_python_trains_with_the_command_line(parties, tmp_path):
    frame, new, seen = people(), people(1, 20), []
    for name, rows in ("train.csv", frame), ("valid.csv", new):
        rows[["y", *BANK]].to_csv(tmp_path / name, index_label="id")
    keywords = {"valid": [at_shop(new)], "callbacks": [lambda now: seen.append(now.round)]}
    parties.listen(stave.train, CPU | parties.shop, at_shop(frame), **keywords)
    options = CPU | SMALL | parties.bank | {"data": "train.csv", "valid": "valid.csv", "id": "id"}
    options |= {"label": "y", "model": "bank.json", "checkpoint": "saved"}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    line = [PROGRAM, "train", *words]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "keeps no checkpoint" in result.stderr
    parts = [stave.Model.load(tmp_path / "bank.json"), parties.listener.result()]
    expected = stave.train(CPU | SMALL, joined(frame)).predict(new[BANK + SHOP])
    np.testing.assert_array_equal(stave.Model.merge(parts).predict(new[BANK + SHOP]), expected)
    assert seen == [1, 2]


def test_the_holder_chooses_the_key_and_its_own_trees(parties):
    frame = people(rows=20)
    options = SMALL | {"key_bits": 3072, "own_trees": 2}
    merged = stave.Model.merge(parties.train(options, at_bank(frame), at_shop(frame)))
    assert "3072-bit key" in parties.log.text
    alone = stave.train(CPU | SMALL, stave.Dataset(frame[BANK], frame.y))
    np.testing.assert_array_equal(merged.predict(frame[BANK + SHOP]), alone.predict(frame[BANK]))


def test_rows_are_never_paired_by_position_once_ids_are_given(parties, tmp_path):
    frame = people(rows=20)
    bank, shop = at_bank(frame), at_shop(frame)
    frame[BANK].to_csv(tmp_path / "bank.csv", index=False)
    for own, other, valid, words in (
        (bank, frame[SHOP], [], "every party needs --id"),
        (bank, shop, [stave.Dataset(frame[BANK], frame.y)], "give its Dataset an id"),
        (stave.Dataset(tmp_path / "bank.csv", id=frame.index), shop, [], "use the option id"),
        (stave.Dataset(frame[BANK], frame.y), frame[SHOP][1:], [], "has 20 rows, but"),
    ):
        with pytest.raises(stave.InputError, match=words):
            parties.train(SMALL, own, other, valid=valid)
        assert isinstance(parties.listener.exception(), stave.StaveError)


def test_a_party_gets_no_part_of_a_training_that_was_broken_off(parties):
    frame = people(rows=20)
    with pytest.raises(ZeroDivisionError):
        parties.train(SMALL, at_bank(frame), at_shop(frame), callbacks=[lambda _: 1 / 0])
    assert isinstance(parties.listener.exception(), stave.StaveError)
    with pytest.raises(stave.StaveError):
        parties.train(SMALL, at_bank(frame), at_shop(frame), {"callbacks": [lambda _: True]})
    assert "only the label holder's" in str(parties.listener.exception())


@pytest.mark.parametrize("failing", ["bank", "shop"])
def test_parties_resume_to_the_same_model_after_either_fails(parties, tmp_path, failing):
    frame, seen = people(rows=20), []
    bank, shop = at_bank(frame), at_shop(frame)
    options = SMALL | {"rounds": 5, "checkpoint": tmp_path / "bank.saved", "checkpoint_every": 2}
    options |= {"resume": True}
    parties.shop |= {"checkpoint": tmp_path / "shop.saved", "resume": True}
    fails = {failing: {"callbacks": [lambda now: now.round == 3 and 1 / 0]}}
    with pytest.raises(ZeroDivisionError if failing == "bank" else stave.StaveError):
        parties.train(options, bank, shop, fails.get("shop"), **fails.get("bank", {}))
    assert parties.listener.exception()

    whole = stave.train(CPU | SMALL | {"rounds": 5}, joined(frame))
    watches = {"callbacks": [lambda now: seen.append(now.round)]}

    def takes_model(now):
        assert now.model.rounds == now.round

    for _ in range(2):  # the second time, no round is left
        parts = parties.train(options, bank, shop, watches, callbacks=[takes_model])
        assert_merges_to(parts, whole)
        assert seen == [3, 4, 5]


def test_a_holder_that_forgets_to_resume_keeps_its_checkpoint_in_place(parties, tmp_path):
    frame, saved = people(rows=20), tmp_path / "bank.saved"
    options, tables = SMALL | {"checkpoint": saved}, (at_bank(frame), at_shop(frame))
    parties.shop |= {"checkpoint": tmp_path / "shop.saved", "resume": True}
    parties.train(options, *tables)
    before = saved.read_bytes()
    with pytest.raises(stave.StaveError):
        parties.train(options, *tables)
    assert parties.listener.exception() and saved.read_bytes() == before


def test_a_training_of_no_rounds_may_have_checkpoints(parties, tmp_path):
    frame, options = people(rows=20), SMALL | {"rounds": 0}
    parties.shop |= {"checkpoint": tmp_path / "shop.saved"}
    parts = parties.train(options | {"checkpoint": tmp_path / "b"}, at_bank(frame), at_shop(frame))
    assert_merges_to(parts, stave.train(CPU | options, joined(frame)))
