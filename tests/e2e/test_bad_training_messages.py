"""A bad message ends a training with an error at each side, and loses nothing that was saved."""

import re
import shutil
import socket
import struct

import pytest

from helpers import error_of
from joint_training import finish, merge, own_options, start, write_tables
from organisations import VERSION, Organisations, frame, opening

SHARES = {"bank": ["amount"], "shop": ["spend", "town"]}
TRAINING = {"label": "amount", "max_depth": 2, "max_bins": 4, "rounds": 1}
ROWS = 14


@pytest.fixture(scope="module")
def first_round(tmp_path_factory):
    """A folder with the tables, and the checkpoints of one round."""
    folder = tmp_path_factory.mktemp("first_round")
    write_tables(folder, SHARES, rows=ROWS)
    write_tables(folder, SHARES, "valid", seed=2, rows=ROWS)
    with Organisations(folder) as organisations:
        holder, party = ({"checkpoint": f"{name}.saved"} for name in SHARES)
        finish(start(organisations, SHARES, TRAINING | holder, party, validated=True))
    return folder


def cut(kind, body):
    return frame(kind, body)[:-1], True


def oversized(kind, _):
    return frame(kind, size=1 << 60)


def shorter(kind, body):
    return frame(kind, body[:-1])


def longer(kind, body):
    return frame(kind, body + b"\0")


def twice(kind, body):
    return frame(kind, body) * 2


def as_type(other):
    return lambda _, body: frame(other, body)


def with_bytes(at, new):
    """Overwrites part of the body. A negative `at` counts from its end."""
    return lambda kind, body: frame(kind, body[:at] + new + body[at:][len(new) :])


def with_number(at, layout, value):
    return with_bytes(at, struct.pack("<" + layout, value))


def with_a_short_key(kind, body):
    return frame(kind, body[:104] + struct.pack("<q", 256) + body[112:368])


# The first message of a type is replaced, and its receiver's error must have these words.
CASES = [
    ("BINNING", with_number(0, "q", 1 << 40), "out of range"),
    ("COLUMNS", with_number(0, "q", -1), "out of range"),
    ("START", with_number(24, "q", 0), "out of range"),
    ("START", with_a_short_key, "has 1024 bits"),
    ("TREE", with_number(9, "q", 4000), "out of range"),
    ("TREE", as_type("WINNERS"), "out of turn"),
    ("GRADIENTS", cut, "in the middle of a message"),
    ("GRADIENTS", oversized, "too long"),
    ("GRADIENTS", shorter, "the encrypted gradients"),
    ("GRADIENTS", with_bytes(0, b"\xff" * 512), "a ciphertext is"),
    ("GRADIENTS", with_bytes(0, bytes(512)), "a ciphertext"),
    ("SEARCH", longer, "the rows' sides"),
    ("SUMS", cut, "in the middle of a message"),
    ("SUMS", oversized, "too long"),
    ("SUMS", as_type("SPLITS"), "was due"),
    ("SUMS", with_number(16, "I", 2**32 - 1), "too many sums"),
    ("SUMS", with_bytes(-16, bytes(16)), "sum"),
    ("WINNERS", with_number(4, "I", 9999), "out of range"),
    ("WINNERS", twice, "out of turn"),
    ("SPLITS", with_number(0, "I", 9999), "out of range"),
    ("SPLITS", with_bytes(8, b"\xff\x3f"), "do not add up"),
    ("VALIDATE", with_number(4, "I", 9999), "a split does not exist"),
    ("SIDES", shorter, "the validation rows' sides"),
    ("CHECKPOINT", longer, "too long"),
    ("SAVED", with_bytes(0, b"\2"), "neither 0 nor 1"),
    ("FINISH", with_number(0, "q", 3), "out of range"),
]


@pytest.mark.parametrize(("kind", "replace", "words"), CASES)
def test_a_bad_message_fails_both_sides_and_keeps_their_checkpoints(
    organisations, tmp_path, first_round, kind, replace, words
):
    ignore = shutil.ignore_patterns("*.pem", "*.json")
    shutil.copytree(first_round, tmp_path, dirs_exist_ok=True, ignore=ignore)
    for name in SHARES:
        organisations.fingerprint(name)
    files, senders, saved = set(tmp_path.iterdir()), [], {}

    def checkpoints():
        return {name: (tmp_path / f"{name}.saved").read_bytes() for name in SHARES}

    def alter(sender, name, body):
        if name != kind or senders:
            return None
        senders.append(sender)
        saved.update(checkpoints())
        return replace(kind, body)

    def options(name):
        return own_options(name, True, checkpoint=f"{name}.saved", resume=True)

    shop = organisations.listen("shop", "train", "bank", **options("shop"))
    tap = organisations.tap(shop, "bank", alter)
    bank = organisations.connect(
        "bank", "train", tap, **options("bank"), **TRAINING | {"rounds": 2}
    )
    errors = {party.name: error_of(party.finish()) for party in (bank, shop)}
    assert re.match("the party|the label holder left", errors.pop(senders[0]))
    assert words in errors.popitem()[1]
    assert set(tmp_path.iterdir()) == files
    assert checkpoints() == saved


def test_a_listener_trains_after_a_stranger_a_wrong_fingerprint_and_another_version(
    stave, organisations
):
    joined = write_tables(stave.folder, SHARES, rows=ROWS)
    own = {"bank": own_options("bank", **TRAINING), "shop": own_options("shop")}
    for listening, connecting in [("shop", "bank"), ("bank", "shop")]:
        listener = organisations.listen(listening, "train", connecting, **own[listening])
        organisations.plain_socket(listener)  # it stays open, and silent
        stranger = organisations.connect("stranger", "train", listener, **own[connecting])
        assert "that end needs --trust" in error_of(stranger.finish())
        wary = organisations.connect(connecting, "train", listener, "stranger", **own[connecting])
        assert "has the fingerprint" in error_of(wary.finish())
        future = organisations.tls_socket(listener, connecting)
        future.sendall(opening(VERSION + 1))
        future.shutdown(socket.SHUT_WR)
        listener.wait_until(lambda each=listener: f"speaks version {VERSION + 1}" in each.log)
        finish([listener, organisations.connect(connecting, "train", listener, **own[connecting])])
        assert merge(stave.folder, SHARES).bytes == stave.train(joined, id="id", **TRAINING).bytes
