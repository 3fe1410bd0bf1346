"""All that organisations send in a training is what the table of what each side learns allows.

training_traffic.py accounts for every byte. Here each field must be a ciphertext, or a value that
is worked out from the tables' shapes and the finished model.
"""

import json
import math
import re
import shutil

import numpy as np
import pytest

from helpers import error_of
from joint_training import draw_columns, finish, merge, own_options, write_table
from training_traffic import Traffic

ROWS, VALID_ROWS, DEPTH, BINS, TOWNS = 61, 27, 4, 6, 6
SHARES = {
    "bank": ["bought", "w", "age"],
    "shop": ["spend", "refund", "town", "same"],
    "post": ["visits"],
}
# Each feature party's first column, its columns, and how many of them are not constant.
COLUMNS = {"shop": (1, 4, 3), "post": (5, 1, 1)}
TRAINING = {"objective": "binary:logistic", "max_depth": DEPTH, "max_bins": BINS, "rounds": 2}
TRAINING |= {"label": "secret_bought", "weight": "secret_w", "min_child_weight": 0, "seed": 77}
TRAINING |= {"class_weights": "secret_yes:2,secret_no:1", "base_score": 0.4375}
TRAINING |= {"learning_rate": 0.3125}


def write_secret_tables(folder, rows=ROWS, change=None):
    """Every name and every text has the word secret in it. Returns the training table's columns."""
    for stem, seed, count in [("valid", 2, VALID_ROWS), ("train", 1, rows)]:
        columns = draw_columns(seed, count)
        columns["visits"] = (columns["amount"] > 2).astype(int)
        for name in ("id", "bought", "town"):
            columns[name] = np.array([text and f"secret_{text}" for text in columns[name]])
        if change:
            change(stem, columns)
        named = {f"secret_{name}": cells for name, cells in columns.items()} | {"id": columns["id"]}
        joined = [name for names in SHARES.values() for name in names]
        for party, own in [*SHARES.items(), ("all", joined)]:
            header = ["id", *(f"secret_{name}" for name in own)]
            write_table(folder / f"secret-{stem}-{party}.csv", named, header)
    return columns


def start_tapped(organisations, others, options, party_options=None, alter=None):
    """Returns the parties, of which the holder is the first, and a tap on each link."""

    def files(name):
        return own_options(name, data=f"secret-train-{name}.csv", valid=f"secret-valid-{name}.csv")

    parties = [
        organisations.listen(name, "train", "bank", **files(name) | (party_options or {}))
        for name in others
    ]
    taps = [organisations.tap(party, "bank", alter) for party in parties]
    bank = organisations.connect("bank", "train", taps, **files("bank") | TRAINING | options)
    return [bank, *parties], taps


def traffic_of(tap):
    tap.wait_until_closed()
    sent = tap.bytes_from("bank") + tap.bytes_from(tap.name)
    assert not re.search(b"secret|\\.json|logistic", sent)
    return Traffic(tap, "bank", tap.name)


def record(organisations, others, **options):
    parties, taps = start_tapped(organisations, others, options)
    finish(parties)
    links = {tap.name: traffic_of(tap) for tap in taps}
    assert all(traffic.complete and not traffic.failures for traffic in links.values())
    return links


def levels_of(tree, leaves):
    """For each depth, its nodes as (column or -1, the node's rows, those of them that go left)."""

    def rows_in(node):
        if tree["column"][node] < 0:
            return set(np.flatnonzero(leaves == node).tolist())
        return rows_in(tree["left"][node]) | rows_in(tree["left"][node] + 1)

    nodes = [0]
    while nodes:
        lefts = {node: tree["left"][node] for node in nodes if tree["column"][node] >= 0}
        yield [
            (tree["column"][node], rows_in(node), rows_in(lefts[node]) if node in lefts else set())
            for node in nodes
        ]
        nodes = [left + side for left in lefts.values() for side in (0, 1)]


