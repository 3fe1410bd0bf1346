"""Describes arrays of NumPy, SciPy, CuPy and PyTorch as the C library's `stave_batch`.

SciPy, CuPy, PyTorch and pandas are never imported here. They are used only if the caller has
imported them already.
"""

import os
import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import DEVICE, HOST, Batch, InputError

TYPES = {np.dtype(name): code for code, name in enumerate(["f4", "f8", "u1", "i1"])}


@dataclass
class Cells:
    """A batch, the arrays that it points into, and which of its columns are categorical."""

    batch: Batch
    arrays: tuple[Any, ...]
    words: dict[int, list[str]] = field(default_factory=dict)
    categorical: list[int] = field(default_factory=list)


def is_instance(value: Any, module: str, *classes: str) -> bool:
    found = sys.modules.get(module)
    return found is not None and isinstance(value, tuple(getattr(found, name) for name in classes))


def is_pandas(value: Any, *classes: str) -> bool:
    return is_instance(value, "pandas", *classes)


def is_frame(value: Any) -> bool:
    return is_pandas(value, "DataFrame")


def is_arrow(value: Any) -> bool:
    return hasattr(value, "__arrow_c_stream__") and not is_pandas(value, "DataFrame", "Series")


def paths_in(value: Any) -> tuple[bytes, ...]:
    """Returns the paths of a table given as a path or a list of them, and nothing for any other."""
    items = value if isinstance(value, list | tuple) else [value]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return tuple(map(os.fsencode, items))
    return ()


def _is_sparse(value: Any) -> bool:
    return is_instance(value, "scipy.sparse", "spmatrix", "sparray") or is_instance(
        value, "cupyx.scipy.sparse", "spmatrix"
    )


def is_cupy(value: Any) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(value, cupy.ndarray)


def on_gpu(value: Any) -> bool:
    if is_cupy(value):
        return True
    if is_instance(value, "torch", "Tensor"):
        return bool(value.is_cuda)
    return is_instance(value, "cupyx.scipy.sparse", "spmatrix")


def gaps_in(array: NDArray[Any]) -> NDArray[np.bool_]:
    """Returns a mask of the missing cells: those that are NaN, NaT, None or pandas' NA."""
    if array.dtype.kind == "T":  # NumPy's variable-length strings, which may be missing
        array = array.astype(object)
    if array.dtype.kind != "O":
        return np.asarray(array != array)
    if (pandas := sys.modules.get("pandas")) is not None:
        return np.asarray(pandas.isna(array))
    return np.asarray((array != array) | (array == None))  # noqa: E711


def is_masked(value: Any) -> bool:
    """Whether the value is a masked array, or a list that has masked rows or cells."""
    items = value if isinstance(value, list | tuple) else [value]
    return any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, items)))


def _unmasked(value: Any) -> NDArray[Any]:
    """Returns a plain array in which masked numbers are NaN, and other masked cells are None."""
    masked = value if isinstance(value, np.ndarray) else np.ma.stack(value)
    if not np.ma.is_masked(masked):
        return np.asarray(masked)
    numeric = masked.dtype.kind in "biufc"
    array = np.array(masked, np.promote_types(masked.dtype, np.float32) if numeric else object)
    array[np.ma.getmaskarray(masked)] = np.nan if numeric else None
    return array


def to_host(value: Any) -> NDArray[Any]:
    """Converts the value to a NumPy array, in which missing values are still missing."""
    if is_masked(value):
        return _unmasked(value)
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().cpu()
        value = value.float() if value.dtype == sys.modules["torch"].bfloat16 else value
    elif on_gpu(value):
        value = value.get()
    array = np.asarray(value)
    if array.dtype.kind in "US" and isinstance(value, list | tuple):
        cells = np.asarray(value, object)  # among strings, NumPy turns NaN into the string "nan"
        return cells if gaps_in(cells).any() else array
    return array


def floats(value: Any) -> NDArray[np.float64]:
    """Converts the value to row-major float64 on the host, with NaN for every missing value."""
    array = to_host(value)
    if array.dtype.kind == "O":
        array = np.where(gaps_in(array), np.nan, array)
    elif array.dtype.kind in "mM":
        array = np.where(np.isnat(array), np.nan, array.astype(np.float64))
    return np.asarray(array, np.float64, order="C")


