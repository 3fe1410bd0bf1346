"""Checks the values that come with a table's rows: labels, weights, queries and margins."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import floats, gaps_in, is_frame, is_pandas, to_host
from ._library import InputError, warn
from ._names import are_default, name_of


def vector(values: Any, what: str) -> NDArray[Any]:
    array = to_host(values)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{what} must have one dimension, but has the shape {array.shape}")
    return array.ravel()


def label_columns(values: Any) -> tuple[NDArray[np.float64] | None, list[str] | None]:
    """Returns labels of several columns and the columns' names, or None twice for other labels."""
    if values is None or (array := to_host(values)).ndim != 2 or array.shape[1] < 2:
        return None, None
    if array.dtype.kind in "OUST" and any(isinstance(label, str | bytes) for label in array.flat):
        raise InputError("labels of several columns must be numbers, but these include strings")
    named = is_frame(values) and not are_default(list(values.columns))
    names = list(map(name_of, values.columns)) if named else None
    return np.ascontiguousarray(floats(array), np.float64), names


def refuse_gaps(values: NDArray[Any], what: str) -> None:
    if (gaps := gaps_in(values)).any():
        at = np.unravel_index(gaps.argmax(), gaps.shape)
        raise InputError(
            f"row {at[0]}: the {what} is {values[at]}, a missing value; give every row a {what}, "
            "or drop the rows that have none"
        )


def fill_other_rows(values: Any, rows: NDArray[np.int64], count: int) -> Any:
    """Gives all the `count` rows that are not among `rows` the value of the first that is.

    Arguments that do not fit are left for later checks to refuse.
    """
    if values is None or rows[0] < 0 or rows[-1] >= count or np.shape(values)[:1] != (count,):
        return values
    source = np.full(count, rows[0])
    source[rows] = rows
    if is_pandas(values, "Series", "DataFrame"):
        return values.iloc[source].set_axis(values.index)
    return to_host(values)[source]


def group_sizes(values: Any) -> NDArray[np.int64]:
    sizes = floats(vector(values, "group"))
    if (wrong := ~np.isfinite(sizes) | (sizes != np.floor(sizes))).any():
        query = wrong.argmax()
        raise InputError(f"group: query {query} has {sizes[query]} rows; give a whole number")
    return sizes.astype(np.int64)


def query_sizes(values: Any) -> NDArray[Any]:
    """Converts each row's query ID to the number of rows in each query."""
    qid = vector(values, "qid")
    refuse_gaps(qid, "query")
    starts = np.flatnonzero(np.r_[True, qid[1:] != qid[:-1]])
    if len(starts) != len(np.unique(qid)):
        raise InputError("the rows of each query must be adjacent; sort them by qid")
    return np.diff(starts, append=len(qid))


def warn_of_other_order(frame: Any, **fields: Any) -> None:
    """Warns if a Series has the frame's index in another order: rows are paired by position."""
    for what, values in fields.items():
        if not (is_frame(frame) and is_pandas(values, "Series", "DataFrame")):
            continue
        ours, theirs = frame.index, values.index
        if len(ours) != len(theirs) or ours.nlevels != theirs.nlevels or ours.equals(theirs):
            continue
        if ours.isin(theirs).all() and theirs.isin(ours).all():
            warn(
                f"{what} has the frame's index in another order, but rows are paired by position; "
                f"pass {what}.loc[frame.index] to pair them by index, or {what}.to_numpy() if the "
                "order is right"
            )
