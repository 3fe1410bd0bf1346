"""The Dataset class, and the code that opens a Dataset as a table of the C library."""

import ctypes
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from ctypes import c_void_p
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from ._arrays import Cells, cells_of, floats, is_arrow, is_frame, paths_in
from ._arrow import without_index
from ._binning import FEATURE_FIELDS, BinningMethods
from ._bins import Bins
from ._copying import long_floats
from ._frames import frame_cells
from ._integers import restore_digits
from ._job import Job, ThreadRank
from ._library import OWN_COLUMNS, WHOLE_TABLE, InputError, Words, check, library, texts, warn
from ._names import (
    ModelColumns,
    are_default,
    are_positions,
    are_strings,
    go_by_name,
    is_integer,
    name_of,
    order_by_number,
)
from ._options import Options
from ._peers.dataset import DatasetMethods, takes_peers_keywords
from ._rows import group_sizes, label_columns, refuse_gaps, vector, warn_of_other_order
from ._survival import SURVIVAL_FIELDS, survival_columns

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@takes_peers_keywords
@dataclass(eq=False)
class Dataset(DatasetMethods, BinningMethods):
    """Features, together with each row's label, weight and so on. Nothing is read until it is used.

    data: the features. They may be a dense or sparse array of NumPy, SciPy, CuPy or PyTorch, a
        pandas DataFrame, any object with Arrow's stream interface, or the path of a file. For a
        file, options such as "label" say how to read it. A pattern such as "chr*.bed", or a list of
        paths, names files with other columns of the same rows, which the option "id" joins.
    label: one number or string for each row. For several targets, a 2-D array or a DataFrame of
        numbers, in which NaN is a missing label.
    weight: one weight for each row.
    group: for ranking, the number of rows in each query.
    margin: each row's starting margin, like XGBoost's base_margin. If the model has several
        outputs, each row has one margin for each.
    names: the names of an array's columns.
    categorical: the columns whose numbers are categories. List them by name or by position in
        `data`, or give one Boolean for each column.
    whole: applies when several MPI processes (ranks) work together. If True, every rank passes all
        the columns. If False, each rank passes only its own.
    id: each row's ID, as a string or an integer. Organisations match their rows by them.
    event: for survival, True or 1 if the event happened at the time in `label`, and False or 0 if
        the row was censored then. `label` may instead have both, as scikit-survival's array does.
    label_lower_bound, label_upper_bound: for survival, bounds on each row's time, instead of
        `label`.
    missing: a number that stands for a missing value in the features, as NaN always does. An array
        of int8 or uint8, such as bed-reader's with missing=-127, is read without being copied.
    only_rows: for a file, the path of a list of the IDs of the rows to keep, like the option.

    To fit the same features many times, call `bin` first.

    It also takes the keywords of XGBoost's DMatrix and LightGBM's Dataset, such as feature_names.
    """

    data: Any
    label: Any = None
    _: KW_ONLY
    weight: Any = None
    group: Any = None
    margin: Any = None
    names: Iterable[Any] | None = None
    categorical: Iterable[Any] | int | None = ()
    whole: bool | None = False
    id: Any = None
    event: Any = None
    label_lower_bound: Any = None
    label_upper_bound: Any = None
    missing: float | None = None
    only_rows: str | PathLike[str] | None = None
    _bins: Bins | None = field(default=None, repr=False)
    _rows: Any = field(default=None, repr=False)  # those that a view has, ascending

    def __post_init__(self) -> None:
        # Both are read more than once.
        if isinstance(self.names, Iterator):
            self.names = list(self.names)
        if isinstance(self.categorical, Iterator):
            self.categorical = list(self.categorical)

    def _open_features(self, job: Job, owner: ExitStack, options: Options) -> c_void_p:
        features = {name: getattr(self, name) for name in FEATURE_FIELDS}
        features["whole"] = self.whole or isinstance(job.comm, ThreadRank)
        return open_table(job, owner, Dataset(**features, weight=self.weight), options, None)

    def _set_row_fields(self, job: Job, table: c_void_p) -> None:
        set_row_fields(job, table, self)

    def _file_labels(self) -> Any:
        """Reads a file's labels, the first time that they are asked for."""
        if not (paths := paths_in(self.data)):
            return None
        read = vars(self).setdefault("_labels_by_path", {})
        if paths not in read:
            read[paths] = _read_labels(self.data)
        return read[paths]


def as_dataset(data: Any) -> Dataset:
    return data if isinstance(data, Dataset) else Dataset(data)


