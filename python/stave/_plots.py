"""Matplotlib plots. Each function takes a Model or a fitted estimator, and returns the axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._library import InputError
from ._model import Importance, Model


def model_of(subject: Any) -> Model:
    return subject if isinstance(subject, Model) else subject.model_


def axes_for(ax: Any) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def plot_learning_curve(model: Any, metric: str | None = None, *, ax: Any = None) -> Any:
    """Plots a metric against the round, for the training set and each validation set that has it.

    By default it plots the last metric of the last validation set, or of the training set if there
    is none.
    """
    return draw_curves(model_of(model).history, metric, ax)


def draw_curves(history: Mapping[str, Any], metric: str | None, ax: Any) -> Any:
    names = [name for metrics in history.values() for name in metrics]
    metric = metric or (names[-1] if names else None)
    if metric is None or not any(metric in metrics for metrics in history.values()):
        raise InputError(
            f"the model's history has {sorted(set(names)) or 'nothing'} to plot; it holds only "
            "the metrics of its own training, and a model file does not keep it"
        )
    ax = axes_for(ax)
    for rows, metrics in history.items():
        if metric in metrics:
            ax.plot(np.arange(1, len(metrics[metric]) + 1), metrics[metric], label=rows)
    ax.set(xlabel="Round", ylabel=metric)
    ax.legend()
    return ax


def plot_importances(
    model: Any, kind: Importance | None = "gain", *, top: int | None = 20, ax: Any = None
) -> Any:
    """Plots the `top` most important columns as bars, largest first. `top=None` shows all."""
    trees = model_of(model)
    ax = draw_bars(trees.importances(kind), trees.names, top, ax)
    ax.set(xlabel=f"Total {kind or 'gain'}")
    return ax


def draw_bars(values: Any, names: Sequence[str], top: int | None, ax: Any) -> Any:
    shown = np.argsort(-values, kind="stable")[:top][::-1]
    ax = axes_for(ax)
    ax.barh(
        range(len(shown)), values[shown], tick_label=[names[c] if names else str(c) for c in shown]
    )
    return ax
