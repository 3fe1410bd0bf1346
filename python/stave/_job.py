"""Wraps the C library's job, and frees the objects that are made from it."""

import copy
import ctypes
import threading
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from ctypes import c_void_p
from dataclasses import dataclass
from typing import Any, TypeVar

from ._interrupts import call_interruptibly, held_interrupts, held_signals
from ._library import ERROR_CALLER, Placement, WarningReceiver, check, library, warn
from ._links import log_links
from ._options import Options

T = TypeVar("T")


@dataclass
class ThreadRank:
    """Takes the place of a communicator, for a rank that is a thread of this process."""

    group: c_void_p
    rank: int
    stop: threading.Event  # set to interrupt all ranks
    # All ranks' values for a gather. Two lists take turns, since a rank may be one gather ahead.
    values: list[list[Any]]
    gathers: int = 0


def _address_of(comm: Any) -> int | None:
    if comm is None:
        return None
    from mpi4py import MPI

    if not isinstance(comm, MPI.Comm):
        raise TypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    return int(MPI._addressof(comm))


class Job(ExitStack):
    """The MPI processes (ranks) of `comm`, or this process alone if `comm` is None.

    An exception on one rank ends the job on all ranks.
    """

    def __init__(self, options: Options, comm: Any = None) -> None:
        super().__init__()
        self.comm = comm
        self._thread = comm if isinstance(comm, ThreadRank) else None
        self.federated = options.federated
        self._is_linked = options.linked
        self._failed = False
        self._warnings: list[bytes] = []
        receive = self._warnings.append
        self._receiver = WarningReceiver(lambda _, message: receive(message))
        self._as_parameter_ = c_void_p()
        self.callback(library.stave_job_close, self._as_parameter_)
        log_links()
        try:  # with the option listen, this may wait for as long as no other party connects
            opened = ctypes.byref(self._as_parameter_)
            if self._thread:
                self._run(library.stave_job_open_thread, comm.group, comm.rank, options, opened)
            else:
                self._run(library.stave_job_open_on, _address_of(comm), options, opened)
        except BaseException:
            self.close()
            raise
        library.stave_job_on_warning(self, self._receiver, None)

    def placement(self) -> Placement:
        """Says where this rank runs."""
        place, rank = Placement(), library.stave_job_rank(self)
        check(library.stave_job_placement(self, rank, ctypes.byref(place)))
        return place

    def threads(self) -> int:
        return int(self.placement().threads)

    def borrowed(self) -> "Job":
        """Returns the same job for a `with` block that frees only what it made, and not the job."""
        lent = copy.copy(self)
        ExitStack.__init__(lent)
        return lent

    def __exit__(self, *raised: Any) -> bool | None:
        if raised[0] and not self._failed:
            message = f"{raised[0].__name__}: {raised[1]}".encode(errors="replace")
            library.stave_job_agree(self, ERROR_CALLER, message)
        return super().__exit__(*raised)

    def call(self, function: Any, *arguments: Any, stop: threading.Event | None = None) -> None:
        """Calls a collective function, which is interrupted if `stop` is set."""
        with held_interrupts():
            self._run(function, *arguments, stop=stop)
        self.show_warnings()

    def call_alone(self, function: Any, *arguments: Any) -> None:
        """A cheaper form of `call`, for a function that is not collective and has no callback."""
        self._run(function, *arguments)
        self.show_warnings()

    def _run(self, function: Any, *arguments: Any, stop: threading.Event | None = None) -> None:
        stop = self._thread.stop if self._thread else stop
        # Links call back into Python to log, where a signal handler's exception would be dropped.
        with held_signals() if self._is_linked else nullcontext():
            status, interrupt = call_interruptibly(function, *arguments, stop=stop)
        self._failed |= status != 0
        if interrupt:
            raise interrupt
        check(status)

    def show_warnings(self) -> None:
        """Issues the library's warnings since the last call as Python warnings."""
        while self._warnings:
            with suppress(IndexError):  # another thread may have taken the last
                warn(self._warnings.pop(0).decode(errors="replace"))

    def make(self, owner: ExitStack, free: Any, function: Any, *arguments: Any) -> c_void_p:
        """Calls a collective function that makes an object, which `owner` will free."""
        made = c_void_p()
        owner.callback(free, made)
        self.call(function, *arguments, ctypes.byref(made))
        return made

    def gather(self, mine: T) -> list[T]:
        """Collective. Returns every rank's value, in rank order.

        The ranks first check that none has failed, so that mpi4py never waits for one that has.
        """
        if self.comm is None:
            return [mine]
        if thread := self._thread:
            thread.gathers += 1
            values = thread.values[thread.gathers % 2]
            values[thread.rank] = mine
            self.call(library.stave_job_agree, self, 0, None)
            return list(values)
        with held_interrupts():
            self.call(library.stave_job_agree, self, 0, None)
            return list(self.comm.allgather(mine))

    def once(self, make: Callable[[], T]) -> T:
        """Collective. Returns `make()`, which ranks that are threads of one process share."""
        if self._thread is None:
            return make()
        return self.gather([make()] if self._thread.rank == 0 else [])[0][0]
