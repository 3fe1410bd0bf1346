"""Cuts a table of text between parties, and runs them beside a job on the joined table."""

import csv
import json
import random

from helpers import Output, flags, run


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.reader(file, skipinitialspace=True))


def write_rows(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return path


def scramble(rows, seed, share=0.9):
    """Shuffles the rows under the header, and keeps some."""
    return [rows[0], *random.Random(seed).sample(rows[1:], int(share * (len(rows) - 1)))]


def cut(rows, *groups):
    """A table for each group of column names, each after the column id."""
    places = [[rows[0].index(name) for name in ("id", *group)] for group in groups]
    return [[[row[place] for place in own] for row in rows] for own in places]


def write_parties(folder, stem, tables, holder):
    """Writes the parties' files and the joined table, whose column names are all different."""
    for rank, rows in enumerate(tables):
        write_rows(folder / f"{stem}-{rank}.csv", rows)
    by_id = [{row[0]: row[1:] for row in rows[1:]} for rows in tables]
    header = ["id"]
    for rank, rows in enumerate(tables):
        header += [f"{name}@{rank}" if name in header else name for name in rows[0][1:]]
    ids = [row[0] for row in tables[holder][1:] if all(row[0] in own for own in by_id)]
    joined = [[key, *(cell for own in by_id for cell in own[key])] for key in ids]
    return f"{stem}-{{rank}}.csv", write_rows(folder / f"{stem}.csv", [header, *joined])


class Parties:
    """Runs federated commands in a folder. `ranks` is a count, or each party's own words."""

    def __init__(self, folder, ranks, **job):
        self.folder, self.ranks, self.job = folder, ranks, {"device": "cpu", **job}

    def attempt(self, command, wrapper=(), **options):
        usual = {"federated": True, "id": "id", "model": "m-{rank}.json", **self.job}
        words = flags(**{**usual, **options})
        return run(command, *words, ranks=self.ranks, cwd=self.folder, wrapper=wrapper)

    def succeed(self, command, **options):
        result = self.attempt(command, report="report.json", **options)
        assert result.returncode == 0, result.stderr
        report = json.loads((self.folder / "report.json").read_text())
        return Output(self.folder / options.get("out", "m-0.json"), report, result.stderr)

    def train(self, data, **options):
        return self.succeed("train", data=data, **options)

    def predict(self, data, **options):
        return self.succeed("predict", data=data, out="p.csv", **options)

    def refuse(self, command, **options):
        result = self.attempt(command, **options)
        assert result.returncode in (1, 2), result.stderr
        return result.stderr
