"""Labels are joined by ID, and rows without one are left out as if the file did not have them."""

import numpy as np
import pytest

from helpers import error_of

ROWS = 60
TRAIN = {"rounds": 3, "subsample": 0.7, "max_bins": 8, "min_child_weight": 0}
BY_ID = {"id": "IID", "label": "y", **TRAIN}
DRAW = np.random.default_rng(0)
COLUMNS = {
    "IID": [f"s{row}" for row in range(ROWS)],
    "a": DRAW.normal(size=ROWS).round(2).tolist(),
    "b": DRAW.choice(["red", "green"], ROWS).tolist(),
    "y": DRAW.normal(size=ROWS).round(2).tolist(),
    "kind": DRAW.choice(["case", "control"], ROWS).tolist(),
    "grade": DRAW.integers(0, 3, ROWS).tolist(),
    "w": DRAW.integers(1, 4, ROWS).tolist(),
    "m": DRAW.normal(size=ROWS).round(2).tolist(),
    "q": [f"q{row // 6}" for row in range(ROWS)],
}
COLUMNS["FID"] = ["fam"] * ROWS
ABSENT, BLANK = [0, 17, 59], [1, 18, 19, 40]
KEPT = [row for row in range(ROWS) if row not in ABSENT + BLANK]
LISTED = [row for row in DRAW.permutation(ROWS) if row not in ABSENT]
# Only rows that are left out have a word among the numbers, or a third category.
COLUMNS["a"][17], COLUMNS["b"][18] = "oops", "blue"


def save(stave, name, columns, rows=range(ROWS), *, gap=",", blank=(), header=None):
    """In the `blank` rows, all but the IDs and the features are NA."""
    columns = columns.split()
    lines = [gap.join(columns) if header is None else header]
    for row in rows:
        known = ("FID", "IID", "a", "b") if row in blank else columns
        lines.append(gap.join(str(COLUMNS[c][row]) if c in known else "NA" for c in columns))
    (stave.folder / name).write_text("\n".join(filter(None, lines)) + "\n")
    return name


def phenotypes(stave, columns="FID IID kind y", **form):
    return save(stave, "pheno.txt", columns, LISTED, blank=BLANK, **{"gap": " ", **form})


@pytest.fixture
def clean(stave):
    save(stave, "data.csv", "IID a b")
    return stave.train(save(stave, "clean.csv", "IID a b y", KEPT), **BY_ID)


@pytest.mark.parametrize(
    ("form", "label"),
    [
        ({}, "y"),
        ({"gap": "\t", "header": "#FID\tIID\tkind\ty"}, "y"),
        ({"gap": "\t", "header": "FID IID kind y"}, "Y"),
        ({"columns": "IID y", "header": "#IID y"}, "y"),
        ({"columns": "y IID", "gap": ","}, "y"),
        ({"header": ""}, 3),
    ],
)
def test_labels_are_joined_by_id_in_any_order(stave, clean, form, label):
    options = {**BY_ID, "label": label, "label_file": phenotypes(stave, **form)}
    joined = stave.train("data.csv", **options)
    assert joined.bytes == clean.bytes
    assert "left out 7 of 60 rows" in joined.stderr and "lacks the IDs of 3" in joined.stderr


def test_ranks_join_labels_to_one_file_or_to_their_own(stave, clean):
    table = {"label_file": phenotypes(stave), **BY_ID}
    shared = stave.train("data.csv", 2, **table)
    assert shared.bytes == clean.bytes and shared.stderr.count("left out") == 1
    save(stave, "part-0.csv", "IID a")
    save(stave, "part-1.csv", "IID b", reversed(range(ROWS)))
    assert stave.train("part-{rank}.csv", 2, unmatched="missing", **table).bytes == clean.bytes


def test_rows_without_a_label_in_the_data_are_left_out_on_request(stave, clean):
    gaps, drop = ABSENT + BLANK, {"missing_labels": "drop", **TRAIN}
    table = save(stave, "gaps.csv", "IID a b y", blank=gaps)
    refusal = stave.refuse_training(table, **BY_ID)
    assert "gaps.csv line 2: the label is missing" in refusal and "--missing-labels drop" in refusal
    inside = stave.train(table, **BY_ID | drop)
    assert inside.bytes == clean.bytes and "first being gaps.csv line 2" in inside.stderr
    beside = save(stave, "y.txt", "y", blank=gaps)
    assert stave.train("data.csv", id="IID", label_file=beside, **drop).bytes == clean.bytes
    save(stave, "part-0.csv", "a")
    save(stave, "part-1.csv", "b y", blank=gaps)
    assert stave.train("part-{rank}.csv", 2, label="y", **drop).bytes == clean.bytes