def kind_of(data: Any) -> str:
    return "file" if paths_in(data) else "Arrow" if is_arrow(data) else "array"


def _warn_of_genotype_gaps(data: Any) -> None:
    """Warns if the first cells of an array look like bed-reader's, whose gaps are -127."""
    if not isinstance(data, np.ndarray) or data.dtype != np.int8:
        return
    values = set(np.unique(np.asarray(data).flat[: 1 << 14]).tolist())
    if -127 in values and values <= {-127, 0, 1, 2}:
        warn("the array's -127 is read as a number; if it is a missing genotype, give missing=-127")


def _warn_of_unused_index(label: Any) -> None:
    """For labels that go with a file: a pandas index that has a name probably holds IDs."""
    if (name := getattr(getattr(label, "index", None), "name", None)) is not None:
        warn(
            f"the labels are matched to the file's rows by position, not by their index {name!r}; "
            "to match them by ID, give them as a table, with the options label_file, label and id"
        )


def missing_number(rows: Dataset, options: Options) -> float:
    """Returns the number that is missing in an array: the Dataset's, or the option's, or NaN."""
    for given in (rows.missing, options.given.get("missing")):
        try:
            if given is not None and not np.isnan(number := float(given)):
                return number
        except (TypeError, ValueError):
            raise InputError(
                f"for data in memory, missing must be a number, not {given!r}"
            ) from None
    _warn_of_genotype_gaps(rows.data)
    return np.nan


def _among_sharers(job: Job, mine: Any) -> list[Any]:
    """Collective. Gathers a value from all ranks. A federated party gets only its own value."""
    return [mine] if job.federated else job.gather(mine)


def _divides_columns(job: Job, rows: Dataset) -> bool:
    """Whether other ranks have other columns of this table."""
    return job.comm is not None and not job.federated and not rows.whole


def _given_labels(rows: Dataset) -> list[Any] | None:
    """Returns the pandas labels of this rank's columns, or the Dataset's `names` if it has those.

    `names` are converted to strings, so that those columns are always matched by name.
    """
    if rows.names is not None:
        return list(map(name_of, rows.names))
    return list(rows.data.columns) if is_frame(rows.data) else None


def column_labels(job: Job, rows: Dataset) -> list[Any] | None:
    """Collective. Returns the pandas labels of all ranks' columns, in rank order.

    Returns None if a rank has no labels, or if the combined labels are not unique.
    """
    shared = _among_sharers(job, _given_labels(rows))
    if not _divides_columns(job, rows):
        return _given_labels(rows)
    if any(labels is None for labels in shared):
        return None
    joined = [label for labels in shared for label in labels]
    if all(map(are_default, shared)):
        return list(range(len(joined)))
    return joined if len(set(joined)) == len(joined) else None


def _listed_categorical(rows: Dataset) -> list[Any]:
    columns = rows.categorical
    if columns is None:
        return []
    if isinstance(columns, Mapping):
        return [
            key for key, mark in columns.items() if not isinstance(mark, bool | np.bool_) or mark
        ]
    return (
        list(columns)
        if isinstance(columns, Iterable) and not isinstance(columns, str)
        else [columns]
    )


def _categorical_places(rows: Dataset, count: int) -> list[int]:
    columns = _listed_categorical(rows)
    if not columns:
        return []
    if all(isinstance(column, bool | np.bool_) for column in columns):
        if len(columns) != count:
            raise InputError(
                f"categorical has {len(columns)} Booleans for {count} columns; give one per column"
            )
        return [place for place, marked in enumerate(columns) if marked]
    labels = _given_labels(rows)
    named: dict[str, list[int]] = {}
    for place, label in enumerate(labels or ()):
        named.setdefault(name_of(label), []).append(place)
    integers = list(filter(is_integer, columns))
    by_place = are_positions(integers, labels or range(count), "categorical", by_default=True)
    places = []
    for column in columns:
        if (
            is_integer(column)
            and (by_place or name_of(column) not in named)
            and 0 <= column < count
        ):
            places.append(int(column))
        elif name_of(column) in named:
            places += named[name_of(column)]
        else:
            raise InputError(f"categorical lists {column!r}, which is not a column of the data")
    return places


