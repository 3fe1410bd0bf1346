"""Merging, inspecting and refusing the parts of a model that organisations trained together."""

import json

import pytest

from helpers import ROOT, error_of, run
from model_parts import write_parts

FIXTURES = ROOT / "tests/fixtures"
WHOLE = FIXTURES / "model-version-1.json"
HOLDER = FIXTURES / "model-part-version-1-holder.json"
FEATURE_PARTY = FIXTURES / "model-part-version-1-feature-party.json"


def convert(out, *parts, to="stave"):
    return run("convert", *(f"--model={part}" for part in parts), "--to", to, "--out", out)


@pytest.mark.parametrize("parts", [(HOLDER, FEATURE_PARTY), (FEATURE_PARTY, HOLDER)])
def test_parts_of_version_1_merge_in_any_order(tmp_path, parts):
    assert convert(tmp_path / "merged.json", *parts).returncode == 0
    merged = json.loads((tmp_path / "merged.json").read_text())
    assert merged == json.loads(WHOLE.read_text()) | {"dropped": [], "checksum": merged["checksum"]}


def test_merging_needs_all_the_parts_of_one_training(tmp_path):
    out, paths = tmp_path / "merged.json", [tmp_path / "bank.json", tmp_path / "shop.json"]
    bank, shop = write_parts(json.loads(WHOLE.read_text()), [2, 3], paths, tag="07" * 16)
    assert "feature party 1 of 1 is missing" in error_of(convert(out, bank))
    assert "label holder's part is missing" in error_of(convert(out, shop, to="xgboost"))
    assert "different trainings" in error_of(convert(out, bank, FEATURE_PARTY))
    assert "is not a part" in error_of(convert(out, bank, WHOLE))
    assert "the same file" in error_of(convert(shop, bank, shop), 2)
    assert not out.exists()


@pytest.mark.parametrize("part", [HOLDER, FEATURE_PARTY])
def test_a_part_is_refused_where_a_whole_model_is_needed(stave, part):
    (stave.folder / "t.csv").write_text("age,y\n1,no\n2,yes\n")
    for command, options in {
        "predict": {"model": part, "out": "p.csv"},
        "eval": {"model": part, "label": "y"},
        "refit": {"model": part, "label": "y", "out": "m.json"},
        "train": {"init_model": part, "label": "y", "model": "m.json"},
    }.items():
        message = error_of(stave.attempt(command, data="t.csv", **options))
        assert "part of a model trained between organisations" in message


def test_inspect_shows_what_each_part_has():
    held = run("inspect", "--model", HOLDER, "--tree", 0).stdout
    assert "2: a column of feature party 1, its split 0, yes 3, no 4" in held
    assert '0: "age" <= 1.5' in held
    own = run("inspect", "--model", FEATURE_PARTY, "--tree", 3).stdout
    assert own.splitlines()[1] == 'split 1: "zone" not in {7}, missing yes, depth 1'
    summaries = [
        json.loads(run("inspect", "--model", part, "--format", "json").stdout)
        for part in (HOLDER, FEATURE_PARTY)
    ]
    assert [[c["splits"] for c in s["importances"]] for s in summaries] == [[1], [2, 1, 1]]
    assert [s["part"]["holder"] for s in summaries] == [True, False]
    assert "party 1    3 columns, 4 splits" in run("inspect", "--model", HOLDER).stdout
