"""A .bed is binned straight from its 2-bit codes, and gives the trees that its values would."""

from dataclasses import replace

import numpy as np
import pytest

from genotypes import Cohort

OPTIONS = {"rounds": 3, "max_depth": 4, "min_child_weight": 0}
JOBS = [
    {},
    {"ranks": 2},
    pytest.param({"device": "cuda"}, marks=pytest.mark.gpu),
    pytest.param({"device": "cuda", "two_bit": "yes"}, marks=pytest.mark.gpu),
    pytest.param(
        {"device": "cuda", "two_bit": "yes", "ranks": 2, "comm": "nccl"}, marks=pytest.mark.gpu
    ),
]


def draw_cohort(seed, rows, columns):
    """Some variants lack a genotype or two, or are constant. Every column bears on the label."""
    draw = np.random.default_rng(seed)
    counts = draw.binomial(2, draw.uniform(0.005, 0.99, columns), (rows, columns)).astype(float)
    counts[:, 1] = 2 * (counts[:, 1] > 0)
    counts[:, 2:4] = 1
    y = (counts @ draw.normal(size=columns)).round(3)
    counts[:, ::3][draw.random(counts[:, ::3].shape) < 0.1] = np.nan
    counts[:, 4] = np.nan
    return Cohort(counts, [(1, f"rs{c}", c + 1, "A", "G") for c in range(columns)], y)


def train_on_values(stave, x, y, **options):
    np.save(stave.folder / "x.npy", x.astype(np.float32))
    np.save(stave.folder / "y.npy", y)
    return stave.train("x.npy", label_file="y.npy", two_bit="no", **OPTIONS, **options)


def write_in_order(stave, cohort, stem, rows):
    """Writes these samples alone, under the IDs that they have in the whole cohort."""
    path = replace(cohort, counts=cohort.counts[rows], y=cohort.y[rows]).write(stave.folder, stem)
    fam = [f"fs{row} s{row} 0 0 1 {cohort.y[row]}\n" for row in rows]
    (stave.folder / f"{stem}.fam").write_text("".join(fam))
    return path


@pytest.mark.parametrize("job", JOBS)
def test_joined_files_with_rows_in_other_orders_and_left_out(stave, job):
    cohort = draw_cohort(1, 803, 1700)
    draw = np.random.default_rng(2)
    cohort.y[::9] = -9
    shuffled = draw.permutation(803)[:700]
    cohort.take(range(700)).write(stave.folder, "part1")
    write_in_order(stave, cohort.take(range(700, 1700)), "part2", shuffled)
    flag = draw.integers(2, size=803)
    lines = [f"s{row},{flag[row]},{row % 50}\n" for row in draw.permutation(803)]
    (stave.folder / "part3.csv").write_text("IID,smokes,age\n" + "".join(lines))
    x = np.column_stack([cohort.counts, flag, np.arange(803) % 50])
    x[np.setdiff1d(np.arange(803), shuffled), 700:1700] = np.nan
    kept = cohort.y != -9
    labels = [f"{name} {y}\n" for name, y in zip(cohort.ids, cohort.y, strict=True)]
    (stave.folder / "pheno.txt").write_text("IID height\n" + "".join(labels))
    reading = {"id": "IID", "label_file": "pheno.txt", "label": "height", "unmatched": "missing"}
    got = stave.train("part*.[bc][es][dv]", **reading, **job, **OPTIONS)
    assert got.model["trees"] == train_on_values(stave, x[kept], cohort.y[kept]).model["trees"]


@pytest.mark.parametrize("options", [{}, {"rare_values": "no"}])
def test_genotypes_that_the_sample_lacks_or_that_have_no_weight(stave, options):
    cohort = draw_cohort(3, 100_001, 12)
    cohort.counts[:, 5:] = 0
    for column in range(5, 12):
        cohort.counts[column * 1001, column] = 1 + column % 2
        cohort.y[column * 1001] += 100 * column
    weights = np.ones(100_001)
    cohort.counts[::1000, 5:], weights[::1000] = 1, 0
    np.save(stave.folder / "w.npy", weights)
    options = options | {"weight_file": "w.npy"}
    data = cohort.write(stave.folder, "long")
    got = stave.train(data, label="PHENO1", two_bit="yes", **OPTIONS, **options)
    expected = train_on_values(stave, cohort.counts, cohort.y, **options)
    assert got.model["trees"] == expected.model["trees"]


def test_a_validation_set_with_swapped_absent_and_reordered_variants(stave):
    cohort = draw_cohort(4, 301, 600)
    data = cohort.write(stave.folder, "train")
    absent = list(range(7, 600, 40))
    order = [c for c in np.random.default_rng(5).permutation(600) if c not in absent]
    other = cohort.swap(list(range(0, 600, 2))).take(order).write(stave.folder, "other")
    same = cohort.blank(absent).write(stave.folder, "same")
    options = OPTIONS | {"label": "PHENO1"}
    expected = stave.train(data, valid=same, two_bit="no", **options).report["metrics"]
    assert stave.train(data, valid=other, **options).report["metrics"] == expected


def test_chosen_variants_and_rows(stave):
    cohort = draw_cohort(6, 401, 1300)
    cohort.take(range(650)).write(stave.folder, "chr1")
    cohort.take(range(650, 1300)).write(stave.folder, "chr2")
    rows, columns = np.flatnonzero(np.arange(401) % 5), np.flatnonzero(np.arange(1300) % 7 < 4)
    (stave.folder / "keep.txt").write_text("".join(f"s{row}\n" for row in rows))
    (stave.folder / "extract.txt").write_text("".join(f"rs{c}\n" for c in columns))
    reading = {"id": "IID", "label": "PHENO1", "only": "extract.txt", "only_rows": "keep.txt"}
    expected = train_on_values(stave, cohort.counts[rows][:, columns], cohort.y[rows])
    assert stave.train("chr*.bed", **reading, **OPTIONS).model["trees"] == expected.model["trees"]