def _open_array(
    job: Job,
    owner: ExitStack,
    rows: Dataset,
    layout: int,
    model: ModelColumns | None,
    missing: float,
) -> c_void_p:
    data, own = rows.data, _given_labels(rows)
    cells = None if is_frame(data) else job.once(lambda: cells_of(data))
    count = data.shape[1] if cells is None else cells.batch.columns
    if own is not None and len(own) != count:
        raise InputError(
            f"there are {len(own)} names for {count} columns; give one name for each column"
        )
    declared, labels = _categorical_places(rows, count), column_labels(job, rows)
    counts = _among_sharers(job, count)
    first, total = (
        (sum(counts[: job.comm.rank]), sum(counts)) if _divides_columns(job, rows) else (0, count)
    )
    names = None
    if own and model and total == count and (order := order_by_number(own, model)):
        data, total = job.once(lambda: rows.data.iloc[:, order]), len(order)
        marked = set(declared)
        declared = [c for c, place in enumerate(order) if place in marked]
    elif own is not None and (are_strings(own) if labels is None else go_by_name(labels, model)):
        names = list(map(name_of, own))

    def has_words(c: int) -> bool | None:
        if model is not None and names is not None and model.names:
            return model.has_words(model.places[names[c]]) if names[c] in model.places else None
        return model.has_words(first + c) if model is not None and total == model.count else None

    def with_words(found: Cells | None) -> Cells:
        if found is None:
            found = frame_cells(data, declared, has_words, job.threads)
        else:
            found.categorical = declared
            restore_digits(found, data, set(declared), has_words)
        if missing.is_integer():  # large integer categories have become strings
            for words in found.words.values():
                words[:] = ["" if word == str(int(missing)) else word for word in words]
        return found

    cells = job.once(partial(with_words, cells))
    owner.callback(lambda: cells)  # keeps the arrays alive until the table is freed
    arguments = job, ctypes.byref(cells.batch), None if names is None else texts(names), layout
    table = job.make(owner, library.stave_table_free, library.stave_table_from_batch, *arguments)
    lists = [Words(c, texts(words), len(words)) for c, words in cells.words.items()]
    job.call(library.stave_table_set_words, table, (Words * len(lists))(*lists), len(lists))
    if is_frame(data):
        job.call(library.stave_table_match_by_value, table)
    columns = first + np.array(cells.categorical, np.int64)
    job.call(library.stave_table_set_categorical, table, columns.ctypes.data, len(columns))
    return table


def _open_files(job: Job, owner: ExitStack, rows: Dataset, options: Options) -> c_void_p:
    paths = paths_in(rows.data)
    if rows.only_rows is not None:
        if "only-rows" in options.given:
            raise InputError("only_rows is given to the Dataset and as an option; give it once")
        options = Options(options.only(options.given))  # other ranks' threads may share the first
        check(library.stave_options_set(options, b"only-rows", *paths_in(rows.only_rows)))
    arguments = job, (ctypes.c_char_p * len(paths))(*paths), len(paths), options
    return job.make(owner, library.stave_table_free, library.stave_table_open_files, *arguments)


def _pass(job: Job, function: Any, table: c_void_p, values: Any, dtype: Any, ndim: int = 1) -> None:
    """Collective. Passes values such as the weights to the C library, if any rank has them."""
    array = None if values is None else np.ascontiguousarray(values, dtype)
    if any(_among_sharers(job, array is not None)):
        arguments = (None, *[0] * ndim) if array is None else (array.ctypes.data, *array.shape)
        job.call(function, table, *arguments)


def _set_labels(job: Job, table: c_void_p, rows: Dataset) -> None:
    values = rows.label
    survival = survival_columns(values, rows.event, rows.label_lower_bound, rows.label_upper_bound)
    columns, names = survival or label_columns(values)
    if any(_among_sharers(job, columns is not None)):
        if columns is None and values is not None:
            raise InputError("the label has one column on this rank, and several on another")
        arguments = (None, 0, 0) if columns is None else (columns.ctypes.data, *columns.shape)
        job.call(library.stave_table_set_label_columns, table, *arguments, names and texts(names))
        return
    labels = None if values is None else vector(values, "label")
    words = (
        labels is not None
        and labels.dtype.kind in "OUST"
        and any(isinstance(label, str | bytes) for label in labels)
    )
    if not any(_among_sharers(job, words)):
        numbers = None if labels is None else long_floats(labels, job.threads)
        _pass(job, library.stave_table_set_labels, table, numbers, np.float64)
        return
    pointers = None
    if labels is not None:
        refuse_gaps(labels, "label")
        for row, label in enumerate(labels):
            if not isinstance(label, str):
                raise InputError(
                    f"row {row}: the label is {label!r}, among labels that are strings; "
                    "make the labels all strings or all numbers"
                )
        distinct, places = np.unique(labels, return_inverse=True)
        held = texts(distinct)
        pointers = np.frombuffer(memoryview(held).cast("B"), np.uintp)[places]
    _pass(job, library.stave_table_set_label_words, table, pointers, np.uintp)


