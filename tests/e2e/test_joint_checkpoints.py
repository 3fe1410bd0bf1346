"""Organisations resume a broken training, and end with the joined table's model."""

import json
import shutil
import signal
import threading

import pytest

from helpers import ROOT, error_of
from joint_training import SMALL, finish, merge, own_options, start, write_tables

FIXTURE = ROOT / "tests/fixtures/joint-checkpoint-1"
SHARES = {"bank": ["amount", "age"], "shop": ["spend", "visits", "town"]}
OPTIONS = SMALL | {"label": "amount", "rounds": 3, "max_depth": 2, "subsample": 0.9}
ROWS = 40


def saving(name):
    return {"checkpoint": f"{name}.saved", "resume": True}


def launch(organisations, options=OPTIONS, bank=(), shop=(), validated=False):
    holder = options | saving("bank") | {"checkpoint_every": 1} | dict(bank)
    return start(organisations, SHARES, holder, saving("shop") | dict(shop), validated)


def checkpoints(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.saved*")}


def saved_rounds(folder):
    """A checkpoint starts with a part of the model, which a NUL ends."""
    parts = [(folder / f"{name}.saved").read_bytes().split(b"\0")[0] for name in SHARES]
    return tuple(len(json.loads(part)["trees"]) for part in parts)


def interrupt(organisations, options, victim, how, moment, validated=False):
    """Signals a party while the relay holds a message. `moment` is its type, and which of those."""
    shop = organisations.listen(
        "shop", "train", "bank", **own_options("shop", validated, **saving("shop"))
    )
    seen, reached, signalled = [], threading.Event(), threading.Event()

    def hold(sender, kind, body):
        seen.append(kind)
        if (kind, seen.count(kind)) == moment:
            reached.set()
            signalled.wait()

    tap = organisations.tap(shop, "bank", hold)
    own = own_options("bank", validated, **options, **saving("bank"))
    parties = {"bank": organisations.connect("bank", "train", tap, **own), "shop": shop}
    try:
        parties["bank"].wait_until(reached.is_set)
        parties[victim].signal(0, how)
        if how == signal.SIGKILL:
            parties[victim].process.wait()
    finally:
        signalled.set()
    results = {name: party.finish() for name, party in parties.items()}
    assert all(result.returncode for result in results.values())
    assert not any((organisations.folder / f"{name}.json").exists() for name in SHARES)
    return results


@pytest.mark.parametrize(
    ("victim", "how", "moment", "every", "saved"),
    [
        ("shop", signal.SIGKILL, ("TREE", 3), 1, (2, 2)),
        ("bank", signal.SIGKILL, ("SAVED", 2), 1, (1, 2)),
        ("bank", signal.SIGKILL, ("SAVED", 1), 1, (0, 1)),
        ("bank", signal.SIGTERM, ("TREE", 2), 10, (2, 2)),
        ("shop", signal.SIGTERM, ("TREE", 2), 10, (0, 1)),
    ],
)
def test_training_resumes_after_a_signal_to_either_side(
    stave, organisations, victim, how, moment, every, saved
):
    joined = write_tables(stave.folder, SHARES, rows=ROWS)
    results = interrupt(organisations, OPTIONS | {"checkpoint_every": every}, victim, how, moment)
    assert how == signal.SIGKILL or "add --resume" in error_of(results[victim])
    assert saved_rounds(stave.folder) == saved
    bank_log, _ = finish(launch(organisations))
    assert f"resuming after round {saved[0]}" in bank_log
    assert merge(stave.folder, SHARES).bytes == stave.train(joined, id="id", **OPTIONS).bytes


def test_early_stopping_keeps_a_best_round_from_before_the_break(stave, organisations):
    options = OPTIONS | {"rounds": 9, "learning_rate": 1.7, "early_stopping": 2}
    joined = write_tables(stave.folder, SHARES, rows=ROWS)
    valid = write_tables(stave.folder, SHARES, "valid", seed=2, rows=30)
    expected = stave.train(joined, id="id", valid=valid, **options)
    best = len(expected.model["trees"])
    assert best < 7
    often = options | {"checkpoint_every": 1}
    interrupt(organisations, often, "bank", signal.SIGKILL, ("SAVED", best + 2), validated=True)
    assert saved_rounds(stave.folder) == (best + 1, best + 2)
    for _ in range(2):  # the second time, no round is left
        finish(launch(organisations, options, validated=True))
        assert merge(stave.folder, SHARES).bytes == expected.bytes


@pytest.fixture
def resumable(stave):
    """Both sides' tables and checkpoints after two rounds, in version 1 of the format."""
    shutil.copytree(FIXTURE, stave.folder, dirs_exist_ok=True)
    return stave.folder


def test_checkpoints_of_version_1_resume_on_other_ranks(stave, organisations, resumable):
    logs = finish(launch(organisations, shop={"ranks": 2}))
    assert all("resuming after round 2" in log for log in logs)
    assert merge(resumable, SHARES).bytes == stave.train("train.csv", id="id", **OPTIONS).bytes


def refusals(organisations, **changes):
    """Both sides' messages from a resumption that must fail and leave the checkpoints alone."""
    before = checkpoints(organisations.folder)
    results = [party.finish() for party in launch(organisations, **changes)]
    assert checkpoints(organisations.folder) == before
    assert not any((organisations.folder / f"{name}.json").exists() for name in SHARES)
    return [error_of(result) for result in results]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"shop": {"resume": None}}, "this party has no checkpoint"),
        ({"shop": {"checkpoint": "absent.saved"}}, "this party has no checkpoint"),
        ({"bank": {"resume": None}}, "the label holder starts at round 1"),
        ({"bank": {"checkpoint": "absent.saved"}}, "the label holder starts at round 1"),
    ],
)
def test_one_side_cannot_resume_alone(organisations, resumable, changes, words):
    bank, shop = refusals(organisations, **changes)
    assert "no checkpoint that fits" in bank and words in shop


def test_a_checkpoint_of_another_training_or_an_earlier_round_is_refused(organisations, resumable):
    new = {name: {"checkpoint": f"new-{name}.saved"} for name in SHARES}
    finish(launch(organisations, OPTIONS | {"rounds": 1}, **new))
    (resumable / "shop.json").rename(resumable / "part.saved")
    (resumable / "bank.json").unlink()
    bank, shop = refusals(organisations, shop=new["shop"])
    assert "no checkpoint that fits" in bank and "from another training" in shop
    assert "not a checkpoint" in refusals(organisations, shop={"checkpoint": "part.saved"})[1]
    shutil.copy(resumable / "new-shop.saved", resumable / "early.saved")
    finish(launch(organisations, OPTIONS | {"rounds": 2}, **new))
    for name in SHARES:
        (resumable / f"{name}.json").unlink()
    _, shop = refusals(organisations, bank=new["bank"], shop={"checkpoint": "early.saved"})
    assert "fewer rounds" in shop


def test_the_other_sides_checkpoint_is_refused(organisations, resumable):
    assert "another kind of checkpoint" in refusals(organisations, bank=saving("shop"))[0]
    assert "not a feature party's" in refusals(organisations, shop=saving("bank"))[1]


@pytest.mark.parametrize("side", [0, 1])
def test_a_changed_table_is_refused(organisations, resumable, side):
    """Doubling a column leaves every row in its bin, but moves the thresholds."""
    name = list(SHARES)[side]
    path = resumable / f"train-{name}.csv"
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    column = header.index(["age", "spend"][side])
    for row in rows:
        row[column] = str(2 * float(row[column]))
    path.write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
    assert f"{name}.saved: it was made with other data" in refusals(organisations)[side]
