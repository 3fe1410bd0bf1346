"""Parties get the predictions of the joined table, and are refused what does not fit together."""

import json

import numpy as np
import pytest

from helpers import Output, error_of, real_data, run
from parties import Parties, cut, read_rows, scramble, write_parties, write_rows
from tables import BINARY, SOFTMAX, cell, random_table

JOBS = [{}, pytest.param({"device": "cuda", "comm": "nccl"}, marks=pytest.mark.gpu, id="nccl")]
LEFT, RIGHT = ["x0", "x1", "x2"], ["x3", "x4", "kind"]


def made_rows(seed, objective=BINARY, count=600):
    """Has the columns id, y, w, q, x0 to x4 and kind."""
    table = random_table(seed, count, 5, objective, weights=True)
    table.w[::9] = 0
    rows = [["id", "y", "w", "q", "x0", "x1", "x2", "x3", "x4", "kind"]]
    for i, (y, w, x) in enumerate(zip(table.y, table.w, table.x, strict=True)):
        kind = f"k{(int(y) * 2 + i % 3) % 7}"
        rows.append([f"r{i}", cell(y), cell(w), str(i // 10), *map(cell, x), kind])
    return rows


def made_parties(folder, seed=1, stem="t", objective=BINARY, roles=("y",)):
    """Party 1 holds the labels, and party 0's rows are shuffled and fewer."""
    first, second = cut(made_rows(seed, objective), RIGHT, [*roles, *LEFT])
    return write_parties(folder, stem, [scramble(first, seed), second], 1)


@pytest.mark.parametrize("job", JOBS)
def test_shuffled_breast_data_predicts_as_the_joined_table_does(stave, job):
    first, second = (read_rows(real_data(f"breast_vertical/party-{r}.csv")) for r in range(2))
    data, joined = write_parties(stave.folder, "t", [first, scramble(second, 1)], 0)
    options = {"label": "y", "objective": BINARY, "rounds": 5 if job else 40, "max_depth": 4}
    parties = Parties(stave.folder, 2, **job)
    trained = parties.train(data, **options)
    assert "t-0.csv: 512 of its 569 rows matched" in trained.stderr
    assert trained.stderr.count("gradients travel in the clear") == 1
    whole = stave.train(joined, id="id", **options)
    assert trained.report["metrics"] == whole.report["metrics"]
    predictions = parties.predict(data, unmatched="drop")
    assert predictions.bytes == stave.predict(joined, whole, id="id").bytes
    bits = 2 * 4 * 512 * options["rounds"]
    assert predictions.bit_bytes * 8 == pytest.approx(bits, rel=0.1)
    assert predictions.report["transport"] == job.get("comm", "mpi")


@pytest.mark.parametrize("job", JOBS)
def test_three_parties_of_adult_predict_as_the_joined_table_does(stave, job):
    names = [f"c{c}" for c in range(14)]
    rows = [[str(i), *row] for i, row in enumerate(read_rows(real_data("adult/train.csv"))[:8000])]
    tables = cut([["id", *names, "y"], *rows], names[:5], [*names[5:9], "y"], names[9:])
    tables[0], tables[2] = scramble(tables[0], 1), scramble(tables[2], 2)
    data, joined = write_parties(stave.folder, "t", tables, 1)
    options = {"label": "y", "objective": BINARY, "rounds": 3 if job else 10, "max_depth": 5}
    parties = Parties(stave.folder, 3, **job)
    parties.train(data, **options)
    whole = stave.train(joined, id="id", **options)
    wanted = stave.predict(joined, whole, id="id")
    assert parties.predict(data, unmatched="drop").bytes == wanted.bytes
    run("convert", "--model=m-{rank}.json", "--to=stave", "--out=all.json", cwd=stave.folder)
    assert (stave.folder / "all.json").read_bytes() == whole.bytes


@pytest.mark.parametrize(
    "options",
    [
        {"objective": SOFTMAX, "subsample": 0.7, "colsample": 0.5, "colsample_node": 0.7},
        {"objective": "l1", "weight": "w", "monotone": "x0:+1,x3:-1", "max_leaves": 9},
        {"objective": "rank:ndcg", "group": "q", "interactions": "[x0,x3],[x1,kind,x2]"},
        {"objective": "poisson", "sampling": "goss", "ignore": "x1,x4", "categorical": "x2"},
    ],
)
def test_options_give_the_model_of_the_joined_table(stave, options):
    roles = ["y", *(options[role] for role in ("weight", "group") if role in options)]
    data, joined = made_parties(stave.folder, objective=SOFTMAX, roles=roles)
    valid, valid_joined = made_parties(stave.folder, 2, "v", SOFTMAX, roles)
    options = {"label": "y", "id": "id", "rounds": 30, "early_stopping": 2, **options}
    trained = Parties(stave.folder, 2).train(data, valid=valid, **options)
    whole = stave.train(joined, valid=valid_joined, **options)
    run("convert", "--model=m-{rank}.json", "--to=stave", "--out=all.json", cwd=stave.folder)
    assert (stave.folder / "all.json").read_bytes() == whole.bytes
    assert trained.report["validation"][0]["metrics"] == whole.report["validation"][0]["metrics"]
    assert stave.train(data, 2, valid=valid, **options).bytes == whole.bytes


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_each_party_may_have_its_own_arguments_and_the_holder_no_features(stave, device):
    tables = cut(made_rows(3, SOFTMAX), LEFT, RIGHT, ["y"])
    data, joined = write_parties(
        stave.folder, "t", [*map(scramble, tables, (1, 2), (1, 1)), tables[2]], 2
    )
    own = [["--device", device], ["--device", "cpu"], ["--device", device]]
    options = {"objective": SOFTMAX, "rounds": 4}
    Parties(stave.folder, [*own[:2], [*own[2], "--label", "y"]], device=None).train(data, **options)
    whole = stave.train(joined, id="id", label="y", **options)
    parties = Parties(stave.folder, own, device=None)
    for output in ("leaf", "margin"):
        wanted = stave.predict(joined, whole, id="id", output=output)
        assert parties.predict(data, output=output).bytes == wanted.bytes
    assert "--allow-contrib" in parties.refuse("predict", data=data, out="p.csv", output="contrib")
    totals = np.array(read_rows(parties.predict(data, output="contrib", allow_contrib=True).path))
    each = np.array(read_rows(stave.predict(joined, whole, id="id", output="contrib").path))
    assert list(totals[0, 1:5]) == ["0:party_0", "0:party_1", "0:party_2", "0:bias"]
    for party, columns in ((1, [1, 2, 3]), (2, [4, 5, 6]), (3, []), (4, [7])):
        wanted = each[1:, columns].astype(float).sum(axis=1)
        np.testing.assert_allclose(totals[1:, party].astype(float), wanted, atol=1e-12)


def test_an_absent_id_is_an_error_with_the_count_or_is_scored_as_missing(stave):
    data, joined = made_parties(stave.folder)
    parties, options = Parties(stave.folder, 2), {"label": "y", "objective": BINARY, "rounds": 5}
    parties.train(data, **options)
    assert "60 of 600 IDs are absent" in parties.refuse("predict", data=data, out="p.csv")
    assert not (stave.folder / "p.csv").exists()
    first, second = (read_rows(stave.folder / f"t-{rank}.csv") for rank in range(2))
    known = {row[0] for row in first}
    first += [[row[0], "", "", ""] for row in second if row[0] not in known]
    _, filled = write_parties(stave.folder, "filled", [first, second], 1)
    whole = stave.train(joined, id="id", **options)
    wanted = stave.predict(filled, whole, id="id")
    scored = parties.predict(data, unmatched="missing")
    assert scored.bytes == wanted.bytes
    assert "t-1.csv: 540 of its 600 rows matched" in scored.stderr
    scores = parties.attempt("eval", data=data, label="y", metric="auc")
    alone = stave.attempt("eval", data=joined, label="y", metric="auc", model=whole.path)
    assert scores.stdout == alone.stdout != ""


def test_only_the_holder_has_leaves_and_inspect_shows_each_partys_share(stave):
    data, _ = made_parties(stave.folder)
    other = Parties(stave.folder, 2).train(data, label="y", objective=BINARY, rounds=5).model
    holder = json.loads((stave.folder / "m-1.json").read_text())
    assert not any(value for tree in other["trees"] for value in tree["value"])
    assert (other["classes"], other["base_margin"], holder["classes"]) == ([], [0], ["0", "1"])
    for part, own in ((other, range(3)), (holder, range(3, 6))):
        for tree in part["trees"]:
            assert all(
                c in own for c, t in zip(tree["column"], tree["threshold"], strict=True) if t
            )
    about = json.loads(run("inspect", "--model=m-0.json", "--format=json", cwd=stave.folder).stdout)
    assert {column["name"] for column in about["importances"]} <= set(RIGHT)
    assert sum(column["splits"] for column in about["importances"]) == about["parties"][0]["splits"]
    assert sum(party["share"] for party in about["parties"]) == pytest.approx(1)


def test_what_a_party_takes_on_trust_is_said(stave):
    first, second = cut(made_rows(1), RIGHT, ["y", *LEFT])
    data, _ = write_parties(stave.folder, "t", [first, second], 1)
    said = Parties(stave.folder, 2).train(data, id=None, label="y", ignore="id,x0", rounds=1).stderr
    assert said.count("so its rows are matched by their place") == 2
    assert 'rank 0 has no column "x0", and leaves 1 of 2 items' in said
    write_rows(stave.folder / "t-0.csv", [row[1:] for row in first])
    assert "t-0.csv has no --id column" in stave.train(data, 2, id="id", label="y", rounds=1).stderr


def test_parts_that_do_not_belong_are_refused(stave):
    data, joined = made_parties(stave.folder)
    parties, folder = Parties(stave.folder, 2), stave.folder
    parties.train(data, label="y", rounds=2)
    parties.train(data, label="y", rounds=2, l2=3, model="n-{rank}.json")
    swapped = Parties(folder, [["--model=m-1.json"], ["--model=m-0.json"]], model=None)
    request = {"data": data, "out": "p.csv", "unmatched": "drop"}
    assert "part of rank 1 of 2, but was given to rank 0" in swapped.refuse("predict", **request)
    (folder / "n-1.json").replace(folder / "m-1.json")
    assert "different training" in parties.refuse("predict", **request)
    merged = run("convert", "--model=m-{rank}.json", "--to=stave", "--out=all.json", cwd=folder)
    assert "different trainings" in error_of(merged)
    alone = stave.attempt("predict", data=joined, model="m-1.json", out="p.csv")
    assert "one party's part" in error_of(alone)
    whole = Output(stave.train(joined, id="id", label="y", rounds=1).path, {}, "")
    assert "a whole one" in parties.refuse("predict", model=whole.path, **request)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: [*rows, rows[1]], {}, "is a duplicate of that at t-0.csv line 2"),
        (lambda rows: [rows[0], *(["z" + r[0], *r[1:]] for r in rows[1:])], {}, "overlap is empty"),
        (
            lambda rows: [rows[0], *(["z" + r[0], *r[1:]] for r in rows[1:])],
            {"unmatched": "missing"},
            "overlap is empty",
        ),
        (lambda rows: [["id", "y", *rows[0][2:]], *rows[1:]], {}, "both have labels"),
        (list, {"model": "m.json"}, "put {rank} in --model"),
        (list, {"monotone": "x0:+1,x9:+1"}, 'no party has a column "x9"'),
        (list, {"id": None, "ignore": "id"}, "has 540 rows, but rank 1 has 600"),
    ],
)
def test_a_job_that_cannot_be_right_is_refused(stave, change, options, message):
    data, _ = made_parties(stave.folder)
    write_rows(stave.folder / "t-0.csv", change(read_rows(stave.folder / "t-0.csv")))
    assert message in Parties(stave.folder, 2).refuse("train", data=data, label="y", **options)
    assert not list(stave.folder.glob("m*"))
