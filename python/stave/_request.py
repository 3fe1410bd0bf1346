"""Everything that one call to `train` or `fit` asks for, in Stave's own terms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ._checkpoints import CheckpointSettings
from ._dataset import Dataset
from ._library import InputError
from ._metrics import OwnMetric
from ._model import Model

Objective = Callable[[Any, Any], tuple[Any, Any]]


def check_derivatives(gradients: Any, hessians: Any, margins: Any) -> None:
    """Checks the shapes of what the caller's objective returned for these margins."""
    first, second, wanted = (tuple(array.shape) for array in (gradients, hessians, margins))
    if not first == second == wanted:
        raise InputError(
            f"the objective returned gradients and hessians with the shapes {first} and {second}, "
            f"but both must have the shape of the margins, {wanted}"
        )


@dataclass
class Request:
    options: dict[str, Any]
    data: Dataset
    valid: dict[str, Dataset] = field(default_factory=dict)  # by the name that callbacks see
    numbers_sets: bool = False  # whether the history says valid_1 and so on, whatever those names
    objective: Objective | None = None
    metrics: list[OwnMetric] = field(default_factory=list)
    callbacks: list[Any] = field(default_factory=list)
    init_model: Model | None = None
    ranks: Any = None  # how many threads of this process are ranks
    checkpoints: CheckpointSettings | None = None
    predicts_class: bool = False  # whether it asks for XGBoost's "multi:softmax"
    is_lightgbms: bool = False  # whether the call is spelt as LightGBM's `train` is
