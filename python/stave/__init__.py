"""Stave: gradient-boosted trees on CPUs and GPUs, in one process or in many.

Train with `train` and a `Dataset`, or with the scikit-learn estimators `StaveClassifier`,
`StaveRegressor` and `StaveRanker`. docs/python.md is the guide.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._dataset import Dataset
from ._library import InputError, StaveError, StaveWarning, library
from ._links import create_identity
from ._model import Model
from ._plots import plot_importances, plot_learning_curve
from ._serving import Connection, serve
from ._training import Progress, train

if TYPE_CHECKING:
    from ._estimators import StaveClassifier as StaveClassifier
    from ._estimators import StaveRanker as StaveRanker
    from ._estimators import StaveRegressor as StaveRegressor

__version__: str = library.stave_version().decode()
__all__ = [
    "Connection",
    "Dataset",
    "InputError",
    "Model",
    "Progress",
    "StaveError",
    "StaveWarning",
    "create_identity",
    "plot_importances",
    "plot_learning_curve",
    "serve",
    "train",
]


def __getattr__(name: str) -> Any:
    """The estimators are imported on first use, since only they need scikit-learn."""
    if name in ("StaveClassifier", "StaveRanker", "StaveRegressor"):
        return getattr(import_module("._estimators", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
