"""XGBoost's and LightGBM's plotting functions."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._library import InputError
from .._metrics import by_any_name
from .._model import Model
from .._names import is_integer
from .._plots import axes_for, draw_bars, draw_curves, model_of
from .keywords import Keywords, as_list
from .model import importances

DIRECTIONS = ("TB", "BT", "LR", "RL")  # of a tree, in Graphviz's words
BEYOND_ALL_VALUES = 3.4e38  # just below the largest float32
NODE_INFO = ("split_gain", "internal_weight", "leaf_weight")  # the weights are the covers


def plot_importance(
    booster: Any,
    ax: Any = None,
    *,
    importance_type: str = "weight",
    max_num_features: int | None = None,
    **style: Any,
) -> Any:
    """Plots the importances of a Model's or an estimator's columns as bars, largest first."""
    model = model_of(booster)
    is_total = importance_type == "gain" and model._outcome.get("is_lightgbms")
    values = importances(model, "total_gain" if is_total else importance_type)
    given = Keywords("plot_importance", style)
    count = int((values > 0).sum()) if given.take("ignore_zero", default=True) else model.columns
    ax = draw_bars(values, model.names, min(max_num_features or count, count), ax)
    bars, height, color = ax.containers[-1], given.take("height"), given.take("color")
    for bar in bars:
        if height is not None:
            bar.set(y=bar.get_center()[1] - height / 2, height=height)
        if color is not None:
            bar.set(color=color)
    digits = given.take("precision")
    if given.take("show_values", default=True):
        ax.bar_label(bars, fmt="%g" if digits is None else f"%.{digits}f")
    ax.set(xlabel=f"Importance ({importance_type})")
    return _styled(ax, given)


def plot_metric(
    booster: Any,
    metric: str | None = None,
    dataset_names: Sequence[str] | None = None,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Plots a metric against the round, from an estimator or a dictionary of results."""
    results = by_any_name(dict(booster)) if isinstance(booster, Mapping) else booster.evals_result_
    if unknown := [name for name in dataset_names or () if name not in results]:
        raise InputError(f"dataset_names has {unknown[0]}, which is not in {list(results)}")
    ax = draw_curves({name: results[name] for name in dataset_names or results}, metric, ax)
    return _styled(ax, Keywords("plot_metric", style))


def plot_split_value_histogram(
    booster: Any,
    feature: int | str,
    bins: int | str | None = None,
    ax: Any = None,
    width_coef: float = 0.8,
    **style: Any,
) -> Any:
    """Plots a histogram of the thresholds of a numeric column, given by its position or its name.

    `bins` is as for `numpy.histogram`. By default there are as many as distinct thresholds.
    """
    thresholds = _thresholds(model_of(booster), feature)
    counts, edges = np.histogram(thresholds, len(set(thresholds)) if bins is None else bins)
    (ax := axes_for(ax)).bar((edges[:-1] + edges[1:]) / 2, counts, width_coef * np.diff(edges))
    ax.set(xlabel=f"Threshold of feature {feature}", ylabel="Splits")
    ax.locator_params(axis="y", integer=True)
    return _styled(ax, Keywords("plot_split_value_histogram", style))


def _thresholds(model: Model, feature: int | str) -> list[float]:
    """Returns a column's thresholds, but not those of splits that only set missing values apart."""
    names = model.feature_name()
    column = names.index(feature) if isinstance(feature, str) and feature in names else feature
    if not is_integer(column) or not 0 <= int(column) < model.columns:
        raise InputError(f"the model has no feature {feature!r}; give a column's name or position")
    if model.feature_types[int(column)] == "c":
        raise InputError(f"feature {feature!r} is categorical, so it has no thresholds")
    found = [
        threshold
        for tree in model.dump_model()["trees"]
        for split, threshold in zip(tree["column"], tree["threshold"], strict=True)
        if split == column and abs(threshold) < BEYOND_ALL_VALUES
    ]
    if not found:
        raise InputError(f"no split has a threshold for feature {feature!r}")
    return found


def to_graphviz(booster: Any, **keywords: Any) -> Any:
    """Returns a tree as a `graphviz.Source`. `tree_idx` or `tree_index` counts it from 0."""
    given = Keywords("to_graphviz", keywords)
    graph = _graph(booster, given)
    given.finish()
    return graph


create_tree_digraph = to_graphviz


def plot_tree(booster: Any, ax: Any = None, **keywords: Any) -> Any:
    """Plots the tree that `to_graphviz` returns. It needs Graphviz's program dot."""
    from matplotlib.image import imread

    given = Keywords("plot_tree", keywords)
    picture = imread(io.BytesIO(_graph(booster, given).pipe(format="png")))
    (ax := axes_for(ax)).imshow(picture)
    ax.axis("off")
    return _styled(ax, given)


def _graph(booster: Any, given: Keywords) -> Any:
    from graphviz import Source

    tree = given.take("tree_idx", "tree_index", "num_trees", default=0)
    text = model_of(booster)._describe({"tree": tree, "format": "dot"})
    shown = as_list(given.take("show_info"))
    if unknown := [name for name in shown if name not in NODE_INFO]:
        raise InputError(f"show_info may have {', '.join(NODE_INFO)}, but not {unknown[0]!r}")
    if "split_gain" in shown:
        text = _with_gains(text, model_of(booster).dump_model()["trees"][int(tree)])
    sideways = given.take("orientation") == "horizontal"
    if (direction := given.take("rankdir", default="LR" if sideways else "TB")) not in DIRECTIONS:
        raise InputError(f"rankdir must be one of {', '.join(DIRECTIONS)}, not {direction!r}")
    return Source(text.replace("{", f"{{\n  rankdir={direction};", 1), filename=given.take("name"))


def _with_gains(graph: str, tree: Mapping[str, Any]) -> str:
    """Adds a line with the gain to the label of each split."""

    def add(label: re.Match[str]) -> str:
        node = int(label[1])
        return label[0] + (f"\\ngain {tree['gain'][node]:g}" if tree["column"][node] >= 0 else "")

    return re.sub(r'(?m)^  (\d+) \[label=".*(?="\];$)', add, graph)


def _styled(ax: Any, given: Keywords) -> Any:
    settings = {name: given.take(name) for name in ("title", "xlabel", "ylabel", "xlim", "ylim")}
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    if (size := given.take("figsize")) is not None:
        ax.figure.set_size_inches(size)
    if (grid := given.take("grid")) is not None:
        ax.grid(grid)
    given.finish()
    return ax
