"""Options whose effect crosses from one organisation to another, and splits that a party fakes."""

import numpy as np
import pytest

from joint_training import (
    SMALL,
    draw_columns,
    finish,
    merge,
    own_options,
    start,
    write_table,
    write_tables,
)
from organisations import frame

AMOUNT = SMALL | {"label": "amount"}
SHARES = {"bank": ["amount", "age"], "shop": ["spend", "visits", "town"]}


def assert_same_as_joined(stave, joined, options):
    assert merge(stave.folder, SHARES).bytes == stave.train(joined, id="id", **options).bytes


def start_with_tap(organisations, alter=None, **party):
    shop = organisations.listen("shop", "train", "bank", **own_options("shop", **party))
    tap = organisations.tap(shop, "bank", alter)
    return organisations.connect("bank", "train", tap, **own_options("bank", **AMOUNT)), shop, tap


def test_a_party_may_keep_its_columns_in_two_bits(stave, organisations):
    rows = 40
    columns = draw_columns(1, rows)
    columns["visits"] = np.argsort(np.argsort(columns["amount"])) * 3 // rows
    for name, own in SHARES.items():
        write_table(stave.folder / f"train-{name}.csv", columns, ["id", *own])
    joined = write_table(
        stave.folder / "train.csv", columns, ["id", *SHARES["bank"], *SHARES["shop"]]
    )
    bank, shop, _ = start_with_tap(organisations, two_bit="yes")
    finish([bank, shop])
    assert_same_as_joined(stave, joined, AMOUNT)


def test_a_wide_holder_samples_the_same_columns_as_the_party(stave, organisations):
    """A wide table copies each tree's few columns, which is another path through the grower."""
    rows = 40
    noise = {f"x{i}": x for i, x in enumerate(np.random.default_rng(0).random((150, rows)) > 0.5)}
    columns = draw_columns(1, rows) | {name: x.astype(int) for name, x in noise.items()}
    bank, shop = ["id", "amount", *noise], ["age", *SHARES["shop"]]
    write_table(stave.folder / "train-bank.csv", columns, bank)
    write_table(stave.folder / "train-shop.csv", columns, ["id", *shop])
    joined = write_table(stave.folder / "train.csv", columns, bank + shop)
    options = AMOUNT | {"colsample": 0.4, "seed": 3, "rounds": 4}
    finish(start(organisations, SHARES, options))
    assert_same_as_joined(stave, joined, options)


@pytest.mark.parametrize(
    "rules",
    [{"cat_one_hot": 9}, {"cat_one_hot": 1, "cat_max_left": 2, "cat_smoothing": 0, "cat_l2": 0}],
)
def test_the_holders_rules_for_categories_apply_to_the_partys_columns(stave, organisations, rules):
    joined = write_tables(stave.folder, SHARES, rows=60)
    finish(start(organisations, SHARES, AMOUNT | rules))
    assert_same_as_joined(stave, joined, AMOUNT | rules)


def test_a_party_with_little_histogram_memory_sends_a_level_in_batches(stave, organisations):
    joined = write_tables(stave.folder, SHARES, rows=60)
    bank, shop, tap = start_with_tap(organisations, histogram_memory=0.1)
    finish([bank, shop])
    assert tap.types_from("shop").count("SUMS") > tap.types_from("bank").count("SEARCH")
    assert_same_as_joined(stave, joined, AMOUNT)


def test_sides_that_contradict_the_winning_sums_are_refused(stave, organisations):
    def flip_a_row(_sender, kind, body):
        if kind == "SPLITS":
            return frame(kind, body[:-1] + bytes([body[-1] ^ 1]))
        return None

    write_tables(stave.folder, SHARES | {"bank": ["amount", "same"]}, rows=40)
    bank, shop, _ = start_with_tap(organisations, flip_a_row)
    assert bank.finish().returncode == shop.finish().returncode == 1
    assert "do not add up to the sums that it sent" in bank.log
    assert not [*stave.folder.glob("*.json")]


def test_more_winners_than_candidates_are_refused_before_they_are_read(stave, organisations):
    def announce_many(_sender, kind, body):
        return frame(kind, body, size=1 << 20) if kind == "WINNERS" else None

    write_tables(stave.folder, SHARES, rows=40)
    bank, shop, _ = start_with_tap(organisations, announce_many)
    assert bank.finish().returncode == shop.finish().returncode == 1
    assert "too long" in shop.log
