"""Stave: gradient-boosted trees on CPUs and GPUs, in one process or in many.

Train with `train` and a `Dataset`, or with the scikit-learn estimators `StaveClassifier`,
`StaveRegressor` and `StaveRanker`. docs/python.md is the guide.
"""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import callback
from ._cv.results import CVResult, Trial
from ._cv.run import cv
from ._dataset import Dataset
from ._library import InputError, StaveError, StaveWarning, library
from ._links import create_identity
from ._model import Model
from ._peers.absent import ADVICE as _ADVICE
from ._peers.dmatrix import DMatrix
from ._peers.plots import (
    create_tree_digraph,
    plot_importance,
    plot_metric,
    plot_split_value_histogram,
    plot_tree,
    to_graphviz,
)
from ._plots import plot_importances, plot_learning_curve
from ._progress import Progress
from ._serving import Connection, serve
from ._training import train
from .callback import early_stopping, log_evaluation, record_evaluation, reset_parameter

if TYPE_CHECKING:
    from ._estimators import StaveClassifier as StaveClassifier
    from ._estimators import StaveRanker as StaveRanker
    from ._estimators import StaveRegressor as StaveRegressor

# XGBoost's and LightGBM's names for the same classes.
Booster = Model
QuantileDMatrix = DMatrix

__version__: str = library.stave_version().decode()
__all__ = [
    "Booster",
    "CVResult",
    "Connection",
    "DMatrix",
    "Dataset",
    "InputError",
    "Model",
    "Progress",
    "QuantileDMatrix",
    "StaveError",
    "StaveWarning",
    "Trial",
    "callback",
    "create_identity",
    "cv",
    "create_tree_digraph",
    "early_stopping",
    "log_evaluation",
    "plot_importance",
    "plot_importances",
    "plot_learning_curve",
    "plot_metric",
    "plot_split_value_histogram",
    "plot_tree",
    "record_evaluation",
    "reset_parameter",
    "serve",
    "to_graphviz",
    "train",
]


def __getattr__(name: str) -> Any:
    """The estimators are imported on first use, since only they need scikit-learn."""
    task = re.fullmatch("(?:Stave|XGB|LGBM)(Classifier|Ranker|Regressor)", name)
    if task or name in ("XGBModel", "LGBMModel"):
        kind = task[1] if task else "Regressor"
        return getattr(import_module("._estimators", __name__), "Stave" + kind)
    advice = f": {_ADVICE[name]}" if name in _ADVICE else ""
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{advice}")
