"""Tables that are matched over links train as the joined table does."""

import json
import random

import pytest

from parties import write_rows

ROWS = 72
TRAINING = {
    "rounds": 1,
    "max_depth": 2,
    "max_bins": 4,
    "min_child_weight": 0,
    "train_metric": "yes",
}


def make_people(seed):
    draw = random.Random(seed).randrange
    people = []
    for number in range(ROWS):
        a, b, c, d = (draw(4) for _ in range(4))
        grade = (a + c + d) // 4
        people.append(
            {"id": f"p{number}", "a": a, "b": b, "c": c, "d": "wxyz"[d], "grade": grade}
            | {"kind": "high" if grade else "low", "query": number // 6, "start": draw(9) / 8}
        )
    # The shop lacks some rows of most queries, all of one, and the only row of a third class.
    people[0]["kind"] = "lonely"
    return people, [p for n, p in enumerate(people) if n % 5 and p["query"] != 3]


def write(path, people, names, shuffled=False):
    people = random.Random(path.name).sample(people, len(people)) if shuffled else people
    write_rows(path, [names, *([person[name] for name in names] for person in people)])


@pytest.mark.parametrize(
    ("ranks", "roles"),
    [
        (None, {"objective": "rank:ndcg", "label": "grade", "group": "query", "margin": "start"}),
        (2, {"objective": "binary:logistic", "label": "kind"}),
    ],
    ids=["queries_and_margins", "classes_and_a_file_for_each_rank"],
)
def test_rows_that_a_party_lacks_leave_no_trace(stave, organisations, tmp_path, ranks, roles):
    own = ["id", *(column for role, column in roles.items() if role != "objective")]
    for seed, stem in enumerate(["train", "valid"]):
        people, common = make_people(seed)
        write(tmp_path / f"{stem}.csv", common, [*own, *"abcd"])
        write(tmp_path / f"bank-{stem}.csv", people, [*own, *"ab"])
        write(tmp_path / f"shop-{stem}.csv", common, ["id", *"cd"], shuffled=True)
        write(tmp_path / f"bank-{stem}0.csv", people, [*own, "a"])
        write(tmp_path / f"bank-{stem}1.csv", people, ["id", "b"], shuffled=True)
        for rank, column in enumerate("cd"):
            write(tmp_path / f"shop-{stem}{rank}.csv", common, ["id", column], shuffled=True)

    def files(name):
        end = "{rank}.csv" if ranks else ".csv"
        tables = {"data": f"{name}-train{end}", "valid": f"{name}-valid{end}", "id": "id"}
        return tables | {"model": f"{name}.json", "report": f"{name}.report", "ranks": ranks}

    shop = organisations.listen("shop", "train", "bank", **files("shop"))
    bank = organisations.connect("bank", "train", shop, **files("bank"), **roles, **TRAINING)
    assert bank.finish().returncode == shop.finish().returncode == 0, bank.log + shop.log
    joined = stave.train("train.csv", valid="valid.csv", id="id", **roles, **TRAINING)
    at_bank, at_shop = (
        json.loads((tmp_path / f"{n}.report").read_text()) for n in ("bank", "shop")
    )
    assert max(joined.model["trees"][0]["column"]) >= 2, "no split is on the shop's columns"
    for key in ("rows", "metrics"):
        assert at_bank[key] == joined.report[key]
    assert at_bank["validation"][0]["metrics"] == joined.report["validation"][0]["metrics"]
    assert at_bank["links"]["bytes_sent"] == at_shop["links"]["bytes_received"] > 0
