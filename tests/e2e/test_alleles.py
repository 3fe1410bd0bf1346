"""A cohort is matched to a model by variant, and its swapped alleles are corrected."""

import json

import numpy as np
import pytest

from genotypes import random_cohort
from helpers import Stave, error_of, run
from joint_training import finish, merge
from parties import Parties

LABELS = {"id": "IID", "label": "PHENO1"}
TRAIN = {**LABELS, "rounds": 10, "max_depth": 4}
TRAINING, COHORT = random_cohort(1), random_cohort(2)
# Here a swap changes which counts occur, and so the cuts.
COHORT.counts[:, 2] = COHORT.counts[:, 2].clip(0, 1)
COHORT.y += 3 * np.nan_to_num(COHORT.counts[:, 2])
ALL = list(range(24))
SWAPPED = [0, 2, 3, 5, 7, 20]  # with an A/T, a C/G, a repeated ID and a variant without an ID
ABSENT = [1, 4, 23]
SHUFFLED = [c for c in np.random.default_rng(0).permutation(24) if c not in ABSENT]
OTHER = COHORT.swap(SWAPPED).take(SHUFFLED)
REPORT = "of the model's 24 variants, 6 swapped (corrected), 3 absent, 0 did not match"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    stave = Stave(tmp_path_factory.mktemp("model"))
    return stave.train(TRAINING.write(stave.folder, "a"), **TRAIN)


def score(stave, model, cohort, ranks=None, **options):
    return stave.predict(cohort.write(stave.folder, "cohort"), model, ranks, id="IID", **options)


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (None, {}),
        (None, {"output": "contrib"}),
        (2, {}),
        (3, {"split": "columns"}),
        pytest.param(None, {"device": "cuda"}, marks=pytest.mark.gpu),
    ],
)
def test_swaps_are_corrected_and_absent_variants_are_missing(stave, model, ranks, options):
    expected = score(stave, model, COHORT.blank(ABSENT), **options)
    scored = score(stave, model, OTHER, ranks, **options)
    assert scored.bytes == expected.bytes
    assert scored.stderr.count(REPORT) == 1 and "variants" not in expected.stderr


@pytest.mark.parametrize(
    "change",
    [
        lambda c, name, at, a1, a2: (f"chr{c}", name, at, a1.lower(), a2.lower()),
        lambda c, name, at, a1, a2: (c, ".", at, a1, a2),
        lambda c, name, at, a1, a2: (c, name, at if name == "." else at + 7, a1, a2),
        lambda c, name, at, a1, a2: (c, name, at, "0", a2),
    ],
    ids=["spelling", "no IDs", "another build", "an unseen allele"],
)
def test_a_variant_is_found_under_another_description(stave, model, change):
    other = COHORT.swap(SWAPPED).take(ALL[::-1]).edit(change)
    assert score(stave, model, other).bytes == score(stave, model, COHORT).bytes


def test_variants_with_other_alleles_are_missing(stave, model):
    other = COHORT.edit(lambda *v: (*v[:3], "T", "C"), [0]).edit(lambda *v: (*v[:4], "CC"), [1])
    scored = score(stave, model, other)
    assert scored.bytes == score(stave, model, COHORT.blank([0, 1])).bytes
    assert "0 swapped (corrected), 0 absent, 2 did not match" in scored.stderr
    assert "1 of the variants that do not match seem to be on the other strand" in scored.stderr


def test_too_many_absent_variants_are_an_error(stave, model):
    few = COHORT.take(ALL[:12])
    result = stave.attempt("predict", data=few.write(stave.folder, "b"), model=model.path, out="p")
    assert "12 absent" in error_of(result) and "--max-absent-variants" in result.stderr
    assert not (stave.folder / "p").exists()
    allowed = score(stave, model, few, max_absent_variants=0.6)
    assert allowed.bytes == score(stave, model, COHORT.blank(ALL[12:])).bytes


def test_a_table_without_alleles_goes_by_name_with_a_warning(stave, model):
    header = ",".join(model.model["names"])
    np.savetxt(stave.folder / "t.csv", COHORT.counts, "%g", ",", header=header, comments="")
    scored = stave.predict("t.csv", model)
    assert "the alleles cannot be compared" in scored.stderr
    assert scored.bytes == stave.predict(COHORT.write(stave.folder, "b"), model).bytes


def test_evaluation_and_validation_are_corrected(stave, model):
    TRAINING.write(stave.folder, "a")
    results = []
    for cohort, ranks in [(COHORT.blank(ABSENT), None), (OTHER, None), (OTHER, 2)]:
        bed = cohort.write(stave.folder, "b")
        evaluated = stave.attempt("eval", data=bed, model=model.path, **LABELS)
        trained = stave.train("a.bed", ranks, valid=bed, two_bit="yes" if ranks else "no", **TRAIN)
        results.append((evaluated.stdout, trained.report["validation"]))
    assert results[0] == results[1] == results[2] and "rmse" in results[0][0]
    assert trained.stderr.count(REPORT) == 1


