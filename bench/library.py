"""Wraps, with ctypes, the few functions of libstave.so that the benchmark times."""

import ctypes
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import byref, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

VALUE, MARGIN, LEAF, CONTRIB = range(4)


class Batch(ctypes.Structure):
    _fields_ = (
        ("values", c_void_p),
        ("rows", c_int64),
        ("columns", c_int64),
        ("row_stride", c_int64),
        ("column_stride", c_int64),
        ("type", c_int),
        ("memory", c_int),
        ("row_starts", c_void_p),
        ("column_indices", c_void_p),
        ("reserved", c_int64 * 4),
    )


def on_gpu(array: Any) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def address(array: Any) -> c_void_p:
    return c_void_p(array.data.ptr if on_gpu(array) else array.ctypes.data)


def batch_of(x: Any) -> Batch:
    """Describes a row-major float32 array of NumPy's or CuPy's, or a CSR array of SciPy's."""
    rows, columns = x.shape
    if hasattr(x, "indptr"):
        starts = x.indptr.astype(np.int64)
        batch = Batch(
            address(x.data), rows, columns, 0, 0, 0, 0, address(starts), address(x.indices)
        )
        batch.keeps = starts
        return batch
    return Batch(address(x), rows, columns, columns, 1, 0, int(on_gpu(x)))


class Stave:
    """A job of one rank. It frees nothing but what `free` is given. Its peak memory only rises."""

    def __init__(self, path: Path, device: str) -> None:
        self.library = ctypes.CDLL(str(path))
        self.library.stave_last_error.restype = ctypes.c_char_p
        self.library.stave_version.restype = ctypes.c_char_p
        self.version: str = self.library.stave_version().decode()
        with self.options({"device": device}) as options:
            self.job = self.make("job_open", options)

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"stave_{name}")(*arguments):
            raise RuntimeError(self.library.stave_last_error().decode())

    def make(self, name: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        self.call(name, *arguments, byref(made))
        return made

    def free(self, **handles: c_void_p) -> None:
        for kind, handle in handles.items():
            getattr(self.library, f"stave_{kind}_free")(handle)

    @contextmanager
    def options(self, values: Mapping[str, object]) -> Iterator[c_void_p]:
        options = self.make("options_create")
        for name, value in values.items():
            self.call("options_set", options, name.encode(), str(value).encode())
        yield options
        self.free(options=options)

    def bin(self, x: Any, labels: Any, settings: Mapping[str, object]) -> c_void_p:
        batch = batch_of(x)
        table = self.make("table_from_batch", self.job, byref(batch), None, 0)
        doubles = labels.astype(np.float64, copy=False)
        shape = c_int64(len(doubles)), c_int64(doubles[0].size)
        self.call("table_set_label_columns", table, address(doubles), *shape, None)
        with self.options(settings) as options:
            shard = self.make("shard_build", table, options)
        self.free(table=table)
        return shard

    def train(self, shard: c_void_p, settings: Mapping[str, object]) -> c_void_p:
        with self.options(settings) as options:
            return self.make("train", shard, options, None, None)

    def predict(self, predictor: c_void_p, x: Any, output: int, out: Any) -> None:
        self.call("predict_batch", predictor, byref(batch_of(x)), output, address(out))

    def peak_device_bytes(self) -> int:
        usage = (c_int64 * 16)()
        self.call("job_usage", self.job, usage)
        return int(usage[7])
