"""The samples of PLINK files meet the right rows of other files, or the job says why not."""

from dataclasses import replace

import numpy as np
import pytest

from genotypes import random_cohort
from helpers import error_of

COHORT = random_cohort(3)
ROWS = len(COHORT.y)
TRAIN = {"id": "IID", "rounds": 3, "max_depth": 4}


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path.name


def write_samples(folder, stem, columns, rows, ids):
    """`ids` has the family's and the individual's ID of each of the cohort's rows."""
    part = COHORT.take(columns)
    bed = replace(part, counts=part.counts[rows], y=part.y[rows]).write(folder, stem)
    write_lines(folder / f"{stem}.fam", [f"{ids[row]} 0 0 1 {COHORT.y[row]}" for row in rows])
    return bed


@pytest.fixture
def model(stave):
    return stave.train(COHORT.write(stave.folder, "all"), label="PHENO1", **TRAIN)


@pytest.mark.parametrize(("data", "ranks"), [("chr*.bed", None), ("chr{rank}.bed", 2)])
def test_files_in_other_orders_give_the_same_model_and_scores(stave, model, data, ranks):
    ids = [f"f{name} {name}" for name in COHORT.ids]
    write_samples(stave.folder, "chr0", range(9), np.arange(ROWS), ids)
    write_samples(stave.folder, "chr1", range(9, 24), np.arange(ROWS)[::-1], ids)
    assert stave.train(data, ranks, label="PHENO1", **TRAIN).model["trees"] == model.model["trees"]
    scores = stave.predict(data, model, ranks, id="IID")
    assert scores.bytes == stave.predict("all.bed", model, id="IID").bytes


@pytest.mark.parametrize(("data", "ranks"), [("chr*.bed", None), ("chr{rank}.bed", 2)])
def test_equal_iids_of_other_families_are_not_joined(stave, model, data, ranks):
    ids = [f"family{row // 7} {row % 7}" for row in range(ROWS)]
    write_samples(stave.folder, "chr0", range(9), np.arange(ROWS), ids)
    write_samples(stave.folder, "chr1", range(9, 24), np.arange(ROWS), ids)
    assert np.array_equal(
        stave.predict("chr*.bed", model).numbers, stave.predict("all.bed", model).numbers
    )
    write_samples(stave.folder, "chr1", range(9, 24), np.roll(np.arange(ROWS), 7), ids)
    result = stave.attempt("predict", ranks, data=data, id="IID", model=model.path, out="p.csv")
    assert ".fam line 8" in error_of(result) and "family IDs" in result.stderr


def test_a_label_of_minus_nine_is_missing_whichever_file_has_it(stave):
    bed = COHORT.write(stave.folder, "a")
    labels = np.where(np.arange(ROWS) % 9, COHORT.y, -9)
    lines = [f"{name} {y}" for name, y in zip(COHORT.ids, labels, strict=True)]
    table = write_lines(stave.folder / "pheno.txt", ["IID y", *lines])
    expected = stave.train(bed, label_file=table, label="y", **TRAIN).bytes
    assert (
        stave.train(bed, label_file=write_lines(stave.folder / "y", labels), **TRAIN).bytes
        == expected
    )
    for ending in ["bed", "bim", "fam"]:
        (stave.folder / f"a.{ending}").rename(stave.folder / f"pheno.{ending}")
    assert stave.train("pheno.[bt][ex][dt]", label="y", **TRAIN).bytes == expected


def test_ids_that_lost_their_leading_zeros_are_pointed_out(stave):
    ids = [f"0 {row + 1:03}" for row in range(ROWS)]
    bed = write_samples(stave.folder, "a", range(24), np.arange(ROWS), ids)
    lines = ["IID,y", *(f"{row + 1},{y}" for row, y in enumerate(COHORT.y))]
    table = write_lines(stave.folder / "pheno.csv", lines)
    result = stave.attempt("train", data=bed, label_file=table, label="y", model="m", **TRAIN)
    assert 'has the ID "1" but not "001"' in result.stderr


@pytest.mark.parametrize("lines", [["1,2,3,4"], ["eid,age", "150,20", "151,21"]])
def test_a_list_whose_ids_may_be_in_its_first_column_is_refused(stave, lines):
    ids = [f"{row} {row}" for row in range(ROWS)]
    bed = write_samples(stave.folder, "a", range(24), np.arange(ROWS), ids)
    listed = write_lines(stave.folder / "keep.txt", lines)
    refusal = stave.refuse_training(bed, label="PHENO1", only_rows=listed, **TRAIN)
    assert "list one ID on each line" in refusal


def test_a_fam_with_a_line_too_many_is_pointed_out(stave):
    bed = COHORT.write(stave.folder, "a")
    fam = stave.folder / "a.fam"
    fam.write_text("x x 0 0 1 1\n" + fam.read_text())
    result = stave.attempt("train", data=bed, label="PHENO1", model="m", **TRAIN)
    assert "a.fam had a line too many" in result.stderr


def test_a_limit_on_absent_variants_needs_something_to_match(stave):
    bed = COHORT.write(stave.folder, "a")
    options = TRAIN | {"label": "PHENO1", "max_absent_variants": 0.5}
    assert "has no effect without --valid" in stave.refuse_training(bed, status=2, **options)
    assert stave.train(bed, valid=bed, **options).model["trees"]
