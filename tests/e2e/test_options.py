"""Each option takes effect or is refused by name, and is in the help and the reference page."""

import re

import pytest

from helpers import ROOT, error_of, run
from tables import BINARY, REGRESSION, SOFTMAX, random_table, write_text

TRAINING_CHANGES = {
    "objective": BINARY,
    "rounds": 4,
    "learning-rate": 0.2,
    "max-depth": 3,
    "max-bins": 16,
    "l2": 5,
    "l1": 2,
    "alpha": 2,
    "min-child-weight": 20,
    "min-gain": 1,
    "seed": 1,
}

COMMANDS = [
    "train",
    "cv",
    "predict",
    "eval",
    "refit",
    "convert",
    "inspect",
    "plan",
    "identity",
    "serve",
]


@pytest.fixture
def data(stave):
    return write_text(stave.folder / "t.csv", random_table(1, 500, 6, BINARY, weights=True))


def options_in(text):
    return set(re.findall(r"^  --([a-z0-9-]+)", text, re.MULTILINE))


def test_each_training_option_changes_the_model(stave, data):
    section = run("train", "--help", "all").stdout.split("Training:")[1].split("\n\n")[0]
    same_model, in_test_cuts = {"histogram-memory", "two-bit"}, {"weighted-cuts", "rare-values"}
    assert options_in(section) == {*TRAINING_CHANGES, *same_model, *in_test_cuts}
    base = {"label": "y", "weight": "w", "rounds": 3}
    reference = stave.train(data, **base).model["trees"]
    for name, value in {**TRAINING_CHANGES, "weight": None, "ignore": "x0"}.items():
        assert stave.train(data, **{**base, name: value}).model["trees"] != reference, name


def test_the_defaults_are_those_documented(stave, data):
    spelt_out = {"objective": REGRESSION, "rounds": 100, "learning_rate": 0.1, "max_depth": 6}
    spelt_out |= {
        "max_bins": 256,
        "l2": 1,
        "l1": 0,
        "min_child_weight": 1,
        "min_gain": 0,
        "seed": 0,
    }
    assert stave.train(data, label="y").bytes == stave.train(data, label="y", **spelt_out).bytes


@pytest.mark.parametrize(
    "words",
    [
        "--objective=binary:logistic --n_estimators=3 --eta=.5 --lambda=2 --reg_alpha=1 --gamma=0.5"
        " --max_bin=31 --nthread=1",
        "--objective Binary --num_iterations 3.0 --shrinkage_rate 5e-1 --lambda_l2 +2 --lambda_l1 1"
        " --min_gain_to_split 0.5 --max-bin 31 --num_threads 2",
    ],
)
def test_xgboosts_and_lightgbms_spellings_give_the_same_model(stave, data, words):
    options = {"rounds": 3, "learning_rate": 0.5, "l2": 2, "l1": 1, "min_gain": 0.5, "max_bins": 31}
    reference = stave.train(data, label="y", objective=BINARY, **options)
    line = f"train --data t.csv --label y --model m.json --device CPU {words}"
    assert run(*line.split(), cwd=stave.folder).returncode == 0
    assert (stave.folder / "m.json").read_bytes() == reference.bytes


@pytest.mark.parametrize(
    ("objective", "spellings"),
    [(REGRESSION, "regression l2 MSE"), (SOFTMAX, "multiclass softmax multi:softmax")],
)
def test_other_spellings_of_objectives_give_the_same_model(stave, data, objective, spellings):
    reference = stave.train(data, label="y", rounds=1, objective=objective)
    for spelling in spellings.split():
        assert stave.train(data, label="y", rounds=1, objective=spelling).bytes == reference.bytes


def test_no_rounds_give_a_model_of_the_base_margin(stave, data):
    trained = stave.train(data, label="y", rounds=0)
    assert trained.model["trees"] == []
    assert set(stave.predict(data, trained, 2, split="columns").numbers[:, 0]) == {0.5}


