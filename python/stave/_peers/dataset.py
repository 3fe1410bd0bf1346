"""The keywords and methods that XGBoost's DMatrix and LightGBM's Dataset have."""

import functools
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .._arrays import floats, is_arrow, is_frame, is_pandas, paths_in, to_host
from .._library import InputError
from .._rows import query_sizes, vector
from .._survival import BOUND_NAMES, SURVIVAL_FIELDS
from .keywords import Keywords

T = TypeVar("T")

SPELLINGS = {
    "margin": ("margin", "base_margin", "init_score"),
    "names": ("names", "feature_names", "feature_name"),
}


def read_fields(given: Keywords) -> dict[str, Any]:
    """Takes a Dataset's fields under any of their names, and returns them under its own."""
    for name in ("feature_name", "categorical_feature"):
        if isinstance(given.left.get(name), str) and given.left[name] == "auto":
            given.skip(name)
    if (types := given.take("feature_types")) is not None:
        given.left["feature_types"] = [kind == "c" for kind in types]
    if (qid := given.take("qid")) is not None:
        given.left["qid"] = query_sizes(qid)
    given.refuse("feature_weights", "Stave has no weights for single columns")
    fields = {name: given.take(*spellings) for name, spellings in SPELLINGS.items()}
    fields["categorical"] = given.take("categorical", "categorical_feature", "feature_types")
    fields["group"] = given.take("group", "qid")
    return {name: value for name, value in fields.items() if value is not None}


def takes_peers_keywords(kind: type[T]) -> type[T]:
    """Lets a dataclass's constructor take the keywords of DMatrix and of LightGBM's Dataset."""
    construct: Callable[..., None] = kind.__init__

    @functools.wraps(construct)
    def translate(self: Any, *arguments: Any, **keywords: Any) -> None:
        given = Keywords("Dataset", keywords)
        fields = read_fields(given)
        # Validation sets are always binned as the training set is, and categories always work.
        given.skip("reference", "ref", "enable_categorical", "free_raw_data", "silent", "nthread")
        given.refuse("max_bin", "give it to train, among the options")
        given.refuse("position", "position bias is not modelled")
        if set(given.take("params", default=())) - {"verbose", "verbosity"}:
            raise InputError("Dataset's params is not supported: give them to train")
        construct(self, *arguments, **fields, **given.left)
        if isinstance(self.data, str) and not os.path.exists(self.data):
            self.data = self.data.removesuffix("?format=libsvm")

    kind.__init__ = translate  # type: ignore[method-assign]
    return kind


def _chosen_rows(values: Any, rows: NDArray[Any]) -> Any:
    if is_pandas(values, "DataFrame", "Series"):
        return values.iloc[rows]
    if hasattr(values, "tocsr"):
        return values.tocsr()[rows]
    return values[rows] if hasattr(values, "shape") else to_host(values)[rows]


class DatasetMethods:
    """Getters and setters for a Dataset's fields."""

    data: Any
    label: Any
    weight: Any
    group: Any
    margin: Any
    names: Any
    _rows_of_data: Any = None  # if the other fields have only some rows of `data`, those rows

    def _file_labels(self) -> NDArray[Any] | None:
        raise NotImplementedError

    def get_label(self) -> NDArray[Any]:
        """Returns the labels as a NumPy array. Those of a LibSVM file are read from it."""
        labels = self._file_labels() if self.label is None else to_host(self.label)
        if labels is None:
            raise InputError("this Dataset has no labels")
        return labels[:, 0] if labels.shape[1:] == (1,) else labels

    def get_weight(self) -> NDArray[np.float64]:
        """Returns the weights, which are all 1 if none were given."""
        if self.weight is None:
            return np.ones(self.num_row())
        return floats(vector(self.weight, "weight"))

    def get_group(self) -> NDArray[Any] | None:
        return None if self.group is None else to_host(self.group)

    def get_base_margin(self) -> NDArray[np.float64] | None:
        return None if self.margin is None else floats(self.margin)

    def set_info(self: T, **fields: Any) -> T:
        """Replaces fields, which may have any of the names that the constructor takes."""
        given = Keywords("set_info", fields)
        new = read_fields(given) | {
            name: given.take(name)
            for name in ("label", "weight", *SURVIVAL_FIELDS)
            if name in fields
        }
        given.finish()
        vars(self).update(new)
        return self

    def set_float_info(self, field: str, data: Any) -> None:
        self.set_info(**{field: data})

    def get_float_info(self, field: str) -> NDArray[np.float64]:
        """Returns the field of this name in XGBoost. It is empty if it was not given."""
        if field not in ("label", "weight", "base_margin", *BOUND_NAMES):
            raise InputError(f"a Dataset has no field of numbers that is called {field}")
        values = (
            self.get_label() if field == "label" else getattr(self, field.removeprefix("base_"))
        )
        return floats(() if values is None else values)

    def set_label(self: T, label: Any) -> T:
        vars(self)["label"] = label
        return self

    def set_weight(self: T, weight: Any) -> T:
        vars(self)["weight"] = weight
        return self

    def set_group(self: T, group: Any) -> T:
        vars(self)["group"] = group
        return self

    def set_base_margin(self: T, margin: Any) -> T:
        vars(self)["margin"] = margin
        return self

    def get_data(self) -> Any:
        if self._rows_of_data is None or paths_in(self.data):
            return self.data
        if is_arrow(self.data):
            return self.data.take(self._rows_of_data)
        return _chosen_rows(self.data, self._rows_of_data)

    def subset(self, used_indices: Any) -> Any:
        """Returns a Dataset of the rows at these positions. The data must be in memory."""
        if getattr(self, "_bins", None):
            raise InputError("to choose rows of a binned Dataset, call view(rows=...)")
        if paths_in(self.data) or is_arrow(self.data) or self.group is not None:
            raise InputError("a subset needs an array or a DataFrame, and no queries")
        rows = to_host(used_indices)
        by_row = ("data", "label", "weight", "margin", "id", *SURVIVAL_FIELDS)
        given = {name: values for name in by_row if (values := getattr(self, name)) is not None}
        return replace(cast(Any, self), **{k: _chosen_rows(v, rows) for k, v in given.items()})

    def create_valid(self, data: Any, label: Any = None, **fields: Any) -> Any:
        return cast(Any, type(self))(data, label, **fields)

    def construct(self: T) -> T:
        """Returns the Dataset as it is, because Stave bins it when it trains."""
        return self

    def num_row(self) -> int:
        if self._rows_of_data is not None:
            return len(self._rows_of_data)
        if paths_in(self.data):
            return len(self.get_label())
        return int(np.shape(self.data)[0])

    def num_col(self) -> int:
        if paths_in(self.data):
            raise InputError("a file's columns are not counted until training; see Model.columns")
        return int(np.shape(self.data)[1])

    @property
    def feature_names(self) -> list[Any] | None:
        if self.names is None:
            return list(self.data.columns) if is_frame(self.data) else None
        return list(self.names)

    @feature_names.setter
    def feature_names(self, names: Any) -> None:
        self.names = names

    feature_name, slice = feature_names, subset
    get_init_score, set_init_score = get_base_margin, set_base_margin
    num_data, num_feature = num_row, num_col
