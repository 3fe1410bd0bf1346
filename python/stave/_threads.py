"""Runs the ranks of one job as threads of this process, which therefore share the caller's data."""

import copy
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from ctypes import c_void_p
from typing import Any, TypeVar

from ._interrupts import held_interrupts
from ._job import Job, ThreadRank
from ._library import InputError, StaveError, create, library
from ._names import is_integer
from ._options import Options

T = TypeVar("T")


class RankThreads(ExitStack):
    """A job for each rank, with a thread that makes all of that rank's calls."""

    def __init__(self, count: Any, options: Options) -> None:
        super().__init__()
        if not is_integer(count) or not 0 < count < 2**31:
            raise InputError(f"ranks must be a whole number of 1 or more, not {count!r}")
        group: c_void_p = create(library.stave_thread_group_create, int(count))
        self.callback(library.stave_thread_group_free, group)
        self._stop, self._process = threading.Event(), os.getpid()
        self._threads = [
            self.enter_context(ThreadPoolExecutor(1, f"stave-rank-{rank}")) for rank in range(count)
        ]
        self.jobs: dict[int, Job] = {}
        self.callback(self._close_jobs)
        values: list[list[Any]] = [[None] * count, [None] * count]

        def open_job(rank: int) -> None:
            self.jobs[rank] = Job(options, ThreadRank(group, rank, self._stop, values))

        try:
            self.each(open_job)
        except BaseException:
            self.close()
            raise

    def borrowed(self) -> "RankThreads":
        """Returns the same ranks for a `with` block that never closes their jobs."""
        if os.getpid() != self._process:
            raise InputError(
                "this process was forked after the Dataset was binned on several ranks, so it "
                "lacks their threads; call bin() here, or start the process with spawn, not fork"
            )
        lent = copy.copy(self)
        ExitStack.__init__(lent)
        lent.jobs = {rank: job.borrowed() for rank, job in self.jobs.items()}
        lent.callback(lent._close_jobs)
        self._stop.clear()
        for job in self.jobs.values():
            job.comm.gathers = 0  # a failure may have left one rank a gather ahead
        return lent

    def each(self, work: Callable[[int], T]) -> list[T]:
        """Calls `work(rank)` on every rank's thread, and returns the results in rank order."""
        calls = []
        try:
            with held_interrupts():  # either all ranks make a collective call, or none
                for rank, thread in enumerate(self._threads):
                    calls.append(thread.submit(self._run, work, rank))
            wait(calls)
        except BaseException:  # such as Ctrl-C
            self._stop.set()
            with held_interrupts():
                wait(calls)
            raise
        errors = [error for call in calls if (error := call.exception())]
        if errors:  # a plain StaveError may only pass on what another rank raised
            try:
                raise min(errors, key=lambda error: type(error) is StaveError)
            finally:  # the traceback holds this frame, and a cycle would keep the bins in memory
                del calls, errors, error
        return [call.result() for call in calls]

    def _run(self, work: Callable[[int], T], rank: int) -> T:
        try:
            return work(rank)
        except BaseException:
            if job := self.jobs.pop(rank, None):
                job.__exit__(*sys.exc_info())  # tells the other ranks, which may be waiting
            raise

    def _close_jobs(self) -> None:
        def close(rank: int) -> None:
            with suppress(KeyError):
                self.jobs.pop(rank).close()

        if os.getpid() == self._process:  # a forked child has none of the threads
            self.each(close)


def open_ranks(options: Options, comm: Any, ranks: Any) -> Job | RankThreads:
    """Collective. Opens a job, or a thread and a job for each rank if `ranks` asks for several."""
    if ranks is None or (is_integer(ranks) and ranks == 1):
        return Job(options, comm)
    if comm is not None or options.federated:
        raise InputError(
            "ranks divides one table within this process, so it cannot be used with "
            + ("the option federated" if comm is None else "comm")
        )
    return RankThreads(ranks, options)
