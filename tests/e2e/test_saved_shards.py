"""Shards that a release saved still load, and train the trees that the release trained on them.

classes-*.shard are two ranks' shards of 300 rows. They have class labels that are words, weights,
missing values, categories of words and of numbers, and a column of more than 255 bins.
queries-0.shard is one rank's shard of a sparse table with queries and starting margins.
shard-2/cohort.shard has 2-bit variants, a column of ages and the rows' IDs, and no labels.
"""

import json

import pytest

from helpers import ROOT, Output, run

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


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_shard_of_version_2_trains_a_saved_model_of_variants(stave, device):
    folder = SAVED.with_name("shard-2")
    labels = {"label_file": folder / "times.csv", "id": "IID", "label": "time", "event": "died"}
    options = {"objective": "survival:cox", "rounds": 2, "max_depth": 2, "device": device}
    model = stave.train(None, load_shard=folder / "cohort.shard", **labels, **options).model
    saved = Output(folder / "cox.json", {}, "")
    for key in ("objective", "names", "variants", "trees"):
        assert model[key] == saved.model[key], key
    scores = stave.folder / "scores.csv"
    tables = ["--data", "cohort.bed", "--data", "ages.csv", "--id", "IID", "--device", device]
    assert not run(
        "predict", *tables, "--model", "cox.json", "--out", scores, cwd=folder
    ).returncode
    assert scores.read_bytes() == (folder / "scores.csv").read_bytes()
