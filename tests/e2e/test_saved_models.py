"""Parties' parts and imported models of each released format still predict what they did.

The expected predictions are XGBoost's and LightGBM's own, and those of the joined table's model.
"""

import numpy as np
import pytest

from helpers import ROOT, Output, run
from parties import Parties, cut, read_rows, write_parties

FIXTURES = ROOT / "tests/fixtures"
ROWS = FIXTURES / "predictions/rows.csv"
EXPECTED = np.genfromtxt(FIXTURES / "predictions/expected.csv", delimiter=",", names=True)


def assert_predicts(stave, path, column):
    got = stave.predict(ROWS, Output(path, {}, "")).numbers[:, 0]
    np.testing.assert_allclose(got, EXPECTED[column], rtol=1e-6)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_an_imported_model_keeps_its_librarys_rules(stave, library):
    assert_predicts(stave, FIXTURES / f"model-version-1-{library}.json", library)


def test_parts_predict_together_and_when_merged(stave):
    parts = FIXTURES / "model-version-1-party-{rank}.json"
    data, _ = write_parties(stave.folder, "t", cut(read_rows(ROWS), ["size"], ["kind"]), 0)
    together = Parties(stave.folder, 2).predict(data, model=parts).numbers[:, 1]
    np.testing.assert_allclose(together, EXPECTED["parties"], rtol=1e-6)
    merged = stave.folder / "merged.json"
    assert run("convert", "--model", parts, "--to=stave", "--out", merged).returncode == 0
    assert_predicts(stave, merged, "parties")


def test_a_model_of_version_2_remembers_its_margins(stave):
    (stave.folder / "t.csv").write_text("x,start\n0,100\n1,200\n")
    model = Output(FIXTURES / "model-version-2-margins.json", {}, "")
    assert stave.predict("t.csv", model, margin="start").numbers.ravel().tolist() == [101, 205]
    assert "trained with a starting margin" in stave.predict("t.csv", model).stderr


def test_a_model_of_version_2_keeps_xgboosts_codes_and_sorts_its_quantiles(stave):
    """XGBoost 3.4.1 trained it on the categories c, a and b, and predicted these values."""
    wanted = [[3.9533179, 4.1260266], [4.5575404, 4.620807], [4.154354, 4.1934395]]
    (stave.folder / "t.csv").write_text("kind\nc\na\nb\n")
    np.save(stave.folder / "x.npy", [[0.0], [1], [2]])
    model = Output(FIXTURES / "model-version-2-xgboost.json", {}, "")
    for name in "t.csv", "x.npy":
        np.testing.assert_allclose(stave.predict(name, model).numbers, wanted, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "header", "wanted"),
    [
        ("targets", "a,b", [[1, 10], [3, 30]]),
        ("quantiles", "quantile_0.25,quantile_0.75", [[1, 1], [3, 3]]),
    ],
)
def test_a_model_of_version_2_names_its_targets_or_quantiles(stave, kind, header, wanted):
    (stave.folder / "t.csv").write_text("x\n0\n1\n")
    got = stave.predict("t.csv", Output(FIXTURES / f"model-version-2-{kind}.json", {}, ""))
    assert got.bytes.decode().splitlines()[0] == header
    np.testing.assert_allclose(got.numbers, wanted, rtol=1e-6)
