"""Describing a model, using some of its rounds, and keeping some of its predictions."""

import json
import re

import numpy as np
import pytest

from helpers import error_of, run
from tables import BINARY, SOFTMAX, random_table, write_text

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture
def data(stave):
    return write_text(stave.folder / "t.csv", random_table(2, 900, 7, SOFTMAX))


def test_importances_are_the_totals_of_the_models_splits(stave, data):
    model = stave.train(data, label="y", objective=SOFTMAX, rounds=4)
    about = json.loads(run("inspect", "--model", model.path, "--format=json").stdout)
    nodes = {
        k: np.concatenate([t[k] for t in model.model["trees"]]) for k in ("column", "gain", "cover")
    }
    assert (about["rounds"], about["trees"], about["leaves"]) == (4, 12, sum(nodes["column"] < 0))
    for column in about["importances"]:
        own = nodes["column"] == column["column"]
        wanted = {"gain": nodes["gain"][own].sum(), "cover": nodes["cover"][own].sum()}
        assert {key: column[key] for key in wanted} == pytest.approx(wanted)
        assert (column["splits"], column["name"]) == (own.sum(), f"x{column['column']}")
    text = run("inspect", "--model", model.path).stdout
    assert re.findall(r'"(x\d)"', text) == [column["name"] for column in about["importances"]]


def test_a_tree_is_shown_whole_and_names_stay_text(stave):
    rows = "".join(f"{i % 2},{i % 2}\n" for i in range(9))
    (stave.folder / "t.csv").write_text('y,"a""];x[label=""\\N&lt;"\n' + rows)
    model = stave.train("t.csv", label="y", rounds=1)
    text = run("inspect", "--model", model.path, "--tree=0").stdout.splitlines()
    assert len(text) == 3 and "<= 0.5, yes 1, no 2" in text[0]
    graph = run("inspect", "--model", model.path, "--tree=0", "--format=dot").stdout
    assert re.sub(r'"(?:[^"\\]|\\.)*"', "", graph).count("label=") == 5
    assert "\\\\N&amp;lt;" in graph
    assert "the model has 1" in error_of(run("inspect", "--model", model.path, "--tree=1"), 2)


def test_a_range_of_rounds_gives_those_trees_margins(stave, data):
    model, short = (stave.train(data, label="y", objective=SOFTMAX, rounds=n) for n in (5, 2))
    assert stave.predict(data, model, rounds=2).bytes == stave.predict(data, short).bytes
    whole, first, rest = (
        stave.predict(data, model, output="margin", **how).numbers
        for how in ({}, {"rounds": 2}, {"first_round": 2})
    )
    np.testing.assert_allclose(first + rest - model.model["base_margin"], whole, atol=1e-12)
    refused = stave.attempt("predict", data=data, model=model.path, out="p.csv", rounds=6)
    assert "only 5 rounds" in error_of(refused, 2)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("ranks", "split"), [(None, None), (2, "rows"), (2, "columns")])
def test_where_keeps_the_passing_rows_in_order(stave, data, device, ranks, split):
    model = stave.train(data, label="y", objective=SOFTMAX, rounds=5)
    every = stave.predict(data, model).numbers
    kept = stave.predict(data, model, ranks, where="2 > 0.4", device=device, split=split)
    rows = np.flatnonzero(every[:, 2] > 0.4)
    assert kept.bytes.startswith(b"row,0,1,2\n") and 0 < len(rows) < len(every)
    np.testing.assert_array_equal(kept.numbers, np.column_stack([rows, every[rows]]))


def test_where_names_rows_by_their_ids_and_refuses_a_wrong_test(stave):
    (stave.folder / "t.csv").write_text(
        "k,y,x\n" + "".join(f"r{i},{i % 2},{i % 2}\n" for i in range(40))
    )
    model = stave.train("t.csv", label="y", id="k", objective=BINARY)
    lines = stave.predict("t.csv", model, id="k", where="prediction>=0.5").bytes.split()
    assert [line.split(b",")[0] for line in lines] == [b"k", *(b"r%d" % i for i in range(1, 40, 2))]
    assert stave.predict("t.csv", model, where="prediction>1").bytes == b"row,prediction\n"
    refused = stave.attempt("predict", data="t.csv", model=model.path, out="p.csv", where="p>1")
    assert 'such as "prediction"' in error_of(refused, 2)


@pytest.mark.parametrize(
    "job",
    [
        {"ranks": 3, "split": "columns"},
        {"ranks": 2, "split": "rows"},
        pytest.param({"device": "cuda"}, marks=pytest.mark.gpu),
        pytest.param(
            {"device": "cuda", "ranks": 2, "split": "columns", "comm": "nccl"},
            marks=pytest.mark.gpu,
            id="nccl",
        ),
    ],
)
def test_contributions_sum_to_the_margin_with_the_same_bytes_everywhere(stave, job):
    data = write_text(stave.folder / "t.csv", random_table(3, 1500, 30, SOFTMAX))
    model = stave.train(
        data, label="y", objective=SOFTMAX, rounds=2, max_depth=20, min_child_weight=0
    )
    alone = stave.predict(data, model, output="contrib")
    sums = alone.numbers.reshape(1500, 3, 31).sum(axis=2)
    np.testing.assert_allclose(
        sums, stave.predict(data, model, output="margin").numbers, atol=1e-12
    )
    assert stave.predict(data, model, output="contrib", **job).bytes == alone.bytes
