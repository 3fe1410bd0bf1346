"""The methods with which a Dataset is binned once, and the shard that each fit then gets."""

import copy
import ctypes
import os
from collections.abc import Mapping
from contextlib import ExitStack
from ctypes import c_void_p
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._arrays import to_host
from ._bins import Bins, row_numbers
from ._job import Job
from ._library import InputError, library
from ._options import READ_BY_TRAIN, Options, main_name
from ._rows import fill_other_rows
from ._survival import SURVIVAL_FIELDS

T = TypeVar("T", bound="BinningMethods")

BINNING_OPTIONS = ("max-bins", "weighted-cuts", "rare-values", "two-bit", "colsample")
FEATURE_FIELDS = ("data", "names", "categorical", "whole", "id", "missing", "only_rows")
# The fields that have a value for each row, and the options that would give the same from a file.
ROW_FIELDS = {
    "label": ("label-file",),
    "weight": ("weight-file", "weight"),
    "margin": ("margin-file", "margin"),
    **dict.fromkeys(SURVIVAL_FIELDS, ("label-file",)),
}


class BinningMethods:
    """A Dataset's methods for binning it once."""

    data: Any
    weight: Any
    _bins: Bins | None
    _rows: NDArray[np.int64] | None

    def _open_features(self, job: Job, owner: ExitStack, options: Options) -> c_void_p:
        """Collective. Opens a table of the features and the weights, which the cuts follow."""
        raise NotImplementedError

    def _set_row_fields(self, job: Job, table: c_void_p) -> None:
        """Collective. Gives a table the labels, the weights and so on."""
        raise NotImplementedError

    def bin(
        self: T,
        options: Mapping[str, Any] | None = None,
        *,
        ranks: int | None = None,
        comm: Any = None,
        **keywords: Any,
    ) -> T:
        """Reads and bins the features now, and keeps the bins on the device. Returns this Dataset.

        `train` and `cv` then read and bin nothing, and keep these cuts. Each fit uses the Dataset's
        labels, weights, groups and margins as they are at that time.

        options: a dictionary of options, or the same as keywords. You may pass the dictionary that
            you will train with. Those about reading a file, binning (such as max_bins), the device
            and the threads are fixed now, and the others are only checked.
        ranks, comm: as for `train`. Every fit then runs on these ranks.
        """
        named = {**(options or {}), **keywords}
        given = {k: value for k, value in named.items() if main_name(k) not in READ_BY_TRAIN}
        if self._bins and not (self._replaced_field() or given or comm or ranks):
            return self
        if self._bins and self._bins.is_saved:
            raise InputError("a saved shard is already binned; give the options to load_shard()")
        chosen = Options(given)
        bins = Bins(self.data, chosen, comm, ranks)
        # With this objective, the table need not have labels yet.
        binning = Options(chosen.only(BINNING_OPTIONS) | {"objective": "custom"})

        def build(job: Job) -> bool:
            table = self._open_features(job, job, chosen)
            job.call(library.stave_shard_build, table, binning, ctypes.byref(bins.shard_of(job)))
            return any(job.gather(self.weight is not None))

        bins.has_weights = bins.run(build)
        bins.features, self._bins = self._features(), bins
        return self

    def view(self: T, *, rows: Any = None, **fields: Any) -> T:
        """Returns a Dataset that shares these bins, but has other fields or only some of the rows.

        rows: row numbers, a slice or a Boolean mask. Rows always keep their numbers in the whole
            table, and every field has a value for all of them. The other rows influence nothing,
            and their labels may be missing.
        fields: new values of the fields that describe the rows, such as label and weight.
        """
        bins, made = self._binned("view()"), copy.copy(self)
        for name, value in fields.items():
            if name in FEATURE_FIELDS or name.startswith("_") or name not in vars(self):
                raise TypeError(f"a view cannot have another {name}")
            setattr(made, name, value)
        if rows is not None:
            made._rows = row_numbers(rows, bins.rows)
            if self._rows is not None and not np.isin(made._rows, self._rows).all():
                raise InputError(
                    "rows lists a row that this view leaves out; rows are always numbered as in "
                    "the whole table"
                )
        return made

    def save_shard(self, path: str | os.PathLike[str]) -> None:
        """Saves the bins, with the labels and so on, as the option --save-shard does.

        With several ranks, put {rank} in the path.
        """
        self._binned("save_shard()").run(
            lambda job: job.call(
                library.stave_shard_save,
                self._shard(job, Options({}), trains=False),
                os.fsencode(path),
            )
        )

    @classmethod
    def load_shard(
        cls: type[T],
        path: str | os.PathLike[str],
        options: Mapping[str, Any] | None = None,
        *,
        ranks: int | None = None,
        comm: Any = None,
        **keywords: Any,
    ) -> T:
        """Returns a binned Dataset from a saved shard. The arguments are those of `bin`."""
        chosen = Options({**(options or {}), **keywords})
        if unused := chosen.about_reading():
            raise InputError(f"the option {unused[0]} is for train or cv, not for load_shard()")
        bins = Bins(path, chosen, comm, ranks)
        bins.is_saved = True

        def load(job: Job) -> None:
            shard = ctypes.byref(bins.shard_of(job))
            job.call(library.stave_shard_load, job, os.fsencode(path), chosen, shard)

        bins.run(load)
        made: T = cls(path, _bins=bins)  # type: ignore[call-arg]
        bins.features = made._features()
        return made

    def _features(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FEATURE_FIELDS if name != "whole"}

    def _replaced_field(self) -> str | None:
        """Returns the name of a field that the bins depend on, and that has been replaced since."""
        binned = self._bins.features if self._bins else {}
        return next((name for name in binned if getattr(self, name) is not binned[name]), None)

    def _binned(self, purpose: str) -> Bins:
        if self._bins is None:
            raise InputError(f"{purpose} needs a binned Dataset; call bin() first")
        if name := self._replaced_field():
            raise InputError(
                f"the Dataset's {name} has been replaced since bin(); call bin() again"
            )
        return self._bins

    def _own_rows(self: T) -> T:
        """Returns a copy of a view whose fields have only its rows, for the caller's own metric."""
        made, rows, count = copy.copy(self), self._rows, self._binned("a view").rows
        for name, value in vars(self).items():
            if value is None or name in FEATURE_FIELDS or name.startswith("_"):
                continue
            values = to_host(value)
            if name == "group":
                queries = np.repeat(np.arange(len(values)), values.astype(np.int64))
                setattr(made, name, np.unique(queries[rows], return_counts=True)[1])
            else:
                setattr(made, name, values[rows])
        if made.weight is None:
            made.weight = np.ones(count)[rows]
        vars(made)["_rows_of_data"] = rows
        return made

    def _refuse_fields(self, from_files: list[str]) -> None:
        for name in from_files:
            if getattr(self, name) is not None:
                raise InputError(
                    f"the Dataset has a {name}, and the options name one in a file too; to use the "
                    f"file's, pass view({name}=None)"
                )

    def _shard(
        self,
        job: Job,
        options: Options,
        validates_on_files: bool = False,
        owner: ExitStack | None = None,
        trains: bool = True,
    ) -> c_void_p:
        """Collective. Makes a view of the bins with this Dataset's fields.

        The options may name files of labels and the like. `owner` frees the view, or else the job
        does. If it only `trains` or validates, the rows outside it may have missing values.
        """
        bins, free = self._binned("training"), library.stave_shard_free
        shard, fields, owner = bins.shard_of(job), copy.copy(self), owner or job
        from_files = []
        if bins.names_other_files(options, validates_on_files):
            changed = {
                name for name, text in options.given.items() if text != bins.options.get(name)
            }
            from_files = [field for field, names in ROW_FIELDS.items() if changed & set(names)]
            self._refuse_fields(from_files)
            shard = job.make(owner, free, library.stave_shard_view_with_files, shard, options)
        keeps_weights = "weight" in from_files or not bins.has_weights
        if not (keeps_weights or any(job.gather(self.weight is not None))):
            fields.weight = np.ones(bins.rows)
        if self._rows is not None and trains:
            for name in ROW_FIELDS:
                setattr(fields, name, fill_other_rows(getattr(fields, name), self._rows, bins.rows))
        rows = (None, 0) if self._rows is None else (self._rows.ctypes.data, len(self._rows))
        with ExitStack() as reading:
            table = bins.table_of_rows(job, reading)
            fields._set_row_fields(job, table)
            return job.make(owner, free, library.stave_shard_view, shard, table, *rows)
