"""Copies long arrays on several threads, since NumPy's own copies use only one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import floats

THREAD_BYTES = 4 << 20  # fewer are not worth starting a thread for


def copy_arrays(pairs: Sequence[tuple[NDArray[Any], Any]], threads: Callable[[], int]) -> None:
    """Assigns the second of each pair, an array or a number, to the first.

    The arrays are equally long. `threads` returns how many may be used.
    """
    parts = sum(to.nbytes for to, _ in pairs) // THREAD_BYTES
    parts = min(parts, threads()) if parts > 1 else 1

    def copy(part: int) -> None:
        """Copies a stretch of all the arrays, laid end to end."""
        rows = len(pairs[0][0])
        begin, end = (len(pairs) * rows * at // parts for at in (part, part + 1))
        for place in range(begin // rows, -(-end // rows)):
            to, values = pairs[place]
            own = slice(max(begin - place * rows, 0), end - place * rows)
            to[own] = values[own] if np.ndim(values) else values

    if parts == 1:
        for to, values in pairs:
            to[:] = values
        return
    with ThreadPoolExecutor(parts - 1, "stave-copy") as pool:
        copies = []
        for part in range(1, parts):
            try:
                copies.append(pool.submit(copy, part))
            except RuntimeError:  # the system has refused a thread
                copy(part)
        copy(0)
        for other in copies:
            other.result()


def long_floats(values: NDArray[Any], threads: Callable[[], int]) -> NDArray[np.float64]:
    """Like `floats`, for an array of one dimension."""
    if values.dtype.kind not in "biuf" or values.dtype == np.float64:
        return floats(values)
    copy_arrays([(converted := np.empty(len(values)), values)], threads)
    return converted
