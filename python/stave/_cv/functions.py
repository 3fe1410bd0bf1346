"""Calls the caller's own objective and metrics for each fold of a cross-validation."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, Structure, c_double, c_int, c_int32, c_int64, c_void_p
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._arrays import floats
from .._dataset import Dataset
from .._interrupts import released_signals
from .._job import Job
from .._library import InputError, Metric, check, encode, library
from .._metrics import Score
from .._options import Options, is_true
from .._request import Objective, check_derivatives
from .._row_info import RowInfo
from .arguments import CVRequest

T = TypeVar("T")


class Fold(Structure):
    _fields_ = [
        ("number", c_int64),
        ("rows", c_int64),
        ("outputs", c_int64),
        ("folds", POINTER(c_int32)),
        ("margins", POINTER(c_double)),
        ("model", c_void_p),
        ("all_rows", POINTER(RowInfo)),
    ]

    def by_output(self, values: Any) -> NDArray[np.float64]:
        """Views one of the library's [outputs][rows] arrays."""
        return np.ctypeslib.as_array(values, (self.outputs, self.rows))


FoldObjective = ctypes.CFUNCTYPE(
    c_int, c_void_p, POINTER(Fold), POINTER(c_double), POINTER(c_double)
)
FoldMetrics = ctypes.CFUNCTYPE(
    c_int, c_void_p, POINTER(Fold), POINTER(POINTER(Metric)), POINTER(c_int64)
)


def _by_row(margins: NDArray[np.float64], rows: Dataset) -> NDArray[np.float64]:
    """Copies some rows of an [outputs][rows] array, in the shape of a prediction."""
    values = np.ascontiguousarray(margins.T[rows._rows])
    return values[:, 0] if len(margins) == 1 else values


class OwnFunctions:
    """Gives the functions of a request to the C library's cross-validation `handle`.

    Each function sees only the rows that it is about, so an objective gets no held-out label. It
    runs on one rank. Its exceptions are added to `raised`.
    """

    def __init__(self, handle: c_void_p, request: CVRequest, raised: list[BaseException]) -> None:
        self._request, self._raised = request, raised
        self._all: Dataset | None = None
        self._subsets: dict[tuple[int, bool], Dataset] = {}
        self._objective = FoldObjective(self._guarded(self._give_gradients))
        self._metrics = FoldMetrics(self._guarded(self._give_metrics))
        if request.objective:
            check(library.stave_cv_set_objective(handle, self._objective, None))
        if request.metrics:
            check(library.stave_cv_set_metrics(handle, self._metrics, None))

    def prepare(self, job: Job, rows: Dataset, options: Options) -> None:
        """Collective. `rows` is the request's data, binned."""
        if len(set(job.gather((bool(self._request.objective), bool(self._request.metrics))))) > 1:
            raise InputError("all ranks must pass the same objective and metrics")
        has_labels = job.gather(rows.label is not None)
        self._job, self._rows = job, rows
        self._caller = has_labels.index(True) if any(has_labels) else 0
        self._on_training = is_true(options.value("train-metric"))

    def objective_for_refit(self) -> Objective | None:
        """After the run. Returns the objective for `train` on all rows, as the folds used it."""
        if not (self._request.objective and self._all):
            return None
        rows = self._all._own_rows()

        def objective(_: Any, margins: Any) -> tuple[Any, Any]:
            by_output = floats(margins).reshape(len(margins), -1).T
            both = np.zeros((2, *by_output.shape))
            both[:, :, rows._rows] = self._gradients(rows, by_output)
            return both[0].T.reshape(margins.shape), both[1].T.reshape(margins.shape)

        return objective

    def _guarded(self, hook: Callable[..., bool]) -> Callable[..., int]:
        def call(_: int, fold: Any, *results: Any) -> int:
            try:
                self._all = self._all or fold.contents.all_rows.contents.fill(self._rows)
                return not hook(fold.contents, *results)
            except BaseException as error:  # ctypes would drop it
                self._raised.append(error)
                return 1

        return call

    def _shared(self, compute: Callable[[], T]) -> T | None:
        """Collective. Returns what one rank computes, or None if that raised an exception."""
        mine = None
        if library.stave_job_rank(self._job) == self._caller:
            try:
                with released_signals():
                    mine = compute()
            except BaseException as error:  # the other ranks are waiting for this one
                self._raised.append(error)
                mine = None
        return self._job.gather(mine)[self._caller]

    def _subset(self, fold: Fold, held_out: bool) -> Dataset:
        """Returns a fold's training rows or held-out rows."""
        if (key := (fold.number, held_out)) not in self._subsets:
            assert self._all is not None and self._all._rows is not None
            folds = np.ctypeslib.as_array(fold.folds, (fold.rows,))
            chosen = self._all._rows[(folds[self._all._rows] == fold.number) == held_out]
            self._subsets[key] = self._all.view(rows=chosen)._own_rows()
        return self._subsets[key]

    def _gradients(self, rows: Dataset, all_margins: NDArray[np.float64]) -> NDArray[np.float64]:
        """Returns these rows' gradients and hessians, as a [2][outputs][rows] array."""
        objective, is_peers = self._request.objective, self._request.objective_takes_dataset
        assert objective is not None
        margins = _by_row(all_margins, rows)
        returned = objective(margins, rows) if is_peers else objective(rows.get_label(), margins)
        first, second = map(floats, returned)
        check_derivatives(first, second, margins)
        both = np.stack([first.T, second.T]).reshape(2, len(all_margins), -1)
        # A peer's objective applies the weights itself, and so does the library.
        return both / rows.get_weight() if is_peers else both

    def _give_gradients(self, fold: Fold, *arrays: Any) -> bool:
        both = self._shared(
            lambda: self._gradients(self._subset(fold, False), fold.by_output(fold.margins))
        )
        if both is None:
            return False
        for array, values in zip(arrays, both, strict=True):
            fold.by_output(array)[:, self._subset(fold, False)._rows] = values
        return True

    def _scores(self, fold: Fold) -> dict[tuple[bool, str], Score]:
        scores = {}
        for held_out in (False, True) if self._on_training else (True,):
            rows = self._subset(fold, held_out)
            values = _by_row(fold.by_output(fold.margins), rows)
            if not self._request.objective:
                check(library.stave_model_link(fold.model, values.ctypes.data, len(values)))
            for metric in self._request.metrics:
                for name, score in metric.scores(rows, values.copy()):
                    scores[held_out, name] = score
        return scores

    def _give_metrics(self, fold: Fold, metrics: Any, count: Any) -> bool:
        if (scores := self._shared(lambda: self._scores(fold))) is None:
            return False
        self._latest = [  # these keep the names alive
            Metric(encode(name), score.value, held_out, score.higher_is_better)
            for (held_out, name), score in scores.items()
        ]
        self._array = (Metric * len(scores))(*self._latest)
        metrics[0], count[0] = self._array, len(scores)
        return True