def open_table(
    job: Job, owner: ExitStack, rows: Dataset, options: Options, model: ModelColumns | None
) -> c_void_p:
    """Collective. Opens a Dataset as a table of the C library, which `owner` will free.

    `model` is the model that will read the table, or None if the table will train a new model.
    """
    kind, free = kind_of(rows.data), library.stave_table_free
    layout = WHOLE_TABLE if rows.whole or job.comm is None else OWN_COLUMNS
    if rows._rows is not None or (rows._bins and rows._bins.is_saved):
        raise InputError(
            "a view of some rows, or a saved shard, has only bins, so it can serve only train and "
            "cv, or validate a Dataset that has the same bins; give the features themselves here"
        )
    if len(kinds := set(_among_sharers(job, kind))) > 1:
        raise InputError(
            f"all ranks must pass one kind of table, but they passed {' and '.join(sorted(kinds))}"
        )
    if kind != "array" and (rows.names is not None or _listed_categorical(rows)):
        raise InputError(
            "Dataset's names and categorical are for arrays and DataFrames, but the data is "
            + ("a file; use the option categorical instead" if kind == "file" else "an Arrow table")
        )
    if kind != "file" and rows.only_rows is not None:
        raise InputError("Dataset's only_rows is for files; index the data in memory instead")
    if kind == "file":
        _warn_of_unused_index(rows.label)
    if kind == "file" and rows.missing is not None and rows.missing == rows.missing:
        raise InputError(
            "Dataset's missing is for data in memory; for a file, use the option missing"
        )
    if rows.id is not None and not options.linked:
        raise InputError(
            "Dataset's id is only for training or scoring between organisations, with the option "
            "connect or listen; otherwise rows are matched by their position, so leave it out"
        )
    if options.linked and len(set(_among_sharers(job, rows.id is None))) > 1:
        raise InputError("some ranks' Datasets have an id, and others not; give all the same IDs")
    if kind == "file":
        table = _open_files(job, owner, rows, options)
    else:
        missing = missing_number(rows, options)
        if kind == "Arrow":
            capsule = without_index(rows.data, model.places if model else ()).__arrow_c_stream__()
            stream = _capsule_pointer(capsule, b"arrow_array_stream")
            table = job.make(owner, free, library.stave_table_from_arrow, job, stream, layout)
        else:
            table = _open_array(job, owner, rows, layout, model, missing)
        check(library.stave_table_set_missing(table, missing))
    set_row_fields(job, table, rows)
    if rows.id is not None:
        ids = vector(rows.id, "id")
        refuse_gaps(ids, "id")
        job.call(library.stave_table_set_ids, table, texts(map(name_of, ids)), len(ids), options)
    return table


def set_row_fields(job: Job, table: c_void_p, rows: Dataset) -> None:
    """Collective. Gives a table the Dataset's labels, weights and so on."""
    warn_of_other_order(
        rows.data,
        **{
            name: getattr(rows, name)
            for name in ("label", "weight", "margin", "id", *SURVIVAL_FIELDS)
        },
    )
    weight = (
        None if rows.weight is None else long_floats(vector(rows.weight, "weight"), job.threads)
    )
    group = None if rows.group is None else group_sizes(rows.group)
    margin = None if rows.margin is None else floats(rows.margin)
    margin = None if margin is None else margin.reshape(len(margin), -1)
    _set_labels(job, table, rows)
    _pass(job, library.stave_table_set_weights, table, weight, np.float64)
    _pass(job, library.stave_table_set_groups, table, group, np.int64)
    _pass(job, library.stave_table_set_margins, table, margin, np.float64, ndim=2)


def _read_labels(path: Any) -> Any:
    """Returns the labels of a file, which must be numbers."""
    with Job(options := Options({"device": "cpu"})) as job:
        table, columns = open_table(job, job, Dataset(path), options, None), ctypes.c_int64()
        if not (first := library.stave_table_labels(table, ctypes.byref(columns))):
            raise InputError(f"{path} has no labels that are numbers; give its Dataset a label")
        shape = library.stave_table_rows(table), columns.value
        return np.ctypeslib.as_array(
            ctypes.cast(first, ctypes.POINTER(ctypes.c_double)), shape
        ).copy()
