"""Arrays whose differences float32 loses draw a warning."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import stave

NOISE = np.random.default_rng(0).random(500)
TIMES = np.c_[NOISE, 1.7e9 + 60 * NOISE]


@pytest.mark.parametrize(
    "form", [np.array, np.asfortranarray, pd.DataFrame, scipy.sparse.csr_matrix]
)
def test_timestamps_that_merge_draw_one_warning(form):
    with pytest.warns(stave.StaveWarning, match="float32 merges most of them") as caught:
        stave.train({"rounds": 1}, stave.Dataset(form(TIMES), NOISE))
    assert len(caught) == 1


def test_labels_that_merge_draw_a_warning():
    x = NOISE[:, None]
    with pytest.warns(stave.StaveWarning, match="subtract an offset"):
        stave.train({"rounds": 1}, stave.Dataset(x, TIMES[:, 1]))
    codes = ["007", "7", "9", "9"] * 125
    with pytest.warns(stave.StaveWarning, match='"007" and "7"'):
        stave.train({"rounds": 1, "objective": "multiclass"}, stave.Dataset(x, codes))
