"""Other libraries' arrays as batches. Those libraries are used only if the caller imported them."""

import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import DEVICE, HOST, Batch, InputError

TYPES = {np.dtype(name): code for code, name in enumerate(["f4", "f8", "u1", "i1"])}


@dataclass
class Cells:
    """A batch, the arrays that it points into, and what is known of its columns."""

    batch: Batch
    arrays: tuple[Any, ...]
    names: list[str] | None = None
    words: dict[int, list[str]] = field(default_factory=dict)
    categorical: list[int] = field(default_factory=list)


def _is(value: Any, module: str, *classes: str) -> bool:
    found = sys.modules.get(module)
    return found is not None and isinstance(value, tuple(getattr(found, name) for name in classes))


def is_frame(value: Any) -> bool:
    return _is(value, "pandas", "DataFrame")


def is_arrow(value: Any) -> bool:
    return hasattr(value, "__arrow_c_stream__") and not _is(value, "pandas", "DataFrame", "Series")


def _is_sparse(value: Any) -> bool:
    return _is(value, "scipy.sparse", "spmatrix", "sparray") or _is(
        value, "cupyx.scipy.sparse", "spmatrix"
    )


def on_gpu(value: Any) -> bool:
    if _is(value, "torch", "Tensor"):
        return bool(value.is_cuda)
    return _is(value, "cupy", "ndarray") or _is(value, "cupyx.scipy.sparse", "spmatrix")


def to_host(value: Any) -> NDArray[Any]:
    if _is(value, "torch", "Tensor"):
        value = value.detach().cpu()
        value = value.float() if value.dtype == sys.modules["torch"].bfloat16 else value
    elif on_gpu(value):
        value = value.get()
    return np.asarray(value)


def empty_beside(array: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """An array of the same library on the same GPU, or else one of NumPy's."""
    if not on_gpu(array):
        return np.empty(shape, dtype)
    if _is(array, "torch", "Tensor"):
        return array.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
    return sys.modules["cupy"].empty(shape, dtype)


def address(array: Any) -> int:
    """Of the first cell. It waits for a GPU's queued work, since Stave has a stream of its own."""
    if not on_gpu(array):
        return int(array.ctypes.data)
    if _is(array, "torch", "Tensor"):
        sys.modules["torch"].cuda.synchronize(array.device)
        return int(array.data_ptr())
    array.device.synchronize()
    return int(array.data.ptr)


def doubles(value: Any) -> Any:
    """As row-major float64, where it lies."""
    if not on_gpu(value):
        return np.asarray(to_host(value), np.float64, order="C")
    if _is(value, "torch", "Tensor"):
        return value.detach().double().contiguous()
    return value.astype(np.float64, order="C", copy=False)


def _in_known_type(array: Any) -> Any:
    """A NumPy or CuPy array in a type that the library reads, without a loss of precision."""
    if array.dtype.kind not in "biufO":
        raise InputError(
            f"cells must be real numbers, not {array.dtype}; a DataFrame may have words"
        )
    if array.dtype == np.bool_:
        return array.view(np.uint8)
    if array.dtype in TYPES:
        return array
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)


def _dense(array: Any) -> Cells:
    array = array if on_gpu(array) else to_host(array)
    if array.ndim != 2:
        raise InputError(f"a table has two dimensions, not the shape {tuple(array.shape)}")
    if _is(array, "torch", "Tensor"):
        if array.is_complex():
            raise InputError(f"cells must be real numbers, not {array.dtype}")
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
        raise InputError(f"a table has two dimensions, not the shape {matrix.shape}")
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


def _frame(frame: Any) -> Cells:
    narrow = all(isinstance(t, np.dtype) and np.can_cast(t, np.float32) for t in frame.dtypes)
    values = np.empty(frame.shape, np.float32 if narrow else np.float64, order="F")
    cells = _dense(values)
    (values,) = cells.arrays
    if all(isinstance(name, str) for name in frame.columns):
        cells.names = list(frame.columns)
    infer = sys.modules["pandas"].api.types.infer_dtype
    numbers = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
    for c, (name, column) in enumerate(frame.items()):
        categorical = column.dtype.name == "category"
        content = infer(column.cat.categories if categorical else column)
        if content in numbers or (not categorical and column.isna().all()):
            column = column.astype(object) if categorical else column
            values[:, c] = column.to_numpy(np.float64, na_value=np.nan)
            cells.categorical += [c] * categorical
        elif categorical or content == "string":
            values[:, c], words = column.factorize()
            cells.words[c] = [str(word) for word in words]
        else:
            raise InputError(
                f"column {name!r} holds {content} values; make it numbers, strings or categories"
            )
    return cells


def cells_of(data: Any) -> Cells:
    return _frame(data) if is_frame(data) else _sparse(data) if _is_sparse(data) else _dense(data)
