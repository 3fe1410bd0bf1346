"""Shards that a release saved still load, and train the trees that the release trained on them.

classes-*.shard are two ranks' shards of 300 rows. They have class labels that are words, weights,
missing values, categories of words and of numbers, and a column of more than 255 bins.
queries-0.shard is one rank's shard of a sparse table with queries and starting margins.
"""

import json

import pytest

from helpers import ROOT

SAVED = ROOT / "tests/fixtures/shard-1"
JOBS = {
    "classes": {"ranks": 2, "objective": "multiclass"},
    "queries": {"objective": "rank:ndcg", "min_child_weight": 0},
}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", JOBS)
def test_a_shard_of_version_1_trains_the_same_trees(stave, name, device):
    shards = SAVED / f"{name}-{{rank}}.shard"
    options = {"rounds": 2, "max_depth": 3, "device": device, **JOBS[name]}
    model = stave.train(None, load_shard=shards, **options).model
    expected = json.loads((SAVED / f"{name}.json").read_text())
    for key in ("base_margin", "classes", "columns", "names", "categories", "trees"):
        assert model[key] == expected[key], key