def check_setup(traffic, party, weighted, folder):
    first, columns, splittable = COLUMNS[party]
    roles, timeouts = zip(*traffic.greetings, strict=True)
    assert roles == (1, 0) and timeouts[0] == timeouts[1]
    assert [(table.summaries, table.rows) for table in traffic.tables] == [
        ([(claim, 1, rows), (0, 1, rows)], rows) for claim, rows in [(1, ROWS), (2, VALID_ROWS)]
    ]
    assert len(set(traffic.points)) == len(traffic.points)
    assert (traffic.max_bins, traffic.weighted) == (BINS, weighted)
    assert traffic.columns == (columns, splittable)
    assert traffic.tag.hex() in (folder / f"{party}.json").read_text()
    assert traffic.seed == 0, "the seed is needed only to sample columns"
    assert traffic.start == {
        **{"outputs": 1, "done_rounds": 0, "rounds": 2, "validation_sets": 1, "key_bytes": 512},
        **{"first_column": first, "first_splittable": {"shop": 1, "post": 4}[party]},
        **dict.fromkeys(["splittable", "of_tree", "of_level", "of_node"], 5),
    }
    assert traffic.modulus.bit_length() == 2048 and 2**1900 < traffic.base < traffic.modulus
    assert (traffic.kept_rounds, traffic.saved) == (2, [])


def check_ciphertexts(traffic):
    """Modulo n, a ciphertext is its randomness alone, so that must never repeat, or be 1."""
    n = traffic.modulus
    sent = [each for tree in traffic.trees for each in tree.gradients]
    sent += [each for tree in traffic.trees for level in tree.levels for each in level.sums]
    assert all(n * n >> 64 < each < n * n and each % n > n >> 64 for each in sent)
    assert len({each % n for each in sent}) == len(sent)


def check_tree(sent, party, levels, valid_levels):
    """Returns the depths of the party's splits."""
    first, columns, splittable = COLUMNS[party]
    own = range(first, first + columns)
    # A level's sides travel with the next one's search, so the last level's must not be sent.
    assert len(sent.levels) == min(len(levels), DEPTH)
    numbers, expected_validation, depths = iter(range(2**DEPTH)), [], set()
    for depth, level in enumerate(sent.levels):
        above = levels[depth - 1] if depth else []
        assert level.round_trips <= 3
        assert level.split_above == {at for at, (column, _, _) in enumerate(above) if column >= 0}
        assert level.left_above == {row for _, _, left in above for row in left}
        assert max(level.numeric) <= 2 * BINS * splittable
        assert set(level.bins) <= {(), (TOWNS + 1,)}
        won = [at for at, (column, _, _) in enumerate(levels[depth]) if column in own]
        assert level.numbers == {at: next(numbers) for at in won}
        assert level.left == {row for at in won for row in levels[depth][at][2]}
        depths |= {depth} if won else set()
        valid = valid_levels[depth]
        if reached := {row: level.numbers[at] for at in won for row in valid[at][1]}:
            expected_validation.append((reached, {row for at in won for row in valid[at][2]}))
    assert sent.validation == expected_validation
    return depths


def check_rerandomised(traffic, visits):
    """The post's one candidate at the root must not be the plain product of its rows."""
    n = traffic.modulus
    for tree in traffic.trees:
        root = tree.levels[0]
        assert root.numeric == (1,)
        rows = zip(sorted(tree.sampled), tree.gradients, strict=True)
        product = math.prod(each % n for row, each in rows if not visits[row]) % n
        for _ in range(root.slots):
            assert product != root.sums[0] % n
            product = pow(product, 2 ** sum(tree.widths), n)


