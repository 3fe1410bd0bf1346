"""A table that is binned once, and stays on its device for any number of fits."""

import atexit
import ctypes
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_void_p
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._arrays import paths_in, to_host
from ._job import Job, ThreadRank
from ._library import WHOLE_TABLE, Batch, InputError, library, warn
from ._options import Options
from ._threads import RankThreads, open_ranks

T = TypeVar("T")

# The options that name files with a value for each row, and those that choose a label table's
# columns.
ROW_FILES = {"label-file", "weight-file", "group-file", "margin-file", "only-rows"}
ROW_COLUMNS = {"label", "weight", "group", "margin", "fold", "id", "missing", "header"}
ROW_COLUMNS |= {"event", "label-lower-bound", "label-upper-bound", "missing-labels"}


def refuse_parties(options: Options) -> None:
    if options.linked or options.federated:
        raise InputError("parties that train together cannot use a binned Dataset; leave out bin()")


def _close_before_mpi_ends(job: Job) -> Callable[[], None]:
    """Closes a job at exit, or when MPI is finalised. Returns a function that closes it sooner."""
    from mpi4py import MPI

    # MPI_Finalize starts by deleting the attributes of COMM_SELF.
    key = MPI.Comm.Create_keyval(delete_fn=lambda *_: job.close())
    MPI.COMM_SELF.Set_attr(key, job)

    def close() -> None:
        atexit.unregister(close)
        if not MPI.Is_finalized():
            MPI.COMM_SELF.Delete_attr(key)
            MPI.Comm.Free_keyval(key)

    atexit.register(close)
    return close


def _close_threads(ranks: RankThreads) -> None:
    """Waits only briefly, because the thread that collects garbage may be holding up the closing.

    It may be one of the ranks, or hold the lock that all of Python's thread pools share.
    """
    closing = threading.Thread(target=ranks.close)
    closing.start()
    closing.join(timeout=1)


class Bins:
    """The shards of the C library that this process has, and the jobs that they belong to.

    It has one of each, unless the ranks are threads.

    source: the features that were binned, or the path of the saved shard.
    features: the Dataset's fields that the bins depend on, as they were then.
    options: the options that it was binned with, as text.
    is_saved: whether it was loaded from a saved shard.
    has_weights: whether the shard holds weights that came from a Dataset, and not from a file.
    close: a collective function that frees the bins now. Nothing may use them afterwards.
    """

    def __init__(self, source: Any, options: Options, comm: Any, ranks: Any) -> None:
        refuse_parties(options)
        options.refuse_idle("cv", reads_files=bool(paths_in(source)))
        self.source, self.options = source, dict(options.given)
        self.features: dict[str, Any] = {}
        self.is_saved = self.has_weights = False
        self._comm, self._lock = comm, threading.RLock()
        self._ranks = opened = open_ranks(options, comm, ranks)
        self._jobs = (
            [opened] if isinstance(opened, Job) else [opened.jobs[rank] for rank in range(ranks)]
        )
        self._shards = [c_void_p() for _ in self._jobs]
        for job, shard in zip(self._jobs, self._shards, strict=True):
            owned = job.enter_context(ExitStack())
            owned.callback(library.stave_shard_free, shard)
        self.close: Callable[[], None] = opened.close
        if isinstance(opened, RankThreads):
            weakref.finalize(self, _close_threads, opened).atexit = False  # they have ended by then
        elif comm is None:
            weakref.finalize(self, opened.close)
        else:  # closing the job is collective, so it cannot be left to garbage collection
            weakref.finalize(self, owned.close)
            self.close = _close_before_mpi_ends(opened)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a binned Dataset cannot be pickled or deep-copied; use view() for other labels, and "
            "save_shard() and Dataset.load_shard() for another process"
        )

    @property
    def rows(self) -> int:
        return int(library.stave_shard_rows(self._shards[0]))

    def shard_of(self, job: Job) -> c_void_p:
        return self._shards[job.comm.rank if isinstance(job.comm, ThreadRank) else 0]

    @contextmanager
    def borrow(self) -> Iterator[Job | RankThreads]:
        """Lends the ranks to one fit at a time, and then frees what it made."""
        with self._lock, self._ranks.borrowed() as ranks:
            yield ranks

    def run(self, work: Callable[[Job], T]) -> T:
        """Collective. Calls `work` with each of this process's jobs. Returns the first result."""
        with self.borrow() as ranks:
            if isinstance(ranks, Job):
                return work(ranks)
            return ranks.each(lambda rank: work(ranks.jobs[rank]))[0]

    def check_job(self, options: Options, comm: Any, ranks: Any) -> None:
        """Checks a fit's options about the job, which was opened when the table was binned."""
        if (comm is not None and comm != self._comm) or ranks not in (None, len(self._jobs)):
            raise InputError("the Dataset was binned on other ranks; give comm or ranks to bin()")
        refuse_parties(options)
        place = self._jobs[0].placement()
        device = options.value("device").lower().replace("gpu", "cuda")
        if device not in ("auto", place.device.decode()):
            raise InputError(
                f"the option device is {device}, but the Dataset's bins are on the device "
                f"{place.device.decode()}; give that option to bin()"
            )
        in_force = {"threads": str(place.threads)}
        for name in ("threads", "comm", "timeout"):
            usual = (None, "0", "auto", self.options.get(name), in_force.get(name))
            if options.given.get(name) not in usual:
                warn(f"the option {name} has no effect on a binned Dataset; give it to bin()")

    def names_other_files(self, options: Options, validates_on_files: bool) -> bool:
        """Whether a fit's options ask for other labels or the like, from files of their own.

        It refuses any other change in how the table is read, unless that can be for another file.
        """
        before = {"missing": "nan"} | self.options  # as XGBoost's users often give it
        changed = {
            name for name in options.about_reading() if options.given[name] != before.get(name)
        }
        from_files = ROW_FILES | (ROW_COLUMNS if "label-file" in options.given else set())
        from_files |= {"id"} if "only-rows" in options.given else set()
        if (unused := sorted(changed - from_files)) and not validates_on_files:
            raise InputError(
                f"the option {unused[0]} has no effect, because the Dataset is already binned; "
                "give it to bin()" + (", or give label_file too" * (unused[0] in ROW_COLUMNS))
            )
        return bool(paths_in(self.source) and changed & from_files)

    def table_of_rows(self, job: Job, owner: ExitStack) -> c_void_p:
        """Collective. Makes a table without features, to carry labels and the like."""
        batch = Batch(np.empty(1, np.float32).ctypes.data, self.rows, 0, 0, 1)  # no cell is read
        arguments = job, ctypes.byref(batch), None, WHOLE_TABLE
        return job.make(owner, library.stave_table_free, library.stave_table_from_batch, *arguments)


def row_numbers(rows: Any, count: int) -> NDArray[np.int64]:
    """Converts a list of row numbers, a slice or a Boolean mask to ascending row numbers."""
    if isinstance(rows, slice):
        rows = np.arange(count)[rows]
    array = to_host(rows)
    if array.dtype == bool:
        if array.shape != (count,):
            raise InputError(f"rows has {array.size} Booleans for {count} rows; give one per row")
        array = np.flatnonzero(array)
    if not array.size:
        raise InputError("the subset has no rows")
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise InputError("rows must be a list of row numbers, or one Boolean for each row")
    return np.sort(array).astype(np.int64)