def empty_beside(array: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """Returns an empty array of `array`'s library on its GPU, or a NumPy array if it has no GPU."""
    if not on_gpu(array):
        return np.empty(shape, dtype)
    if is_instance(array, "torch", "Tensor"):
        return array.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
    return sys.modules["cupy"].empty(shape, dtype)


def gpu_address(array: Any) -> int:
    """Returns the address of the first cell of an array on a GPU, without waiting for anything."""
    return int(array.data_ptr() if hasattr(array, "data_ptr") else array.data.ptr)


def address(array: Any) -> int:
    """Returns the address of the array's first cell.

    For an array on a GPU it first waits for the queued work, because Stave uses a different stream.
    """
    if not on_gpu(array):
        return int(array.ctypes.data)
    if is_instance(array, "torch", "Tensor"):
        sys.modules["torch"].cuda.synchronize(array.device)
    else:
        array.device.synchronize()
    return gpu_address(array)


def doubles(value: Any) -> Any:
    """Converts the value to row-major float64, without moving it between the host and the GPU."""
    if not on_gpu(value):
        return floats(value)
    if is_instance(value, "torch", "Tensor"):
        return value.detach().double().contiguous()
    return value.astype(np.float64, order="C", copy=False)


def _in_known_type(array: Any) -> Any:
    """Converts a NumPy or CuPy array to a type that the C library reads, keeping its precision."""
    if array.dtype.kind not in "biufO":
        raise InputError(
            f"the features must be real numbers, not {array.dtype}; to use strings as categories, "
            "pass a pandas DataFrame"
        )
    if array.dtype.kind == "O":
        return floats(array)
    if array.dtype == np.bool_:
        return array.view(np.uint8)
    if array.dtype in TYPES:
        return array
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)


def dense_cells(array: Any) -> Cells:
    array = array if on_gpu(array) else to_host(array)
    if array.ndim != 2:
        raise InputError(
            f"the data must have two dimensions, but has the shape {tuple(array.shape)}"
        )
    if is_instance(array, "torch", "Tensor"):
        if array.is_complex():
            raise InputError(f"the features must be real numbers, not {array.dtype}")
        array = array.detach()
        if str(array.dtype).removeprefix("torch.") not in map(str, TYPES):
            array = array.float() if array.element_size() < 4 else array.double()
        array = array if any(array.stride()) else array.contiguous()
        dtype, strides = np.dtype(str(array.dtype).removeprefix("torch.")), array.stride()
    else:
        array = _in_known_type(array)
        aligned = on_gpu(array) or array.flags.aligned
        if not (aligned and any(array.strides)) or any(s % array.itemsize for s in array.strides):
            array = array.copy()
        dtype, strides = array.dtype, [stride // array.itemsize for stride in array.strides]
    memory = DEVICE if on_gpu(array) else HOST
    return Cells(Batch(address(array), *array.shape, *strides, TYPES[dtype], memory), (array,))


def _sparse(matrix: Any) -> Cells:
    if matrix.ndim != 2:
        raise InputError(f"the data must have two dimensions, but has the shape {matrix.shape}")
    matrix = matrix if matrix.format in ("csr", "csc") else matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    values = _in_known_type(matrix.data).ravel()
    starts = matrix.indptr.astype(np.int64, copy=False).ravel()
    indices = matrix.indices.astype(np.int32, copy=False).ravel()
    memory = DEVICE if on_gpu(matrix) else HOST
    batch = Batch(address(values), *matrix.shape, 0, 0, TYPES[values.dtype], memory)
    if matrix.format == "csr":
        batch.row_starts, batch.column_indices = address(starts), address(indices)
    else:
        batch.column_starts, batch.row_indices = address(starts), address(indices)
    return Cells(batch, (values, starts, indices))


def cells_of(data: Any) -> Cells:
    """Describes a dense array or a sparse matrix as a batch."""
    return _sparse(data) if _is_sparse(data) else dense_cells(data)
