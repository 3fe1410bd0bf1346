"""Predicts through the C library: directly for a plain array, and through a table for the rest."""

import ctypes
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np

from ._arrays import TYPES, address, cells_of, empty_beside, gpu_address, is_frame, on_gpu
from ._dataset import Dataset, kind_of, missing_number, open_table
from ._integers import columns_past_float64
from ._job import Job
from ._library import DEVICE, HOST, Batch, InputError, check, create, library
from ._names import ModelColumns
from ._options import Options

OUTPUTS = ("value", "margin", "leaf", "contrib")
KINDS = {output: kind for kind, output in enumerate(OUTPUTS)}
DOUBLE: np.dtype[Any] = np.dtype("float64")
INT32: np.dtype[Any] = np.dtype("int32")
FEW_ROWS = 64  # so few are scored too soon for Ctrl-C to matter


def prediction_options(
    given: Mapping[str, Any] | None, rows: Dataset | None, output: str
) -> Options:
    """Checks the options of a prediction. `rows` is None if the data is not yet known."""
    chosen = Options(given)
    chosen.set("output", output)
    reads_files = rows is None or kind_of(rows.data) == "file"
    chosen.refuse_idle("predict", reads_files, rows is not None and rows.id is not None)
    if "where" in chosen.given:
        raise InputError(
            "the option where is for the command line; in Python, filter the array that "
            "predict returns"
        )
    if chosen.linked and not chosen.given.keys() & {"device", "comm"}:
        chosen.set("device", "cpu")  # which is where such scoring is done
    return chosen


def shape_results(out: Any, output: str, outputs: int) -> Any:
    """Gives a Scorer's results the shape that `Model.predict` describes."""
    if out is None or output == "leaf":
        return out
    if output != "contrib":
        return out[:, 0] if outputs == 1 else out
    return out if outputs == 1 else out.reshape(len(out), outputs, out.shape[1] // outputs)


def _as_it_is(array: Any, first_cell: int, memory: int) -> Batch | None:
    """Describes a NumPy or CuPy array of two dimensions, if the library can read it as it is."""
    kind = TYPES.get(array.dtype)
    (rows, columns), (down, across), size = array.shape, array.strides, array.itemsize
    if kind is None or not across or down % size or across % size:
        return None
    return Batch(first_cell, rows, columns, down // size, across // size, kind, memory)


class Scorer:
    """Wraps the C library's predictor. Any thread may use it, and the job frees it."""

    def __init__(self, job: Job, model: ModelColumns) -> None:
        self._job, self._model = job, model
        self._predictor = create(library.stave_predictor_create, job, model.handle)
        job.callback(library.stave_predictor_free, self._predictor)
        self._collective = threading.Lock()
        self.outputs = library.stave_model_outputs(model.handle)

    def score_directly(self, array: Any, output: str) -> Any:
        """Scores an array in one call into the library, with none of the set-up of `score`.

        That call cannot be interrupted. So this returns None unless the array is on a GPU, or has a
        few rows that the library can read as they are.
        """
        if array.ndim != 2 or output == "contrib":
            return None
        rows, dtype = array.shape[0], DOUBLE
        shape: tuple[int, ...] = (rows,) if self.outputs == 1 else (rows, self.outputs)
        if output == "leaf":
            shape, dtype = (rows, library.stave_model_trees(self._model.handle)), INT32
        cupy = sys.modules.get("cupy")
        if type(array) is np.ndarray:
            suits = 0 < rows <= FEW_ROWS and array.flags.aligned
            if not suits or (batch := _as_it_is(array, array.ctypes.data, HOST)) is None:
                return None
            out = np.empty(shape, dtype)
            results = out.ctypes.data
        elif (
            cupy
            and type(array) is cupy.ndarray
            and (batch := _as_it_is(array, (cells := array.data).ptr, DEVICE)) is not None
            and cells.device_id == cupy.cuda.runtime.getDevice()
        ):
            # The general case below takes as long as the GPU does to score a small batch.
            out = cupy.ndarray(shape, dtype)
            cupy.cuda.runtime.deviceSynchronize()
            results = out.data.ptr
        else:
            out = empty_beside(array, shape, dtype.name)
            cells = cells_of(array)  # waits for the GPU, so also for any earlier use of `out`
            batch, results = cells.batch, gpu_address(out)
        arguments = ctypes.byref(batch), KINDS[output], results
        if status := library.stave_predict_batch(self._predictor, *arguments):
            check(status)
        self._job.show_warnings()
        return out

    def score(self, rows: Dataset, output: str, options: Options, receives: bool) -> Any:
        """Returns one row of results for each input row, or None on a rank that gets no results."""
        kind = KINDS[output]
        width = library.stave_predictor_width(self._predictor, kind)
        dtype = "int32" if output == "leaf" else "float64"
        by_position = (
            kind_of(rows.data) == "array" and not is_frame(rows.data) and rows.names is None
        )
        plain = (
            by_position
            and rows.margin is None
            and rows.id is None
            and rows._rows is None
            and not columns_past_float64(rows.data)
        )
        if self._job.comm is None and plain and not options.linked:
            cells = cells_of(rows.data)
            out = empty_beside(rows.data, (cells.batch.rows, width), dtype)
            arguments = ctypes.byref(cells.batch), missing_number(rows, options), kind, address(out)
            self._job.call_alone(
                library.stave_predict_batch_with_missing, self._predictor, *arguments
            )
            return out
        with self._collective, ExitStack() as owner:
            table = open_table(self._job, owner, rows, options, self._model)
            out = np.empty((library.stave_table_rows(table) if receives else 0, width), dtype)
            self._job.call(
                library.stave_predict_to_array, self._predictor, table, options, address(out)
            )
        if self._job.comm is not None and not self._job.federated:
            out, receives = self._job.gather(out if receives else None)[0], True
        if receives and on_gpu(rows.data):
            out, host = empty_beside(rows.data, out.shape, dtype), out
            out.set(host) if hasattr(out, "set") else out.copy_(out.new_tensor(host))
        return out if receives else None
