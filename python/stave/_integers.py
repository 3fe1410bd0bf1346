"""Passes large integer categories to the C library as strings, since floats would merge them."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np

from ._arrays import Cells

FLOAT32_INTEGERS, FLOAT64_INTEGERS = 2**24, 2**53  # each type holds every integer up to its own

# Given a column's position, says whether the model's categories for that column are strings.
# It returns None if there is no model.
HasWords = Callable[[int], bool | None]


def _is_whole(number: Any) -> bool:
    return bool(abs(number) <= 2**64 and number == int(number))


def as_words(distinct: list[Any], has_words: bool | None) -> list[str] | None:
    """Returns a column's distinct numbers as strings, or None if they can stay numbers.

    They must be strings if the model has strings in this column, or if float32 would round one.
    """
    if has_words or any(_is_whole(n) and int(np.float32(n)) != int(n) for n in distinct):
        return [str(int(n)) if _is_whole(n) else str(n) for n in distinct]
    return None


def columns_past_float64(data: Any) -> list[int]:
    """Returns the columns of a 64-bit integer array that hold a value that float64 may round."""
    wide = isinstance(data, np.ndarray) and data.dtype.kind in "iu" and data.itemsize == 8
    if not wide or data.ndim != 2:
        return []
    cells = np.asarray(data)
    if max(int(cells.max(initial=0)), -int(cells.min(initial=0))) <= FLOAT64_INTEGERS:
        return []
    past = (cells.max(0) > FLOAT64_INTEGERS) | (cells.min(0) < -FLOAT64_INTEGERS)
    return [int(c) for c in np.flatnonzero(past)]


def restore_digits(cells: Cells, data: Any, declared: Container[int], has_words: HasWords) -> None:
    """Recodes as strings the categories that lost digits in `cells`, a float64 copy of `data`."""
    for c in columns_past_float64(data):
        known = has_words(c)
        if not (c in declared if known is None else known):
            continue
        distinct, codes = np.unique(np.asarray(data)[:, c], return_inverse=True)
        if (words := as_words(distinct.tolist(), known)) is not None:
            values = cells.arrays[0][:, c]
            values[:], cells.words[c] = np.where(np.isnan(values), np.nan, codes), words
