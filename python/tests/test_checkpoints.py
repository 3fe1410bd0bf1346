"""The options checkpoint, checkpoint_every and resume."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM

import stave

OPTIONS = {"device": "cpu", "rounds": 9, "subsample": 0.7, "max_depth": 3}
RESUME = {"checkpoint": "saved", "resume": True}


@pytest.fixture
def data(numbers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return stave.Dataset(*numbers)


class LightGBMsStopper:
    stopping_rounds = 2

    def __call__(self, env):
        pass


def squared(labels, margins):
    return margins - labels, np.ones(len(margins))


@pytest.mark.parametrize("kind", ["plain", "ranks", "binned", "objective", "init_model", "valid"])
def test_a_broken_off_training_resumes_from_its_last_save_to_the_same_model(data, kind):
    keywords = {
        "ranks": {"ranks": 2},
        "objective": {"objective": squared},
        "init_model": {"init_model": stave.train(OPTIONS | {"rounds": 4}, data)},
        "valid": {"valid": [data]},
    }.get(kind, {})
    before = 4 if kind == "init_model" else 0
    if kind == "binned":
        data = data.bin(OPTIONS | RESUME)
    options, seen = OPTIONS | RESUME | {"checkpoint_every": 2}, []
    fails = [lambda now: now.round == before + 5 and 1 / 0]
    with pytest.raises(ZeroDivisionError):
        stave.train(options, data, callbacks=fails, **keywords)
    whole = stave.train(OPTIONS, data, **keywords)
    for _ in range(2):  # the second time, no round is left
        watches = [lambda now: seen.append(now.round - before)]
        model = stave.train(options, data, callbacks=watches, **keywords)
        assert model.to_bytes() == whole.to_bytes() and seen == [5, 6, 7, 8, 9]


def test_a_callback_that_stops_training_loses_no_round(data):
    stave.train(OPTIONS | RESUME, data, callbacks=[lambda now: now.round == 3])
    assert stave.Model.load("saved").rounds == 3


@pytest.mark.parametrize("after_best", [-1, 1])
def test_the_option_early_stopping_remembers_its_best_round(data, numbers, after_best):
    x, y = numbers
    options = OPTIONS | {"rounds": 200, "early_stopping": 3}
    valid = [stave.Dataset(x, (y + y.mean()) / 2)]  # the trees soon overshoot these labels
    whole = stave.train(options, data, valid=valid)
    assert 2 < whole.rounds < 100
    stops = [lambda now: now.round == whole.rounds + after_best]
    stave.train(options | RESUME, data, valid=valid, callbacks=stops)
    for _ in range(2):
        resumed = stave.train(options | RESUME, data, valid=valid)
        assert resumed.to_bytes() == whole.to_bytes() and resumed.best_score == whole.best_score


def test_an_estimator_resumes(data, numbers):
    stave.StaveRegressor(n_estimators=4, device="cpu", **RESUME).fit(*numbers)
    resumed = stave.StaveRegressor(n_estimators=6, device="cpu", **RESUME).fit(*numbers)
    whole = stave.StaveRegressor(n_estimators=6, device="cpu").fit(*numbers)
    assert resumed.model_.to_bytes() == whole.model_.to_bytes()
    assert len(resumed.model_.history["train"]["rmse"]) == 2 and resumed.best_iteration == 5
    np.testing.assert_array_equal(resumed.predict(numbers[0]), whole.predict(numbers[0]))


@pytest.mark.parametrize("ranks", [None, 2])
def test_the_first_releases_checkpoint_goes_on_in_python_and_then_in_the_program(data, ranks):
    old = Path(__file__).parents[2] / "tests/fixtures/checkpoint-1-weighted"
    shutil.copy(old / "checkpoint", "saved")
    options = {"label": "y", "weight": "w", "max_bins": 6, "max_depth": 2, "device": "cpu"}
    stave.train(options | RESUME | {"rounds": 4}, old / "train.csv", ranks=ranks)
    line = [PROGRAM, "train", "--data", old / "train.csv", "--config", old / "options.conf"]
    line += ["--checkpoint=saved", "--resume", "--rounds=6", "--model=m.json", "--device=cpu"]
    log = subprocess.run(line, check=True, capture_output=True, text=True).stderr
    assert "resuming after round 4" in log
    assert Path("m.json").read_bytes() == (old / "model.json").read_bytes()


def test_without_resume_an_earlier_checkpoint_is_kept_under_another_name(data):
    stave.train(OPTIONS | {"checkpoint": "saved", "rounds": 1}, data)
    for rounds in (2, 3):
        with pytest.warns(stave.StaveWarning, match=f"is now .*saved.old-{rounds - 1}"):
            stave.train(OPTIONS | {"checkpoint": Path("saved"), "rounds": rounds}, data)
    names = ("saved.old-1", "saved.old-2", "saved")
    assert [stave.Model.load(name).rounds for name in names] == [1, 2, 3]


def test_a_file_that_is_no_checkpoint_is_left_alone(data):
    Path("t.csv").write_text(table := "x,y\n1,2\n3,4\n")
    with pytest.raises(stave.InputError, match="t.csv exists and is not a checkpoint"):
        stave.train(OPTIONS | {"label": "y", "checkpoint": "t.csv"}, "t.csv")
    assert Path("t.csv").read_text() == table


def test_printed_rounds_and_saved_models_are_numbered_on_after_a_resume(data, capsys):
    keywords = {
        "callbacks": [stave.callback.TrainingCheckPoint(".", interval=2)],
        "verbose_eval": 1,
    }
    for rounds in (4, 7):
        stave.train(OPTIONS | RESUME | {"rounds": rounds}, data, **keywords)
    assert [line[:3] for line in capsys.readouterr().out.splitlines()] == [
        f"[{n}]" for n in range(7)
    ]
    assert [stave.Model.load(f"model_{n}.json").rounds for n in (2, 4, 6)] == [3, 5, 7]


def test_other_data_or_options_are_refused_and_leave_the_checkpoint(data, numbers):
    stave.train(OPTIONS | RESUME, data)
    saved, (x, y) = Path("saved").read_bytes(), numbers
    for changes, rows in (({"l2": 3}, data), ({}, stave.Dataset(x, -y))):
        with pytest.raises(stave.InputError, match="cannot resume from .*saved"):
            stave.train(OPTIONS | RESUME | changes, rows)
    assert Path("saved").read_bytes() == saved


def test_a_path_that_cannot_be_written_fails_before_the_first_round(data):
    with pytest.raises(stave.StaveError, match="cannot write .*absent/saved"):
        stave.train(OPTIONS | {"checkpoint": "absent/saved"}, data, callbacks=[lambda _: 1 / 0])


@pytest.mark.parametrize(
    ("options", "callbacks", "words"),
    [
        ({"resume": True}, [], "resume has no effect without the option checkpoint"),
        ({"checkpoint_every": 5}, [], "checkpoint_every has no effect without"),
        ({"checkpoint": 3}, [], "must be the path of a file"),
        (RESUME | {"resume": "perhaps"}, [], "must be True or False"),
        (RESUME | {"checkpoint_every": 0}, [], "1 or more"),
        (RESUME | {"checkpoint_every": 2.5}, [], "1 or more"),
        (RESUME | {"learning_rate": [0.1] * 9}, [], "a schedule.* is not saved in a checkpoint"),
        (RESUME, [stave.early_stopping(2)], "early stopping is not saved"),
        (RESUME, [LightGBMsStopper()], "early stopping is not saved"),
    ],
)
def test_what_could_not_be_resumed_is_refused(data, options, callbacks, words):
    with pytest.raises(stave.InputError, match=words):
        stave.train(OPTIONS | options, data, valid=[data], callbacks=callbacks)
    assert not Path("saved").exists()


def test_cv_refuses_checkpoints(data):
    with pytest.raises(stave.InputError, match="cv saves no checkpoints"):
        stave.cv(OPTIONS | RESUME, data)
