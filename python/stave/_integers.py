"""Integer categories that floats would merge, which the library is given as their digits."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np

from ._arrays import Cells

FLOAT32_INTEGERS, FLOAT64_INTEGERS = 2**24, 2**53  # each type holds every integer up to its own

# Whether a model has words in the table's column at a place, or None if there is no model.
HasWords = Callable[[int], bool | None]


def _is_whole(number: Any) -> bool:
    return bool(abs(number) <= 2**64 and number == int(number))


def as_words(distinct: list[Any], has_words: bool | None) -> list[str] | None:
    """A column's numbers as words, if the model has words there or float32 would round one."""
    if has_words or any(_is_whole(n) and int(np.float32(n)) != int(n) for n in distinct):
        return [str(int(n)) if _is_whole(n) else str(n) for n in distinct]
    return None


def columns_past_float64(data: Any) -> list[int]:
    """The columns of a NumPy array of 64-bit integers that hold one that float64 may round."""
    wide = isinstance(data, np.ndarray) and data.dtype.kind in "iu" and data.itemsize == 8
    if not wide or data.ndim != 2:
        return []
    cells = np.asarray(data)
    if max(int(cells.max(initial=0)), -int(cells.min(initial=0))) <= FLOAT64_INTEGERS:
        return []
    past = (cells.max(0) > FLOAT64_INTEGERS) | (cells.min(0) < -FLOAT64_INTEGERS)
    return [int(c) for c in np.flatnonzero(past)]


def restore_digits(cells: Cells, data: Any, declared: Container[int], has_words: HasWords) -> None:
    """Turns the categories that lost digits in `cells`, a float64 copy of `data`, into words."""
    for c in columns_past_float64(data):
        known = has_words(c)
        if not (c in declared if known is None else known):
            continue
        distinct, codes = np.unique(np.asarray(data)[:, c], return_inverse=True)
        if (words := as_words(distinct.tolist(), known)) is not None:
            values = cells.arrays[0][:, c]
            values[:], cells.words[c] = np.where(np.isnan(values), np.nan, codes), words
