"""XGBoost's DMatrix, and the file that it saves: a NumPy .npz archive of its fields."""

import io
import os
import zipfile
from dataclasses import fields
from typing import Any

import numpy as np

from .._arrays import is_frame, to_host
from .._dataset import Dataset, kind_of
from .._library import InputError, write_file

MARK = "stave_dmatrix"  # the member of the archive that has the format's version
SPARSE = ("values", "indices", "indptr", "shape")


class DMatrix(Dataset):
    """A Dataset under XGBoost's name. `data` may also be the path that `save_binary` wrote.

    A model that it trains with the objective "multi:softmax" predicts the class, as in XGBoost.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.data, str | os.PathLike) and _is_saved(self.data):
            self._load()

    def save_binary(self, path: str | os.PathLike[str]) -> None:
        """Saves the features, which must be numbers in memory, and the other fields."""
        data = self.data
        if kind_of(data) != "array" or (
            is_frame(data) and any(kind.kind not in "biuf" for kind in data.dtypes)
        ):
            raise InputError(
                "save_binary needs an array, a sparse matrix or a DataFrame of numbers; save "
                "another table as Parquet or CSV"
            )
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        saved |= {MARK: 1, "names": self.feature_names}
        if hasattr(data, "tocsr"):
            rows = saved.pop("data").tocsr()
            saved |= zip(SPARSE, (rows.data, rows.indices, rows.indptr, rows.shape), strict=True)
        arrays: dict[str, Any] = {k: _plain(k, v) for k, v in saved.items() if v is not None}
        np.savez(content := io.BytesIO(), **arrays)
        write_file(path, content.getvalue())

    def _load(self) -> None:
        try:
            with np.load(self.data) as archive:
                saved = dict(archive)
        except (ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{self.data} is damaged: {error}") from error
        if "indptr" in saved:
            from scipy.sparse import csr_matrix

            *parts, shape = (saved[name] for name in SPARSE)
            saved["data"] = csr_matrix(tuple(parts), tuple(shape))
        for field in fields(self):  # one that the caller gave replaces the file's
            is_unset = field.name == "data" or getattr(self, field.name) is field.default
            if is_unset and (value := saved.get(field.name)) is not None:
                is_list = field.name in ("names", "categorical") or not value.ndim
                setattr(self, field.name, value.tolist() if is_list else value)


def _plain(name: str, value: Any) -> Any:
    """Converts a field to an array that NumPy stores without pickle."""
    array = to_host(value)
    if array.dtype == object:
        array = np.array(array.tolist())
    if array.dtype == object:
        raise InputError(f"save_binary cannot save {name}; make it an array of numbers or strings")
    return array


def _is_saved(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{MARK}.npy" in archive.namelist()
