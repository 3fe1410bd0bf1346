"""Rows to train on or to score, and opening them as a table on a job."""

import ctypes
import os
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import c_void_p
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import cells_of, is_arrow, to_host
from ._job import Job, Options
from ._library import OWN_COLUMNS, WHOLE_TABLE, InputError, Words, library, texts

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(eq=False)
class Dataset:
    """Features, with what belongs to their rows. Nothing is read until it is used.

    data: an array or sparse matrix of NumPy, SciPy, CuPy or PyTorch; a pandas DataFrame; anything
        with Arrow's stream interface; or the path of a file, which the options then describe.
    label: one number or string a row.
    weight: one number a row.
    group: the number of rows in each query.
    margin: each row's starting margin, or one an output.
    names: of the columns of an array.
    categorical: the columns whose numbers are categories, by name or by place in `data`.
    whole: with a communicator, every rank has all the columns, and not each its own.
    """

    data: Any
    label: Any = None
    _: KW_ONLY
    weight: Any = None
    group: Any = None
    margin: Any = None
    names: Sequence[str] | None = None
    categorical: Sequence[int | str] = ()
    whole: bool = False


def as_dataset(data: Any) -> Dataset:
    return data if isinstance(data, Dataset) else Dataset(data)


def kind_of(data: Any) -> str:
    return "file" if isinstance(data, str | os.PathLike) else "Arrow" if is_arrow(data) else "array"


def _among_sharers(job: Job, mine: Any) -> list[Any]:
    """Collective. What each rank that shares a table has; a party shares its own with none."""
    return [mine] if job.federated else job.gather(mine)


def _place(column: int | str, names: Sequence[str] | None, count: int) -> int:
    if isinstance(column, str) and names is not None and column in names:
        return list(names).index(column)
    if isinstance(column, str) or not 0 <= column < count:
        raise InputError(f"categorical lists {column!r}, which is not a column")
    return column


def _open_array(job: Job, owner: ExitStack, rows: Dataset, layout: int) -> c_void_p:
    cells = cells_of(rows.data)
    owner.callback(lambda: cells)  # the table reads them until it is freed
    names, count = cells.names if rows.names is None else rows.names, cells.batch.columns
    if names is not None and len(names) != count:
        raise InputError(f"there are {len(names)} names for {count} columns")
    own = cells.categorical + [_place(column, names, count) for column in rows.categorical]
    counts = _among_sharers(job, count)
    first = sum(counts[: job.comm.rank]) if len(counts) > 1 and layout == OWN_COLUMNS else 0
    arguments = job, ctypes.byref(cells.batch), None if names is None else texts(names), layout
    table = job.make(owner, library.stave_table_free, library.stave_table_from_batch, *arguments)
    lists = [Words(c, texts(words), len(words)) for c, words in cells.words.items()]
    job.call(library.stave_table_set_words, table, (Words * len(lists))(*lists), len(lists))
    columns = first + np.array(own, np.int64)
    job.call(library.stave_table_set_categorical, table, columns.ctypes.data, len(columns))
    return table


def _vector(values: Any, what: str) -> NDArray[Any]:
    array = to_host(values)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{what} must have one dimension, not the shape {array.shape}")
    return array.ravel()


def _pass(job: Job, function: Any, table: c_void_p, values: Any, dtype: Any, ndim: int = 1) -> None:
    """Collective. Sets a field of the rows, if any rank has it."""
    array = None if values is None else np.ascontiguousarray(values, dtype)
    if any(_among_sharers(job, array is not None)):
        arguments = (None, *[0] * ndim) if array is None else (array.ctypes.data, *array.shape)
        job.call(function, table, *arguments)


def _set_labels(job: Job, table: c_void_p, values: Any) -> None:
    labels = None if values is None else _vector(values, "label")
    words = (
        labels is not None
        and labels.dtype.kind in "OUST"
        and any(isinstance(label, str | bytes) for label in labels)
    )
    if not any(_among_sharers(job, words)):
        _pass(job, library.stave_table_set_labels, table, labels, np.float64)
        return
    pointers = None
    if labels is not None:
        for row, label in enumerate(labels):
            if not isinstance(label, str):
                raise InputError(
                    f"row {row}: the label is {label!r}, among labels that are strings"
                )
        distinct, places = np.unique(labels, return_inverse=True)
        held = texts(distinct)
        pointers = np.frombuffer(memoryview(held).cast("B"), np.uintp)[places]
    _pass(job, library.stave_table_set_label_words, table, pointers, np.uintp)


def open_table(job: Job, owner: ExitStack, rows: Dataset, options: Options) -> c_void_p:
    """Collective. `owner` frees the table."""
    kind, free = kind_of(rows.data), library.stave_table_free
    layout = WHOLE_TABLE if rows.whole or job.comm is None else OWN_COLUMNS
    if len(kinds := set(_among_sharers(job, kind))) > 1:
        raise InputError(
            f"the ranks must pass one kind of table, not {' and '.join(sorted(kinds))}"
        )
    if kind != "array" and (rows.names is not None or len(rows.categorical)):
        raise InputError(
            f"names and categorical are for arrays, and this table is of the kind {kind}"
        )
    if kind == "file":
        table = job.make(
            owner, free, library.stave_table_open, job, os.fsencode(rows.data), options
        )
    elif kind == "Arrow":
        capsule = rows.data.__arrow_c_stream__()
        stream = _capsule_pointer(capsule, b"arrow_array_stream")
        table = job.make(owner, free, library.stave_table_from_arrow, job, stream, layout)
    else:
        table = _open_array(job, owner, rows, layout)
    weight = None if rows.weight is None else _vector(rows.weight, "weight")
    group = None if rows.group is None else _vector(rows.group, "group")
    margin = None if rows.margin is None else to_host(rows.margin)
    margin = None if margin is None else margin.reshape(len(margin), -1)
    _set_labels(job, table, rows.label)
    _pass(job, library.stave_table_set_weights, table, weight, np.float64)
    _pass(job, library.stave_table_set_groups, table, group, np.int64)
    _pass(job, library.stave_table_set_margins, table, margin, np.float64, ndim=2)
    return table
