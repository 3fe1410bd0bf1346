"""Files of options, as LightGBM's and XGBoost's users keep them."""

import json

import pytest

from helpers import error_of, peer, run
from tables import BINARY, random_table, write_text

LIGHTGBM = """\ufeff# for the weekly model
task = train
boosting_type = gbdt
objective = binary   # two classes
metric = binary_logloss, auc
is_training_metric = true
data = t.csv
valid_data = t.csv, t.csv
header = true
label_column = name:y
ignore_column =
num_trees = 99
num_leaves = 20
bagging_freq = 2
bagging_fraction = 0.8
tree_learner = serial
num_machines = 1
output_model = "m #1.json"
verbosity = -1
"""


@pytest.fixture
def data(stave):
    return write_text(stave.folder / "t.csv", random_table(1, 300, 4, BINARY))


def train_with(stave, text, *words):
    (stave.folder / "options").write_bytes(text if isinstance(text, bytes) else text.encode())
    return run("train", "--config", "options", "--device", "cpu", *words, cwd=stave.folder)


def test_lightgbms_file_is_read_and_the_command_line_wins(stave, data):
    words = ["--rounds", 3, "--max-leaves", 6, "--report", "r.json"]
    result = train_with(stave, LIGHTGBM.replace("\n", "\r\n"), *words)
    assert (result.returncode, result.stderr) == (0, "")
    options = {"grow": "leaf", "max_leaves": 6, "subsample": 0.8, "subsample_every": 2}
    plain = stave.train(data, label="y", objective=BINARY, rounds=3, **options)
    assert (stave.folder / "m #1.json").read_bytes() == plain.bytes
    report = json.loads((stave.folder / "r.json").read_text())
    assert list(report["metrics"]) == ["logloss", "auc"]
    assert [valid["metrics"] for valid in report["validation"]] == [report["metrics"]] * 2


def test_json_lists_and_objects_are_read_as_they_would_be_typed(stave, data):
    settings = {
        "objective": BINARY,
        "n_estimators": 3,
        "alpha": 0.5,
        "eval_metric": ["error", "auc"],
        "monotone_constraints": {"x0": 1, "x1": -1},
        "interaction_constraints": [["x0", "x1"], ["x2", "x3"]],
        "seed": 2**63 - 1,
    }
    words = ["--data", data, "--label", "y", "--model", "m.json"]
    assert " error 0." in train_with(stave, json.dumps(settings, indent=1), *words).stderr
    options = {"monotone": "x0:+1,x1:-1", "interactions": "[x0,x1],[x2,x3]", "seed": 2**63 - 1}
    plain = stave.train(data, label="y", objective=BINARY, rounds=3, l1=0.5, **options)
    assert (stave.folder / "m.json").read_bytes() == plain.bytes


def test_the_parameters_of_the_peers_own_estimators_are_accepted(stave, data):
    for estimator in (peer("xgboost").XGBClassifier, peer("lightgbm").LGBMClassifier):
        text = json.dumps(estimator(n_estimators=2, n_jobs=-1).get_params())
        result = train_with(stave, text, "--data", data, "--label", "y", "--model", "m.json")
        assert "wrote m.json: 2 trees" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("eta = 0.1\n\nnum_leafs = 3\n", "options line 3: unknown option --num_leafs; did you"),
        ("eta = 0.1\reta = 0,2\r", "options line 2: --learning-rate is given twice"),
        ("# a\nmax_depth: 3\n", 'line 2: expected key = value, not "max_depth: 3"'),
        ('label = "y\n', "line 1: quotes must go round the whole value"),
        ("task = predict\n", "the command is stave train"),
        ("config = other\n", "cannot name another"),
        ('{"eta": 0.1,\n"booster": "dart"}', "line 2: --booster dart is not supported"),
        ('{"eta": 0.1\n"l2": 1}', "line 2: bad JSON"),
        ('{"metric": ["auc",\n\n oops]}', "line 3: bad JSON"),
        ("{'eta': 0.1}", "line 1: bad JSON"),
        ('{"eta": 0.1}\n{"l2": 1}', "line 2: bad JSON: text follows"),
        ("eta = 0.1\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_mistake_is_named_with_its_line(stave, text, message):
    assert message in error_of(train_with(stave, text, "--data", "t.csv", "--model", "m.json"), 2)
