"""Lets Ctrl-C, or any other signal whose handler raises, stop a long call into the C library.

Python runs a signal's handler only between its own instructions, and ctypes drops any exception
that a callback raises. The library therefore calls back into Python from time to time, and the
exception is saved and raised after the call has returned.
"""

import _signal
import ctypes
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ._library import library

POLL_SECONDS = 0.1  # each poll may wait for another thread to give up the GIL

_Poll = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
_polled: set[int] = set()  # the threads that are inside an interruptible call


class _HeldSignal:
    """A handler that only records its signal, so that it can be delivered later."""

    def __init__(self, number: int, handler: Callable[..., Any]) -> None:
        self.number, self.handler, self.holds = number, handler, True
        self.pending: list[Any] = []  # the frame that the signal came in, if it has come

    def __call__(self, number: int, frame: Any) -> None:
        self.pending = [frame]
        if not self.holds:
            self.deliver()

    def deliver(self) -> None:
        if self.pending:
            self.handler(self.number, self.pending.pop())


_held: list[_HeldSignal] = []


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def held_interrupts(number: int = signal.SIGINT) -> Iterator[None]:
    """Delays Ctrl-C, or another signal, until the library's next poll or the end of the block.

    Otherwise it could be raised inside a callback, or halfway through a collective operation.
    """
    # `signal` would try to make an enum of each handler, which takes longer than a small round.
    before = _signal.getsignal(number)
    is_held = isinstance(before, _HeldSignal) and before.holds
    if not _on_main_thread() or not callable(before) or is_held:
        yield
        return
    _held.append(held := _HeldSignal(number, before))
    try:
        _signal.signal(number, held)
        yield
    finally:
        _held.remove(held)
        if _signal.getsignal(number) is held:  # the handler may have set another
            _signal.signal(number, before)
        held.deliver()


@contextmanager
def held_signals() -> Iterator[None]:
    """Delays every signal that Python handles, for a call that runs callbacks in Python."""
    with ExitStack() as holds:
        for number in signal.valid_signals():
            holds.enter_context(held_interrupts(number))
        yield


@contextmanager
def released_signals() -> Iterator[None]:
    """Lets held signals reach the caller's own code, in a callback that saves its exceptions."""
    released = [held for held in _held if held.holds] if _on_main_thread() else []
    try:
        for held in released:
            held.holds = False
            held.deliver()
        yield
    finally:
        for held in released:
            held.holds = True


def _polls(raised: list[BaseException], stop: threading.Event | None) -> Generator[bool, Any, None]:
    """Yields whether the library should stop.

    This is a generator so that it always resumes inside its `try`. A plain function would run the
    pending signal handlers before it got there.
    """
    try:
        while True:
            yield stop is not None and stop.is_set()
            for held in _held if _on_main_thread() else ():
                held.deliver()
    except GeneratorExit:
        return
    except BaseException as error:
        raised.append(error)
    while True:
        yield True


def is_inside_call() -> bool:
    """Whether this is a signal handler or a callback that the library is waiting for."""
    return threading.get_ident() in _polled


def call_interruptibly(
    function: Any, *arguments: Any, stop: threading.Event | None = None
) -> tuple[int, BaseException | None]:
    """Returns the function's status, and the exception of any signal handler that stopped it.

    A call from within one of the library's callbacks is polled as part of the outer call.
    """
    thread = threading.get_ident()
    if thread in _polled or (not _on_main_thread() and stop is None):
        return function(*arguments), None
    raised: list[BaseException] = []
    polls = _polls(raised, stop)
    next(polls)
    poll = _Poll(polls.send)
    try:
        _polled.add(thread)
        library.stave_on_interrupt(poll, None, POLL_SECONDS)
        status = function(*arguments)
    finally:
        _polled.discard(thread)
        library.stave_on_interrupt(None, None, 0)
    return status, raised.pop() if raised else None
