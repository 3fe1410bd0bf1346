"""Plots that are asked for as in LightGBM."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import stave

RANDOM = np.random.default_rng(7)
X = np.c_[RANDOM.random(400), RANDOM.integers(0, 3, 400), np.zeros(400)]
X[:80, 0] = np.nan
Y = np.nan_to_num(X[:, 0], nan=-3) + X[:, 1]
NAMES = ["size", 'the "kind"', "constant"]


@pytest.fixture(scope="module", name="model")
def trained():
    rows = stave.Dataset(X, Y, names=NAMES, categorical=[1])
    return stave.train({"max_depth": 4, "eta": 0.5}, rows, 4)


@pytest.mark.parametrize("feature", ["size", 0])
def test_the_histogram_counts_the_thresholds_that_lie_between_values(model, feature):
    printed = np.array(re.findall(r"size\W? <= ([^ ,]+)", "\n".join(model.get_dump())), float)
    inside = printed[(printed > 0) & (printed < 1)]
    assert 5 < len(inside) < len(printed)  # the others set the missing values apart
    counts, edges = np.histogram(inside, 5)
    ax = stave.plot_split_value_histogram(model, feature, 5, Figure().subplots(), title="Sizes")
    assert [bar.get_height() for bar in ax.patches] == list(counts)
    assert np.allclose([bar.get_center()[0] for bar in ax.patches], (edges[1:] + edges[:-1]) / 2)
    assert ax.get_title() == "Sizes"
    ax = stave.plot_split_value_histogram(model, feature, ax=Figure().subplots())
    assert len(ax.patches) == len(set(inside))


@pytest.mark.parametrize(
    ("feature", "reason"),
    [(1, "categorical"), ("constant", "no split"), ("age", "no feature"), (-1, "no feature")],
)
def test_a_feature_without_thresholds_has_no_histogram(model, feature, reason):
    with pytest.raises(stave.InputError, match=reason):
        stave.plot_split_value_histogram(model, feature)


@pytest.mark.parametrize("form", ["stave", "xgboost", "lightgbm"])
@pytest.mark.filterwarnings("ignore::stave.StaveWarning")
def test_show_info_adds_each_splits_gain(form, tmp_path):
    stave.train({"max_depth": 3}, stave.Dataset(X, Y), 2).save(tmp_path / "model", form)
    model = stave.Model.load(tmp_path / "model")
    graph = stave.create_tree_digraph(model, tree_index=1, show_info=["split_gain", "leaf_weight"])
    shown = dict(re.findall(r'(\d+) \[label=.*\\ngain (.*)"\]', graph.source))
    printed = dict(re.findall(r"(\d+): .*, gain ([^ ,]+)", model.get_dump()[1]))
    assert len(shown) > 3
    assert {k: float(v) for k, v in shown.items()} == pytest.approx(
        {k: float(v) for k, v in printed.items()}, rel=1e-5
    )


def test_show_info_refuses_what_a_model_does_not_record(model):
    with pytest.raises(stave.InputError, match="not 'leaf_count'"):
        stave.create_tree_digraph(model, show_info=["leaf_count"])