def test_continued_training_and_refitting_keep_the_models_alleles(stave, model):
    same, swapped = COHORT.write(stave.folder, "a"), COHORT.swap(SWAPPED).write(stave.folder, "b")
    more = {"init_model": model.path, "valid": same, **TRAIN}
    expected, continued = stave.train(same, **more), stave.train(swapped, two_bit="yes", **more)
    assert continued.bytes == expected.bytes
    assert continued.report["validation"] == expected.report["validation"]
    for bed in (same, swapped):
        stave.attempt("refit", data=bed, model=model.path, out=f"{bed}.json", **LABELS)
    assert (stave.folder / "a.bed.json").read_bytes() == (stave.folder / "b.bed.json").read_bytes()
    shuffled = OTHER.write(stave.folder, "c")
    assert "must be in the model's order" in stave.refuse_training(shuffled, **more)


@pytest.mark.parametrize(("ranks", "categorical"), [(None, None), (2, "rs0,rs8")])
def test_training_continues_on_a_cohort_with_other_variants(stave, ranks, categorical):
    first = stave.train(TRAINING.write(stave.folder, "a"), categorical=categorical, **TRAIN)
    more = {"init_model": first.path, "valid": "a.bed", "colsample_bytree": 0.7, **TRAIN}
    expected = stave.train(COHORT.blank(ABSENT).write(stave.folder, "b"), **more)
    other = COHORT.swap(SWAPPED).take([1, 4, 23, *(c for c in ALL if c not in ABSENT)])
    other = other.edit(lambda c, name, at, *alleles: (c, f"new{at}", at + 1, *alleles), [0, 1, 2])
    continued = stave.train(other.write(stave.folder, "c"), ranks, **more)
    assert continued.bytes == expected.bytes
    assert continued.report["validation"] == expected.report["validation"]
    assert "3 variants that the model lacks are left out" in continued.stderr


def test_alleles_survive_shards_checkpoints_and_conversion(stave, model):
    bed = TRAINING.write(stave.folder, "a")
    stave.train(bed, **TRAIN | {"rounds": 4}, checkpoint="c", save_shard="s")
    assert stave.train(bed, **TRAIN, checkpoint="c", resume=True).bytes == model.bytes
    assert stave.train(None, load_shard="s", rounds=10, max_depth=4).bytes == model.bytes
    run("convert", "--model", model.path, "--to", "stave", "--out", "m.json", cwd=stave.folder)
    assert (stave.folder / "m.json").read_bytes() == model.bytes


def write_halves(stave, cohort, first_half):
    """Each rank's own file."""
    for rank in (0, 1):
        own = [c for c, v in enumerate(cohort.variants) if (v[2] <= first_half) != rank]
        cohort.take(own).write(stave.folder, f"half-{rank}")
    return "half-{rank}.bed"


def test_ranks_and_parties_correct_their_own_files(stave, model):
    expected = score(stave, model, COHORT.blank(ABSENT)).bytes
    assert stave.predict(write_halves(stave, OTHER, 1200), model, 2, id="IID").bytes == expected
    parties = Parties(stave.folder, [["--label", "PHENO1"], []], id="IID")
    parties.train(write_halves(stave, TRAINING, 1200), rounds=10, max_depth=4)
    parties.ranks = 2
    assert parties.predict(write_halves(stave, OTHER, 1200)).bytes == expected
    run(
        "convert",
        "--model",
        "m-{rank}.json",
        "--to",
        "stave",
        "--out",
        "whole.json",
        cwd=stave.folder,
    )
    whole = json.loads((stave.folder / "whole.json").read_text())
    assert whole["variants"] == model.model["variants"]


def test_an_organisation_serves_its_part_from_a_cohort_with_other_alleles(stave, organisations):
    folder, options = stave.folder, {"rounds": 2, "max_depth": 3, "label": "PHENO1"}
    bank = {"data": "half-0.bed", "id": "IID", "model": "bank.json"}
    shop = {"data": "half-1.bed", "id": "IID", "model": "shop.json"}
    write_halves(stave, random_cohort(3, rows=40), 300)
    party = organisations.listen("shop", "train", "bank", **shop)
    finish([organisations.connect("bank", "train", party, **bank, **options), party])
    whole = merge(folder, ["bank", "shop"])
    used = {column for tree in whole.model["trees"] for column in tree["column"] if column > 2}
    absent = [min(used)]
    write_halves(stave, COHORT.swap(ALL).take([c for c in ALL if c not in absent]), 300)
    server = organisations.listen("shop", "serve", "bank", **shop)
    finish([organisations.connect("bank", "predict", server, **bank, out="p.csv")])
    assert (folder / "p.csv").read_bytes() == score(stave, whole, COHORT.blank(absent)).bytes
