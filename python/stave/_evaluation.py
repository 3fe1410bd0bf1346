"""Computes one of the C library's metrics for a trained model."""

import ctypes
from contextlib import ExitStack
from typing import Any

from ._dataset import Dataset, open_table
from ._interrupts import held_signals
from ._job import Job
from ._library import Metric, library
from ._names import ModelColumns
from ._options import Options

MetricReceiver = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(Metric))


def evaluate(model: ModelColumns, rows: Dataset, options: Options) -> float:
    """Returns the value of the metric that the options name."""
    values: list[float] = []

    def receive(_: int, metric: Any) -> int:
        values.append(metric.contents.value)
        return 0

    with Job(options) as job, ExitStack() as owner:
        table = open_table(job, owner, rows, options, model)
        with held_signals():
            job.call(
                library.stave_evaluate, model.handle, table, options, MetricReceiver(receive), None
            )
    return values[0]