def test_each_byte_of_a_training_is_a_ciphertext_or_is_allowed(stave, organisations):
    columns = write_secret_tables(stave.folder)
    weighted = set(np.flatnonzero(columns["w"]).tolist())
    links = record(organisations, COLUMNS)
    merged = merge(stave.folder, SHARES)
    leaves = [
        stave.predict(f"secret-{stem}-all.csv", merged, output="leaf").numbers.T
        for stem in ("train", "valid")
    ]
    depths = {party: set() for party in links}
    for party, traffic in links.items():
        check_setup(traffic, party, weighted, stave.folder)
        check_ciphertexts(traffic)
        for sent, tree, *reached in zip(traffic.trees, merged.model["trees"], *leaves, strict=True):
            assert sent.sampled == weighted and sent.widths == traffic.trees[0].widths
            levels = [list(levels_of(tree, each)) for each in reached]
            depths[party] |= check_tree(sent, party, *levels)
    check_rerandomised(links["post"], columns["visits"])
    assert DEPTH - 1 in depths["shop"] and depths["post"], "the tables do not exercise the test"
    assert '"sets"' in json.dumps(merged.model["trees"]), "no split is on a category"


def test_other_values_that_split_the_rows_alike_give_the_same_traffic(stave, organisations):
    """So no cut, weight, gain or leaf value hides in a field. Only the shuffle differs."""

    def rescale(_, columns):
        columns["w"] = columns["w"] * 64
        for name in ("age", "spend", "refund"):
            columns[name] = (columns[name] * 1000 + 77777).round()

    shapes, positions = [], []
    for change, learning_rate in [(None, 0.25), (rescale, 0.75)]:
        write_secret_tables(stave.folder, change=change)
        options = {"rounds": 1, "max_depth": 4, "max_bins": 24, "l2": 0}
        options |= {"cat_l2": 0, "cat_smoothing": 0, "learning_rate": learning_rate}
        (tree,) = record(organisations, ["shop"], **options)["shop"].trees
        named = [tied for level in tree.levels for tied in level.winners.values()]
        positions.append([[position for position, _, _ in tied] for tied in named])
        for level in tree.levels:
            level.sums = len(level.sums)
            level.winners = {
                node: sorted((left, sorted(codes)) for _, left, codes in tied)
                for node, tied in level.winners.items()
            }
        tree.gradients = len(tree.gradients)
        shapes.append(tree)
    assert shapes[0] == shapes[1]
    assert len(positions[0]) >= 4 and positions[0] != positions[1], (
        "the candidates are not shuffled"
    )


def test_nothing_is_sent_about_a_tree_of_the_holders_own(stave, organisations):
    write_secret_tables(stave.folder, rows=20)
    (tree,) = record(organisations, ["shop"], rounds=1, own_trees=1)["shop"].trees
    assert (tree.sampled, tree.gradients, tree.levels, tree.validation) == (None, [], [], [])


@pytest.mark.parametrize("failing", ["holder", "party"])
@pytest.mark.parametrize("when", ["reading", "saving"])
def test_a_failure_sends_no_text(stave, organisations, failing, when):
    write_secret_tables(stave.folder, rows=20)
    name = {"holder": "bank", "party": "shop"}[failing]
    for party in ("bank", "shop"):
        (stave.folder / f"secret-{party}").mkdir()
    if when == "reading":
        path = stave.folder / f"secret-valid-{name}.csv"
        path.write_text(path.read_text() + path.read_text().splitlines(keepends=True)[1])

    def lose_the_checkpoints_folder(_sender, kind, _body):
        if kind == "SUMS":
            shutil.rmtree(stave.folder / f"secret-{name}", ignore_errors=True)

    parties, (tap,) = start_tapped(
        organisations,
        ["shop"],
        {"checkpoint": "secret-bank/saved", "checkpoint_every": 1},
        {"checkpoint": "secret-shop/saved"},
        lose_the_checkpoints_folder,
    )
    for party in parties:
        error = error_of(party.finish())
        assert ("secret" if party.name == name else "the cause is in its own output") in error
        assert party.name == name or "secret" not in error
    traffic = traffic_of(tap)
    assert traffic.failures[failing] == 0 and set(traffic.failures.values()) == {0}
    assert len(traffic.trees) == (when == "saving")
