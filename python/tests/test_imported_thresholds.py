"""An imported LightGBM model compares values in double precision, whatever its thresholds."""

import numpy as np
import pytest

import stave

LARGEST, ZERO = float(np.finfo(np.float32).max), float(np.float32(1e-35))
THRESHOLDS = {
    "usual": [-2.5, -0.1, -ZERO, ZERO, 0.1, 1.5, 1.7000000000000002, 1e30, np.inf],
    "within the zeros": [-1e-40, 0.0],
    "equal in float32": [0.1, 0.1 + 1e-12, 1.7e9 + 0.25, 1.7e9 + 0.5],
    "beyond float32": [-1e300, 1.0, LARGEST, 1e300],
}
HEAD = """tree
version=v4
num_class=1
num_tree_per_iteration=1
label_index=0
max_feature_idx=0
objective=regression
feature_names=Column_0
feature_infos=[-1:1]
"""
STUMP = """
Tree={}
num_leaves=2
num_cat=0
split_feature=0
split_gain=1
threshold={!r}
decision_type=8
left_child=-1
right_child=-2
leaf_value=0 1
leaf_weight=1 1
leaf_count=1 1
internal_value=0
internal_weight=2
internal_count=2
is_linear=0
shrinkage=1
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", THRESHOLDS)
def test_values_beside_a_threshold_go_to_the_side_that_lightgbm_sends_them(case, dtype, device):
    thresholds = THRESHOLDS[case]
    trees = "".join(STUMP.format(*tree) for tree in enumerate(thresholds))
    model = stave.Model.from_bytes((HEAD + trees + "\nend of trees\n").encode())
    x = np.array([*thresholds, ZERO, -ZERO, LARGEST, -LARGEST, -np.inf, np.inf])
    with np.errstate(over="ignore"):
        x = np.r_[x, x * (1 + 2e-8), x * (1 - 2e-8), x.astype(np.float32)].astype(dtype)
        x = np.r_[x, np.nextafter(x, dtype(np.inf)), np.nextafter(x, dtype(-np.inf))][:, None]
    exact = x.astype(np.float64)
    expected = (np.where(abs(exact) <= ZERO, 0, exact) > thresholds).sum(1)
    rows = pytest.importorskip("cupy").asarray(x) if device == "cuda" else x
    assert model.predict(rows, options={"device": device}).tolist() == expected.tolist()
