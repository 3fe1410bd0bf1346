"""Removes from an Arrow table the row index that pandas stored as one of its columns."""

import re
import sys
from collections.abc import Container
from typing import Any

from ._arrays import is_instance


def without_index(table: Any, needed: Container[str]) -> Any:
    """Returns the table without its index columns, and copies no data.

    An index column is kept if its name is in `needed`, the names of a model's columns.
    """
    if is_instance(table, "polars", "DataFrame"):  # polars keeps none of pandas' metadata
        unnamed = (name for name in table.columns if re.fullmatch(r"__index_level_\d+__", name))
        return table.drop([name for name in unnamed if name not in needed])
    pyarrow = sys.modules.get("pyarrow")
    if pyarrow is None or not is_instance(getattr(table, "schema", None), "pyarrow", "Schema"):
        return table
    schema = table.schema
    stored = (schema.pandas_metadata or {}).get("index_columns", ())  # a RangeIndex is a dict
    kept = [
        c
        for c, name in enumerate(schema.names)
        if name in needed or not (name in stored or re.fullmatch(r"__index_level_\d+__", name))
    ]
    if len(kept) == len(schema):
        return table
    batches = (batch.select(kept) for batch in pyarrow.RecordBatchReader.from_stream(table))
    return pyarrow.RecordBatchReader.from_batches(pyarrow.schema(schema[c] for c in kept), batches)