def test_missing_labels_in_a_table_of_labels_can_be_an_error(stave, clean):
    options = {"label_file": phenotypes(stave), "missing_labels": "error", **BY_ID}
    assert "the label is missing" in stave.refuse_training("data.csv", **options)


def test_prediction_refuses_a_rule_for_missing_labels_since_it_scores_every_row(stave, clean):
    options = {"data": "data.csv", "model": clean.path, "out": "p.csv", "missing_labels": "drop"}
    assert "has no effect on stave predict" in error_of(stave.attempt("predict", **options), 2)


@pytest.mark.parametrize(
    "roles",
    [
        {"label": "kind", "objective": "binary:logistic"},
        {"label": "y", "weight": "w", "margin": "m"},
        {"label": "grade", "group": "q", "objective": "rank:ndcg"},
    ],
)
def test_the_table_fills_other_roles_and_the_datas_copies_are_not_features(stave, roles):
    used = " ".join(roles[role] for role in roles if role != "objective")
    options = {**BY_ID, **roles}
    clean = stave.train(save(stave, "clean.csv", f"IID a b {used}", KEPT), **options)
    table = phenotypes(stave, "FID IID kind y grade w m q")
    data = save(stave, "data.csv", f"IID a b {roles['label']}")
    assert stave.train(data, label_file=table, **options).bytes == clean.bytes


def test_labels_of_rows_that_the_data_lacks_do_not_count(stave, clean):
    with open(stave.folder / phenotypes(stave), "a") as table:
        table.write("fam other case withdrawn\n")
    assert stave.train("data.csv", label_file="pheno.txt", **BY_ID).bytes == clean.bytes


def test_validation_and_eval_take_labels_from_the_same_table(stave, clean):
    table = {"label_file": phenotypes(stave), "id": "IID", "label": "y"}
    valid = save(stave, "valid.csv", "IID a b", range(30))
    known = save(stave, "known.csv", "IID a b y", [row for row in KEPT if row < 30])
    expected = stave.train("clean.csv", valid=known, **BY_ID).report["validation"][0]
    found = stave.train("data.csv", valid=valid, **table, **TRAIN).report["validation"][0]
    assert (found["rows"], found["metrics"]) == (expected["rows"], expected["metrics"])
    scores = stave.attempt("eval", data=valid, model=clean.path, **table).stdout
    assert scores == stave.attempt("eval", data=known, model=clean.path, label="y").stdout != ""


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("IID y\ns2 1\ns3 1\ns2 2\n", {}, 'p.txt line 4: the ID "s2" is a duplicate'),
        ("IID y\ns4 1\n", {}, 'data.csv line 5: the ID "s4" is a duplicate'),
        ("IID y\nS2 1\n", {}, 'no ID in common: one has IDs such as "s4", and the other such as'),
        ("IID y\ns2 NA\n", {}, "no row is left"),
        ("IID y w\ns3 1 1\ns2 1 NA\n", {"weight": "w"}, "p.txt line 3: the weight is missing"),
        ("IID z\ns2 1\n", {"status": 2}, '--label: p.txt has no column "y"'),
        ("IID y\ns2 1\n", {"status": 2, "id": None}, "needs --id"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(stave, table, options, message):
    (stave.folder / "p.txt").write_text(table)
    data = save(stave, "data.csv", "IID a", [2, 3, 4, 4])
    assert message in stave.refuse_training(data, label_file="p.txt", **{**BY_ID, **options})


def test_minus_nine_is_a_missing_label_with_plink_data(stave):
    def genotypes(name, labels):
        rows = len(labels)
        (stave.folder / f"{name}.fam").write_text(
            "".join(f"f s{row} 0 0 1 {label}\n" for row, label in enumerate(labels))
        )
        (stave.folder / f"{name}.bim").write_text("1 rs1 0 1 A G\n")
        (stave.folder / f"{name}.bed").write_bytes(b"\x6c\x1b\x01" + b"\xb0\x3b\xe3"[: rows // 4])
        return f"{name}.bed"

    labels = [3.5, 1.5, 4, 1, 5, 9, 2, 6]
    clean = stave.train(genotypes("clean", labels), label="PHENO1", **TRAIN)
    data = genotypes("data", [*labels, -9, "NA", -9, -9])
    assert stave.train(data, label="PHENO1", **TRAIN).bytes == clean.bytes
    assert stave.train(data, label_file="data.fam", id="IID", label=5, **TRAIN).bytes == clean.bytes
