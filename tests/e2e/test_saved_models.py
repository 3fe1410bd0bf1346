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
