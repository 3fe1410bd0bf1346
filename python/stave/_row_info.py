"""The labels, weights and queries that the C library trains on, for the caller's own functions."""

from ctypes import POINTER, Structure, c_double, c_float, c_int64
from dataclasses import replace

import numpy as np

from ._arrays import floats
from ._dataset import Dataset


class RowInfo(Structure):
    _fields_ = [
        ("rows", c_int64),
        ("labels", POINTER(c_double)),
        ("label_columns", c_int64),
        ("weights", POINTER(c_float)),
        ("group_start", POINTER(c_int64)),
        ("groups", c_int64),
        ("reserved", c_int64 * 4),
    ]

    def fill(self, rows: Dataset) -> Dataset:
        """Returns a copy of the Dataset that also has what files and options gave it.

        If it is binned, the copy is a view of only the rows that have a weight.
        """
        read, label = np.ctypeslib.as_array, rows.label
        if label is None and self.labels:
            shape = (self.rows, self.label_columns) if self.label_columns > 1 else (self.rows,)
            label = read(self.labels, shape).copy()
        weight = floats(read(self.weights, (self.rows,))) if self.weights else None
        group = np.diff(read(self.group_start, (self.groups + 1,))) if self.group_start else None
        kept = np.arange(self.rows) if weight is None else np.flatnonzero(weight)
        return replace(
            rows, label=label, weight=weight, group=group, _rows=kept if rows._bins else None
        )
