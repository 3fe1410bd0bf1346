"""XGBoost's and LightGBM's plotting functions."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._library import InputError
from .._metrics import by_any_name
from .._plots import draw_bars, draw_curves, model_of
from .keywords import Keywords
from .model import importances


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
    top = min(max_num_features or model.columns, int((values > 0).sum()))
    ax = draw_bars(values, model.names, top, ax)
    ax.set(xlabel=f"Importance ({importance_type})")
    return _styled(ax, Keywords("plot_importance", style))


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


def _styled(ax: Any, given: Keywords) -> Any:
    settings = {name: given.take(name) for name in ("title", "xlabel", "ylabel", "xlim", "ylim")}
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    if (size := given.take("figsize")) is not None:
        ax.figure.set_size_inches(size)
    if (grid := given.take("grid")) is not None:
        ax.grid(grid)
    given.finish()
    return ax
