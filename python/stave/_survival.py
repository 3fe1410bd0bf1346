"""Gathers the labels of a survival model into two columns, named as the C library expects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import floats
from ._library import InputError, warn
from ._rows import vector

EVENT_NAMES = ["label_time", "label_event"]
BOUND_NAMES = ["label_lower_bound", "label_upper_bound"]
SURVIVAL_FIELDS = ("event", *BOUND_NAMES)

Columns = tuple[NDArray[np.float64], list[str]]


def is_structured(label: Any) -> bool:
    return isinstance(label, np.ndarray) and label.dtype.names is not None


def _side_by_side(names: list[str], **fields: Any) -> Columns:
    columns = [vector(values, name) for name, values in fields.items()]
    for name, column in zip(fields, columns, strict=True):
        if column.dtype.kind in "mMSU":
            raise InputError(f"{name} must be numbers, but has the type {column.dtype}")
    if len(columns[0]) != len(columns[1]):
        raise InputError(
            f"{' and '.join(fields)} have {len(columns[0])} and {len(columns[1])} rows"
        )
    return np.column_stack([floats(column) for column in columns]).astype(np.float64), names


def _from_structured(label: NDArray[Any]) -> Columns:
    names = label.dtype.names or ()
    if len(names) != 2 or label.dtype[0].kind != "b":
        raise InputError(
            "a structured label must have two fields, as in scikit-survival: a Boolean for the "
            f"event, and then the time; this one has {label.dtype}"
        )
    return _side_by_side(EVENT_NAMES, label=label[names[1]], event=label[names[0]])


def survival_columns(
    label: Any, event: Any, label_lower_bound: Any, label_upper_bound: Any
) -> Columns | None:
    """Returns the columns and their names, or None if these are not a survival model's labels."""
    if (label_lower_bound is None) != (label_upper_bound is None):
        raise InputError("give both label_lower_bound and label_upper_bound")
    if label_lower_bound is not None:
        if event is not None:
            raise InputError("give either event, or label_lower_bound and label_upper_bound")
        if label is not None:  # a DMatrix may have all three
            warn("label is not used, because label_lower_bound and label_upper_bound are given")
        return _side_by_side(
            BOUND_NAMES, label_lower_bound=label_lower_bound, label_upper_bound=label_upper_bound
        )
    if event is None:
        return _from_structured(label) if is_structured(label) else None
    if label is None or is_structured(label):
        raise InputError("event needs a label that has each row's time, and nothing else")
    return _side_by_side(EVENT_NAMES, label=label, event=event)
