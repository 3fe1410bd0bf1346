"""Options, and a job that owns what is made on it."""

import ctypes
import signal
import threading
import warnings
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from ctypes import c_void_p
from typing import Any, TypeVar

import numpy as np

from ._library import (
    COMMANDS,
    ERROR_CALLER,
    InputError,
    Option,
    StaveWarning,
    WarningReceiver,
    check,
    create,
    encode,
    library,
)

T = TypeVar("T")


def _spell(value: Any) -> str:
    """A value as it would be typed on the command line."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Mapping):
        return ",".join(f"{key}:{_spell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(f"[{_spell(item)}]" if np.ndim(item) else _spell(item) for item in value)
    return str(value)


def _about(name: str) -> Option:
    found = create(library.stave_option_find, encode(name))
    return ctypes.cast(found, ctypes.POINTER(Option)).contents


class Options:
    """The library's options. `given` has those that were set, as text, under their main names."""

    def __init__(self, values: Mapping[str, Any] | None) -> None:
        self._as_parameter_ = create(library.stave_options_create)
        weakref.finalize(self, library.stave_options_free, self._as_parameter_)
        self.given: dict[str, str] = {}
        for name, value in (values or {}).items():
            if value is not None:
                self.set(name, _spell(value))

    def set(self, name: str, text: str) -> None:
        main_name = _about(name).name.decode()
        if self.given.setdefault(main_name, text) != text:
            raise InputError(f"{main_name} is given as both {self.given[main_name]} and {text}")
        check(library.stave_options_set(self, encode(name), encode(text)))

    def refuse_idle(self, command: str, reads_files: bool) -> None:
        """Refuses an option that would have no effect."""
        for name in self.given:
            option = _about(name)
            if not option.commands & COMMANDS[command]:
                raise InputError(f"the option {name} is not one of {command}'s")
            if not reads_files and option.group == _about("label").group:
                raise InputError(f"the option {name} is for files; for other data, see Dataset")


class _Interrupts(list[int]):
    """A signal handler that only takes note."""

    def __call__(self, number: int, frame: Any) -> None:
        self.append(number)


@contextmanager
def held_interrupts() -> Iterator[list[int]]:
    """Keeps Ctrl-C until the end, and shows it in the list: ctypes drops a callback's exception."""
    seen, before = _Interrupts(), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield seen
        return
    if isinstance(before, _Interrupts):
        yield before
        return
    signal.signal(signal.SIGINT, seen)
    try:
        yield seen
    finally:
        signal.signal(signal.SIGINT, before)
        if seen:
            before(signal.SIGINT, None)


def _address_of(comm: Any) -> int | None:
    if comm is None:
        return None
    from mpi4py import MPI

    if not isinstance(comm, MPI.Comm):
        raise TypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    return int(MPI._addressof(comm))


class Job(ExitStack):
    """The ranks of `comm`, or this process alone. An exception on one rank ends it on all."""

    def __init__(self, options: Options, comm: Any = None) -> None:
        super().__init__()
        self.comm = comm
        self.federated = options.given.get("federated", "false").lower() not in ("false", "no", "0")
        self._failed = False
        self._warnings: list[bytes] = []
        receive = self._warnings.append
        self._receiver = WarningReceiver(lambda _, message: receive(message))
        self._as_parameter_ = create(library.stave_job_open_on, _address_of(comm), options)
        self.callback(library.stave_job_close, self._as_parameter_)
        library.stave_job_on_warning(self, self._receiver, None)

    def __exit__(self, *raised: Any) -> bool | None:
        if raised[0] and not self._failed:
            message = f"{raised[0].__name__}: {raised[1]}".encode(errors="replace")
            library.stave_job_agree(self, ERROR_CALLER, message)
        return super().__exit__(*raised)

    def call(self, function: Any, *arguments: Any) -> None:
        """Calls a collective function."""
        with held_interrupts():
            status = function(*arguments)
            self._failed |= status != 0
            check(status)
        while self._warnings:
            warnings.warn(
                self._warnings.pop(0).decode(errors="replace"), StaveWarning, stacklevel=2
            )

    def make(self, owner: ExitStack, free: Any, function: Any, *arguments: Any) -> c_void_p:
        """Calls a collective function that makes an object, which `owner` will free."""
        made = c_void_p()
        owner.callback(free, made)
        self.call(function, *arguments, ctypes.byref(made))
        return made

    def gather(self, mine: T) -> list[T]:
        """Collective. Agreeing first means that mpi4py never waits for a rank that has failed."""
        if self.comm is None:
            return [mine]
        with held_interrupts():
            self.call(library.stave_job_agree, self, 0, None)
            return list(self.comm.allgather(mine))
