"""PLINK filesets are read as PLINK reads them, and other genotype files are refused."""

import gzip
import shlex

import numpy as np
import pytest

from genotypes import plink, random_cohort
from helpers import error_of

TRAIN = {"id": "IID", "label": "PHENO1", "rounds": 4, "max_depth": 4}
COHORT = random_cohort(1)


@pytest.fixture
def model(stave):
    return stave.train(COHORT.write(stave.folder, "a"), **TRAIN)


@pytest.mark.parametrize("rows", [200, 201, 202, 203])
def test_the_trees_are_those_of_plinks_own_counts_of_a1(stave, rows):
    bed = random_cohort(2, rows).write(stave.folder, "a")
    plink("plink1.9", stave.folder, "--bfile", "a", "--keep-allele-order", "--recode", "A")
    roles = {"label": "PHENOTYPE", "ignore": "FID,PAT,MAT,SEX"}
    counted = stave.train("plink.raw", **TRAIN | roles)
    assert stave.train(bed, **TRAIN).model["trees"] == counted.model["trees"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_phenotype_in_plinks_own_counts_is_not_a_feature_unnoticed(stave, ranks):
    COHORT.write(stave.folder, "a")
    plink("plink1.9", stave.folder, "--bfile", "a", "--recode", "A")
    roles = {"data": "plink.raw", "id": "IID", "label": "SEX", "rounds": 1, "model": "m.json"}
    for ignored, warnings in (("FID", 1), ("FID,PHENOTYPE", 0)):
        done = stave.attempt("train", ranks, **roles, ignore=ignored)
        assert (done.returncode, done.stderr.count("PHENOTYPE is a feature")) == (0, warnings)


def test_the_model_has_each_variants_id_and_alleles(model):
    assert model.model["names"] == [name for _, name, *_ in COHORT.variants]
    assert model.model["variants"][:2] == ["1 100 A G", "1 200 C T"]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_three_ranks_give_the_same_bytes(stave, model, device):
    assert stave.train("a.bed", 3, **TRAIN, device=device, comm="mpi").bytes == model.bytes


def test_gzip_and_other_line_ends_change_nothing(stave, model):
    for ending in ("bed", "bim", "fam"):
        content = (stave.folder / f"a.{ending}").read_bytes()
        if ending != "bed":
            content = b"\xef\xbb\xbf" + content.replace(b"\n", b" \r\n\r\n").replace(b"\t", b"  ")
        (stave.folder / f"b.{ending}.gz").write_bytes(gzip.compress(content))
    assert stave.train("b.bed.gz", **TRAIN).bytes == model.bytes


def test_samples_without_a_phenotype_are_left_out(stave):
    cohort = random_cohort(1)
    cohort.y[[0, 50]] = -9, np.nan
    trained = stave.train(cohort.write(stave.folder, "a"), **TRAIN)
    cohort.counts, cohort.y = (np.delete(x, [0, 50], axis=0) for x in (cohort.counts, cohort.y))
    assert trained.bytes == stave.train(cohort.write(stave.folder, "b"), **TRAIN).bytes


def test_a_prefix_is_refused_with_the_name_to_give(stave):
    COHORT.write(stave.folder, "a")
    assert "name the .bed: a.bed" in stave.refuse_training("a", **TRAIN)


def without_last_line(content):
    return b"".join(content.splitlines(keepends=True)[:-1])


@pytest.mark.parametrize(
    ("ending", "damage", "cause"),
    [
        ("bed", lambda content: content[:-1], "it is cut short"),
        ("bim", without_last_line, "the three files do not belong together"),
        ("fam", without_last_line, "has genotypes of more samples than the 202"),
        ("fam", lambda content: b"FID IID PAT MAT SEX Y\n" + content, "starts with a header"),
        ("bim", lambda content: content.replace(b"\t300\t", b"\tx\t"), "line 3: the position"),
        ("bim", lambda content: content.replace(b"\trs2\t", b"\t"), "line 3 has 5 columns"),
        ("fam", None, "needs a.fam beside it"),
    ],
)
def test_files_that_do_not_fit_together_are_refused(stave, ending, damage, cause):
    bed = COHORT.write(stave.folder, "a")
    path = stave.folder / f"a.{ending}"
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    assert cause in stave.refuse_training(bed, **TRAIN)


@pytest.mark.parametrize(
    ("name", "export"),
    [
        ("b c.pgen", ["--make-pgen"]),
        ("b c.vcf.gz", ["--export", "vcf", "bgz"]),
        ("b c.bgen", ["--export", "bgen-1.2"]),
    ],
)
def test_the_command_in_a_refusal_converts_the_file(stave, model, name, export):
    plink("plink2", stave.folder, "--bfile", "a", *export, "--out", "b c")
    refusal = error_of(stave.attempt("predict", data=name, model=model.path, out="p.csv"))
    program, *words = shlex.split(refusal.split("convert it with: ")[1])
    plink(program, stave.folder, *words)
    assert stave.predict("b c.bed", model).bytes == stave.predict("a.bed", model).bytes
