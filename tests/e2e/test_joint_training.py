"""Organisations that train under encryption get the joined table's model, byte for byte."""

import json

import pytest

from joint_training import SMALL, finish, merge, start, write_tables

SHOP = ["spend", "refund", "age_again", "visits", "town", "same"]
AMOUNT = {"label": "amount"}
# The holder's columns other than features, and its options.
JOBS = {
    "regression": AMOUNT,
    "two classes, weights and sampling": {
        "label": "bought",
        "objective": "binary:logistic",
        "weight": "w",
        "min_child_weight": 0.1,
        "subsample": 0.8,
        "colsample": 0.8,
        "colsample_node": 0.6,
        "seed": 5,
    },
    "three classes": {"label": "grade", "objective": "multiclass", "rounds": 1},
    "leaf-wise, with counts and bounds": {
        **AMOUNT,
        "objective": "reg:absoluteerror",
        "grow": "leaf",
        "max_leaves": 5,
        "min_leaf_rows": 6,
        "path_smoothing": 2,
        "monotone": "age:+1",
    },
}


def assert_same_as_joined(stave, organisations, shares, options, party=None, holder=None):
    options = SMALL | options
    joined = write_tables(stave.folder, shares)
    finish(start(organisations, shares, options | (holder or {}), party))
    expected = stave.train(joined, id="id", weighted_cuts="no", **options)
    assert merge(stave.folder, shares).bytes == expected.bytes
    used = {column for tree in expected.model["trees"] for column in tree["column"]}
    return {expected.model["names"][column] for column in used - {-1}}


def shares_for(options, holder=("age",)):
    fields = [options[key] for key in ("label", "weight") if key in options]
    return {"bank": [*fields, *holder], "shop": SHOP}


@pytest.mark.parametrize("job", JOBS)
def test_the_merged_parts_are_the_joined_tables_model(stave, organisations, job):
    used = assert_same_as_joined(stave, organisations, shares_for(JOBS[job]), JOBS[job])
    assert used & set(SHOP)
    assert job != "regression" or used == {"age", "spend", "visits", "town"}


def test_three_parties_of_which_the_holder_has_no_features(stave, organisations):
    shares = {"bank": ["amount"], "shop": ["spend", "town"], "post": ["age", "refund", "visits"]}
    used = assert_same_as_joined(stave, organisations, shares, AMOUNT | {"colsample_level": 0.8})
    assert used >= {"spend", "age"}


@pytest.mark.parametrize(
    ("device", "comm"),
    [
        ("cpu", "mpi"),
        pytest.param("cuda", "mpi", marks=pytest.mark.gpu),
        pytest.param("cuda", "nccl", marks=pytest.mark.gpu),
    ],
)
def test_each_party_may_be_a_job_of_several_ranks(stave, organisations, device, comm):
    shares = shares_for(AMOUNT, holder=["age", "same"]) | {"shop": SHOP[:-1]}
    party, holder = ({"ranks": ranks, "device": device, "comm": comm} for ranks in (3, 2))
    assert_same_as_joined(stave, organisations, shares, AMOUNT, party, holder)


def test_a_key_of_3072_bits_gives_the_same_model(stave, organisations):
    options = AMOUNT | {"rounds": 1, "max_depth": 2}
    assert_same_as_joined(stave, organisations, shares_for(AMOUNT), options, {}, {"key_bits": 3072})


@pytest.mark.gpu
@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(("holder", "party"), [("cuda", "cuda"), ("cpu", "cuda"), ("cuda", "cpu")])
def test_parties_may_mix_gpus_and_cpus(stave, organisations, job, holder, party):
    devices = [{"device": party}, {"device": holder}]
    assert_same_as_joined(stave, organisations, shares_for(JOBS[job]), JOBS[job], *devices)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_validation_and_early_stopping_follow_the_joined_table(stave, organisations, device):
    shares = shares_for(AMOUNT)
    options = SMALL | AMOUNT | {"rounds": 9, "learning_rate": 1.6, "early_stopping": 1}
    options |= {"max_depth": None, "max_leaves": 4, "grow": "leaf"}
    joined = write_tables(stave.folder, shares)
    valid = write_tables(stave.folder, shares, "valid", seed=2, rows=50)
    own = options | {"report": "report.json", "device": device}
    finish(start(organisations, shares, own, {"device": device}, validated=True))
    expected = stave.train(joined, id="id", valid=valid, **options)
    assert 0 < len(expected.model["trees"]) < 8
    assert merge(stave.folder, shares).bytes == expected.bytes
    report = json.loads((stave.folder / "report.json").read_text())
    assert report["validation"][0]["metrics"] == expected.report["validation"][0]["metrics"]


def test_the_first_trees_may_use_only_the_holders_columns(stave, organisations):
    shares = shares_for(AMOUNT)
    write_tables(stave.folder, shares)
    finish(start(organisations, shares, SMALL | AMOUNT | {"own_trees": 1}))
    first, second = merge(stave.folder, shares).model["trees"]
    assert max(first["column"]) == 0 < max(second["column"])


@pytest.mark.parametrize(
    ("holder", "party", "failing", "words"),
    [
        ({"sampling": "goss"}, {}, 0, "--sampling goss cannot be used"),
        ({"interactions": "[age]"}, {}, 0, "--interactions cannot be used"),
        ({"objective": "quantile", "quantile": "0.1,0.9"}, {}, 0, "several quantiles cannot be"),
        ({"monotone": "spend:+1"}, {}, 0, "spend"),
        ({"save_shard": "bins"}, {}, 0, "shard"),
        ({}, {"monotone": "spend:+1"}, 1, "--monotone is chosen by the label holder"),
        ({}, {"rounds": 3}, 1, "--rounds is chosen by the label holder"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused_by_name(
    stave, organisations, holder, party, failing, words
):
    shares = shares_for(AMOUNT)
    write_tables(stave.folder, shares, rows=20)
    parties = start(organisations, shares, SMALL | AMOUNT | holder, party)
    assert all(each.finish().returncode for each in parties)
    assert words in parties[failing].log.split("error: ")[1]
    assert not [*stave.folder.glob("*.json")]