TRAIN = "train --data t.csv --label y --model m.json "
PREDICT = "predict --data t.csv --model m.json --out p.csv "


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "a command is needed"),
        (
            "trian --data t.csv",
            'cv, predict, eval, refit, convert, inspect, plan, identity or serve, not "trian"',
        ),
        ("train --label y --model m.json", "needs --data"),
        ("train --data t.csv --label y", "needs --model"),
        ("predict --data t.csv --model m.json", "needs --out"),
        (TRAIN + "--max-dpeth 3", "did you mean --max-depth?"),
        (TRAIN + "--reprot r.json", "did you mean --report?"),
        (TRAIN + "--objective binary:logisitc", "did you mean binary:logistic?"),
        (TRAIN + "--objective cauchy", 'survival:cox or survival:aft, not "cauchy"'),
        (TRAIN + "--max-bins 1", 'from 2 to 65536, not "1"'),
        (TRAIN + "--rounds 2.5", "--rounds must be a whole number"),
        (TRAIN + "--learning-rate 0,1", 'above 0, not "0,1"'),
        (TRAIN + "--l2 -1", "--l2 must be a number, 0 or more"),
        (TRAIN + "--rounds", "--rounds needs a value"),
        (TRAIN + "--weight --rounds 3", "--weight needs a value"),
        (TRAIN + "--quiet=no", "--quiet takes no value"),
        (TRAIN + "--report=", "--report is given an empty path"),
        (TRAIN + "--rounds 3 --n_estimators 4", '--rounds is given twice, as "3" and "4"'),
        (TRAIN + "--ignore x1 x2", 'unexpected "x2"'),
        (TRAIN + "--booster dart", "--booster dart is not supported"),
        (TRAIN + "--quantile 0.9", "--quantile has no effect unless"),
        (TRAIN + "--early-stopping 5", "without a validation set"),
        (TRAIN + "--metric acu", "did you mean auc?"),
        (TRAIN + "--eval-at 3", "--eval-at has no effect"),
        (TRAIN + "--group q", "--group has no effect without a ranking"),
        (TRAIN + "--valid a --valid b --valid-weight-file w", "once for each --valid"),
        (TRAIN + "--margin-file m --valid a", "--valid-margin-file must be given"),
        (TRAIN + "--refit-decay 0.5", "--refit-decay has no effect on stave train"),
        ("refit --data t.csv --label y --model m.json", "needs --out"),
        (TRAIN + "--split rows", "--split has no effect on stave train"),
        (TRAIN + "--report r-{rank}.json", "cannot have {rank}"),
        (PREDICT + "--eta 0.3", "--learning-rate has no effect on stave predict"),
        (PREDICT + "--output all", "--output must be"),
    ],
)
def test_a_wrong_call_is_named_and_exits_with_2(tmp_path, line, message):
    result = run(*line.split(), cwd=tmp_path)
    assert message in error_of(result, 2)
    assert not result.stdout and not list(tmp_path.iterdir())


def test_a_wrong_call_on_all_ranks_or_on_one_is_shown_once(stave, data):
    assert "--rounds?" in stave.refuse_training(data, 3, status=2, label="y", ronuds=3)
    message = stave.refuse_training(data, [[], ["--ronuds", 3]], status=2, label="y")
    assert "rank 1" in message and "--rounds?" in message


def test_ranks_that_differ_on_their_validation_sets_are_refused(stave, data):
    message = stave.refuse_training(data, [[], ["--valid", data]], status=2, label="y")
    assert "--valid, but it is 0 on rank 0 and 1 on rank 1" in message


def test_help_has_examples_and_only_the_commands_own_options():
    words = ("", "train", "predict", "eval", "refit")
    pages = {word: run(*word.split(), "--help", "all") for word in words}
    for page in pages.values():
        assert page.returncode == 0 and "Examples:" in page.stdout and "mpirun -np" in page.stdout
        assert max(map(len, page.stdout.splitlines())) <= 80
    whole, train, predict, evaluate, refit = (options_in(page.stdout) for page in pages.values())
    assert whole > train | predict | evaluate | refit
    assert "metric" in evaluate - refit and "refit-decay" in refit - train
    assert "max-depth" in train - predict and "output" in predict - train


@pytest.mark.parametrize("command", COMMANDS)
def test_short_help_has_an_example_and_the_common_options_and_points_to_the_rest(command):
    short, full = run(command, "--help").stdout, run(command, "--help", "all").stdout
    assert f"Examples:\n  stave {command} --" in short
    assert short.endswith(f"stave {command} --help all\n")
    assert len(short.splitlines()) <= 90 and max(map(len, short.splitlines())) <= 80
    assert options_in(short) <= options_in(full) and len(options_in(short)) <= 25
    usage = short.split("Usage:")[1].split("Examples:")[0]
    assert set(re.findall(r"--([a-z-]+)", usage)) <= options_in(short)


def test_the_programs_short_help_lists_the_commands():
    page = run("--help").stdout
    assert re.findall(r"^  (\w+)  +[A-Z]", page, re.MULTILINE) == COMMANDS
    assert page.endswith("stave --help all\n")


@pytest.mark.parametrize("command", ["", "train"])
def test_every_way_of_asking_for_all_options_gives_the_same_page(command):
    lines = [f"{command} --help=all", f"{command} -h all", f"help {command} all"]
    full = run(*command.split(), "--help", "all").stdout
    assert "cat-l2" in options_in(full)
    assert all(run(*line.split()).stdout == full for line in lines)


def test_the_full_help_has_every_option_of_the_reference_page():
    listed = re.findall(r"^\| `--([a-z0-9-]+)", run("--help=markdown").stdout, re.MULTILINE)
    assert options_in(run("--help", "all").stdout) == set(listed)


def test_version_is_the_projects():
    version = re.search(r"project\(Stave VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert run("--version").stdout == f"stave {version}\n"


def test_the_options_page_is_current():
    page = (ROOT / "docs/options.md").read_text()
    assert page == run("--help=markdown").stdout, "run: stave --help=markdown > docs/options.md"
