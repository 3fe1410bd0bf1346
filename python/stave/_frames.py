"""Converts a pandas DataFrame to a batch, with the categories that a CSV file of it would give."""

import datetime
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._arrays import Cells, dense_cells, floats
from ._copying import copy_arrays
from ._integers import FLOAT32_INTEGERS, HasWords, as_words
from ._library import InputError

NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
TIMES = ("datetime64", "datetime", "date", "time")
PENDING_CELLS = 1 << 25  # of the columns that wait to be copied together, which may be temporary
ROWS_PER_WORD = 64  # passing one string to the library costs about as much as factorizing these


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
    if column.dtype.name == "category":
        return str(column.dtype.categories.inferred_type)  # which pandas works out only once
    infer = sys.modules["pandas"].api.types.infer_dtype
    return str(infer(column.dropna() if column.dtype == object else column))


def _numbers(column: Any, dtype: Any) -> Any:
    if column.dtype.name == "category":
        categories, codes = column.dtype.categories, column.array.codes
        if len(codes) < len(categories):
            return np.where(codes < 0, np.nan, floats(categories[codes]))
        return np.append(floats(categories), np.nan).astype(dtype, copy=False).take(codes)
    if column.dtype == object:
        return floats(column)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
        return column.to_numpy()
    return column.to_numpy(np.float64, na_value=np.nan)


def _has_large(numbers: Any) -> bool:
    extremes = np.fmax.reduce(numbers, initial=0), np.fmin.reduce(numbers, initial=0)
    return any(abs(float(extreme)) > FLOAT32_INTEGERS for extreme in extremes)


def _fits_float32(dtype: Any, rows: int) -> bool:
    """Whether float32 is sure to hold a column's numbers, or its codes, exactly."""
    if dtype.name != "category":
        return isinstance(dtype, np.dtype) and np.can_cast(dtype, np.float32)
    listed = dtype.categories
    if len(listed) > min(rows, FLOAT32_INTEGERS):  # more than the rows would be slow to check
        return False
    kind = listed.inferred_type
    return kind == "string" or (kind == "integer" and not _has_large(floats(listed)))


def _read_column(
    name: Any, column: Any, categorical: bool, has_words: bool | None, dtype: Any
) -> tuple[Any, list[str] | None]:
    """Returns (numbers, None), or (codes, strings) if the column's categories are strings."""
    content, typed = _content(column), column.dtype.name == "category"
    if content in NUMBERS:
        numbers = _numbers(column, dtype)
        may_be_words = categorical if has_words is None else has_words
        if not (may_be_words and _has_large(numbers)):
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
    # Leaving out the categories that no row has takes a pass, which only a short column repays.
    long = typed and len(column) > ROWS_PER_WORD * len(column.dtype.categories)
    if long and content == "string" and column.array.codes.max() >= 0:
        return column.array.codes, _words(column.dtype.categories)
    codes, values = column.factorize()
    return codes, _words(values)


def frame_cells(
    frame: Any, declared: Sequence[int], has_words: HasWords, threads: Callable[[], int]
) -> Cells:
    """Converts a frame. Columns at the positions `declared` are categorical whatever their type."""
    dtype = np.float32 if all(_fits_float32(t, len(frame)) for t in frame.dtypes) else np.float64
    cells = dense_cells(np.empty(frame.shape, dtype, order="F"))
    (values,), listed = cells.arrays, set(declared)
    pending = []
    for c, (name, column) in enumerate(frame.items()):
        categorical = c in listed or column.dtype.name == "category"
        numbers, words = _read_column(name, column, categorical, has_words(c), dtype)
        pending.append((values[:, c], numbers))
        if len(pending) * len(values) >= PENDING_CELLS or c + 1 == values.shape[1]:
            copy_arrays(pending, threads)
            pending.clear()
        if words is not None:
            cells.words[c] = words
        elif categorical:
            cells.categorical.append(c)
    return cells
