"""Converts a pandas DataFrame to a batch, with the categories that a CSV file of it would give."""

import datetime
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import Cells, dense_cells, floats
from ._integers import FLOAT32_INTEGERS, HasWords, as_words
from ._library import InputError

NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
TIMES = ("datetime64", "datetime", "date", "time")


def _in_utc(value: Any) -> Any:
    zoned = isinstance(value, datetime.datetime) and value.tzinfo is not None
    return value.astimezone(datetime.timezone.utc) if zoned else value


def _words(values: Any) -> list[str]:
    """Returns the values as pandas would write them to a CSV file, but with zoned times in UTC."""
    values = values.tolist()
    if values and all(isinstance(v, datetime.datetime) and v.tzinfo is None for v in values):
        # pandas gives them all one precision, and leaves out the time if it is always midnight.
        return list(sys.modules["pandas"].DatetimeIndex(values).astype(str))
    return [str(_in_utc(value)) for value in values]


def _content(column: Any) -> str:
    """Returns pandas' name for the kind of values in the column, ignoring missing values."""
    infer = sys.modules["pandas"].api.types.infer_dtype
    if column.dtype.name == "category":
        return str(infer(column.cat.categories))
    return str(infer(column.dropna() if column.dtype == object else column))


def _numbers(column: Any) -> Any:
    if column.dtype.name == "category":
        return np.append(floats(column.cat.categories), np.nan)[column.cat.codes]
    if column.dtype == object:
        return floats(column)
    return column.to_numpy(np.float64, na_value=np.nan)


def _read_column(
    name: Any, column: Any, categorical: bool, has_words: bool | None
) -> tuple[Any, list[str] | None]:
    """Returns (numbers, None), or (codes, strings) if the column's categories are strings."""
    content, typed = _content(column), column.dtype.name == "category"
    if content in NUMBERS:
        numbers = _numbers(column)
        may_be_words = categorical if has_words is None else has_words
        if not (may_be_words and (abs(numbers) > FLOAT32_INTEGERS).any()):
            return numbers, None
        codes, values = column.factorize()
        words = as_words(values.tolist(), has_words)
        return numbers if words is None else codes, words
    if not typed and column.isna().all():
        return np.nan, None
    if not (typed or content == "string" or (content in TIMES and (categorical or has_words))):
        raise InputError(
            f"column {name!r} holds {content} values, which Stave cannot use; convert it to "
            "numbers, strings or categories"
        )
    codes, values = column.factorize()
    return codes, _words(values)


def frame_cells(frame: Any, declared: Sequence[int], has_words: HasWords) -> Cells:
    """Converts a frame. Columns at the positions `declared` are categorical whatever their type."""
    narrow = all(isinstance(t, np.dtype) and np.can_cast(t, np.float32) for t in frame.dtypes)
    cells = dense_cells(np.empty(frame.shape, np.float32 if narrow else np.float64, order="F"))
    (values,), listed = cells.arrays, set(declared)
    for c, (name, column) in enumerate(frame.items()):
        categorical = c in listed or column.dtype.name == "category"
        values[:, c], words = _read_column(name, column, categorical, has_words(c))
        if words is not None:
            cells.words[c] = words
        elif categorical:
            cells.categorical.append(c)
    return cells
