"""Trains small tables between organisations, and compares the result with the joined table's."""

import numpy as np

from helpers import Output, run
from parties import write_rows

ROWS = 120
# Encryption is slow on a CPU, so the trees are small.
SMALL = {"rounds": 2, "max_depth": 3, "max_bins": 6, "learning_rate": 0.5}


def draw_columns(seed, rows=ROWS):
    """The labels depend on every party's columns. Several of those tie, on purpose."""
    random = np.random.default_rng(seed)
    age, spend, visits = random.normal(size=(3, rows)).round(2)
    town = random.choice(["Bern", "Graz", "Linz", "Oslo", "Riga", "Rome", ""], rows)
    signal = age + spend + np.isin(town, ["Graz", "Riga"]) * 2 + (visits > 1) * 2
    return {
        "id": np.array([f"person{seed}-{row}" for row in range(rows)]),
        "amount": (signal + random.normal(size=rows) / 4).round(2),
        "bought": np.where(signal > 1, "yes", "no"),
        "grade": np.digitize(signal, [0, 2]),
        "w": random.integers(0, 4, rows),
        "age": age,
        "spend": spend,
        "refund": -spend,  # it splits the rows as spend does, with the sides swapped
        "age_again": age,  # the holder's column must win this tie
        "visits": np.where(visits > 1, "", visits.astype(str)),
        "town": town,
        "same": np.ones(rows),
    }


def write_table(path, columns, names, order=slice(None)):
    cells = [columns[name][order] for name in names]
    return write_rows(path, [names, *zip(*cells, strict=True)])


def write_tables(folder, shares, stem="train", seed=1, rows=ROWS):
    """`shares` has each party's columns, the holder's first. The others' rows are shuffled."""
    columns = draw_columns(seed, rows)
    for number, (name, own) in enumerate(shares.items()):
        order = np.random.default_rng(number).permutation(rows) if number else slice(None)
        write_table(folder / f"{stem}-{name}.csv", columns, ["id", *own], order)
    joined = ["id", *(column for own in shares.values() for column in own)]
    return write_table(folder / f"{stem}.csv", columns, joined)


def own_options(name, validated=False, **more):
    valid = f"valid-{name}.csv" if validated else None
    return {"data": f"train-{name}.csv", "valid": valid, "id": "id", "model": f"{name}.json"} | more


def start(organisations, names, options, party_options=None, validated=False):
    """Starts the label holder, whose name comes first, and the others. Returns them all."""
    holder, *others = names
    parties = [
        organisations.listen(
            name, "train", holder, **own_options(name, validated, **(party_options or {}))
        )
        for name in others
    ]
    own = own_options(holder, validated, **options)
    return [organisations.connect(holder, "train", parties, **own), *parties]


def finish(parties):
    """Waits for them all to succeed, and returns their logs."""
    results = [party.finish() for party in parties]
    assert [result.returncode for result in results] == [0] * len(parties), [
        party.log for party in parties
    ]
    return [party.log for party in parties]


def merge(folder, names):
    parts = [word for name in names for word in ("--model", f"{name}.json")]
    result = run("convert", *parts, "--to=stave", "--out=merged.json", cwd=folder)
    assert result.returncode == 0, result.stderr
    return Output(folder / "merged.json", {}, result.stderr)
