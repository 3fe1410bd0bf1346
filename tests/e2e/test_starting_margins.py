"""A model that was trained with starting margins says so wherever they are absent."""

import json

import pytest

from helpers import run
from peer_models import convert

WARNING = "warning: the model was trained with a starting margin for each row"
EXACT = {"label": "y", "rounds": 1, "learning_rate": 1, "l2": 0}
USES = {
    "predict": "predict --model {} --out p.csv",
    "eval": "eval --label y --model {}",
    "refit": "refit --label y --model {} --out next.json",
    "continue": "train --label y --init-model {} --model next.json --rounds 1",
}


@pytest.fixture
def model(stave):
    (stave.folder / "t.csv").write_text("x,y\n" + "0,101\n1,105\n" * 20)
    (stave.folder / "margins.txt").write_text("100\n" * 40)
    return stave.train("t.csv", margin_file="margins.txt", **EXACT)


def stderr_of(stave, use, model, *more, ranks=None):
    words = USES[use].format(model.path.name).split()
    result = run(*words, "--data=t.csv", "--device=cpu", *more, ranks=ranks, cwd=stave.folder)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("use", USES)
def test_rows_without_margins_are_warned_of_once(stave, model, use):
    assert stderr_of(stave, use, model, ranks=2).count(WARNING) == 1
    assert "warning" not in stderr_of(stave, use, model, "--margin-file=margins.txt")


@pytest.mark.parametrize("use", ["refit", "continue"])
def test_margins_that_come_later_are_recorded_too(stave, model, use):
    plain = stave.train("t.csv", **EXACT)
    assert plain.model["version"] == 1 and "trained_with_margins" not in plain.model
    stderr_of(stave, use, plain, "--margin-file=margins.txt")
    assert json.loads((stave.folder / "next.json").read_text())["trained_with_margins"]


def test_a_validation_set_without_margins_is_warned_of(stave, model):
    (stave.folder / "valid.csv").write_text("x,y\n0,101\n")
    assert "but valid.csv has none" in stderr_of(stave, "continue", model, "--valid=valid.csv")


def test_leaves_need_no_margins(stave, model):
    assert "warning" not in stave.predict("t.csv", model, output="leaf").stderr


@pytest.mark.parametrize(("to", "remedy"), [("xgboost", "base_margin"), ("lightgbm", "raw_score")])
def test_an_export_says_how_to_give_the_margins(model, to, remedy):
    said = convert(model, to).stderr
    assert WARNING in said and remedy in said
