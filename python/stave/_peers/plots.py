"""XGBoost's and LightGBM's plotting functions."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from .._library import InputError
from .._metrics import by_any_name
from .._plots import axes_for, draw_bars, draw_curves, model_of
from .keywords import Keywords
from .model import importances

DIRECTIONS = ("TB", "BT", "LR", "RL")  # of a tree, in Graphviz's words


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
    sideways = given.take("orientation") == "horizontal"
    if (direction := given.take("rankdir", default="LR" if sideways else "TB")) not in DIRECTIONS:
        raise InputError(f"rankdir must be one of {', '.join(DIRECTIONS)}, not {direction!r}")
    return Source(text.replace("{", f"{{\n  rankdir={direction};", 1), filename=given.take("name"))


def _styled(ax: Any, given: Keywords) -> Any:
    settings = {name: given.take(name) for name in ("title", "xlabel", "ylabel", "xlim", "ylim")}
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    if (size := given.take("figsize")) is not None:
        ax.figure.set_size_inches(size)
    if (grid := given.take("grid")) is not None:
        ax.grid(grid)
    given.finish()
    return ax
