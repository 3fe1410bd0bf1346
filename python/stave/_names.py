"""Turns pandas' column labels into names, and matches a frame's columns to a model's."""

import ctypes
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ._library import decode, library, model_texts, warn


def is_integer(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def name_of(label: Any) -> str:
    """The name of a column with this pandas label, as PyArrow would write it to a Parquet file."""
    if isinstance(label, tuple):
        return str(tuple(map(name_of, label)))
    if isinstance(label, str):
        return str.__str__(label)  # an enum's member is its value
    return decode(label) if isinstance(label, bytes) else str(label)


def are_strings(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, str) for label in labels)


def are_default(labels: Sequence[Any]) -> bool:
    """Whether the labels are 0, 1, 2 and so on, which pandas gives to unnamed columns."""
    return all(is_integer(label) and label == place for place, label in enumerate(labels))


def are_ascending(labels: Sequence[Any]) -> bool:
    """Whether the labels are ascending integers, as default labels are after dropping columns."""
    return all(map(is_integer, labels)) and all(a < b for a, b in pairwise(labels))


class ModelColumns:
    """The names and kinds of a model's columns. The model must outlive this object.

    numbered: the column labels of the training frame if they were ascending integers, and otherwise
        empty. A model file does not record them.
    """

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self.handle = handle
        self.numbered: list[int] = []
        self.count = int(library.stave_model_columns(handle))

    @cached_property
    def names(self) -> list[str]:
        return model_texts(library.stave_model_name, self.handle)

    @cached_property
    def places(self) -> dict[str, int]:
        """Each column's position, by name. A federated party does not have other parties' names."""
        return {name: place for place, name in enumerate(self.names) if name}

    def has_words(self, column: int) -> bool:
        return library.stave_model_category(self.handle, column, 0, None) is not None


def order_by_number(labels: Sequence[Any], model: ModelColumns) -> list[int] | None:
    """Returns the positions of the integer labels that the model was trained on, in its order.

    Returns None if the columns need no reordering, or cannot be found by their labels.
    """
    places = {label: place for place, label in enumerate(labels) if is_integer(label)}
    if not model.numbered or list(labels) == model.numbered or len(set(labels)) < len(labels):
        return None
    order = [places.get(number, -1) for number in model.numbered]
    return None if -1 in order else order


def go_by_name(labels: Sequence[Any], model: ModelColumns | None) -> bool:
    """Returns True if columns with these labels are matched by name, and False if by position.

    `model` is None for a table that will train a new model. It warns if the labels look like names,
    but the columns have to be matched by position.
    """
    if are_strings(labels):
        return True
    if model is None:
        return not are_ascending(labels)
    if list(labels) == model.numbered:
        return False
    names, wanted = list(map(name_of, labels)), [name for name in model.names if name]
    has_all = bool(wanted) and model.places.keys() <= set(names)
    if are_default(labels):
        return has_all and len(model.places) == len(wanted)
    if has_all or (wanted and len(wanted) != len(names)):
        return True
    if wanted and not are_ascending(labels):
        pairs = zip(names, wanted, strict=True)
        if any(name in model.places and name != expected for name, expected in pairs):
            return True
    if wanted or model.numbered or not are_ascending(labels):
        warn(
            f"the frame's columns ({_some(names)}) are matched by position, because "
            + (
                f"the model's have other names ({_some(wanted)})"
                if wanted
                else "the model has no names"
            )
            + "; put them in the order of training, and pass frame.to_numpy() or name them as in "
            "training to avoid this warning"
        )
    return False


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (", ..." if len(names) > 4 else "")


def are_positions(
    integers: Collection[int], labels: Sequence[Any], what: str, *, by_default: bool
) -> bool:
    """Returns True if the integers in the option `what` are positions, and False if labels.

    If both meanings fit but select different columns, it warns and returns `by_default`.
    """
    if not all(0 <= integer < len(labels) for integer in integers):
        return False
    places = {label: place for place, label in enumerate(labels) if is_integer(label)}
    if not all(integer in places for integer in integers):
        return True
    for integer in integers:
        if places[integer] != integer:
            reading = "a position" if by_default else "a column's name"
            warn(
                f"{what}: {integer} is the name of one column and the position of another, and is "
                f'taken as {reading}; to be sure, write a name as a string, such as "{integer}"'
            )
            break
    return by_default
