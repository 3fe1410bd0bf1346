"""Runs a measurement in a process of its own.

A library may leave threads, pinned memory or a GPU memory pool behind, and so slow the next one.
The process is forked, so it has the caller's tables without a copy. The caller must therefore not
have used a GPU.
"""

import math
import multiprocessing
import traceback
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class MeasurementError(Exception):
    """The measurement failed, crashed or ran out of time."""


def isolated(measure: Callable[[], T], seconds: float | None = None) -> T:
    """Returns what `measure` returns. Its process is killed if it takes longer than `seconds`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def report() -> None:
        try:
            sender.send((measure(), None))
        except Exception as error:
            traceback.print_exc()
            sender.send((None, f"failed: {error!r}"))

    child = context.Process(target=report)
    child.start()
    sender.close()
    try:
        if not receiver.poll(None if seconds == math.inf else seconds):
            raise MeasurementError(f"stopped after {seconds:g} s")
        result: T
        result, failure = receiver.recv()
    except EOFError:
        child.join()
        raise MeasurementError(f"crashed with exit code {child.exitcode}") from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    if failure:
        raise MeasurementError(failure)
    return result
