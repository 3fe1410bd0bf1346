"""PLINK files, beside the arrays that bed-reader gives for them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed, to_bed

import stave

OPTIONS = {"rounds": 5, "max_depth": 3, "device": "cpu"}
IDS = [f"rs{column}" for column in range(12)]


def write(path, counts, y, a1="A", a2="T", ids=IDS):
    width = len(ids)
    about = {"sid": ids, "allele_1": [a1] * width, "allele_2": [a2] * width, "pheno": y}
    to_bed(path, counts, properties=about)
    return path


@pytest.fixture
def trained(tmp_path):
    random = np.random.default_rng(0)
    counts = random.binomial(2, 0.4, (301, 12)).astype(np.float32)
    y = (counts.sum(axis=1) + random.normal(size=301)).round(2)
    counts[random.random(counts.shape) < 0.05] = np.nan
    bed = write(tmp_path / "a.bed", counts, y)
    return bed, counts, y, stave.train(OPTIONS | {"label": "PHENO1"}, bed)


def test_a_bed_has_the_values_that_bed_reader_gives(trained):
    bed, _, y, model = trained
    with open_bed(bed) as fileset:
        counts, ids = fileset.read(), fileset.sid.tolist()
    assert model.names == ids
    from_array = stave.train(OPTIONS, stave.Dataset(counts, y))
    assert np.array_equal(model.predict(bed), from_array.predict(counts))


def test_a_pickled_model_corrects_swapped_alleles(trained, tmp_path):
    bed, counts, y, model = trained
    other = write(tmp_path / "b.bed", 2 - counts[:, ::-1], y, "T", "A", IDS[::-1])
    with pytest.warns(UserWarning, match=r"12 swapped \(corrected\), 0 absent"):
        scores = pickle.loads(pickle.dumps(model)).predict(other)
    assert np.array_equal(scores, model.predict(bed))


def test_too_many_absent_variants_are_an_error_unless_allowed(trained, tmp_path):
    _, counts, y, model = trained
    few = write(tmp_path / "b.bed", counts[:, :3].copy(), y, ids=IDS[:3])
    with pytest.raises(stave.InputError, match="9 absent"):
        model.predict(few)
    with pytest.warns(UserWarning, match="9 absent"):
        scores = model.predict(few, options={"max_absent_variants": 1})
    counts[:, 3:] = np.nan
    assert np.array_equal(scores, model.predict(counts))


def test_a_limit_on_absent_variants_needs_something_to_match(trained):
    with pytest.raises(stave.InputError, match="no effect without valid"):
        stave.train(OPTIONS | {"label": "PHENO1", "max_absent_variants": 1}, trained[0])
    with pytest.raises(stave.InputError, match="no effect on cv"):
        stave.cv(OPTIONS | {"label": "PHENO1", "max_absent_variants": 1}, trained[0])


def test_bed_readers_gaps_are_pointed_out_if_missing_is_not_given(trained):
    bed, counts, y, _ = trained
    model = stave.train(OPTIONS, stave.Dataset(counts, y))
    with pytest.warns(UserWarning, match="give missing=-127"):
        model.predict(open_bed(bed).read(dtype="int8"))


def test_labels_that_are_indexed_by_id_are_said_to_go_by_position(trained):
    bed, _, y, _ = trained
    labels = pd.Series(y, pd.Index(open_bed(bed).iid, name="IID"))
    with pytest.warns(UserWarning, match="not by their index 'IID'"):
        stave.train(OPTIONS, stave.Dataset(bed, labels))
